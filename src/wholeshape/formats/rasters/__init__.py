"""Image files: a decoder for each kind, and the one model of series, planes and channels that they all fill."""
