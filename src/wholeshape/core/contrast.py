"""From stored values to the 0–1 range that the finders see."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# The share of pixels at each end of a deep image's range that may be hot or dead without setting its contrast.
OUTLIERS = 1e-4
FEWEST_OUTLIERS = 8


def to_unit_range(pixels: NDArray[Any]) -> NDArray[np.float32]:
    """The pixels scaled to 0–1, with missing values at 0.

    8-bit values keep their meaning. Deeper and float data rarely fill their type (12 bits in a 16-bit file), so
    they are scaled by their own range, less a few outliers; zero stays black unless there are negative values.
    """
    low, high = (0.0, 255.0) if pixels.dtype == np.uint8 else _robust_range(pixels)
    scaled = pixels.astype(np.float32)
    scaled -= low
    scaled /= high - low
    np.clip(np.nan_to_num(scaled, copy=False, posinf=0), 0, 1, out=scaled)
    return scaled


def _robust_range(pixels: NDArray[Any]) -> tuple[float, float]:
    values = pixels[np.isfinite(pixels)]
    if not values.size:
        return 0.0, 1.0
    skip = min(max(int(OUTLIERS * values.size), FEWEST_OUTLIERS), (values.size - 1) // 2)
    values.partition([skip, -1 - skip])
    low, high = min(float(values[skip]), 0.0), float(values[-1 - skip])
    if high <= low:  # so few pixels are lit that they are the picture, not outliers
        high = max(float(values.max()), low + 1)
    return low, high
