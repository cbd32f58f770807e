"""The search for the taught shapes that best explain a view.

Each exemplar is stretched to fill a square of 32 × 32 bits, so a pose is the box that it is laid in, and one pose is
tried against every exemplar with a few thousand population counts.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from wholeshape.core.jit import kernel
from wholeshape.priors.poses import MOVES, NORMAL, UNIFORM, changed_box, drawn_box, surprise
from wholeshape.priors.shapes import ShapeSet
from wholeshape.priors.view import EMPTY, SEEN, View
from wholeshape.priors.window import Grid, Window, sample_points, shares, spread

BITS = 32
WORDS = BITS * BITS // 64
# Exemplars before mirroring: each taught shape once, then variations of them.
COUNT = 512
# The number of exemplars that are averaged.
NEAREST = 24
# The mismatch, as a share of the object's area, that makes an exemplar e times less likely.
TEMPERATURE = 0.012
# How far a pose may stretch an exemplar: the deviation of the log aspect.
STRETCH = 0.08
# How much more evenly the nearest exemplars are averaged than their likelihoods would have it.
TEMPERING = 3.0
# How far around a cell a local fit is judged, as a share of the window, and the temperature for that.
LOCAL, LOCAL_TEMPERATURE = 0.065, 0.022


@dataclass(frozen=True, eq=False)
class Matches:
    """The nearest exemplars, the box of each in the view's cells, and weights that add up to 1."""

    indices: NDArray[np.int64]
    boxes: NDArray[np.float64]
    weights: NDArray[np.float64]
    mismatch: float

    @property
    def mirrored(self) -> bool:
        return bool(self.weights @ (self.indices % 2) > 0.5)


