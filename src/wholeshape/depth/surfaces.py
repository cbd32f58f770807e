"""Measured depth: take away the table, floor and walls, and cut what is left where it jumps or folds inwards."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from wholeshape.core.masks import Mask, neighbours
from wholeshape.depth.grouping import Nearer
from wholeshape.depth.levels import components
from wholeshape.depth.nearness import is_backdrop
from wholeshape.layers.order import Leads, lead_of
from wholeshape.priors.window import Grid, Pixels

MOST_PLANES = 3
PLANE_TRIES, PLANE_SAMPLES = 300, 2000
# A plane is judged by the distance within which this share of the samples lie, so it need not hold most of them.
PLANE_SHARE = 0.15
# A surface whose scatter is this many times the noise is no plane.
ROUGHEST = 3.0
# An object stands out from a plane by this many deviations of the plane's own scatter.
STANDS_OUT = 4.0
# Neighbouring pixels that depart from the slope around them by this many times the noise are on two surfaces.
JUMP = 8.0
# Folds are measured at this scale, in sizes. They count from this many times the objects' median curvature, and from
# what white noise alone would seldom give at a scale of one pixel.
FOLD_SCALE, FOLD, LEAST_FOLD = 0.02, 3.0, 0.8
# A smooth patch smaller than this share of an object's area starts no piece.
LEAST_CORE = 0.01


def surfaces(near: Grid, noise: float, size: float) -> list[Mask]:
    """The smooth or convex pieces that stand in front of the backdrop."""
    objects = Mask.from_array(_in_front_of_backdrop(near, noise, size))
    if not objects:
        return []
    box = objects.box.grown(1)
    inside = objects.window(box)
    height = np.pad(np.where(objects.values, near[objects.box.slices] / np.float32(noise), 0), 1)
    cores, _ = ndimage.label(inside & ~_breaks(height, inside, max(FOLD_SCALE * size, 1.0)))
    cores[(np.bincount(cores.ravel()) < LEAST_CORE * size**2)[cores]] = 0
    return [piece.moved(box.top, box.left, objects.frame) for piece in components(_flooded(cores, height, inside))]


def _in_front_of_backdrop(near: Grid, noise: float, size: float) -> Pixels:
    left = ~np.isnan(near)
    for count in range(MOST_PLANES):
        if np.count_nonzero(left) < 10:
            break
        height = _height_over_plane(near, left, noise)
        # Clutter may cut the first plane into pieces. A later one in pieces is the tops of objects of one height.
        if not is_backdrop(left & (abs(height) <= STANDS_OUT), left & (height > 0) & (count == 0), size):
            break
        left &= height > STANDS_OUT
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
    best: tuple[Any, ...] = np.inf, near, np.zeros(6)
    for version in versions:
        values = version[rows, columns].astype(float)
        errors = abs((solvers @ values[triples, None])[..., 0] @ terms[:, :3].T - values)
        error = errors[np.quantile(errors, PLANE_SHARE, axis=1).argmin()]
        scatter = max(float(np.quantile(error, PLANE_SHARE)), noise / 2)
        for _ in range(5):
            close = error <= max(3 * scatter, error.min())
            plane = np.linalg.lstsq(terms[close], values[close])[0]
            error = abs(terms @ plane - values)
            scatter = float(np.clip(1.5 * np.median(error[close]), noise / 2, ROUGHEST * noise))
        best = min(best, (scatter / close.mean(), version, plane, scatter), key=lambda fit: fit[0])
    _, version, plane, scatter = best
    surface = plane[0] + sum(c * term for c, term in zip(plane[1:].tolist(), _terms(y[:, None], x), strict=True))
    return ((version - surface) / scatter).astype(np.float32)


def _terms(y: Grid, x: Grid) -> list[Grid]:
    return [y, x, y * y, y * x, x * x]


def _breaks(height: Grid, inside: Pixels, scale: float) -> Pixels:
    """The pixels beside a jump, or in an inward fold: where the Hessian has a large positive eigenvalue.

    Heights are in units of the noise. The Hessian is taken from the slopes without the jumps, which would drown it.
    """
    breaks, slopes = np.zeros_like(inside), []
    for axis in range(2):
        linked = inside & np.roll(inside, -1, axis)
        slope = (np.roll(height, -1, axis) - height) * linked
        jump = abs(slope - ndimage.median_filter(slope, 5, axes=axis)) * linked > JUMP
        breaks |= jump | np.roll(jump, 1, axis)
        weight = (linked & ~jump).astype(np.float32)
        slopes.append(ndimage.gaussian_filter(slope * weight, scale) / (ndimage.gaussian_filter(weight, scale) + 1e-6))
    (yy, yx), (xy, xx) = map(np.gradient, slopes)
    fold = (yy + xx) / 2 + np.hypot(yy - xx, xy + yx) / 2
    return breaks | (fold > max(FOLD * float(np.median(abs(fold[inside]))), LEAST_FOLD / scale**3))


def _flooded(cores: NDArray[np.int32], height: Grid, inside: Pixels) -> NDArray[np.int32]:
    """Give each pixel inside to the core that it reaches with the least climbing. No pixel inside is on the border."""
    loose = np.flatnonzero(inside & (cores == 0))
    beside: NDArray = (loose[:, None] + [1, -1, cores.shape[1], -cores.shape[1]]).ravel()
    ends: NDArray = np.stack([beside, loose.repeat(4)])[:, inside.ravel()[beside]]
    pixels, nodes = np.unique(ends, return_inverse=True)
    starts = np.flatnonzero(cores.flat[pixels])
    if len(starts):
        costs = 1 + (height.flat[ends[0]] - height.flat[ends[1]]) ** 2
        graph = sparse.csr_matrix((costs, tuple(nodes.reshape(2, -1))), (len(pixels),) * 2)
        sources = dijkstra(graph, indices=starts, min_only=True, return_predecessors=True)[2]
        cores.flat[pixels[sources >= 0]] = cores.flat[pixels[sources[sources >= 0]]]
    return cores


def comparison(pieces: Sequence[Mask], near: Grid, noise: float) -> Nearer:
    """Two pieces may be one surface if no jump parts them, and the smaller has the larger's plane or depth."""
    jumps = {pair: step for pair, step in steps(pieces, near, noise).items() if abs(step) > JUMP}
    patches = [_Patch.of(piece, near, noise) for piece in pieces]

    def nearer(first: int, second: int) -> float:
        if (min(first, second), max(first, second)) in jumps:
            return lead_of(first, second, jumps)
        one, other = patches[first], patches[second]
        large, small = (one, other) if (pieces[first].area, first) > (pieces[second].area, second) else (other, one)
        on_plane = abs(large.nearness + large.slope @ (small.centre - large.centre) - small.nearness) <= large.scatter
        level = abs(one.nearness - other.nearness) <= one.spread + other.spread
        return 0.0 if on_plane or level else one.nearness - other.nearness

    return nearer


