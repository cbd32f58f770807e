"""Gorelick and Basri (2009): objects are found by their shape. Each stage of the paper is a file."""
