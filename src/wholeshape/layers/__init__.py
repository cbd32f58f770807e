"""The layers stage: whole shapes and their order in depth, from visible parts or from a depth image."""
