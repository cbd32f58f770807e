"""Bottom-up segmentation: an image's segments at several levels, and which of their boundaries are sharp."""
