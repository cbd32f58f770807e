"""What the frozen networks see in an image: SAM's image embedding, and DINOv2's patch tokens."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from wholeshape.core.image import RGB
from wholeshape.core.masks import Box, Frame
from wholeshape.finders.learned.backbones import dino, hiera
from wholeshape.finders.learned.backbones.source import Pretrained

TOKEN = 16  # working pixels a side
CELL = 4  # working pixels a side, in the finest maps
PATCH = 32  # working pixels to one of DINOv2's patches; every working image is a whole number of them
PATCH_CELLS = PATCH // CELL
LARGEST_BLOCK = 40  # patches a side that DINOv2 sees at once, since its attention costs the square of the area
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, which both networks expect


class Features(NamedTuple):
    """Maps of one area, each B × H × W × C, at strides 32, 16, 8, 4 and 1."""

    patch_tokens: Tensor
    tokens: Tensor
    middle: Tensor
    fine: Tensor
    pixels: Tensor

    @property
    def grid(self) -> Frame:
        """Height and width in patches."""
        return self.patch_tokens.shape[1], self.patch_tokens.shape[2]

    def crop(self, patches: Box) -> Features:
        return Features(*(cut(m, patches, m.shape[1] // self.grid[0]) for m in self))

    def cast(self, dtype: torch.dtype) -> Features:
        return Features(*(m.to(dtype) for m in self))


def cut(maps: Tensor, box: Box, factor: int) -> Tensor:
    """B × H × W × C over a box whose unit is `factor` places."""
    return maps[:, box.top * factor : box.bottom * factor, box.left * factor : box.right * factor]


def joined(parts: Sequence[Features]) -> Features:
    return Features(*(torch.cat(maps) for maps in zip(*parts, strict=True)))


def resized(rgb: RGB, frame: Frame) -> Tensor:
    """1 × 3 × height × width."""
    planes = (torch.tensor(plane)[None, None] for plane in np.moveaxis(rgb, 2, 0))  # one copy at a time
    return torch.cat([F.interpolate(plane, frame, mode="bicubic", antialias=True) for plane in planes], 1).clamp_(0, 1)


def working_frame(frame: Sequence[int], scale: float) -> Frame:
    """The nearest whole number of patches. Stretching a little, unlike padding, adds no false edge."""
    height, width = (PATCH * max(1, round(side * scale / PATCH)) for side in frame[:2])
    return height, width


def normalised(pixels: Tensor, device: str) -> Tensor:
    """B × 3 × H × W from 0 to 1, to B × H × W × 3 as the networks expect it."""
    pixels = pixels.to(device).permute(0, 2, 3, 1)
    return (pixels - pixels.new_tensor(MEAN)) / pixels.new_tensor(DEVIATION)


@torch.no_grad()
def encode_patches(pixels: Tensor, pretrained: Pretrained) -> Tensor:
    """DINOv2's features of normalised pixels: a fifth of the cost of all, and enough to tell where to look."""
    grid = [side // PATCH for side in pixels.shape[1:3]]
    small = F.interpolate(pixels.permute(0, 3, 1, 2), [n * dino.PATCH for n in grid], mode="bilinear", antialias=True)
    rows, columns = map(_splits, grid)
    bands = (band.split(columns, 3) for band in small.to(pretrained.dtype).split(rows, 2))
    return torch.cat([torch.cat([dino.encode(pretrained.dino, block) for block in band], 2) for band in bands], 1)


@torch.no_grad()
def encode_image(pixels: Tensor, patch_tokens: Tensor, pretrained: Pretrained) -> Features:
    pixels = pixels.to(pretrained.dtype)
    return Features(patch_tokens, *hiera.encode(pretrained.sam_encoder, pixels.permute(0, 3, 1, 2)), pixels)


def _splits(patches: int) -> list[int]:
    """The sides of even blocks, in DINOv2's pixels."""
    return [len(block) * dino.PATCH for block in np.array_split(range(patches), math.ceil(patches / LARGEST_BLOCK))]
