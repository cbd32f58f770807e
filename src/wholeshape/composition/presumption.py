"""In a partly outlined image an unmarked place may be an object. One that looks nothing like them is background.

This is learning from positive and unlabelled data: a linear probe tells outlined places from all others, with the two
sides weighted alike. Unmarked objects, which it cannot tell from outlined ones, land on the outlined side.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from wholeshape.composition.targets import KNOWN, SHARES, UNMARKED, Exercise
from wholeshape.evidence.features import Features

SAMPLES = 12_000  # places on each side
RIDGE = 0.3  # on features of unit variance: enough that the probe learns the class rather than its few examples
UNLIKE = -0.1  # on the probe's scale, from -1 for unmarked places to 1 for outlined ones
MARGIN = 2  # cells: around a likely object nothing is presumed, and around an outlined one all is


def with_presumed_background(exercises: Sequence[Exercise], rng: np.random.Generator) -> list[Exercise]:
    if not any(exercise.dense[..., UNMARKED].any() for exercise in exercises):
        return list(exercises)
    probe = _fit_probe(exercises, rng)
    return [_presumed(exercise, probe) for exercise in exercises]


def _fit_probe(exercises: Sequence[Exercise], rng: np.random.Generator) -> Tensor:
    """Ridge regression. The last weight is the bias."""
    count = SAMPLES // len(exercises) + 1
    rows, sides = [], []
    for exercise in exercises:
        background = exercise.dense[0, ..., SHARES][..., 0]
        for side, places in ((1.0, (background < 0.5).nonzero()), (-1.0, (background == 1).nonzero())):
            if len(places) and exercise.actors:
                rows.append(_described(exercise.features, places[rng.integers(len(places), size=count)]))
                sides.append(torch.full((count,), side))
    x, y = torch.cat(rows).cpu(), torch.cat(sides)
    mean, spread = x.mean(0), x.std(0) + 1e-3
    x = (x - mean) / spread
    weights = torch.linalg.solve(x.T @ x / len(x) + RIDGE * torch.eye(x.shape[1]), x.T @ y / len(x)) / spread
    return torch.cat([weights, (y.mean() - weights @ mean)[None]])


def _described(features: Features, places: Tensor) -> Tensor:
    """All the frozen features at each of N × (y, x) cells."""
    cells = features.fine.shape[1]
    return torch.cat([m[0][(places * m.shape[1] // cells).unbind(1)] for m in features[:4]], 1).float()


def _presumed(exercise: Exercise, probe: Tensor) -> Exercise:
    dense = exercise.dense.clone()
    shape, probe = dense.shape[1:3], probe.to(dense.device)
    maps = exercise.features.cast(torch.float32)[:4]
    parts = zip(maps, probe[:-1].split([m.shape[-1] for m in maps]), strict=True)
    likeness = sum((F.interpolate((m @ w)[None], shape, mode="bilinear")[0] for m, w in parts), probe[-1])
    outlined = dense[..., SHARES][..., 0] < 1
    presumed = ~_grown((likeness > UNLIKE) & ~outlined) | _grown(outlined)
    dense[..., KNOWN] += dense[..., UNMARKED] * presumed
    return replace(exercise, dense=dense)


def _grown(places: Tensor) -> Tensor:
    return F.max_pool2d(places.float(), 2 * MARGIN + 1, 1, MARGIN) > 0
