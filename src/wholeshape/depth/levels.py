"""Flat-shaded images: how many intensity levels there are (§3, step 1), and the pieces that show at each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import label

from wholeshape.core.masks import Box, Mask
from wholeshape.depth.energy import Field, Region, sweep
from wholeshape.depth.nearness import is_backdrop
from wholeshape.layers.occluders import EIGHT
from wholeshape.priors.window import Grid, Pixels

# A 3 × 3 block is flat if its variance is under this, in units of the noise's. Blocks across an edge are not.
FLAT = 1.8
# Levels closer than this, in units of the noise, are one.
APART = 1.5
# A level needs this many flat blocks, and this share of all of them.
FEWEST_BLOCKS, LEAST_SHARE = 3, 1e-5
BIN = 0.25
# Flat-shaded means that this share of all blocks are flat, and that the levels leave at most this share of the objects.
MOSTLY_FLAT, UNEXPLAINED = 0.4, 0.05
# A block is at a level if its mean is within this: three of its own deviations.
AT = 1.0
# Edges are blended if this share of the pixels along them lie further than STRAY from every level.
BLENDED, STRAY = 0.1, 3.0
MARGIN = 2


@dataclass(frozen=True, eq=False)
class Levels:
    """`values` rise towards the viewer, and the first is the background's. `nearest` is each pixel's index in them."""

    field: Field
    values: NDArray[np.float32]
    nearest: NDArray[np.integer]


def find_levels(u: Grid, size: float) -> Levels | None:
    """The levels of an image in units of its noise, or None if it is not flat-shaded.

    k-means runs on the histogram of flat blocks, where noise is a third as strong and blended edge pixels don't
    count. The histogram's peaks give k and the starting centres.
    """
    mean, variance = _blocks(u)
    cores = variance < FLAT
    samples = mean[cores]
    if len(samples) < max(MOSTLY_FLAT * np.count_nonzero(np.isfinite(u)), FEWEST_BLOCKS):
        return None
    low = samples.min() - 2 * APART
    counts = np.bincount(((samples - low) / BIN).astype(np.intp))
    centres = low + (np.arange(len(counts)) + 0.5) * BIN
    values = centres[_peaks(counts)]
    if not len(values):
        return None
    for _ in range(3):
        cluster = _nearest(centres, values)
        close = counts * (abs(centres - values[cluster]) < APART)
        values = np.bincount(cluster, close * centres) / np.bincount(cluster, close)
    values, missing = values.astype(np.float32), np.isnan(u)
    if not _explained(u, values, mean, cores, commonest=centres[counts.argmax()]):
        return None
    if missing.any() and not is_backdrop(
        abs(u - values[0]) < STRAY, u > values[0], size
    ):  # the objects stand in open space
        values = np.insert(values, 0, values[0] - 10 * STRAY)
    u = _sharpened(np.where(missing, values[0], u), values, mean, cores)
    nearest = _nearest(u, values)
    # A pixel far from every level would be capped at all of them alike, and tell nothing.
    u = values[nearest] + np.clip(u - values[nearest], -2, 2)
    return Levels(Field(u, float(values[0])), values, nearest)


def pieces(levels: Levels) -> tuple[list[Mask], list[float]]:
    """The connected pieces that show, and the level of each, after one Split Bregman pass with no prior."""
    starts = [
        (index, region)
        for index, slices in reversed(list(enumerate(ndimage.find_objects(levels.nearest), 1)))
        if slices is not None
        for region in _starts(levels, index, Box.from_slices(slices))
    ]
    shown = np.zeros(levels.nearest.shape, np.int32)
    solved = sweep(levels.field, [region for _, region in starts])
    for (index, _), region in reversed(list(zip(starts, solved, strict=True))):
        shown[region.box.slices][region.q > 0.5] = index
    masks = components(shown)
    return masks, [float(levels.values[mask.pick(shown)[0]]) for mask in masks]


def components(labels: NDArray[np.integer]) -> list[Mask]:
    """The 8-connected regions of equal value, except 0."""
    numbered = label(labels, connectivity=2)
    found = enumerate(ndimage.find_objects(numbered), 1)
    return [Mask(numbered[slices] == k, Box.from_slices(slices), labels.shape) for k, slices in found]


def _starts(levels: Levels, index: int, box: Box) -> list[Region]:
    """§3, step 2: a region for each cluster of pixels at this level that is more than a speck of noise.

    It starts a pixel under the nearer regions, so that a doubtful pixel on their border has it as the alternative.
    """
    box = box.grown(MARGIN) & Box.of(levels.nearest.shape)
    at = levels.nearest[box.slices] == index
    crowded = at & (ndimage.uniform_filter(at.astype(np.float32), 3) > 2.5 / 9)
    clusters, _ = ndimage.label(ndimage.maximum_filter(crowded, 2 * MARGIN + 1), EIGHT)
    at |= ndimage.maximum_filter(crowded, 3) & (levels.nearest[box.slices] > index)
    regions = []
    for k, (rows, columns) in enumerate(ndimage.find_objects(clusters), 1):
        q = (at[rows, columns] & (clusters[rows, columns] == k)).astype(np.float32)
        regions.append(Region(q, Box.of(q.shape, box.top + rows.start, box.left + columns.start), levels.values[index]))
    return regions


def _blocks(u: Grid) -> tuple[NDArray, NDArray]:
    """The mean and variance of the 3 × 3 block around each pixel: NaN if any of it is missing."""
    padded = np.pad(u, 1, mode="reflect" if min(u.shape) > 1 else "edge")
    shifts = [padded[y : y + u.shape[0], x : x + u.shape[1]] for y in range(3) for x in range(3)]
    mean = sum(shifts[1:], shifts[0]) / 9
    return mean, sum(((shift - mean) ** 2 for shift in shifts), np.zeros_like(u)) / 8


def _peaks(counts: NDArray[np.integer]) -> NDArray[np.intp]:
    smooth = ndimage.gaussian_filter1d(counts.astype(float), 1.0, mode="constant")
    mass = ndimage.uniform_filter1d(counts.astype(float), 7, mode="constant") * 7
    highest = smooth >= ndimage.maximum_filter1d(smooth, 2 * round(APART / BIN) + 1)
    peaks = np.flatnonzero(highest & (mass > max(FEWEST_BLOCKS, LEAST_SHARE * counts.sum()) - 0.5))
    return peaks[np.diff(peaks, prepend=-np.inf) > APART / BIN]


def _nearest(u: NDArray[np.floating], values: NDArray[np.floating]) -> NDArray[np.intp]:
    return np.searchsorted((values[1:] + values[:-1]) / 2, u)


def _explained(u: Grid, values: NDArray[np.float32], mean: Grid, cores: Pixels, commonest: float) -> bool:
    """Whether the levels account for the objects. A gentle slope is flat between them, a steep one nowhere."""
    objects = abs(mean - commonest) > STRAY
    gentle = mean[objects & cores]
    steep = u[objects & ~ndimage.maximum_filter(cores, 7)]
    strays = np.count_nonzero(_distance(gentle, values) > AT) + np.count_nonzero(_distance(steep, values) > STRAY)
    return bool(strays <= UNEXPLAINED * np.count_nonzero(objects))


def _distance(u: Grid, values: NDArray[np.float32]) -> Grid:
    return abs(u - values[_nearest(u, values)])


def _sharpened(u: Grid, values: NDArray[np.float32], mean: Grid, cores: Pixels) -> Grid:
    """Where edges are blended, move each edge pixel to the level on either side that it is closer to.

    Otherwise the rim between a near object and the background would pass for a sliver of a level in between.
    """
    rim = u[~cores]
    if not rim.size or np.mean(_distance(rim, values) > STRAY) < BLENDED:
        return u
    high = ndimage.maximum_filter(np.where(cores, mean, -np.inf), 7)
    low = ndimage.minimum_filter(np.where(cores, mean, np.inf), 7)
    between = ~cores & (low < u) & (u < high)
    return np.where(between, np.where(u - low < high - u, low, high), u)
