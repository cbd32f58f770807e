"""Gaussian votes for an object's centre and pose (eq. 8 and 10 to 13)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from wholeshape.finders.shape.matching import CELL
from wholeshape.finders.shape.poses import Pose, steps_apart
from wholeshape.finders.shape.resolution import SPAN
from wholeshape.finders.shape.segments import Interpretations, Segments

SIGMA = 8 / 114 * SPAN / CELL  # the paper's σ, for its horses' size, in cells
POSE_SIGMA = 0.8  # the same across scales and turns, in steps of the search
LEVEL_WEIGHTS = np.array([1, 1.2, 1]) / 3.2  # "slightly more weight to the intermediate scale"
KIND_WEIGHTS = np.array([2, 1]) / 3  # p(d): a region fits in many more wrong places than a boundary does
SHARPNESS = np.array([12.0, 1.0])  # Q̂ ∝ exp(this × fit). Fits differ so little that eq. 8 would count all alike.
AREA_POWER = 0.5  # p(s | d) ∝ area to this power. At 1, one large patch of background outvotes an object's parts.
REACH = 3.0  # σ, beyond which a vote counts for nothing


class Peak(NamedTuple):
    """A hypothesis h = (o, x), with the index of its pose. (y, x) is a cell."""

    height: float
    pose: int
    y: int
    x: int


@dataclass(frozen=True, eq=False)
class Votes:
    """Interpretations in order of their rows, and the weight p(d) p(s|d) p(o|s) p(I|s,o,d) of each."""

    cast: Interpretations
    weight: NDArray[np.float64]
    poses: Sequence[Pose]
    cells: tuple[int, int]

    @cached_property
    def apart(self) -> NDArray[np.float64]:
        return steps_apart(self.poses)

    @cached_property
    def map(self) -> NDArray[np.float32]:
        """p(o, x) of eq. 13 for each pose: poses × rows × columns of cells."""
        counts = np.zeros((len(self.poses), *self.cells), np.float32)
        np.add.at(counts, (self.cast.pose, self.cast.y, self.cast.x), self.weight.astype(np.float32))
        counts = np.einsum("pq,qyx->pyx", np.exp(-((self.apart / POSE_SIGMA) ** 2) / 2).astype(np.float32), counts)
        return ndimage.gaussian_filter(counts, SIGMA, mode="constant", truncate=REACH, axes=(1, 2))

    def peaks(self, most: int) -> list[Peak]:
        """The map's highest local maxima over place and pose, best first."""
        around = np.stack([self.map[near].max(0) for near in self.apart < 1.5])
        around = ndimage.maximum_filter(around, 2 * round(SIGMA) + 1, axes=(1, 2))
        places = np.argwhere((self.map == around) & (self.map > 0))
        heights = self.map[tuple(places.T)]
        return [Peak(float(heights[i]), *places[i].tolist()) for i in np.argsort(-heights, kind="stable")[:most]]

    def behind(self, peak: Peak) -> tuple[Interpretations, NDArray[np.float64]]:
        """The interpretations that voted for a hypothesis, and their weights times p(x | s, o, I)."""
        reach = int(REACH * SIGMA)
        rows = slice(*np.searchsorted(self.cast.y, np.array([peak.y - reach, peak.y + reach + 1], np.int32)))
        near = rows.start + np.flatnonzero(np.abs(self.cast.x[rows] - peak.x) <= reach)
        squares = ((self.cast.y[near] - peak.y) ** 2 + (self.cast.x[near] - peak.x) ** 2) / SIGMA**2
        squares += (self.apart[peak.pose, self.cast.pose[near]] / POSE_SIGMA) ** 2
        close = squares < REACH**2
        return self.cast.select(near[close]), self.weight[near[close]] * np.exp(-squares[close] / 2)


def vote(found: Interpretations, segments: Segments, appearance: NDArray[np.float64], poses: Sequence[Pose]) -> Votes:
    """Weigh each interpretation. `appearance` is p(o | s) for each segment.

    Areas are measured against the object's, not the image's, so a vote does not depend on what else is in view.
    Eq. 7's factor L_b / L is the same for all of a segment's interpretations, and cancels in eq. 8.
    """
    quality = np.exp(SHARPNESS[found.kind] * found.fit)
    quality /= np.bincount(found.source, quality)[found.source]
    prior = appearance * (segments.areas / SPAN**2) ** AREA_POWER * LEVEL_WEIGHTS[segments.level]
    weight = quality * prior[found.segment] * KIND_WEIGHTS[found.kind]
    rows, columns = (-(-length // CELL) for length in segments.labels.shape[1:])
    inside = np.flatnonzero((weight > 0) & (found.y >= 0) & (found.y < rows) & (found.x >= 0) & (found.x < columns))
    inside = inside[np.argsort(found.y[inside], kind="stable")]
    return Votes(found.select(inside), weight[inside], poses, (rows, columns))
