"""Matching a segment to every exemplar at every offset and pose (eq. 2, 6, 7 and 9).

Both distances are sums, over a segment's points, of something that depends only on the point's direction and on where
it falls on the exemplar. So each is tabulated once for a few directions on a grid of cells, and a segment's
correlation is the sum of one shifted table for each of a sample of its points. On segments, which are small and
sparse, that is far less work than Fourier transforms.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.jit import kernel
from wholeshape.finders.shape.exemplars import Exemplars
from wholeshape.finders.shape.poses import Pose

BOUNDARY, REGION = 0, 1  # the representations d = b and d = r
CELL = 4  # working pixels between tried offsets: a little less than the votes' σ
CAP = 7.0  # D of eq. 2, in working pixels: about a limb's width
DIRECTIONS = 8
FULL = 15  # a table's entry for a perfect fit: eight of them add up within a byte
SPACING = (3, 12)  # pixels of a boundary, and of a region, for each sampled point
FEWEST_POINTS, POINTS = 12, 64  # in a sample
POOREST = 0.25  # of a perfect sum; below it a match is chance
KEPT = 512  # interpretations for each segment and representation, the best of all exemplars and poses
SUPPRESSION = 0.25  # the radius within which an exemplar has one interpretation, in square roots of the segment's area
OVERHANG = 1.5  # a segment this many times as long as an exemplar is no part of it

Points = NDArray[np.int64]
"""n × (cell row, cell column, channel of the tables)."""


@dataclass(frozen=True, eq=False)
class Tables:
    """For each pose, `values` holds channels × rows × columns × exemplars, from `layout`'s start.

    The channels are 1 - min(distance, D) / D for each direction, cos 2(θ_s - θ_t) for each direction, and the exemplar
    itself. Entry (i, j) is for a point that has the object's centre (top + i, left + j) cells away.
    """

    values: NDArray[np.int8]
    layout: NDArray[np.int64]
    """Poses × (start, rows, columns, top, left)."""


class Matches(NamedTuple):
    """Interpretations, in the order of their samples. `y` and `x` are the cell of the object's centre."""

    sample: NDArray[np.int32]
    pose: NDArray[np.int32]
    exemplar: NDArray[np.int32]
    y: NDArray[np.int32]
    x: NDArray[np.int32]
    fit: NDArray[np.float32]
    """1 - D_boundary of eq. 2, or Q_r of eq. 9."""


def tabulate(exemplars: Exemplars, poses: Sequence[Pose]) -> Tables:
    distance, tangent = exemplars.contour
    directions = np.exp(-2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS).astype(np.complex64)[:, None, None, None]
    blocks, layout, start = [], [], 0
    for pose in poses:
        box = exemplars.box(pose).grown(int(CAP / 2))
        top, left, bottom, right = -box.bottom // CELL, -box.right // CELL, 1 - box.top // CELL, 1 - box.left // CELL
        offsets = -CELL * np.mgrid[top:bottom, left:right]
        near = np.maximum(1 - pose.sample(distance, offsets) * np.float32(pose.scale / CAP), 0)
        along, flow = (
            (pose.direct(pose.sample(z, offsets)) * directions).real for z in (tangent, exemplars.orientation)
        )
        block = np.concatenate([near * (1 + along) / 2, flow, [pose.sample(exemplars.inside, offsets)]])
        blocks.append(np.rint(FULL * block).astype(np.int8).transpose(0, 2, 3, 1).ravel())
        layout.append((start, bottom - top, right - left, top, left))
        start += len(blocks[-1])
    return Tables(np.concatenate(blocks), np.array(layout, np.int64))


