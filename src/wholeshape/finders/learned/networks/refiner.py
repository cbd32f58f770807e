"""A small U-Net that mends the decoder's masks.

The decoder tells objects apart by how they look, and knows little of what is joined to what: it gives a worm's tip to
the neighbour, and leaves hidden parts ragged. Convolutions over the masks themselves see that at once.
"""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wholeshape.finders.learned.networks.pyramid import HINTS

WIDTHS = (24, 40, 64)  # at strides 8, 16 and 32
NEAR = 12  # cells: the scale of the map that shows where the question was asked


class Refiner(nn.Module):
    """Untaught, it changes nothing."""

    def __init__(self) -> None:
        super().__init__()
        inputs = (HINTS + 5, *WIDTHS)
        self.downs = nn.ModuleList(
            nn.Sequential(nn.Conv2d(before, width, 2, 2), nn.ReLU(), _Block(width))
            for before, width in itertools.pairwise(inputs)
        )
        self.middle = _Block(WIDTHS[-1], dilation=2)
        self.ups = nn.ModuleList(nn.Conv2d(wide, width, 1) for width, wide in itertools.pairwise(WIDTHS))
        self.mixers = nn.ModuleList(map(_Block, WIDTHS[:-1]))
        self.masks = nn.Conv2d(WIDTHS[0], 2 * 4, 1)
        self.quality = nn.Linear(WIDTHS[-1] + 2, 1)
        for parameter in [*self.masks.parameters(), *self.quality.parameters()]:
            nn.init.zeros_(parameter)

    def forward(self, masks: Tensor, hints: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """What to add to the logits of the masks, B × H × W × 2, and of their quality. `points` are in cells."""
        rows, columns = (torch.arange(n, device=points.device) + 0.5 for n in masks.shape[1:3])
        distance = torch.hypot(rows[:, None] - points[:, 0, None, None], columns - points[:, 1, None, None])
        beliefs = masks.sigmoid()
        x = torch.cat(
            [2 * beliefs, (masks / 8).tanh(), (2 / (1 + distance[..., None] / NEAR)).to(masks.dtype), hints], -1
        )
        x, skips = x.permute(0, 3, 1, 2), []
        for down in self.downs:
            skips.append(x := down(x))
        x = self.middle(x)
        quality = self.quality(_summary(x, beliefs.detach()))[:, 0]
        for up, mixer, skip in zip(self.ups[::-1], self.mixers[::-1], skips[-2::-1], strict=True):
            x = mixer(skip + F.interpolate(up(x), skip.shape[2:]))
        return 4 * F.pixel_shuffle(self.masks(x), 2).permute(0, 2, 3, 1), quality


def _summary(x: Tensor, beliefs: Tensor) -> Tensor:
    """The mean of the deepest features over the object, and how much of each mask is in doubt."""
    weights = F.adaptive_avg_pool2d(beliefs[:, None, ..., 0], (x.shape[2], x.shape[3])) + 1e-6
    doubt = 8 * (beliefs * (1 - beliefs)).sum((1, 2)) / (beliefs.sum((1, 2)) + 1)
    return torch.cat([(x * weights).sum((2, 3)) / weights.sum((2, 3)), doubt], 1)


class _Block(nn.Conv2d):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__(width, width, 3, padding=dilation, dilation=dilation)

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x).relu()
