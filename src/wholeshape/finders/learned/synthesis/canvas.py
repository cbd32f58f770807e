"""Moving pixels and masks from an example onto a square canvas, and painting objects out of it."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F

from wholeshape.core.masks import Belief, Box, Frame, Mask

FRINGE = 4  # working pixels beyond an outline that may still have the object's colour
TEXTURE_TRIES = 6


@dataclass(frozen=True)
class Placement:
    """The similarity that takes `origin` in an example to `target` on the canvas. Points are (y, x) in pixels."""

    origin: NDArray[np.float64]
    target: NDArray[np.float64]
    scale: float
    angle: float
    mirrored: bool
    frame: Frame

    @property
    def matrix(self) -> NDArray[np.float64]:
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return self.scale * np.array([[cos, -sin], [sin, cos]]) * [1, -1 if self.mirrored else 1]

    def reach(self, box: Box) -> Box:
        """The part of the canvas that a box of the example lands on."""
        corners = np.array([(y, x) for y in (box.top, box.bottom) for x in (box.left, box.right)])
        landed = (corners - self.origin) @ self.matrix.T + self.target
        return Box(*map(math.floor, landed.min(0)), *map(math.ceil, landed.max(0))) & Box.of(self.frame)

    def sample(self, planes: Tensor, extent: Box, onto: Box, padding: str = "zeros") -> Tensor:
        """C × H × W values that span `extent` of the example, at any resolution, as they land on a box."""
        back = np.linalg.inv(self.matrix) * (2 / np.array(extent.shape))[:, None]
        start = back @ (np.array(onto[:2]) + 0.5 - self.target) + 2 * (self.origin - extent[:2]) / extent.shape - 1
        first, down, right = (torch.tensor(v[::-1].copy(), dtype=torch.float32) for v in (start, *back.T))
        rows, columns = (torch.arange(side)[:, None] for side in onto.shape)
        grid = (first + rows * down)[:, None] + columns * right
        return F.grid_sample(planes[None].float(), grid[None], padding_mode=padding, align_corners=False)[0]

    def coverage(self, mask: Mask) -> Belief:
        """How much of each canvas pixel the mask covers."""
        box = self.reach(mask.box.grown(1))
        if not mask or box.empty:
            return Belief.blank(self.frame)
        values = self.sample(torch.from_numpy(mask.values)[None], mask.box, box)[0].numpy()
        return Belief.from_crop(values, box.top, box.left, self.frame)


def with_fringe(mask: Tensor) -> Tensor:
    """A 1 × H × W mask of zeros and ones, grown by the fringe."""
    return torch.from_numpy(ndimage.maximum_filter(mask.numpy() > 0, 2 * FRINGE + 1, axes=(1, 2))).float()


def smooth_fill(pixels: Tensor, known: Tensor) -> Tensor:
    """3 × H × W pixels in which those not `known` take the shading around them."""
    if max(pixels.shape[1:]) == 1 or known.min() > 0.99:
        return pixels
    weight = F.avg_pool2d(known, 2, ceil_mode=True)
    coarse = smooth_fill(
        F.avg_pool2d(pixels * known, 2, ceil_mode=True) / weight.clamp(min=1e-6), (4 * weight).clamp(max=1)
    )
    return torch.lerp(F.interpolate(coarse[None], pixels.shape[1:], mode="bilinear")[0], pixels, known)


def painted_out(pixels: Tensor, hole: Tensor, objects: Tensor, rng: np.random.Generator) -> Tensor:
    """Fill a hole with the shading around it, and with texture from elsewhere that lies on none of the `objects`."""
    if not hole.any():
        return pixels
    filled = smooth_fill(pixels, 1 - objects)
    shading = F.interpolate(F.avg_pool2d(filled[None], 16), pixels.shape[1:], mode="bilinear")[0]
    texture, out, bare = filled - shading, torch.lerp(pixels, filled, hole), hole
    for shift in rng.integers(0, pixels.shape[1:], (TEXTURE_TRIES, 2)).tolist():
        usable = bare * (1 - objects.roll(shift, (1, 2)))
        out, bare = out + usable * texture.roll(shift, (1, 2)), bare - usable
    return out.clamp(0, 1)
