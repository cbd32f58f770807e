"""Trying a finder on examples that it has not learned from: how well it does, and how far off its scores are."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor

import numpy as np
from scipy.special import expit, logit

from wholeshape.core.contract import ACCEPTED, SAME_OBJECT, Finder
from wholeshape.core.examples import Example
from wholeshape.core.masks import Box
from wholeshape.core.training import Estimate

LOWEST_SCORE = 0.1
SLOPE = 2.0  # the odds of being real rise about this much faster than the odds of the expected IoU
MISLABELLED = 0.05  # people miss objects too, so no one false alarm may count for much
LIKELY_BIAS = 0.3  # the deviation of the prior on the bias, which keeps a few examples from moving it far


def check(finder: Finder, examples: Sequence[Example], side: int, pool: Executor) -> tuple[Estimate, float]:
    """The estimate, and the bias to add to the logits of the scores so that 0.5 means even odds.

    Of each image, at most a square of `side` pixels around its outlines is searched.
    """
    views = [(example, _view(example, side)) for example in examples]
    objects = sum(o.seen.box & view == o.seen.box for example, view in views for o in example.outlines)
    rows = [row for judged in pool.map(lambda pair: list(_judged(finder, *pair)), views) for row in judged]
    scores, ious = np.array(rows).reshape(-1, 2).T
    real, odds = ious >= SAME_OBJECT, logit(np.clip(scores, 1e-3, 1 - 1e-3))
    biases = np.linspace(-2, 2, 81)
    fit = np.log(MISLABELLED + expit(SLOPE * (odds + biases[:, None]) * np.where(real, 1, -1))).sum(1)
    bias = float(biases[np.argmax(fit - (biases / LIKELY_BIAS) ** 2 / 2)])
    accepted = expit(odds + bias) >= ACCEPTED
    found = ious[accepted & real]
    return Estimate(objects, len(found), int((accepted & ~real).sum()), float(found.sum() / max(len(found), 1))), bias


def _view(example: Example, side: int) -> Box:
    middles = [outline.seen.centroid[::-1] for outline in example.outlines] or [(0, 0)]
    return Box.centred(middles[len(middles) // 2], (side, side), example.frame)


def _judged(finder: Finder, example: Example, view: Box) -> Iterator[tuple[float, float]]:
    """Each proposal's score and IoU with its own object, unless it lies on unknown pixels or on a cut object."""
    assert example.image is not None
    unknown, waiting = example.unknown, list(example.outlines)
    for proposal in finder.propose(example.image.rgb()[view.slices], LOWEST_SCORE):
        mask = proposal.belief.above().moved(view.top, view.left, example.frame)
        ious = [mask.iou(outline.seen) * (outline.label == proposal.label) for outline in waiting]
        cut = [outline.seen for outline in example.outlines if outline.seen.box & view != outline.seen.box]
        if any(2 * mask.overlap(region) > mask.area for region in (unknown, *cut)):
            continue
        if max(ious, default=0) >= SAME_OBJECT and waiting.pop(int(np.argmax(ious))).seen in cut:
            continue
        yield proposal.score, max(ious, default=0)
