"""Linking the objects of each frame to those of the frames before it.

Each step is a linear assignment between where the tracks are expected and what was found (Jaqaman et al. 2008), with
gaps and divisions settled in the same pass, so that a film of any length takes the memory of one frame. How the objects
move is learned as it goes: the flow that they share, how far each keeps its own course, and how much is left to chance.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from wholeshape.core.scene import Track

LONGEST_GAP = 4  # frames in which an object may go unfound
CANDIDATES = 8  # the nearest objects that a track is compared with
REACH = (1.5, 5.0)  # object sizes that a step may stray from what was expected: in a crowd, and with room around
STEADY = 0.1  # object sizes: the least deviation of a step, since no outline is exact
AREA_SPREAD, SHAPE_SPREAD = 0.15, 0.25  # usual changes in log area and in log aspect ratio
NO_LINK = 9.0  # the cost of ending a track; a step of k deviations costs log(1 + k²) × 1.5
DAUGHTER = (0.2, 0.8)  # of her mother's area
MOST_VOTES = 2000

Points = NDArray[np.float64]


class Detection(NamedTuple):
    """Of a whole shape, in pixels. One that is `cut` by the image's edge has no reliable centre, area or shape."""

    x: float
    y: float
    area: float
    aspect: float
    label: str
    cut: bool


@dataclass
class _Open:
    """A track that may go on. `place` is where it was last found, carried along by the flow since."""

    track: Track
    last: Detection
    place: Points
    course: Points = field(default_factory=lambda: np.zeros(2))
    """Its own step for each frame, beyond the flow."""
    areas: deque[float] = field(default_factory=lambda: deque(maxlen=10))


