"""Find, outline, complete and order overlapping objects, taught from a few outlines."""
