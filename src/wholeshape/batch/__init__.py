"""Many images through one model, into an output folder that survives interruption."""
