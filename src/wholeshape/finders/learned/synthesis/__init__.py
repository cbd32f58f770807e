"""Scenes composed out of the examples, in which every hidden part is known."""