def sample(kind: int, y: NDArray, x: NDArray, z: NDArray) -> Points:
    """A spread of a segment's points with their directions z = exp(2iθ): its sharp boundary, or all of its pixels."""
    count = min(len(y), POINTS, max(FEWEST_POINTS, len(y) // SPACING[kind]))
    # Golden-ratio steps cannot fall into step with the rows, as a fixed stride does.
    chosen = (np.arange(count) * 0.6180339887 % 1 * len(y)).astype(int) if count < len(y) else slice(None)
    channel = np.rint(np.angle(z[chosen]) * DIRECTIONS / (2 * np.pi)) % DIRECTIONS + kind * DIRECTIONS
    return np.column_stack([np.rint(y[chosen] / CELL), np.rint(x[chosen] / CELL), channel]).astype(np.int64)


def match(tables: Tables, samples: Sequence[Points], areas: NDArray, usable: NDArray[np.bool_]) -> Matches:
    """For each sample, the best local minima of its segment's distance to the usable exemplars (section 3.1.3)."""
    points, counts = np.concatenate(samples), np.array([len(points) for points in samples])
    starts = np.r_[0, np.cumsum(counts)]
    radii = np.maximum(np.rint(SUPPRESSION * np.sqrt(areas) / CELL), 1).astype(np.int64)
    found, filled = _best_offsets(tables.values, tables.layout, usable, points, starts, radii, KEPT)
    owner = np.repeat(np.arange(len(samples), dtype=np.int32), filled)
    found = found[np.arange(found.shape[1]) < filled[:, None]]
    fit = _fits(tables.values, tables.layout, len(usable), points, starts, owner, found)
    pose, exemplar, y, x = found.T[:4].copy()
    return Matches(owner, pose, exemplar, y, x, fit)


@kernel()
def _best_offsets(
    values: NDArray, layout: NDArray, usable: NDArray, points: NDArray, starts: NDArray, radii: NDArray, kept: int
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """For each sample, rows of (pose, exemplar, y, x, sum) for the highest local maxima, and how many there are."""
    depth = len(usable)
    found, filled = np.empty((len(radii), 2 * kept, 5), np.int32), np.zeros(len(radii), np.int64)
    floors = np.empty(len(radii), np.int16)
    for s in range(len(radii)):
        floors[s] = POOREST * FULL * (starts[s + 1] - starts[s])
    for pose in range(len(layout)):  # outermost, so that one pose's tables stay in the cache
        start, rows, columns, top, left = layout[pose]
        for s in range(len(radii)):
            own = points[starts[s] : starts[s + 1]]
            y, x = own[:, 0].min(), own[:, 1].min()
            if own[:, 0].max() - y > OVERHANG * rows or own[:, 1].max() - x > OVERHANG * columns:
                continue
            sums = _correlate(values[start:], rows, columns * depth, own[:, 0] - y, (own[:, 1] - x) * depth, own[:, 2])
            for place in _summits(sums, depth, floors[s]):
                row, at = divmod(place, sums.shape[1])
                column, k = divmod(at, depth)
                if sums[row, at] > floors[s] and usable[k] and _is_peak(sums, row, at, depth, radii[s]):
                    found[s, filled[s]] = pose, k, y + top + row, x + left + column, np.int64(sums[row, at])
                    filled[s] += 1
                    if filled[s] == 2 * kept:
                        filled[s], floors[s] = _keep_best(found[s], kept)
    for full in np.flatnonzero(filled > kept):
        filled[full], _ = _keep_best(found[full, : filled[full]], kept)
    return found, filled


@kernel()
def _correlate(table: NDArray, rows: int, run: int, ys: NDArray, xs: NDArray, channels: NDArray) -> NDArray[np.int16]:
    """The sum over the points of their channels of `table` (channels × rows × run, flat), each moved by (y, x)."""
    sums = np.zeros((rows + ys.max(), run + xs.max()), np.int16)
    batch = np.zeros(sums.shape[1], np.int8)  # a vector instruction adds twice as many bytes as 16-bit sums
    for row in range(len(sums)):
        waiting = 0
        for n in range(len(ys)):
            if 0 <= row - ys[n] < rows:
                source, target = np.uint64((channels[n] * rows + row - ys[n]) * run), np.uint64(xs[n])
                for i in range(np.uint64(run)):
                    batch[target + i] += table[source + i]
                waiting += 1
            if waiting == 127 // FULL or (waiting and n == len(ys) - 1):
                for i in range(np.uint64(len(batch))):
                    sums[row, i] += batch[i]
                    batch[i] = 0
                waiting = 0
    return sums


@kernel()
def _summits(sums: NDArray, depth: int, floor: np.int16) -> list[int]:
    """The flat places of the sums above `floor` that none of their four neighbours tops: a quick sieve for peaks.

    The first and last rows are left out, where the segment only grazes the exemplar.
    """
    flat, width = sums.ravel(), sums.shape[1]
    count = max(len(flat) - 2 * width, 0)
    here, up, down, before, after = flat[width:], flat, flat[2 * width :], flat[width - depth :], flat[width + depth :]
    flags = np.zeros(count + -count % 8, np.uint8)
    for i in range(count):
        around = np.maximum(np.maximum(up[i], down[i]), np.maximum(before[i], after[i]))
        flags[i] = (here[i] > floor) & (here[i] >= around)
    words = flags.view(np.uint64)
    return [width + i for word in range(len(words)) if words[word] for i in range(8 * word, 8 * word + 8) if flags[i]]


@kernel()
def _is_peak(sums: NDArray, row: int, at: int, depth: int, radius: int) -> bool:
    """Is no sum of the same exemplar within `radius` cells higher? Of equal sums, the first counts."""
    value = sums[row, at]
    for y in range(max(row - radius, 0), min(row + radius + 1, len(sums))):
        for x in range(at - radius * depth, min(at + radius * depth + 1, sums.shape[1]), depth):
            if x >= 0 and sums[y, x] >= value and (sums[y, x] > value or (y, x) < (row, at)):
                return False
    return True


@kernel()
def _keep_best(found: NDArray, kept: int) -> tuple[int, np.int16]:
    """Move the rows with the highest sums to the front. Returns how many, and the lowest of their sums."""
    counts = np.bincount(found[:, 4])
    lowest, n = len(counts), 0
    while lowest > 0 and n < kept:
        lowest -= 1
        n += counts[lowest]
    ties, n = counts[lowest] - max(n - kept, 0), 0
    for i in range(len(found)):
        ties -= found[i, 4] == lowest
        if found[i, 4] > lowest or (found[i, 4] == lowest and ties >= 0):
            for column in range(5):
                found[n, column] = found[i, column]
            n += 1
    return n, np.int16(lowest)


@kernel()
def _fits(
    values: NDArray, layout: NDArray, depth: int, points: NDArray, starts: NDArray, owner: NDArray, found: NDArray
) -> NDArray[np.float32]:
    """Each sum as a fit. Where eq. 6 is (A - C) / 2, eq. 9 is (overlap + C) / 2A, so regions need their overlap."""
    fits = np.empty(len(found), np.float32)
    for n in range(len(found)):
        first, last, total = starts[owner[n]], starts[owner[n] + 1], float(found[n, 4])
        if points[first, 2] >= DIRECTIONS:
            pose = found[n, 0]
            start, rows, columns = layout[pose, 0], layout[pose, 1], layout[pose, 2]
            for k in range(first, last):
                i, j = found[n, 2] - points[k, 0] - layout[pose, 3], found[n, 3] - points[k, 1] - layout[pose, 4]
                if 0 <= i < rows and 0 <= j < columns:
                    total += values[start + ((2 * DIRECTIONS * rows + i) * columns + j) * depth + found[n, 1]]
            total /= 2
        fits[n] = total / (FULL * (last - first))
    return fits
