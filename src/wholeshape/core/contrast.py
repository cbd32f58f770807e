"""From stored values to the 0–1 range that the finders see."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.masks import Mask

# The share of pixels at each end of a deep image's range that may be hot or dead without setting its contrast.
OUTLIERS = 1e-4
FEWEST_OUTLIERS = 8
MARKS = 0.02  # the share of an image that specks, a scale bar and a caption may take
FRINGE = 2  # pixels around a mark that its light spills into
FAINTEST = 8  # times the noise: what stands out less is no picture
# With its darkest value at the first share of its brightest, an image's black is zero. From the second, it is that
# value: the camera or the file has added an offset. In between it moves evenly, so like images are treated alike.
OFFSET = (0.6, 0.8)


def to_unit_range(pixels: NDArray[Any]) -> NDArray[np.float32]:
    """H × W × C pixels scaled to 0–1, with missing values at 0.

    8-bit values keep their meaning. Deeper and float data rarely fill their type (12 bits in a 16-bit file), so
    they are scaled by the picture's own range.
    """
    black, white = (0.0, 255.0) if pixels.dtype == np.uint8 else _black_and_white(pixels)
    scaled = pixels.astype(np.float32)
    scaled -= black
    scaled /= white - black
    np.clip(np.nan_to_num(scaled, copy=False, posinf=0), 0, 1, out=scaled)
    return scaled


def _black_and_white(pixels: NDArray[Any]) -> tuple[float, float]:
    values = _picture(pixels)
    if not values.size:
        return 0.0, 1.0
    darkest, white = _extremes(values)
    if white <= darkest:  # so few pixels are lit that they are the picture, not outliers
        black = min(darkest, 0.0)
        return black, max(float(values.max()), black + 1)
    return darkest if darkest < 0 else darkest * float(np.interp(darkest / white, OFFSET, (0, 1))), white


def _picture(pixels: NDArray[Any]) -> NDArray[Any]:
    """The finite values, less the marks, unless the marks are all that there is to see.

    A mark is flat at either end of the range, as burnt-in text and saturated specks are, or far beyond all the rest.
    """
    finite = np.isfinite(pixels)
    values = pixels[finite]
    if values.size < FEWEST_OUTLIERS / MARKS:
        return values
    middle, bright = np.quantile(values[:: values.size // 2**18 + 1], [0.5, 0.999])
    marks = np.zeros(pixels.shape, bool)
    for kind in (pixels == values.min(), pixels == values.max(), pixels > bright + max(bright, bright - middle)):
        marks |= kind & (np.count_nonzero(kind) <= MARKS * values.size)
    if np.count_nonzero(marks) <= FEWEST_OUTLIERS:
        return values
    rest = pixels[finite & ~np.asarray(Mask.from_array(marks.any(2)).grown(FRINGE))[..., None]]
    if rest.size < values.size / 2:
        return values
    noise = np.abs(np.diff(rest[: 2**18].astype(float))).mean()
    darkest, brightest = _extremes(rest)
    return rest if max(brightest - middle, middle - darkest) > FAINTEST * noise else values


def _extremes(values: NDArray[Any]) -> tuple[float, float]:
    """The least and the greatest, less a few outliers. The values are reordered."""
    skip = min(max(int(OUTLIERS * values.size), FEWEST_OUTLIERS), (values.size - 1) // 2)
    values.partition([skip, -1 - skip])
    return float(values[skip]), float(values[-1 - skip])