class _Patch(NamedTuple):
    """A piece's plane, with how far its pixels stray from that plane and from their mean."""

    centre: NDArray[np.float64]
    nearness: float
    slope: NDArray[np.float64]
    scatter: float
    spread: float

    @classmethod
    def of(cls, piece: Mask, near: Grid, noise: float) -> _Patch:
        places, values = np.argwhere(piece.values) + piece.box[:2], _values(piece, near)
        centre, nearness = places.mean(0), float(np.median(values))
        slope = np.linalg.lstsq(places - centre, values - nearness)[0]
        scatter, spread = (float(np.median(abs(values - nearness - tilt))) for tilt in ((places - centre) @ slope, 0))
        return cls(centre, nearness, slope, 3 * (scatter + noise), spread + 2 * noise)


def steps(visible: Sequence[Mask], near: Grid, noise: float) -> Leads:
    """For pairs (i, j) that touch, with i < j: how much nearer i is along their border, in units of the noise."""
    found = {}
    for i, others in enumerate(neighbours([mask.box for mask in visible], 2)):
        for j in (j for j in others if j > i):
            sides = [visible[a] & visible[b].grown(3) for a, b in ((i, j), (j, i))]
            if all(sides):
                found[i, j] = float(np.median(_values(sides[0], near)) - np.median(_values(sides[1], near))) / noise
    return found


def _values(mask: Mask, near: Grid) -> NDArray[np.float32]:
    return mask.pick(near)
