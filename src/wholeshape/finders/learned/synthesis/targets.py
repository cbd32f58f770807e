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
from wholeshape.finders.learned.backbones.features import CELL, Features, encode_image, encode_patches, normalised
from wholeshape.finders.learned.backbones.source import Pretrained
from wholeshape.finders.learned.prototypes import mask_embeddings
from wholeshape.finders.learned.synthesis.scenes import Composition, Instance

FINE = 2  # working pixels a side at which masks are compared: finer than the logits, so edges land between cells
# The channels of `Sample.dense`: whether a place is known, or merely unmarked; its seed value; whether an object is
# hidden under it, and whether that is known; its owner's size in cells; and each class's share of it, background
# first.
KNOWN, UNMARKED, SEEDS, COVERED, COVER_KNOWN, SIZE, SHARES = *range(6), slice(6, None)


@dataclass(frozen=True)
class Sample:
    """The maps are at stride 4, and 1 × H × W × C like the features."""

    features: Features
    """In half precision."""
    instances: tuple[Instance, ...]
    dense: Tensor
    owners: NDArray[np.int16]
    """H × W: the instance that a question at each place is about, or -1."""

    @classmethod
    def of(cls, scene: Composition, classes: int, pretrained: Pretrained) -> Sample:
        dense, owners = _maps(scene, classes)
        pixels = normalised(scene.pixels[None], pretrained.device)
        features = encode_image(pixels, encode_patches(pixels, pretrained), pretrained).cast(torch.bfloat16)
        return cls(features, scene.instances, torch.from_numpy(dense)[None].half().to(pretrained.device), owners)

    @cached_property
    def mask_embeddings(self) -> Tensor:
        """Of each instance that owns a place."""
        masks = [Mask.from_array(self.owners == owner) for owner in np.unique(self.owners[self.owners >= 0])]
        return mask_embeddings(self.features.patch_tokens[0], masks)

    def answer(self, owner: int, box: Box, within: Sequence[int]) -> Tensor:
        """(truth, weight) × (visible, whole) × H × W over a box of working pixels.

        No owner has no weight. Each cell is judged at one of its fine squares: that at the row and column `within` it.
        """
        answer = np.zeros((2, 2, *(side // CELL for side in box.shape)), np.float32)
        if owner >= 0:
            instance, box = self.instances[owner], box.moved(FINE * within[0], FINE * within[1])
            answer[0] = [pooled(mask, box, FINE) for mask in (instance.visible, instance.whole)]
            answer[1] = 1
            answer[1, 1] -= pooled(instance.unseen, box, FINE)
        return torch.from_numpy(answer)


def _maps(scene: Composition, classes: int) -> tuple[NDArray[np.float32], NDArray[np.int16]]:
    """`Sample.dense` and `Sample.owners`."""
    canvas = Box.of(scene.pixels.shape[1:])
    grid = Box.of([side // CELL for side in canvas.shape])
    dense, owners = np.zeros((*grid.shape, SHARES.start + classes + 1), np.float32), np.full(grid.shape, -1, np.int16)
    shares, (deepest, second, layers, unseen) = dense[..., SHARES], np.zeros((4, *grid.shape), np.float32)
    for index, instance in enumerate(scene.instances):
        cells = Box(*(edge // CELL for edge in instance.whole.box)).grown(2) & grid
        where, box = cells.slices, Box(*(edge * CELL for edge in cells))
        share = pooled(instance.visible, box)
        shares[where][..., instance.label + 1] += share
        layers[where] += pooled(instance.whole, box)
        unseen[where] += pooled(instance.unseen, box)
        depth = ndimage.distance_transform_edt(np.pad(share >= 0.5, 1))[1:-1, 1:-1]
        depth /= max(depth.max(), 1)
        own = depth > deepest[where]
        owners[where][own], dense[where][own, SIZE] = index, instance.visible.size / CELL
        second[where] = np.maximum(second[where], np.minimum(deepest[where], depth))
        deepest[where] = np.maximum(deepest[where], depth)
    shares /= np.maximum(shares.sum(2, keepdims=True), 1)
    shares[..., 0] = 1 - shares.sum(2)
    dense[..., UNMARKED] = pooled(scene.unmarked - scene.ignored, canvas)
    dense[..., KNOWN] = 1 - pooled(scene.ignored, canvas) - dense[..., UNMARKED]
    dense[..., SEEDS], dense[..., COVERED] = deepest - second, (layers - 1 + shares[..., 0]).clip(0, 1)
    dense[..., COVER_KNOWN] = (unseen == 0) | (dense[..., COVERED] > 0.5)
    return dense, owners


def pooled(mask: Mask, box: Box, side: int = CELL) -> NDArray[np.float32]:
    """The mask's share of the square of `side` pixels in the corner of each of the box's cells."""
    values = mask.window(box).view(np.uint8)
    counts = sum(values[y::CELL, x::CELL] for y in range(side) for x in range(side))
    return np.divide(counts, side**2, dtype=np.float32)
