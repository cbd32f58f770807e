"""The learned evidence: which class each place shows, where to ask about an object, and features to ask with."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wholeshape.finders.learned.backbones import dino
from wholeshape.finders.learned.backbones.features import CELL, Features

WIDTHS = (96, 64, 32)  # at strides 16, 8 and 4
# How freely each of SAM's maps is adapted. Told too much of the class, its tokens start to merge neighbours.
GAINS = (0.1, 0.25, 0.25)
HINTS = 7  # channels for the refiner: the foreground, the seeds, and five that are learned
SAM_WIDTHS = (256, 64, 32)


class Evidence(NamedTuple):
    """Each is B × H × W × C, or B × H × W for one logit. Class 0 is the background."""

    maps: tuple[Tensor, ...]
    """SAM's three maps, adapted to the taught objects, then hints at stride 4."""
    dino_logits: Tensor
    """Class logits at stride 4 from DINOv2 alone: coarse, but hard to fool with few examples."""
    classes: Tensor
    """Class logits at stride 4 from all the features."""
    seeds: Tensor
    """One logit at stride 4: how deep a place lies inside one object and no other."""
    covered: Tensor
    """One logit at stride 4: that an object lies hidden under a place, which tells who owns a border."""

    @property
    def foreground(self) -> Tensor:
        """The probability that a place shows an object."""
        return 1 - self.classes.softmax(-1)[..., 0]


class EvidenceNetwork(nn.Module):
    """A small top-down pyramid over the frozen features. Untaught, it leaves SAM's maps as they are."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        inputs = (SAM_WIDTHS[0], SAM_WIDTHS[1], SAM_WIDTHS[2] + 3 * CELL**2)
        self.kinds = nn.Linear(dino.WIDTH, classes + 1)  # the linear probe, by its name in model files
        self.downs = nn.ModuleList(map(nn.Linear, (dino.WIDTH, *WIDTHS[:-1]), WIDTHS, strict=True))
        self.sides = nn.ModuleList(map(nn.Linear, inputs, WIDTHS, strict=True))
        self.mixers = nn.ModuleList(
            [nn.Sequential(_Mixer(WIDTHS[0], 1), _Mixer(WIDTHS[0], 2)), _Mixer(WIDTHS[1], 1), _Mixer(WIDTHS[2], 1)]
        )
        self.adapters = nn.ModuleList(map(nn.Linear, WIDTHS, SAM_WIDTHS, strict=True))
        self.out = nn.Linear(WIDTHS[2], classes + 3)
        self.hints = nn.Linear(WIDTHS[2], HINTS - 2)
        for parameter in [*self.adapters.parameters(), *self.kinds.parameters()]:
            nn.init.zeros_(parameter)

    def objectness(self, patch_tokens: Tensor) -> Tensor:
        """The chance that each patch shows an object, from DINOv2's features alone."""
        return 1 - self.kinds(F.layer_norm(patch_tokens, (dino.WIDTH,))).float().softmax(-1)[..., 0]

    def forward(self, features: Features, kept: Sequence[Tensor] | None = None) -> Evidence:
        """In teaching, `kept` weighs the channels of each frozen map."""
        features = features.cast(self.out.weight.dtype)
        frozen = features.tokens, features.middle, features.fine
        pixels = F.pixel_unshuffle(features.pixels.permute(0, 3, 1, 2), CELL).permute(0, 2, 3, 1)
        normed = [F.layer_norm(m, m.shape[-1:]) for m in (features.patch_tokens, *frozen)]
        patch_tokens, *sides = (
            map(torch.mul, normed, [k.to(pixels.dtype) for k in kept], strict=True) if kept else normed
        )
        sides[2] = torch.cat([sides[2], pixels], -1)
        x, maps = patch_tokens, []
        for level, side in enumerate(sides):
            x = self.mixers[level](_enlarged(self.downs[level](x), 2) + self.sides[level](side))
            maps.append(frozen[level] + self.adapters[level](x) * GAINS[level])
        coarse, out = _enlarged(self.kinds(patch_tokens).float(), 8), self.out(x).float()
        seeds, classes, covered = out[..., 0], coarse.detach() + out[..., 1:-1], out[..., -1]
        foreground = classes[..., 1:].logsumexp(-1) - classes[..., 0]
        known = torch.stack([foreground, seeds], -1).detach().sigmoid().to(x.dtype)
        return Evidence((*maps, torch.cat([2 * known, self.hints(x).tanh()], -1)), coarse, classes, seeds, covered)


class _Mixer(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.near = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation)
        self.across = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.across(self.near(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).relu())


def _enlarged(x: Tensor, factor: int) -> Tensor:
    return F.interpolate(x.permute(0, 3, 1, 2), scale_factor=factor, mode="bilinear").permute(0, 2, 3, 1)
