"""The frozen networks, DINOv2-small and SAM 2.1-tiny, as functions of their published weights."""
