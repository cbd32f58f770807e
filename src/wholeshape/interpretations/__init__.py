"""Interpretations: claims that a piece of the image is a part of a whole shape."""
