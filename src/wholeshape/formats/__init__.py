"""Readers and writers, one file a format. Start from `read`, `images` and `write`."""
