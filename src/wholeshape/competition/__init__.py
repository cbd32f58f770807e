"""Competition: each part is explained once."""
