"""The small U-Net that corrects the exemplars' answer."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

SIDE = 48
"""The window's side in cells."""
INPUTS = 6
"""Seen, covered, beside, the exemplars' two means, and how large the object is expected to be."""
WIDTHS = (24, 48, 64, 96)


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Completer(nn.Module):
    """batch × INPUTS × SIDE × SIDE to two maps of log-odds: under marked occluders, and under unmarked ones.

    It works at half the window's resolution and below, with the four cells of each block as channels.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = _convolution(INPUTS, WIDTHS[0], 4, 2)
        # The window is aligned with the object, so where a cell lies in it says much.
        self.place = nn.Parameter(torch.zeros(1, WIDTHS[0], SIDE // 2, SIDE // 2))
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(fine, coarse, 3, 2), _convolution(coarse, coarse))
            for fine, coarse in pairwise(WIDTHS)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(WIDTHS))
        self.up = nn.ModuleList(_convolution(width, width) for width in WIDTHS[:-1])
        self.head = nn.Conv2d(WIDTHS[0], 2 * 4, 3, padding=1)

    def forward(self, inputs: Tensor) -> Tensor:
        levels = [self.stem(inputs.contiguous(memory_format=torch.channels_last)) + self.place]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for k in reversed(range(len(levels))):
            features = self.up[k](levels[k] + functional.interpolate(self.narrow[k](features), scale_factor=2.0))
        return 3 * functional.pixel_shuffle(self.head(features), 2)
