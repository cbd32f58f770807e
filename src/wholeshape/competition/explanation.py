"""Competition among learned candidates: as in competitive coverage, a part of the image is explained once."""

from __future__ import annotations

from collections.abc import Sequence

from wholeshape.core.masks import Mask, neighbours

# Neighbours share a seam even when opaque, and see-through ones may share most of their area.
FREE_SHARE = {False: 0.1, True: 0.5}


def compete(masks: Sequence[Mask], scores: Sequence[float], see_through: bool) -> list[float]:
    """Each candidate's score, less the share of it that stronger candidates have explained already."""
    near, free = neighbours([mask.box for mask in masks]), FREE_SHARE[see_through]
    settled: dict[int, float] = {}
    for i in sorted(range(len(masks)), key=lambda i: -scores[i]):
        rivals = [masks[j] for j in near[i] if settled.get(j, 0) > scores[i] / 2]
        explained = masks[i].overlap(Mask.union(rivals, masks[i].frame)) / masks[i].area
        if see_through:  # one that lies wholly over others is still itself, unless it is like one of them
            explained = (
                explained + max((masks[i].overlap(r) / min(r.area, masks[i].area) for r in rivals), default=0)
            ) / 2
        settled[i] = scores[i] * min(1, (1 - explained) / (1 - free))
    return [settled[i] for i in range(len(masks))]