@dataclass(frozen=True, eq=False)
class Exemplars:
    """`masks` (count × 32 × 32) hold coverage from 0 to 255. Exemplar 2k is mask k, and 2k + 1 is its mirror image."""

    masks: NDArray[np.uint8]
    log_aspects: NDArray[np.float32]
    sources: NDArray[np.int64]
    size_spread: float
    labels: Sequence[str]

    @classmethod
    def of(cls, shape_set: ShapeSet, rng: np.random.Generator) -> Exemplars:
        models = rng.permutation(shape_set.models)
        sources = np.resize(models, COUNT)
        shapes = [shape_set.variation(source, rng, float(k >= len(models))) for k, source in enumerate(sources)]
        grids = [
            shares(s.values.view(np.uint8), Window.of(np.array((0, 0, *s.box.shape))), (BITS, BITS), 2) for s in shapes
        ]
        aspects = [s.box.shape[0] / s.box.shape[1] for s in shapes]
        labels = [shape_set.shapes[source].label for source in sources]
        masks = np.rint(np.array(grids)[:, 1] * 255).astype(np.uint8)
        return cls(masks, np.log(aspects, dtype=np.float32), sources, shape_set.spread, labels)

    @cached_property
    def _soft(self) -> Grid:
        return np.stack([self.masks, self.masks[..., ::-1]], 1).reshape(-1, BITS, BITS) / np.float32(255)

    @cached_property
    def _table(self) -> tuple[NDArray[np.uint64], Grid, NDArray[np.floating]]:
        """The bits as words × exemplars, the log aspects, and the log of each size over its box's."""
        bits = np.packbits(self._soft.reshape(len(self._soft), -1) > 0.5, axis=1, bitorder="little").view("<u8")
        fills = np.log(self._soft.mean((1, 2)) + np.float32(1e-3)) / 2
        return np.ascontiguousarray(bits.T), self.log_aspects.repeat(2), fills

    def search(self, view: View, poses: int, without: Sequence[int] = ()) -> Matches:
        """Try this many poses, of the view's own class if it has one. Leaving out some sources makes them strangers."""
        barred = (self.sources[:, None] == np.array(without)).any(1).repeat(2)
        if view.label in self.labels and not (barred | self._others(view.label)).all():
            barred |= self._others(view.label)
        barred &= not barred.all()
        seen, room = np.array(view.seen, float), np.array(view.room, float)
        energies, misses, chosen, tried = _search(
            view.codes, seen, room, view.evidence, view.size, self.size_spread, *self._table, barred, poses
        )
        nearest = np.argsort(energies, kind="stable")[:NEAREST]
        weights = np.exp((energies[nearest[0]] - energies[nearest].astype(float)) / TEMPERING)
        weights /= weights.sum()
        boxes = tried[chosen[nearest]]
        # Stretching an exemplar is also a way of not fitting it.
        heights, widths = (boxes[:, 2:] - boxes[:, :2]).T
        stretches = np.maximum(abs(np.log(heights / widths) - self.log_aspects[nearest // 2]) - STRETCH, 0)
        return Matches(nearest, boxes, weights, float(weights @ (misses[nearest] / view.evidence + stretches / 2)))

    def _others(self, label: str | None) -> NDArray[np.bool_]:
        return (np.array(self.labels) != label).repeat(2)

    def label(self, matches: Matches) -> str:
        votes: Counter[str] = Counter()
        for index, weight in zip(matches.indices, matches.weights, strict=True):
            votes[self.labels[index // 2]] += weight
        return votes.most_common(1)[0][0]

    def averages(self, matches: Matches, window: Window, seen: Grid, empty: Grid) -> tuple[Grid, Grid]:
        """Two means of the matches, on the square grid over `window` that `seen` and `empty` are given on.

        The first weights each match by how well it fits as a whole. The second also by how well it fits around each
        cell, so that one exemplar may lend a leg and another the head.
        """
        side = len(seen)
        origin, extent = np.tile(window[:2], 2), np.tile(np.subtract(window[2:], window[:2]), 2)
        laid = _laid(self._soft, matches.indices, (matches.boxes - origin) / extent * side, side)
        weights, blur = matches.weights.astype(np.float32), _blur(side)
        local = np.exp(blur @ (laid * (seen - empty) - seen) @ blur.T / np.float32(LOCAL_TEMPERATURE))
        local *= np.sqrt(weights)[:, None, None]
        return np.einsum("k,kyx->yx", weights, laid), np.einsum("kyx,kyx->yx", local, laid) / (local.sum(0) + 1e-30)


@cache
def _blur(side: int) -> Grid:
    return gaussian_filter1d(np.eye(side, dtype=np.float32), LOCAL * side, mode="constant")


@intrinsic
def _population(_context: Any, word: Any) -> Any:
    """The number of set bits, as one processor instruction."""
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@kernel()
def contradictions(codes: NDArray[np.uint8], box: NDArray[np.float64], bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """For each exemplar laid in `box`, the number of its cells that the view contradicts."""
    rows = sample_points(box[0], box[2], BITS, codes.shape[0])
    columns = sample_points(box[1], box[3], BITS, codes.shape[1])
    counts = np.zeros(bits.shape[1], np.uint64)
    for word in range(WORDS):
        seen = known = np.uint64(0)
        for bit in range(64):
            y, x = rows[(word * 64 + bit) // BITS], columns[bit % BITS]
            code = codes[y, x] if y >= 0 and x >= 0 else EMPTY
            seen |= np.uint64(code == SEEN) << np.uint64(bit)
            known |= np.uint64(code <= SEEN) << np.uint64(bit)
        row = bits[word]
        for k in range(len(counts)):
            counts[k] += _population((row[k] ^ seen) & known)  # type: ignore[call-arg]
    return counts


@kernel(fastmath=True)
def _search(
    codes: NDArray[np.uint8],
    seen: NDArray[np.float64],
    room: NDArray[np.float64],
    evidence: float,
    size: float,
    size_spread: float,
    bits: NDArray[np.uint64],
    aspects: Grid,
    fills: Grid,
    barred: NDArray[np.bool_],
    poses: int,
) -> tuple[Grid, Grid, NDArray[np.int64], NDArray[np.float64]]:
    """Each exemplar's lowest energy, with the mismatched area and the number of the box that gave it; and the boxes.

    The first boxes are drawn from the prior on size and aspect, and the rest are ever smaller changes of the best.
    """
    count = len(aspects)
    energies, misses, chosen = np.full(count, 1e9, np.float32), np.zeros(count, np.float32), np.zeros(count, np.int64)
    tried, merits, ranked = np.empty((poses, 4)), np.zeros(poses, np.float32), np.zeros(poses, np.int64)
    per_cell = np.float32(1 / (TEMPERATURE * evidence))
    drawn = max(poses * 2 // 5, 1)
    for t in range(poses):
        if t == 0:
            box = seen.copy()
        elif t < drawn:
            k = int(UNIFORM[t, 4] * count)
            side = size * np.exp(size_spread * NORMAL[t, 0] - fills[k])
            box = drawn_box(seen, room, side * np.exp(aspects[k] / 2), side / np.exp(aspects[k] / 2), UNIFORM[t])
        else:
            parent = tried[ranked[min(t % 3, t - 1)]]
            box = changed_box(parent, seen, room, MOVES[t], (t - drawn) / (poses - drawn))
        for side in range(4):
            tried[t, side] = box[side]
        height, width = box[2] - box[0], box[3] - box[1]
        cell = np.float32(height * width / BITS**2)
        aspect, scale = np.float32(np.log(height / width)), np.float32(np.log(np.sqrt(height * width) / size))
        counts, best = contradictions(codes, box, bits), np.float32(1e9)
        for k in range(count):
            miss = np.float32(np.int32(counts[k])) * cell
            energy = miss * per_cell + np.float32(0.5 / STRETCH**2) * (aspect - aspects[k]) ** 2
            energy += surprise((scale + fills[k]) * np.float32(1 / size_spread)) + np.float32(1e6) * barred[k]
            best = min(best, energy)
            if energy < energies[k]:
                energies[k], misses[k], chosen[k] = energy, miss, t
        merits[t], place = best, t
        while place and merits[ranked[place - 1]] > best:
            ranked[place], place = ranked[place - 1], place - 1
        ranked[place] = t
    return energies, misses, chosen, tried


@kernel()
def _laid(soft: Grid, indices: NDArray, boxes: NDArray, side: int) -> Grid:
    laid = np.empty((len(indices), side, side), np.float32)
    for n in range(len(boxes)):
        one = spread(soft[indices[n]], Window(boxes[n, 0], boxes[n, 1], boxes[n, 2], boxes[n, 3]), (side, side), 0.0)
        for y in range(side):
            for x in range(side):
                laid[n, y, x] = one[y, x]
    return laid
