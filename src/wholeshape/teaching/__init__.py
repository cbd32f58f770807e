"""What `fit` works out from the examples before any stage learns, and what it tells the user."""
