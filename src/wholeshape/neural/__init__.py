"""What the learned finder and the learned prior share: devices, and the optimiser."""
