"""Gorelick and Basri's figures (sections 4.1 and 4.2), for images of one object each."""

from collections.abc import Sequence

import numpy as np

from wholeshape.analysis.evaluation.comparison import Comparison
from wholeshape.analysis.evaluation.precision import Curve
from wholeshape.core.examples import Outline
from wholeshape.core.masks import Mask
from wholeshape.finders.shape.boundaries import HARD, INNER, Level, across
from wholeshape.finders.shape.poisson import solve

TORSO_LEVEL = 0.6  # of the Poisson solution's maximum
REACH = 35  # pixels from the torso's centroid. It is fixed, so that the figures compare with the paper's.


def peak_figures(comparisons: Sequence[Comparison]) -> tuple[dict[str, float], Curve]:
    """The highest-peak rate, the equal error rate and the pixel accuracy, with the curve of all peaks."""
    peaks, accuracies = [], []
    for comparison in comparisons:
        true, results = comparison.objects[0].mask, comparison.results
        torso = _torso(true) if results else true
        first = next((rank for rank, result in enumerate(results) if _hits(result, torso)), None)
        peaks += [(rank == first, result.score) for rank, result in enumerate(results)]
        if first == 0:
            wrong = true.area + results[0].mask.area - 2 * true.overlap(results[0].mask)
            accuracies.append(1 - wrong / np.prod(true.frame))
    peaks.sort()  # among equal scores the wrong peaks come first, so a tie flatters nothing
    count = len(comparisons)
    curve = Curve.of([score for _, score in peaks], [hit for hit, _ in peaks], count)
    figures = {
        "top1": len(accuracies) / count,
        "eer": float(curve.recall[:count].max(initial=0)),  # with as many peaks as objects, precision equals recall
        "pixel_accuracy": float(np.mean(accuracies)) if accuracies else 0.0,
    }
    return figures, curve


def _torso(mask: Mask) -> Mask:
    labels = mask.values.astype(np.int32)
    sides = np.where(across(labels) == labels, np.uint8(INNER), np.uint8(HARD))
    u = solve(Level(labels, sides), np.array([False, True]))
    return Mask.from_crop(u > TORSO_LEVEL * u.max(), mask.box.top, mask.box.left, mask.frame)


def _hits(result: Outline, torso: Mask) -> bool:
    if result.center is None and not result.mask:
        return False
    x, y = map(round, result.center or result.mask.centroid)
    on_torso = torso.overlap(Mask.from_crop(np.ones((1, 1), bool), y, x, torso.frame))
    return bool(on_torso or np.hypot(*np.subtract((x, y), torso.centroid)) <= REACH)
