"""Flat-shaded images: how many intensity levels there are (§3, step 1), and the pieces that show at each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import label

from wholeshape.core.masks import Box, Mask
from wholeshape.layers.energy import Field, Region, sweep
from wholeshape.layers.occluders import EIGHT
from wholeshape.priors.window import Grid

# A 3 × 3 block is flat if its variance is under this, in units of the noise's. Blocks across an edge are not.
FLAT = 1.8
# Levels closer than this, in units of the noise, are one.
APART = 1.5
# A level needs this many flat blocks, and this share of all of them.
FEWEST_BLOCKS, LEAST_SHARE = 3, 1e-5
BIN = 0.25
# Flat-shaded means that this share of the flat blocks lie at a level, and that this share of all blocks are flat.
AT_A_LEVEL, MOSTLY_FLAT = 0.97, 0.4
# Edges are blended if this share of the pixels along them lie further than STRAY from every level.
BLENDED, STRAY = 0.1, 3.0
MARGIN = 2


@dataclass(frozen=True, eq=False)
class Levels:
    """`values` rise towards the viewer, and the first is the background's. `nearest` is each pixel's index in them."""

    field: Field
    values: NDArray[np.float32]
    nearest: NDArray[np.integer]
    cores: NDArray[np.bool_]
    """The centres of flat blocks."""


def find_levels(u: Grid) -> Levels | None:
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
    if close.sum() < AT_A_LEVEL * len(samples):
        return None
    values = values.astype(np.float32)
    u = _sharpened(u, values, mean, cores)
    nearest = np.where(np.isnan(u), 0, _nearest(u, values))
    return Levels(Field(u, float(values[0])), values, nearest, cores & (abs(mean - values[nearest]) < APART))


def pieces(levels: Levels) -> list[tuple[int, Mask]]:
    """The connected pieces that show, each with its level's index, after one Split Bregman pass with no prior."""
    frame, regions, indices = levels.nearest.shape, [], []
    for index, box in reversed(list(enumerate(ndimage.find_objects(levels.nearest), 1))):
        if box is not None:
            found = _starts(levels, index, Box(box[0].start, box[1].start, box[0].stop, box[1].stop))
            regions += found
            indices += [index] * len(found)
    shown = np.zeros(frame, np.int32)
    for index, region in reversed(list(zip(indices, sweep(levels.field, regions), strict=True))):
        shown[region.box.slices][region.q > 0.5] = index
    return [(int(shown[mask.box.slices][mask.values][0]), mask) for mask in components(shown)]


def components(labels: NDArray[np.integer]) -> list[Mask]:
    """The 8-connected regions of equal value, except 0."""
    numbered = label(labels, connectivity=2)
    return [
        Mask(numbered[rows, columns] == k, Box(rows.start, columns.start, rows.stop, columns.stop), labels.shape)
        for k, (rows, columns) in enumerate(ndimage.find_objects(numbered), 1)
    ]


def _starts(levels: Levels, index: int, box: Box) -> list[Region]:
    """§3, step 2: a region for each cluster of pixels at this level that is more than a speck of noise."""
    at = levels.nearest[box.slices] == index
    crowded = at & (ndimage.uniform_filter(at.astype(np.float32), 3) > 2.5 / 9)
    clusters, _ = ndimage.label(ndimage.maximum_filter(crowded, 2 * MARGIN + 1), EIGHT)
    regions = []
    for k, (rows, columns) in enumerate(ndimage.find_objects(clusters), 1):
        q = (at[rows, columns] & (clusters[rows, columns] == k)).astype(np.float32)
        regions.append(Region(q, Box.of(q.shape, box.top + rows.start, box.left + columns.start), levels.values[index]))
    return regions


def _blocks(u: Grid) -> tuple[Grid, Grid]:
    """The mean and variance of the 3 × 3 block around each pixel: NaN if any of it is missing."""
    padded = np.pad(u, 1, mode="reflect" if min(u.shape) > 1 else "edge")
    shifts = [padded[y : y + u.shape[0], x : x + u.shape[1]] for y in range(3) for x in range(3)]
    mean = sum(shifts[1:], shifts[0]) / 9
    return mean, sum((shift - mean) ** 2 for shift in shifts) / 8


def _peaks(counts: NDArray[np.integer]) -> NDArray[np.intp]:
    smooth = ndimage.gaussian_filter1d(counts.astype(float), 1.0, mode="constant")
    mass = ndimage.uniform_filter1d(counts.astype(float), 7, mode="constant") * 7
    highest = smooth >= ndimage.maximum_filter1d(smooth, 2 * round(APART / BIN) + 1)
    peaks = np.flatnonzero(highest & (mass > max(FEWEST_BLOCKS, LEAST_SHARE * counts.sum()) - 0.5))
    return peaks[np.diff(peaks, prepend=-np.inf) > APART / BIN]


def _nearest(u: NDArray[np.floating], values: NDArray[np.floating]) -> NDArray[np.intp]:
    return np.searchsorted((values[1:] + values[:-1]) / 2, u)


def _sharpened(u: Grid, values: NDArray[np.float32], mean: Grid, cores: NDArray[np.bool_]) -> Grid:
    """Where edges are blended, move each edge pixel to the level on either side that it is closer to.

    Otherwise the rim between a near object and the background would pass for a sliver of a level in between.
    """
    rim = u[~cores & np.isfinite(u)]
    if not rim.size or np.mean(abs(rim - values[_nearest(rim, values)]) > STRAY) < BLENDED:
        return u
    high = ndimage.maximum_filter(np.where(cores, mean, -np.inf), 7)
    low = ndimage.minimum_filter(np.where(cores, mean, np.inf), 7)
    between = ~cores & (low < u) & (u < high)
    return np.where(between, np.where(u - low < high - u, low, high), u)
