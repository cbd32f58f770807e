"""The default shape prior: the nearest taught shapes, corrected by a small network."""
