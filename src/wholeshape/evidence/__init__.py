"""Evidence: how much each pixel looks like an object, whatever its shape."""
