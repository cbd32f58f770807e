"""Learned interpretations vote: those that describe one object are averaged into a candidate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from wholeshape.core.masks import Belief, Box, Mask, neighbours
from wholeshape.interpretations.asking import Interpretation

POWER = 4
CORE = 0.5
SMOOTH = 1.5
SAME_OBJECT = 0.65  # IoU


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


def vote(interpretations: Sequence[Interpretation]) -> list[Candidate]:
    ranked = sorted(interpretations, key=lambda answer: -answer.quality)
    spent: set[int] = set()
    candidates = []
    for i, near in enumerate(neighbours([answer.mask.box for answer in ranked])):
        if i in spent:
            continue
        voters = [
            i,
            *(j for j in near if j > i and j not in spent and ranked[i].mask.iou(ranked[j].mask) > SAME_OBJECT),
        ]
        spent.update(voters)
        weights = np.array([ranked[j].quality for j in voters]) ** POWER + 1e-9
        weights /= weights.sum()
        visible = _tidied(_mean([ranked[j].visible for j in voters], weights))
        whole = _mean([ranked[j].whole for j in voters], weights)
        if mask := visible.above():
            asked = [
                ranked[j] for j in (i, *near) if j in voters or mask.window(Box.of((1, 1), *ranked[j].place)).any()
            ]
            agreement = float(np.mean([mask.iou(answer.mask) for answer in asked]))
            quality = float(weights @ [ranked[j].quality for j in voters])
            candidates.append(Candidate(visible, whole, mask, quality, agreement))
    return candidates


def _tidied(belief: Belief) -> Belief:
    values = belief.values
    if SMOOTH:
        doubt = ndimage.uniform_filter(4 * values * (1 - values), 5, mode="nearest")
        values = values + np.clip(2 * doubt - 0.6, 0, 1) * (
            ndimage.gaussian_filter(values, SMOOTH, mode="nearest") - values
        )
    if CORE:
        pieces, count = ndimage.label(values > 0.5, np.ones((3, 3)))
        mass = np.bincount(pieces.ravel(), np.maximum(2 * values.ravel() - 1, 0) ** 2)
        area = np.bincount(pieces.ravel())
        weak = (mass / np.maximum(area, 1) < CORE) & (mass < 0.2 * mass[1:].max(initial=0))
        weak[0] = False
        values = np.where(weak[pieces], 0.3, values)
    return Belief(values.astype(np.float32), belief.box, belief.frame)


def _mean(beliefs: Sequence[Belief], weights: np.ndarray) -> Belief:
    box = Box.around(belief.box for belief in beliefs)
    total = np.tensordot(weights, [belief.window(box) for belief in beliefs], 1)
    return Belief.from_crop(total, box.top, box.left, beliefs[0].frame)
