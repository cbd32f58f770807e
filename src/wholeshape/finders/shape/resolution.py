"""The working resolution: images are resized until an object has a fixed span, and every length is set for that."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from wholeshape.core.masks import NOWHERE, Box, Frame

SPAN = 64  # working pixels in an object's size, or in half the length of a thin one. The paper's horses have 114.


def resized(values: NDArray, zoom: float) -> NDArray[np.float32]:
    """Height × width (× channels), scaled by `zoom` to whole pixels. Shrinking averages, and so does not alias."""
    if values.ndim == 3:
        return np.stack([resized(values[..., channel], zoom) for channel in range(values.shape[2])], -1)
    height, width = (max(1, round(length * zoom)) for length in values.shape)
    return np.asarray(Image.fromarray(values.astype(np.float32)).resize((width, height), Image.Resampling.BILINEAR))


def stretched(values: NDArray[np.float32], box: Box, source: Frame, target: Frame) -> tuple[NDArray[np.float32], Box]:
    """Values that fill a box of one frame, interpolated onto the pixels that it covers in another."""
    zoom = np.tile(np.divide(target, source), 2)
    edges = np.array(box) * zoom
    covered = Box(*np.ceil(edges[:2] - 1e-9).astype(int).tolist(), *np.floor(edges[2:] + 1e-9).astype(int).tolist())
    if covered.empty:
        return np.zeros((0, 0), np.float32), NOWHERE
    top, left, bottom, right = np.clip(np.array(covered) / zoom - np.tile(box[:2], 2), 0, np.tile(box.shape, 2))
    picture = Image.fromarray(values).resize(covered.shape[::-1], Image.Resampling.BILINEAR, (left, top, right, bottom))
    return np.asarray(picture), covered
