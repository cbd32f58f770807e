"""Where to look closely: the boxes around what a first, cheap objectness takes for objects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from wholeshape.core.masks import Box
from wholeshape.finders.learned.backbones.features import PATCH, TOKEN
from wholeshape.finders.learned.backbones.hiera import WIDEST

LEAST_OBJECTNESS = 0.1  # low, since a thin or small object fills little of a patch
CONTEXT = 1  # patches around a glimpse
SMALLEST = 6  # patches a side: SAM needs some background to tell an object from it


class Region(NamedTuple):
    """In patches. Boxes may overlap, but each patch is `own` in one at most: that of the nearest glimpse."""

    box: Box
    own: NDArray[np.bool_]


def regions(chances: NDArray[np.float32]) -> list[Region]:
    """They hold every glimpse with its context. Glimpses whose contexts touch stay together."""
    groups, _ = ndimage.label(ndimage.maximum_filter(chances > LEAST_OBJECTNESS, 2 * CONTEXT + 1))
    extents = map(Box.from_slices, ndimage.find_objects(groups))
    boxes = [Box.centred(np.add(b[:2], b[2:]) / 2, np.maximum(b.shape, SMALLEST), chances.shape) for b in extents]
    nearest = groups[*ndimage.distance_transform_edt(groups == 0, return_distances=False, return_indices=True)]
    return [Region(box, np.isin(nearest[box.slices] - 1, members)) for box, members in _joined(boxes)]


def _joined(boxes: Sequence[Box]) -> list[tuple[Box, list[int]]]:
    """Each box comes with the indices of those that it holds."""
    waiting, done = [(box, [index]) for index, box in enumerate(boxes)], list[tuple[Box, list[int]]]()
    while waiting:
        box, members = waiting.pop()
        for other, others in done:
            if _belong_together(box, other):
                done.remove((other, others))
                waiting.append((Box.around([box, other]), members + others))
                break
        else:
            done.append((box, members))
    return done


def _belong_together(first: Box, second: Box) -> bool:
    """If one box is no more to encode than two. Boxes that touch give each other context, as far as SAM sees."""
    area = Box.around([first, second]).area
    touching = not (first.grown(1) & second).empty and area <= (WIDEST * TOKEN // PATCH) ** 2
    return touching or area <= first.area + second.area
