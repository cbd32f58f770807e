"""A composed scene as the networks practise on it: its features, and what they should answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from wholeshape.core.masks import Box, Mask
from wholeshape.finders.learned.backbones.features import CELL, Features, normalised, see_all, see_kinds
from wholeshape.finders.learned.backbones.source import Pretrained
from wholeshape.finders.learned.prototypes import looks
from wholeshape.finders.learned.synthesis.scenes import Composition, Instance

FINE = 2  # working pixels a side at which masks are compared: finer than the logits, so edges land between cells
KNOWN, UNMARKED, SEEDS, SHARES = 0, 1, 2, slice(3, None)  # the channels of `Sample.dense`


@dataclass(frozen=True)
class Sample:
    """The maps are at stride 4, and 1 × H × W × C like the features."""

    features: Features
    """In half precision."""
    instances: tuple[Instance, ...]
    dense: Tensor
    """Whether a place is known or merely unmarked, its seed value, and each class's share of it, background first."""
    owners: NDArray[np.int16]
    """H × W: the instance that a question at each place is about, or -1."""

    @classmethod
    def of(cls, scene: Composition, classes: int, pretrained: Pretrained) -> Sample:
        canvas = Box.of(scene.pixels.shape[1:])
        shares = np.zeros((classes + 1, *(side // CELL for side in canvas.shape)), np.float32)
        first, second, owners = (
            np.zeros_like(shares[0]),
            np.zeros_like(shares[0]),
            np.full(shares[0].shape, -1, np.int16),
        )
        for index, instance in enumerate(scene.instances):
            cells = Box(*(edge // CELL for edge in instance.visible.box)).grown(1) & Box.of(first.shape)
            share = pooled(instance.visible, Box(*(edge * CELL for edge in cells))).numpy()
            shares[instance.label + 1][cells.slices] += share
            depth = ndimage.distance_transform_edt(np.pad(share >= 0.5, 1))[1:-1, 1:-1]
            depth /= max(depth.max(), 1)
            owners[cells.slices][depth > first[cells.slices]] = index
            second[cells.slices] = np.maximum(second[cells.slices], np.minimum(first[cells.slices], depth))
            first[cells.slices] = np.maximum(first[cells.slices], depth)
        shares /= np.maximum(shares.sum(0), 1)
        shares[0] = 1 - shares.sum(0)
        ignored, unmarked = (pooled(mask, canvas).numpy() for mask in (scene.ignored, scene.unmarked - scene.ignored))
        dense = (
            torch.from_numpy(np.dstack([1 - ignored - unmarked, unmarked, first - second, *shares]))[None]
            .half()
            .to(pretrained.device)
        )
        pixels = normalised(scene.pixels[None], pretrained.device)
        features = see_all(pixels, see_kinds(pixels, pretrained), pretrained).cast(torch.bfloat16)
        return cls(features, scene.instances, dense, owners)

    @cached_property
    def looks(self) -> Tensor:
        """Of each instance that owns a place."""
        masks = [Mask.from_array(self.owners == owner) for owner in np.unique(self.owners[self.owners >= 0])]
        return looks(self.features.kinds[0], masks)

    def answer(self, owner: int, box: Box, within: Sequence[int]) -> Tensor:
        """(truth, weight) × (visible, whole) × H × W over a box of working pixels. No owner has no weight.

        Each cell is judged at one of its fine squares, the one `within` it at this row and column.
        """
        if owner < 0:
            return torch.zeros(2, 2, *(side // CELL for side in box.shape))
        instance, box = self.instances[owner], box.moved(FINE * within[0], FINE * within[1])
        visible, whole, unseen = (
            pooled(mask, box, FINE) for mask in (instance.visible, instance.whole, instance.unseen)
        )
        return torch.stack([visible, whole, torch.ones_like(unseen), 1 - unseen]).unflatten(0, (2, 2))


def pooled(mask: Mask, box: Box, side: int = CELL) -> Tensor:
    """The mask's share of the square of `side` pixels in the corner of each of the box's cells."""
    values = mask.window(box).view(np.uint8)
    counts = sum(values[y::CELL, x::CELL] for y in range(side) for x in range(side))
    return torch.from_numpy(np.divide(counts, side**2, dtype=np.float32))
