"""The frozen networks, DINOv2 and SAM 2.1, as functions of their published weights."""
