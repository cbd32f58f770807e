"""Pictures of results, for checking them by eye."""
