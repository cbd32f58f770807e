"""Learned interpretations vote: those that describe one object are averaged into a candidate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from wholeshape.core.masks import Belief, Box, Mask, neighbours
from wholeshape.finders.learned.prompting import Interpretation

SAME_OBJECT, SAME_SEE_THROUGH = 0.55, 0.65  # IoU: two see-through objects may well share half
POWER = 12  # of a voter's quality is its weight, so the best few decide
DISSENT = 0.2  # the power of the agreement in a candidate's support
FOREGROUND = 0.35  # the weight of the evidence's own foreground in a pixel's log-odds
PRESENT = 0.35  # the score from which a candidate shares that foreground with its neighbours
SUREST = 0.998


@dataclass(frozen=True)
class Candidate:
    """An object on the grid of cells."""

    visible: Belief
    whole: Belief
    mask: Mask
    quality: float
    """The IoU that its voters expect."""
    agreement: float
    """Their share of the questions that were asked on it, each counted by how well its answer matches."""

    @property
    def support(self) -> float:
        return float(self.quality * self.agreement**DISSENT)


def vote(interpretations: Sequence[Interpretation], see_through: bool = False) -> list[Candidate]:
    same = SAME_SEE_THROUGH if see_through else SAME_OBJECT
    ranked = sorted(interpretations, key=lambda answer: -answer.quality)
    spent: set[int] = set()
    candidates = []
    for i, near in enumerate(neighbours([answer.mask.box for answer in ranked])):
        if i in spent:
            continue
        voters = [i, *(j for j in near if j > i and j not in spent and ranked[i].mask.iou(ranked[j].mask) > same)]
        spent.update(voters)
        weights = np.array([ranked[j].quality for j in voters]) ** POWER + 1e-9
        weights /= weights.sum()
        visible = _mean([ranked[j].visible for j in voters], weights)
        whole = _mean([ranked[j].whole for j in voters], weights)
        if mask := visible.above():
            asked = [
                ranked[j] for j in (i, *near) if j in voters or mask.window(Box.of((1, 1), *ranked[j].place)).any()
            ]
            agreement = float(np.mean([mask.iou(answer.mask) for answer in asked]))
            quality = float(weights @ [ranked[j].quality for j in voters])
            candidates.append(Candidate(visible, whole, mask, quality, agreement))
    return candidates


def with_foreground(
    candidates: Sequence[Candidate], scores: Sequence[float], foreground: NDArray[np.float32]
) -> Iterator[Candidate]:
    """The evidence votes too: on whether a place shows any object, though not on which."""
    claimed = np.zeros_like(foreground)
    for candidate, score in zip(candidates, scores, strict=True):
        claimed[candidate.visible.box.slices] += candidate.visible.values * (score > PRESENT)
    for candidate, score in zip(candidates, scores, strict=True):
        own, where = candidate.visible.values, candidate.visible.box.slices
        anyone = np.clip(claimed[where] + own * (score <= PRESENT), 1e-6, 1)
        theirs, ours = (logit(p.clip(1 - SUREST, SUREST)) for p in (foreground[where], anyone))
        values = np.minimum(own * expit(ours + FOREGROUND * (theirs - ours)) / anyone, 1)
        yield replace(candidate, visible=replace(candidate.visible, values=values))


def _mean(beliefs: Sequence[Belief], weights: NDArray[np.float64]) -> Belief:
    box = Box.around(belief.box for belief in beliefs)
    total = np.tensordot(weights, [belief.window(box) for belief in beliefs], 1)
    return Belief.from_crop(total, box.top, box.left, beliefs[0].frame)
