"""Votes: where interpretations agree on an object."""
