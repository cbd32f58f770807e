"""What the decoder says of one place, and the candidates that are left once its answers have voted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.masks import Belief, Box, Mask, neighbours

FAINT = 0.01  # a belief below this is stored as 0
DUPLICATE = 0.6  # IoU: two see-through objects may well share half
POWER = 12  # of an answer's quality is its weight, so the best few decide
AGREEMENT_POWER = 0.2  # of the answers' agreement, in a candidate's quality

Place = tuple[int, int]


@dataclass(frozen=True)
class Candidate:
    """An object on the grid of cells, as seen from one of them."""

    place: Place
    visible: Belief
    mask: Mask
    whole: Belief
    quality: float
    """The IoU to expect."""

    def purity(self, classes: NDArray[np.float32]) -> float:
        """Its likeliest class's share of the evidence for any. What was never taught looks a little like each."""
        totals = self.mask.pick(classes).sum(0, dtype=float) + 1e-9
        return float(totals.max() / totals.sum())


def merged(answers: Sequence[Candidate]) -> list[Candidate]:
    """Answers that describe one object are averaged. It loses quality if places on it were answered otherwise."""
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
            asked = [j for j in (i, *near) if j in alike or mask.window(Box.of((1, 1), *ranked[j].place)).any()]
            agreement = np.mean([mask.iou(ranked[j].mask) for j in asked])
            quality = best.quality * agreement**AGREEMENT_POWER
            whole = _mean([ranked[j].whole for j in alike], weights)
            candidates.append(Candidate(best.place, visible, mask, whole, float(quality)))
    return candidates


def _mean(beliefs: Sequence[Belief], weights: NDArray[np.float64]) -> Belief:
    if len(beliefs) == 1:
        return beliefs[0]
    box = Box.around(belief.box for belief in beliefs)
    total = np.tensordot(weights / weights.sum(), [belief.window(box) for belief in beliefs], 1)
    return Belief.from_crop(total, box.top, box.left, beliefs[0].frame)
