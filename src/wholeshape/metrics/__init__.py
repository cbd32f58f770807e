"""How good a result is, against outlines that are known to be right."""