class Linker:
    """Links one film. Tracks take their numbers from `ids`, which the films of a run share."""

    def __init__(self, ids: Iterator[int]) -> None:
        self._ids, self._open, self._frame = ids, list[_Open](), 0
        self._flow = np.zeros(2)
        self._deviation = 0.0
        # Sums of step · course and of course², whose ratio is how far objects keep their course.
        self._kept = np.array([0.5, 1.0])

    def link(self, frame: int, found: Sequence[Detection]) -> list[Track]:
        """The track of each object. Frames come in order, and may be missing."""
        self._open = [one for one in self._open if frame - one.track.frame <= LONGEST_GAP + 1]
        if not found:
            return []
        places, elapsed = np.array([(one.x, one.y) for one in found]), frame - self._frame
        size = math.sqrt(median(one.area for one in found))
        gaps = np.array([frame - one.track.frame for one in self._open])
        partners: dict[int, int] = {}
        mothers: dict[int, int] = {}
        if self._open:
            persistence = np.clip(self._kept[0] / self._kept[1], 0, 1)
            expected = np.array(
                [one.place + persistence * one.course * n for one, n in zip(self._open, gaps, strict=True)]
            )
            tree = KDTree(places)
            self._flow = _flow(expected[gaps == elapsed], tree, size, self._flow * elapsed) / elapsed
            for one in self._open:
                one.place = one.place + self._flow * elapsed
            expected += self._flow * elapsed
            partners = self._assigned(expected, gaps, found, tree, size)
            mothers = self._divisions(expected, found, tree, partners)
            kept = {j: i for j, i in partners.items() if j not in mothers}
            self._learn(
                [(self._open[i], places[j], expected[i]) for j, i in kept.items() if gaps[i] == 1 and not found[j].cut]
            )
        self._frame = frame
        return self._carry_on(found, places, partners, mothers)

    def _assigned(
        self, expected: Points, gaps: NDArray[np.int64], found: Sequence[Detection], tree: KDTree, size: float
    ) -> dict[int, int]:
        """From each linked object to its track. The costs have heavy tails, so that one odd step breaks no track."""
        room = float(np.median(tree.query(tree.data, [2])[0])) / 2
        reach = max(np.clip(room, REACH[0] * size, REACH[1] * size), 4 * self._deviation)
        distances, near = tree.query(expected, range(1, min(CANDIDATES, len(found)) + 1))
        costs = sparse.dok_array((len(expected), len(found) + len(expected)))
        for i, one in enumerate(self._open):
            costs[i, len(found) + i] = 1 + NO_LINK
            deviation = max(self._deviation or size / 2, STEADY * size) * math.sqrt(gaps[i])
            for distance, j in zip(distances[i], near[i], strict=True):
                before, now = one.last, found[j]
                if distance > reach * math.sqrt(gaps[i]):
                    break
                cut = before.cut or now.cut
                cost = 1.5 * math.log1p((distance / (deviation + cut * size / 4)) ** 2) + 2 * math.log(gaps[i]) + cut
                if not cut:
                    cost += math.log1p((math.log(now.area / before.area) / AREA_SPREAD) ** 2)
                    cost += math.log1p((math.log(now.aspect / before.aspect) / SHAPE_SPREAD) ** 2) / 2
                costs[i, j] = 1 + cost + (before.label != now.label) * NO_LINK / 3  # a stored 0 would be no edge
        tracks, objects = min_weight_full_bipartite_matching(costs.tocsr())
        return {int(j): int(i) for i, j in zip(tracks, objects, strict=True) if j < len(found)}

    def _divisions(
        self, expected: Points, found: Sequence[Detection], tree: KDTree, partners: dict[int, int]
    ) -> dict[int, int]:
        """From each daughter to her mother's track: two alike, each smaller than she was, on either side of her."""
        options, children = [], {i: j for j, i in partners.items()}
        new = [j for j, one in enumerate(found) if j not in partners and not one.cut]
        tracks = KDTree(expected)
        for j in new:
            for i in tracks.query(tree.data[j], range(1, min(CANDIDATES, len(expected)) + 1))[1]:
                mother = self._open[i]
                area = max(median(mother.areas), mother.last.area)
                mirrored = tree.query(2 * expected[i] - tree.data[j])[1]
                k = children.get(i, mirrored if mirrored not in partners else j)
                shares = sorted((found[j].area / area, found[k].area / area))
                astray = math.dist((tree.data[j] + tree.data[k]) / 2, expected[i]) / math.sqrt(area)
                apart = math.dist(tree.data[j], tree.data[k]) / math.sqrt(area)
                fitting = DAUGHTER[0] < shares[0] and shares[1] < min(DAUGHTER[1], 2 * shares[0])
                if k != j and fitting and astray < 1 and apart < 2 * REACH[0] and not (found[k].cut or mother.last.cut):
                    options.append((astray + apart / 4, int(i), j, int(k)))
        mothers: dict[int, int] = {}
        for _, i, j, k in sorted(options):
            if j not in mothers and k not in mothers and i not in mothers.values():
                mothers[j] = mothers[k] = i
        return mothers

    def _learn(self, steps: Sequence[tuple[_Open, Points, Points]]) -> None:
        """From the track, the found place and the expected place of each plain step."""
        if steps:
            deviation = median(math.dist(place, expected) for _, place, expected in steps)
            self._deviation += (deviation - self._deviation) * (
                len(steps) / (len(steps) + 10) if self._deviation else 1
            )
            self._kept += np.sum([(one.course @ (at - one.place), one.course @ one.course) for one, at, _ in steps], 0)

    def _carry_on(
        self, found: Sequence[Detection], places: Points, partners: dict[int, int], mothers: dict[int, int]
    ) -> list[Track]:
        tracks, started = [], []
        for j, (now, place) in enumerate(zip(found, places, strict=True)):
            if j in partners and j not in mothers:
                one = self._open[partners[j]]
                step = (place - one.place) / (self._frame - one.track.frame)
                one.course = (one.course + step) / 2 if len(one.areas) > 1 else step
                one.track, one.last, one.place = one.track._replace(frame=self._frame), now, place
            else:
                parent = self._open[mothers[j]].track.id if j in mothers else None
                started.append(one := _Open(Track(next(self._ids), parent, self._frame), now, place))
            one.areas.append(now.area)
            tracks.append(one.track)
        divided = set(mothers.values())
        self._open = [one for i, one in enumerate(self._open) if i not in divided] + started
        return tracks


def _flow(expected: Points, tree: KDTree, size: float, before: Points) -> Points:
    """The shift that brings most objects onto others, if that is clearly better than the shift of the frame before.

    Each object votes for its steps to all of its near neighbours: in a stream, the nearest is often not itself.
    """
    if min(len(expected), tree.n) < 3:
        return before
    some = expected[:: math.ceil(len(expected) * CANDIDATES / MOST_VOTES)]
    steps = (tree.data[tree.query(some + before, range(1, min(CANDIDATES, tree.n) + 1))[1]] - some[:, None]).reshape(
        -1, 2
    )
    shifts = np.vstack([before, np.zeros(2), steps[np.linalg.norm(steps - before, axis=1) < REACH[1] * size]])
    weights = np.exp(-cdist(shifts, steps, "sqeuclidean") / (2 * (STEADY * size) ** 2))
    support = weights.sum(1) - (np.arange(len(shifts)) > 1)  # no step votes for itself
    # In a regular stream, a shift by one more period fits as well, so the lesser change is preferred.
    merit = support / (1 + np.square(shifts - before).sum(1) / (REACH[0] * size) ** 2)
    best = int(merit.argmax())
    if support[best] < max(1.5, len(some) / 5):
        return np.zeros(2)
    best = best if merit[best] > 1.25 * merit[0] else 0
    return weights[best] @ steps / weights[best].sum()
