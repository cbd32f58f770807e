"""Trying a finder on examples that it has not learned from: how well it does, and whether its scores are far off."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import logit

from wholeshape.core.contract import ACCEPTED, PERCENTILES, SAME_OBJECT
from wholeshape.core.masks import Box, Mask
from wholeshape.core.training import Estimate
from wholeshape.finders.learned.finder import LearnedFinder
from wholeshape.finders.learned.holdout import Excerpt

SIDE = 1024  # working pixels: of each image, at most this square is searched
# A few dozen objects tell the right threshold less well than the networks' own qualities do. So scores are shifted only
# if the count is out by this factor, and by more than chance explains.
FAR_OFF = 1.5
LENIENCE = 4.0  # log-odds that are added while searching, so that scores which are all too low are seen too
FEWEST_SIZES = 10


@dataclass(frozen=True)
class _Trial:
    """The true objects' sizes, and for each result its log-odds, its size and its IoU with an object of its own."""

    sizes: list[float]
    results: list[tuple[float, float, float]]


def check(finder: LearnedFinder, held: Sequence[Excerpt], pool: Executor) -> tuple[Estimate, float]:
    """The estimate, and the bias to add to the scores' log-odds."""
    trials = list(pool.map(partial(_trial, replace(finder, bias=LENIENCE)), held))
    sizes = [size for trial in trials for size in trial.sizes]
    odds, found_sizes, ious = np.array([row for trial in trials for row in trial.results]).reshape(-1, 3).T
    real = ious >= SAME_OBJECT
    outlined = not any(excerpt.example.partial for excerpt in held)
    bias = _bias(odds, len(sizes) if outlined else int(real.sum()))
    accepted = odds + bias >= logit(ACCEPTED)
    found = accepted & real
    enough = min(len(sizes), accepted.sum()) >= FEWEST_SIZES
    shares = list(PERCENTILES.values())
    ratios = np.quantile(found_sizes[accepted], shares) / np.quantile(sizes, shares) if enough else None
    estimate = Estimate(
        len(sizes),
        int(found.sum()),
        int((accepted & ~real).sum()) if outlined else None,
        float(ious[found].sum() / max(found.sum(), 1)),
        None if ratios is None else tuple((ratios - 1).tolist()),
    )
    return estimate, bias


def _bias(odds: np.ndarray, wanted: int) -> float:
    """0 or, if the count is far off, what makes it right."""
    fewer, more = sorted((int((odds >= 0).sum()), wanted))
    if not (wanted and len(odds)) or more <= FAR_OFF * fewer or more - fewer <= 2 * math.sqrt(more):
        return 0.0
    ranked = np.append(np.sort(odds)[::-1], -LENIENCE)
    last = min(wanted, len(odds))
    return float(np.clip(-ranked[last - 1 : last + 1].mean(), -LENIENCE, LENIENCE))


def _trial(finder: LearnedFinder, excerpt: Excerpt) -> _Trial:
    """Results that lie mostly on unknown pixels, or on an object that the square cuts, are neither right nor wrong."""
    example, geometry = excerpt.example, finder.geometry
    assert example.image is not None
    own = [outline.seen for outline in example.outlines if excerpt.holds(outline.seen)]
    around = excerpt.box.grown(math.ceil(geometry.longest / 2)) & Box.of(example.frame)
    middle = own[len(own) // 2].centroid[::-1] if own else np.divide(example.frame, 2)
    side = round(max(SIDE / geometry.scale, 2 * geometry.longest))
    view = Box.centred(np.subtract(middle, around[:2]), (side, side), around.shape).moved(around.top, around.left)
    cut = [outline.seen for outline in example.outlines if outline.seen.box & view != outline.seen.box]
    unknown = Mask.union([example.unknown, *cut], example.frame)
    waiting = [outline for outline in example.outlines if outline.seen.box & view == outline.seen.box]
    sizes, results = [outline.seen.size for outline in waiting if excerpt.holds(outline.seen)], []
    for proposal in finder.at_zoom(example.image.rgb()[view.slices], 1).proposals:
        mask = proposal.belief.above().moved(view.top, view.left, example.frame)
        ious = [mask.iou(outline.seen) * (outline.label == proposal.label) for outline in waiting]
        iou = max(ious, default=0.0)
        if iou >= SAME_OBJECT:
            counts = excerpt.holds(waiting.pop(ious.index(iou)).seen)
        else:
            counts = bool(mask) and excerpt.holds(mask) and 2 * mask.overlap(unknown) <= mask.area
        if counts:
            results.append((float(logit(proposal.score)) - LENIENCE, mask.size, iou))
    return _Trial(sizes, results)
