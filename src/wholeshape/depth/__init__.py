"""Kihara et al. (2016): objects in a depth image, segmented and completed together."""
