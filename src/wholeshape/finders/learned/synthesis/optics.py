"""Another day's imaging: uneven light, other contrast, a missed focus and a noisier sensor."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F

CHANCE = 0.2  # of each fault, so that many scenes have none
DIMMEST = 0.4  # of the light, in the darkest corner or over the whole scene
BLUR = 2.5  # working pixels of deviation, at most
NOISE = 0.4  # of the deviation of the example's own pixels, at most


def degraded(pixels: Tensor, contrast: float, grain: float, rng: np.random.Generator) -> Tensor:
    """3 × H × W pixels with some of the faults. A sensor's pixel is `grain` working pixels a side."""
    shaded, dim, blurred, noisy = rng.random(4) < CHANCE
    frame = pixels.shape[1:]
    if blurred:
        deviation = rng.uniform(0, BLUR)
        pixels = torch.from_numpy(ndimage.gaussian_filter(pixels.numpy(), (0, deviation, deviation), truncate=2.5))
    if noisy:
        channels = 3 if (pixels[0] != pixels[2]).any() else 1
        noise = rng.standard_normal((1, channels, *(round(side / max(grain, 1)) for side in frame)), np.float32)
        pixels = pixels + rng.uniform(0, NOISE) * contrast * _spread(noise, frame)
    if shaded:
        pixels = pixels * _spread(rng.uniform(DIMMEST, 1, (1, 1, 2, 2)), frame)
    if dim:
        gain = rng.uniform(DIMMEST, 1)
        pixels = gain * pixels + float(rng.choice([0.0, rng.uniform(0, 1 - gain)]))
    return pixels.clamp(0, 1)


def _spread(values: np.ndarray, frame: torch.Size) -> Tensor:
    return F.interpolate(torch.from_numpy(values).float(), frame, mode="bicubic", align_corners=True)[0]
