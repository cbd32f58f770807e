"""Where to look closely: the boxes around what a first, cheap objectness takes for objects."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from wholeshape.core.masks import Box

LEAST_OBJECTNESS = 0.1  # low, since a thin or small object fills little of a patch
CONTEXT = 1  # patches around a glimpse
SMALLEST = 6  # patches a side: SAM needs some background to tell an object from it


def regions(chances: NDArray[np.float32]) -> list[Box]:
    """Disjoint boxes, in patches, that hold every glimpse with its context."""
    wanted = np.zeros(chances.shape, bool)
    for box in _boxes(chances > LEAST_OBJECTNESS):
        shape = np.maximum(box.grown(CONTEXT).shape, SMALLEST)
        wanted[Box.centred(np.add(box[:2], box[2:]) / 2, shape, chances.shape).slices] = True
    while not all(wanted[box.slices].all() for box in _boxes(wanted)):
        for box in _boxes(wanted):
            wanted[box.slices] = True
    return _boxes(wanted)


def _boxes(patches: NDArray[np.bool_]) -> list[Box]:
    return [Box.from_slices(slices) for slices in ndimage.find_objects(ndimage.label(patches)[0])]
