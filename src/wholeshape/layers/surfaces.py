"""Measured depth: take away the table, floor and walls, and cut what is left where it jumps or folds inwards."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.segmentation import watershed

from wholeshape.core.masks import Mask, neighbours
from wholeshape.layers.crowd import grown
from wholeshape.layers.levels import components
from wholeshape.layers.nearness import is_backdrop
from wholeshape.layers.order import Leads
from wholeshape.priors.window import Grid, Pixels

MOST_PLANES = 3
PLANE_TRIES, PLANE_SAMPLES = 200, 2000
# A plane is judged by the distance within which this share of the samples lie, so it need not hold most of them.
PLANE_SHARE = 0.25
# An object stands out from a plane by this many deviations of the plane's own scatter.
STANDS_OUT = 4.0
# Folds are measured at this scale, in sizes, and count from this many times the typical curvature of noise.
FOLD_SCALE, FOLD = 0.02, 6.0
# A smooth patch smaller than this share of an object's area starts no piece.
LEAST_CORE = 0.01


def surfaces(near: Grid, noise: float, size: float) -> list[Mask]:
    """The smooth or convex pieces that stand in front of the backdrop."""
    objects = _in_front_of_backdrop(near, noise)
    if not objects.any():
        return []
    known = ~np.isnan(near)
    # Open space lies behind everything, by more than any fold.
    solid = np.where(known, near, np.nanmin(near) - 10 * FOLD * noise)
    fold, typical = _folds(solid, known, noise, max(FOLD_SCALE * size, 1.0))
    cores, _ = ndimage.label(objects & (fold < FOLD * typical))
    cores[(np.bincount(cores.ravel()) < LEAST_CORE * size**2)[cores]] = 0
    steepness = ndimage.morphological_gradient(solid, 3)
    return components(watershed(steepness, cores, mask=objects))


def _in_front_of_backdrop(near: Grid, noise: float) -> Pixels:
    left = ~np.isnan(near)
    for _ in range(MOST_PLANES):
        if np.count_nonzero(left) < 10:
            break
        height = _height_over_plane(near, left, noise)
        if not is_backdrop(left & (abs(height) <= STANDS_OUT)):
            break
        left &= ndimage.uniform_filter(np.nan_to_num(height).clip(0, 2 * STANDS_OUT), 3) > STANDS_OUT
    return left


def _height_over_plane(near: Grid, among: Pixels, noise: float) -> Grid:
    """How far each pixel stands out from the largest plane, in deviations of that plane's scatter.

    A plane is linear in a rendered depth map and in disparity, and linear in the reciprocal of a camera's depth. Both
    are tried. The plane is found by consensus and then bent a little, as a sensor's lens bends it.
    """
    rng = np.random.default_rng(0)
    rows, columns = np.unravel_index(rng.choice(np.flatnonzero(among), PLANE_SAMPLES), near.shape)
    y, x = (np.linspace(-1, 1, length, dtype=np.float32) for length in near.shape)
    terms = np.stack([np.ones(PLANE_SAMPLES), *_terms(y[rows], x[columns])], 1)
    triples = rng.integers(PLANE_SAMPLES, size=(PLANE_TRIES, 3))
    solvers = np.linalg.pinv(terms[triples, :3])
    # Scaled to keep the unit of the median depth, so that the two scatters compare.
    versions = [near, *([-(np.median(near[rows, columns]) ** 2) / near] if np.nanmax(near) < 0 else [])]
    best = np.inf, near, np.zeros(6)
    for version in versions:
        values = version[rows, columns].astype(float)
        errors = abs((solvers @ values[triples, None])[..., 0] @ terms[:, :3].T - values)
        error = errors[np.quantile(errors, PLANE_SHARE, axis=1).argmin()]
        scatter = max(float(np.quantile(error, PLANE_SHARE)), noise / 2)
        for _ in range(5):
            close = error <= 3 * scatter
            plane = np.linalg.lstsq(terms[close], values[close])[0]
            error = abs(terms @ plane - values)
            scatter = max(1.5 * float(np.median(error[close])), noise / 2)
        best = min(best, (scatter / close.mean(), version, plane, scatter), key=lambda fit: fit[0])
    _, version, plane, scatter = best
    surface = plane[0] + sum(c * term for c, term in zip(plane[1:].tolist(), _terms(y[:, None], x), strict=True))
    return ((version - surface) / scatter).astype(np.float32)


def _terms(y: Grid, x: Grid) -> list[Grid]:
    return [y, x, y * y, y * x, x * x]


def _folds(near: Grid, known: Pixels, noise: float, scale: float) -> tuple[Grid, float]:
    """The larger eigenvalue of the Hessian, and its typical size. It is high in a fold and at the foot of a step."""
    smooth = np.pad(ndimage.gaussian_filter(near, scale), 1, "edge")
    middle = 2 * smooth[1:-1, 1:-1]
    yy, xx = smooth[2:, 1:-1] + smooth[:-2, 1:-1] - middle, smooth[1:-1, 2:] + smooth[1:-1, :-2] - middle
    xy = (smooth[2:, 2:] + smooth[:-2, :-2] - smooth[2:, :-2] - smooth[:-2, 2:]) / 4
    fold = (yy + xx) / 2 + np.hypot((yy - xx) / 2, xy)
    return fold, max(float(np.median(abs(fold[known]))), 0.2 * noise / scale**3)


def steps(visible: Sequence[Mask], near: Grid, noise: float) -> Leads:
    """For pairs (i, j) that touch, with i < j: how much nearer i is along their border, in units of the noise."""
    found = {}
    for i, others in enumerate(neighbours([mask.box for mask in visible], 2)):
        for j in (j for j in others if j > i):
            sides = [visible[a] & grown(visible[b], 3) for a, b in ((i, j), (j, i))]
            if all(sides):
                found[i, j] = float(np.median(values_in(sides[0], near)) - np.median(values_in(sides[1], near))) / noise
    return found


def values_in(mask: Mask, near: Grid) -> NDArray[np.float32]:
    return near[mask.box.slices][mask.values]
