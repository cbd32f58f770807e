"""What the list and the folder's histogram need of each image, corrections included, at any score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wholeshape.analysis.checks import Signs, signs
from wholeshape.analysis.distribution import Distribution
from wholeshape.analysis.field import Field
from wholeshape.analysis.shape import equivalent_diameter
from wholeshape.core.contract import ACCEPTED, PERCENTILES
from wholeshape.core.training import Traits
from wholeshape.web.review import Review

BINS = 24


@dataclass(frozen=True)
class Tally:
    """Each object's score, equivalent diameter in `unit`, and weight in the size distribution."""

    scores: NDArray[np.float64]
    sizes: NDArray[np.float64]
    weights: NDArray[np.float64]
    unit: str
    signs: Signs

    @classmethod
    def of(cls, review: Review, traits: Traits | None) -> Tally:
        image, field = review.image, Field.of(review.image)
        side = image.pixel_size or 1
        rows = [
            (t.score, side * equivalent_diameter(t.whole.area), field.edge_weight(t)) for t in review.things.values()
        ]
        scores, sizes, weights = np.array(rows).reshape(-1, 3).T
        return cls(scores, sizes, weights, image.unit, signs(review.scene(ACCEPTED), traits))


def distribution(tallies: Sequence[Tally], min_score: float) -> dict[str, Any]:
    """The count of all these images, and the sizes of those in the commonest unit."""
    units = [tally.unit for tally in tallies]
    unit = max(dict.fromkeys(units), key=units.count, default="")
    kept = [(tally, tally.scores >= min_score) for tally in tallies]
    sizes, weights = (
        np.concatenate([[], *(getattr(tally, name)[keep] for tally, keep in kept if tally.unit == unit)])
        for name in ("sizes", "weights")
    )
    found = Distribution.of(sizes, weights)
    shares, edges = np.histogram(found.values, BINS, weights=found.weights)
    return {
        "count": sum(int(keep.sum()) for _, keep in kept),
        "unit": unit,
        "shares": shares.tolist() if len(found) else [],
        "range": [float(edges[0]), float(edges[-1])],
        **{name: found.percentile(share).value for name, share in PERCENTILES.items()},
    }
