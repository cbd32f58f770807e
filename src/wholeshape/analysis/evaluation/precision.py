"""Recall against precision, and COCO's mask AP, with no cap on the results in an image."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wholeshape.analysis.evaluation.comparison import Comparison

IOU_LEVELS = np.linspace(0.5, 0.95, 10)
RECALL_LEVELS = np.linspace(0, 1, 101)


@dataclass(frozen=True, eq=False)
class Curve:
    """Recall and precision, from 0 to 1, as each result is admitted in turn from the best score down."""

    scores: NDArray[np.float64]
    recall: NDArray[np.float64]
    precision: NDArray[np.float64]

    @classmethod
    def of(cls, scores: ArrayLike, right: ArrayLike, objects: int) -> Curve:
        """Results of equal score are admitted in the order given."""
        scores = np.asarray(scores, float)
        ranking = np.argsort(-scores, kind="stable")
        hits = np.cumsum(np.asarray(right, bool)[ranking])
        return cls(scores[ranking], hits / objects, hits / np.arange(1, len(hits) + 1))

    @property
    def average_precision(self) -> float:
        """The mean, over the recall levels, of the best precision at that recall or more."""
        best_from_here = np.maximum.accumulate(np.append(self.precision, 0)[::-1])[::-1]
        return float(best_from_here[np.searchsorted(self.recall, RECALL_LEVELS)].mean())


def curves(comparisons: Sequence[Comparison], level: float) -> dict[str, Curve]:
    """A curve for each class of the truth, where a result is right from this IoU on."""
    objects = Counter(outline.label for comparison in comparisons for outline in comparison.objects)
    judged: dict[str, tuple[list[float], list[bool]]] = {label: ([], []) for label in objects}
    for comparison in comparisons:
        taken: set[int] = set()
        for result, overlaps in zip(comparison.results, comparison.overlaps, strict=True):
            free = [(iou, i) for i, iou in overlaps.items() if iou >= level and i not in taken]
            if free:
                taken.add(max(free)[1])
            if result.label in judged and (free or comparison.unknown_share(result) < level):
                judged[result.label][0].append(result.score)
                judged[result.label][1].append(bool(free))
    return {label: Curve.of(*judged[label], objects[label]) for label in sorted(objects)}


def average_precision(comparisons: Sequence[Comparison], levels: ArrayLike = IOU_LEVELS) -> float:
    """The mean over classes and IoU levels."""
    each = [curve.average_precision for level in np.ravel(levels) for curve in curves(comparisons, level).values()]
    return float(np.mean(each))
