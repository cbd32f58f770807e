"""Figures on the accepted results, each paired with at most one true object. A missed object counts as wrong."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from wholeshape.analysis.evaluation.comparison import Comparison
from wholeshape.core.contract import SAME_OBJECT
from wholeshape.core.examples import Outline
from wholeshape.core.masks import neighbours

PARTLY_HIDDEN = 0.05  # of its area: from here on an object tests completion
CLEAR_LEAD = 0.02  # of the smaller object: a slighter overlap does not show which is in front


def f1(comparisons: Sequence[Comparison]) -> float:
    right = sum(iou >= SAME_OBJECT for comparison in comparisons for _, iou in comparison.partners.values())
    return 2 * right / sum(len(comparison.objects) + len(_counted(comparison)) for comparison in comparisons)


def reported_numbers(comparisons: Sequence[Comparison]) -> dict[str, float]:
    """How wrong the figures are that a user would publish: the images' counts, and the percentiles of size."""
    counted = [_counted(comparison) for comparison in comparisons]
    true = [outline.mask.size for comparison in comparisons for outline in comparison.objects]
    wrong = sum(abs(len(results) - len(c.objects)) for results, c in zip(counted, comparisons, strict=True))
    figures = {"count_error": wrong / len(true)}
    if found := [outline.mask.size for results in counted for outline in results if outline.mask]:
        for percent in (10, 50, 90):
            if wanted := np.percentile(true, percent):
                figures[f"d{percent}_bias"] = float(np.percentile(found, percent) / wanted - 1)
    return figures


def _counted(comparison: Comparison) -> list[Outline]:
    """The accepted results, less those that find no object where the truth is unknown."""
    hits = {j for j, iou in comparison.partners.values() if iou >= SAME_OBJECT}
    return [r for j, r in enumerate(comparison.accepted) if j in hits or comparison.unknown_share(r) < 1 / 2]


def object_means(comparisons: Sequence[Comparison]) -> dict[str, float]:
    """Each figure that the truth allows, as its mean over the objects or pairs that it applies to."""
    samples = defaultdict(list)
    for comparison in comparisons:
        for name, value in (*_shape_samples(comparison), *_order_samples(comparison)):
            samples[name].append(value)
    return {name: float(np.mean(values)) for name, values in samples.items()}


def _shape_samples(comparison: Comparison) -> Iterator[tuple[str, float]]:
    for i, true in enumerate(comparison.objects):
        j, iou = comparison.partners.get(i, (None, 0.0))
        yield "iou", iou
        if true.order is not None:
            yield f"iou_layer{true.order}", iou
        if true.mask and (true.mask.area - true.seen.area) / true.mask.area >= PARTLY_HIDDEN:
            yield from _completion_samples(true, None if j is None else comparison.accepted[j])


def _completion_samples(true: Outline, result: Outline | None) -> Iterator[tuple[str, float]]:
    area = true.mask.area
    yield "hidden_iou", (result.mask - true.seen).iou(true.mask - true.seen) if result else 0.0
    yield "area_error", abs(result.mask.area - area) / area if result else 1.0
    if result and result.area_interval:
        low, high = result.area_interval
        yield "interval_coverage", low <= area <= high


def _order_samples(comparison: Comparison) -> Iterator[tuple[str, float]]:
    """The true front one of a pair is the one that shows more of their overlap."""
    objects = comparison.objects
    ranks = {i: comparison.accepted[j].order for i, (j, iou) in comparison.partners.items() if iou >= SAME_OBJECT}
    for i, near in enumerate(neighbours([outline.mask.box for outline in objects])):
        for k in near:
            lead = objects[i].seen.overlap(objects[k].mask) - objects[k].seen.overlap(objects[i].mask)
            if lead >= CLEAR_LEAD * min(objects[i].mask.area, objects[k].mask.area):
                front, back = ranks.get(i), ranks.get(k)
                yield "order", front is not None and back is not None and front < back
