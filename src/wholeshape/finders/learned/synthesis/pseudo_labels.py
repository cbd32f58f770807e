"""In a partly outlined image an unmarked place may be an object. One that looks nothing like them is background.

This is learning from positive and unlabelled data: a linear probe tells outlined places from all others, with the two
sides weighted alike. Unmarked objects, which it cannot tell from outlined ones, land on the outlined side.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from wholeshape.finders.learned.backbones.features import Features
from wholeshape.finders.learned.synthesis.targets import KNOWN, SHARES, UNMARKED, Sample

SAMPLES = 12_000  # places on each side
RIDGE = 3.0  # on features of unit variance: enough that the probe learns the class rather than its few examples
UNLIKE, LIKE = 0.35, 0.7  # on the probe's scale, from 0 for the background to 1 for outlined places
ROUNDS = 3
MARGIN = 2  # cells: around a likely object nothing is presumed, and around an outlined one all that touches none


def with_pseudo_labels(samples: Sequence[Sample], rng: np.random.Generator) -> list[Sample]:
    if not any(sample.dense[..., UNMARKED].any() for sample in samples):
        return list(samples)
    probe = _fit_probe(samples, rng)
    return [_presumed(sample, probe) for sample in samples]


def _fit_probe(samples: Sequence[Sample], rng: np.random.Generator) -> Tensor:
    """Fisher's discriminant, bias last. Each round drops the unmarked places that the last took for objects."""
    count = SAMPLES // len(samples) + 1
    rows, sides = [], []
    for sample in samples:
        background = sample.dense[0, ..., SHARES][..., 0]
        for side, places in ((1.0, (background < 0.5).nonzero()), (-1.0, (background == 1).nonzero())):
            if len(places) and sample.instances:
                rows.append(_described(sample.features, places[rng.integers(len(places), size=count)]))
                sides.append(torch.full((count,), side))
    x, y = torch.cat(rows).cpu(), torch.cat(sides)
    mean, spread = x.mean(0), x.std(0) + 1e-3
    x = (x - mean) / spread
    outlined, used = y > 0, torch.ones_like(y, dtype=torch.bool)
    for _ in range(ROUNDS):
        sides = [x[outlined], x[used & ~outlined]]
        scatter = sum(torch.cov(side.T) for side in sides) / 2 + RIDGE * torch.eye(x.shape[1])
        weights = torch.linalg.solve(scatter, sides[0].mean(0) - sides[1].mean(0))
        high, low = ((side @ weights).mean() for side in sides)
        weights, bias = weights / (high - low), -low / (high - low)
        likeness = x @ weights + bias
        used = likeness <= likeness[~outlined].median().clamp(min=UNLIKE)
    weights = weights / spread
    return torch.cat([weights, (bias - weights @ mean)[None]])


def _described(features: Features, places: Tensor) -> Tensor:
    """All the frozen features at each of N × (y, x) cells."""
    cells = features.fine.shape[1]
    return torch.cat([m[0][(places * m.shape[1] // cells).unbind(1)] for m in features[:4]], 1).float()


def _presumed(sample: Sample, probe: Tensor) -> Sample:
    dense = sample.dense.clone()
    shape, probe = dense.shape[1:3], probe.to(dense.device)
    maps = sample.features.cast(torch.float32)[:4]
    parts = zip(maps, probe[:-1].split([m.shape[-1] for m in maps]), strict=True)
    likeness = sum((F.interpolate((m @ w)[None], shape, mode="bilinear")[0] for m, w in parts), probe[-1])
    outlined = dense[..., SHARES][..., 0] < 1
    rim = _grown(outlined)
    presumed = ~_grown((likeness > UNLIKE) & ~outlined) | (rim & ~_grown((likeness > LIKE) & ~rim))
    dense[..., KNOWN] += dense[..., UNMARKED] * presumed
    return replace(sample, dense=dense)


def _grown(places: Tensor) -> Tensor:
    return F.max_pool2d(places.float(), 2 * MARGIN + 1, 1, MARGIN) > 0
