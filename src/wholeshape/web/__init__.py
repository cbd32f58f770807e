"""`wholeshape serve`: outline, teach, review, correct and export, on one local page."""
