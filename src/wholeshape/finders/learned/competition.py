"""Competition among learned candidates: as in competitive coverage, a part of the image is explained once."""

from collections.abc import Sequence

import numpy as np

from wholeshape.core.masks import Belief, Mask, neighbours

SEAM = 0.1  # the share of an opaque object that its neighbours may claim at no cost
CROSSING = 0.8  # the same for a see-through one


def compete(beliefs: Sequence[Belief], scores: Sequence[float], see_through: bool) -> list[float]:
    """Each candidate's score, less the share of it that stronger candidates have explained already."""
    masks = [belief.above() for belief in beliefs]
    near = neighbours([mask.box for mask in masks])
    settled: dict[int, float] = {}
    for i in sorted(range(len(masks)), key=lambda i: -scores[i]):
        rivals = [j for j in near[i] if settled.get(j, 0) > scores[i] / 2]
        if see_through:
            left = _left_through(masks[i], [masks[j] for j in rivals])
        else:
            left = _left_opaque(masks[i], beliefs[i], [beliefs[j] for j in rivals])
        settled[i] = scores[i] * min(left, 1)
    return [settled[i] for i in range(len(masks))]


def _left_opaque(mask: Mask, belief: Belief, rivals: Sequence[Belief]) -> float:
    """A pixel is lost to a rival that is surer of it. The root spares a real object that took in some of another."""
    own, kept = belief.window(mask.box), mask.values.copy()
    for rival in rivals:
        kept &= rival.window(mask.box) < own
    return float(np.count_nonzero(kept) / mask.area / (1 - SEAM)) ** 0.5


def _left_through(mask: Mask, rivals: Sequence[Mask]) -> float:
    """One that lies wholly over others is still itself, unless it is like one of them."""
    covered = mask.overlap(Mask.union(rivals, mask.frame)) / mask.area
    alike = max((mask.overlap(rival) / min(rival.area, mask.area) for rival in rivals), default=0)
    return (1 - (covered + alike) / 2) / (1 - CROSSING)
