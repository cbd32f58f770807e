"""What the decoder says of one place, and the candidates that are left once its answers have voted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.masks import Belief, Box, Mask, neighbours

FAINT = 0.01  # a belief below this is stored as 0
DUPLICATE = 0.6  # IoU: two see-through objects may well share half
POWER = 12  # of an answer's quality is its weight, so the best few decide


@dataclass(frozen=True)
class Candidate:
    """An object on the grid of cells."""

    visible: Belief
    mask: Mask
    whole: Belief
    quality: float
    """The IoU to expect."""

    def purity(self, classes: NDArray[np.float32]) -> float:
        """Its likeliest class's share of the evidence for any. What was never taught looks a little like each."""
        totals = classes[self.mask.box.slices][self.mask.values].sum(0, dtype=float) + 1e-9
        return float(totals.max() / totals.sum())


def merged(answers: Sequence[Candidate]) -> list[Candidate]:
    """Answers that describe one object are averaged."""
    ranked = sorted(answers, key=lambda answer: -answer.quality)
    spent: set[int] = set()
    candidates = []
    for i, near in enumerate(neighbours([answer.mask.box for answer in ranked])):
        if i in spent:
            continue
        best = ranked[i]
        alike = [i, *(j for j in near if j > i and j not in spent and best.mask.iou(ranked[j].mask) > DUPLICATE)]
        spent.update(alike)
        weights = np.array([ranked[j].quality for j in alike]) ** POWER + 1e-9
        visible = _mean([ranked[j].visible for j in alike], weights)
        if mask := visible.above():
            whole = _mean([ranked[j].whole for j in alike], weights)
            candidates.append(Candidate(visible, mask, whole, best.quality))
    return candidates


def _mean(beliefs: Sequence[Belief], weights: NDArray[np.float64]) -> Belief:
    if len(beliefs) == 1:
        return beliefs[0]
    box = Box.around(belief.box for belief in beliefs)
    total = np.tensordot(weights / weights.sum(), [belief.window(box) for belief in beliefs], 1)
    return Belief.from_crop(total, box.top, box.left, beliefs[0].frame)
