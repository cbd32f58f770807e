"""What is worked out from scenes: measures, summaries, tracks and accuracy."""
