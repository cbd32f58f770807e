"""One image's true objects beside those that were found, which is all that any metric needs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from wholeshape.core.contract import ACCEPTED
from wholeshape.core.examples import Outline
from wholeshape.core.masks import Mask, neighbours


@dataclass(frozen=True)
class Comparison:
    """`results` run from the best score down. A result that lies in `unknown` is neither right nor wrong."""

    objects: tuple[Outline, ...]
    results: tuple[Outline, ...]
    unknown: Mask

    def on_visible_masks(self) -> Comparison:
        objects, results = (tuple(replace(o, mask=o.seen) for o in side) for side in (self.objects, self.results))
        return Comparison(objects, results, self.unknown)

    @cached_property
    def overlaps(self) -> list[dict[int, float]]:
        """For each result, its IoU with each object of its class that it meets, by that object's index."""
        count = len(self.objects)
        near = neighbours([outline.mask.box for outline in self.objects + self.results])[count:]
        return [
            {
                i: iou
                for i in sorted(indices)
                if i < count
                and self.objects[i].label == result.label
                and (iou := result.mask.iou(self.objects[i].mask))
            }
            for result, indices in zip(self.results, near, strict=True)
        ]

    @cached_property
    def accepted(self) -> tuple[Outline, ...]:
        return tuple(result for result in self.results if result.score >= ACCEPTED)

    @cached_property
    def partners(self) -> dict[int, tuple[int, float]]:
        """The one-to-one pairs of greatest total IoU, as {object: (accepted result, IoU)}."""
        count, objects = len(self.accepted), len(self.objects)
        links = [(j, i, 2 - iou) for j in range(count) for i, iou in self.overlaps[j].items()]
        if not links:
            return {}
        # The solver must place every result, so each is also offered a column of its own that stands for no object.
        rows, columns, costs = zip(*links, *((j, objects + j, 2.0) for j in range(count)), strict=True)
        graph = csr_array((costs, (np.array(rows, np.int32), np.array(columns, np.int32))))
        chosen = zip(*(side.tolist() for side in min_weight_full_bipartite_matching(graph)), strict=True)
        return {i: (j, self.overlaps[j][i]) for j, i in chosen if i < objects}

    def unknown_share(self, result: Outline) -> float:
        return self.unknown.overlap(result.mask) / max(result.mask.area, 1)
