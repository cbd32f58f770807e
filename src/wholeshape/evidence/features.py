"""What the frozen networks see in an image: SAM's edges and objects, and DINOv2's kinds of thing."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from wholeshape.core.image import RGB
from wholeshape.core.masks import Box, Frame
from wholeshape.pretrained import dino, hiera
from wholeshape.pretrained.source import Pretrained

TOKEN = 16  # working pixels a side
CELL = 4  # working pixels a side, in the finest maps
PATCH = 32  # working pixels to one of DINOv2's patches; every working image is a whole number of them
# Attention costs the square of the area, and blocks of about a teaching scene's size keep the features alike.
LARGEST_BLOCK = 24  # patches a side
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, which both networks expect


class Features(NamedTuple):
    """Maps of one area, each B × H × W × C, at strides 32, 16, 8, 4 and 1."""

    kinds: Tensor
    tokens: Tensor
    middle: Tensor
    fine: Tensor
    pixels: Tensor

    @property
    def grid(self) -> Frame:
        """Height and width in patches."""
        return self.kinds.shape[1], self.kinds.shape[2]

    def crop(self, patches: Box) -> Features:
        return Features(*(cut(m, patches, m.shape[1] // self.grid[0]) for m in self))

    def cast(self, dtype: torch.dtype) -> Features:
        return Features(*(m.to(dtype) for m in self))


def cut(maps: Tensor, box: Box, factor: int) -> Tensor:
    """B × H × W × C over a box whose unit is `factor` places."""
    return maps[:, box.top * factor : box.bottom * factor, box.left * factor : box.right * factor]


def joined(parts: Sequence[Features], axis: int = 0) -> Features:
    return Features(*(torch.cat(maps, axis) for maps in zip(*parts, strict=True)))


def resized(rgb: RGB, frame: Frame) -> Tensor:
    """1 × 3 × height × width."""
    pixels = torch.from_numpy(np.array(rgb))[None].permute(0, 3, 1, 2)
    return F.interpolate(pixels, frame, mode="bicubic", antialias=True).clamp_(0, 1)


def working_frame(frame: Sequence[int], scale: float) -> Frame:
    """The nearest whole number of patches. Stretching a little, unlike padding, adds no false edge."""
    height, width = (PATCH * max(1, round(side * scale / PATCH)) for side in frame[:2])
    return height, width


@torch.no_grad()
def extract(pixels: Tensor, pretrained: Pretrained) -> Features:
    """The features of B × 3 × H × W working pixels from 0 to 1."""
    pixels = pixels.to(pretrained.device).permute(0, 2, 3, 1)
    pixels = (pixels - pixels.new_tensor(MEAN)) / pixels.new_tensor(DEVIATION)
    rows, columns = (_splits(side // PATCH) for side in pixels.shape[1:3])
    bands = [
        joined([_block(cut(pixels, Box(top, left, bottom, right), PATCH), pretrained) for left, right in columns], 2)
        for top, bottom in rows
    ]
    return joined(bands, 1)


def _splits(patches: int) -> list[tuple[int, int]]:
    blocks = math.ceil(patches / LARGEST_BLOCK)
    return list(itertools.pairwise(patches * i // blocks for i in range(blocks + 1)))


def _block(pixels: Tensor, pretrained: Pretrained) -> Features:
    planes = pixels.permute(0, 3, 1, 2)
    small = [side // PATCH * dino.PATCH for side in planes.shape[2:]]
    dtype = pretrained.sam_encoder["no_memory_embedding"].dtype
    kinds = dino.encode(pretrained.dino, F.interpolate(planes, small, mode="bilinear", antialias=True).to(dtype))
    return Features(kinds, *hiera.encode(pretrained.sam_encoder, planes.to(dtype)), pixels).cast(torch.float32)
