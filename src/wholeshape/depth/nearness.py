"""A depth or flat-shaded image as nearness: larger is nearer, and NaN is missing."""

from typing import Literal

import numpy as np
from scipy import ndimage

from wholeshape.core.errors import InputError
from wholeshape.core.image import Image
from wholeshape.priors.window import Grid, Pixels

Near = Literal["bright", "dark"]

# Noise is taken to be at least this share of the image's range, and at least one step of an integer type.
LEAST_NOISE = 0.002
# A gap in the measurements is filled if it is narrower than this, or a hole with less area than this squared, in sizes.
GAP, HOLE = 0.08, 0.5
# A surface is a backdrop, not an object, if it takes this share of the image's border, or if one piece of it spans
# this share of the image and this many objects' areas.
BORDER, SPAN, OBJECTS = 0.12, 0.25, 6
# Statistics of the whole image are taken on about this many pixels.
SAMPLES = 50_000


def nearness(image: Image, near: Near | None) -> tuple[Grid, float]:
    """The nearness, and the deviation of its noise. NaN and Inf are missing, and so is 0 except as 8-bit black."""
    if near not in ("bright", "dark", None):
        raise InputError(f"near: expected 'bright' or 'dark', not {near!r}")
    shaded = image.pixels.dtype.itemsize == 1
    bright = shaded if near is None else near == "bright"
    with np.errstate(invalid="ignore", over="ignore"):
        values = image.pixels.mean(2, dtype=np.float32)
    values[~np.isfinite(values)] = np.nan
    lit = np.where(values == 0, np.float32(np.nan), values)  # black may be clipped, so it says nothing about noise
    if not shaded:
        values = lit
    step = {"b": 0.01, "f": 0.0}.get(image.pixels.dtype.kind, 1.0)
    return values if bright else -values, max(_noise(lit), step)


def _noise(values: Grid) -> float:
    rows = values[:: max(values.size // SAMPLES, 1)]
    curvature = abs(np.diff(rows, 2, axis=1))
    curvature = curvature[np.isfinite(curvature)]
    if not curvature.size:
        return 1.0
    low, high = np.nanquantile(rows, [0.001, 0.999])
    # The median of |N(0, 6σ²)| is 1.652σ, and neither edges nor slopes move it much.
    return float(max(np.median(curvature) / 1.652, LEAST_NOISE * (high - low), 1e-5 * max(abs(low), abs(high))))


def filled(values: Grid, size: float) -> Grid:
    """With the nearest measurement in each narrow gap or small hole. What stays missing is open space."""
    missing = np.isnan(values)
    if missing.all() or not missing.any():
        return values
    width = 2 * round(GAP * size / 2) + 3
    wide = ndimage.maximum_filter(ndimage.minimum_filter(missing, width), width)
    holes, _ = ndimage.label(wide)
    space = np.bincount(holes.ravel()) > (HOLE * size) ** 2
    space[_border(holes)], space[0] = True, False
    nearest = ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True)
    return np.where(space[holes], np.float32(np.nan), values[tuple(nearest)])


def is_backdrop(surface: Pixels, nearer: Pixels, size: float) -> bool:
    """A surface counts as one piece where it may go on behind `nearer`, the pixels in front of it."""
    if _border(surface).mean() >= BORDER:
        return True
    pieces = ndimage.label(surface | nearer)[0] * ndimage.minimum_filter(surface, 3)
    span = max((surface[box].size for box in ndimage.find_objects(pieces) if box), default=0)
    return span >= max(SPAN * surface.size, OBJECTS * size**2)


def _border(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])
