"""Made-up occlusions of the taught shapes, to learn from and to calibrate on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wholeshape.priors.shapes import Repertoire, draw
from wholeshape.priors.view import BESIDE, FRONT, SEEN, View
from wholeshape.priors.window import Pixels

# The object is LENGTH cells long, in the middle of a raster of SIDE × SIDE.
LENGTH, SIDE = 64, 128
# An object of which less shows than this share would not have been found.
LEAST_SEEN = 0.12
# The shares of trials in which the neighbours' depth is unknown, and in which an occluder is not marked.
UNORDERED, UNMARKED = 0.35, 0.2
# The share of marked occluders that are not of the taught class.
FOREIGN = 0.1
OFFSETS = np.arange(SIDE, dtype=np.float32) - (SIDE - 1) / 2


@dataclass(frozen=True, eq=False)
class Trial:
    """A view of shape `source`, the cells in which that shape is hidden, and those where nobody knows."""

    view: View
    source: int
    hidden: Pixels
    unknown: Pixels


def ordered_trial(repertoire: Repertoire, source: int, rng: np.random.Generator) -> Trial:
    """The shape, as it was taught, behind marked occluders."""
    return _trial(repertoire, source, rng, variety=0.3, ordered=True, unmarked=False)


def any_trial(repertoire: Repertoire, source: int, rng: np.random.Generator) -> Trial:
    """A variation of the shape in any situation that a prior meets. The fewer the shapes, the more it varies."""
    variety = float(np.clip((150 / len(repertoire.shapes)) ** 0.5, 0.6, 1.8))
    return _trial(repertoire, source, rng, variety, rng.random() > UNORDERED, rng.random() < UNMARKED)


def _trial(
    repertoire: Repertoire, source: int, rng: np.random.Generator, variety: float, ordered: bool, unmarked: bool
) -> Trial:
    shape, pose, mirror = repertoire.shapes[source], repertoire.pose(rng, LENGTH, variety), rng.random() < 0.5
    whole = draw(shape.whole, pose, SIDE / 2, SIDE / 2, SIDE, mirror)
    whole[SIDE // 2, SIDE // 2] |= not whole.any()
    nothing = np.zeros_like(whole)
    unknown = nothing if shape.unseen is None else draw(shape.unseen, pose, SIDE / 2, SIDE / 2, SIDE, mirror)
    if not (whole & ~unknown).any():
        unknown = nothing
    size, known = shape.size * LENGTH, whole & ~unknown
    least = LEAST_SEEN * np.count_nonzero(known)
    while True:
        front, behind, stray = unknown.copy(), nothing.copy(), _foreign(rng) if unmarked else nothing
        for _ in range(rng.integers(0, 2) if unmarked else 1 + rng.binomial(2, 0.35)):
            other = _foreign(rng) if rng.random() < FOREIGN else _neighbour(repertoire, size, mirror, rng)
            layer = front if ordered or rng.random() < 0.5 else behind
            layer |= other
        seen = known & ~front & ~stray
        if np.count_nonzero(seen) >= least * (3 if unmarked else 1):
            break
    codes = ((front | behind) & ~stray).view(np.uint8) * np.uint8(FRONT if ordered else BESIDE)
    codes[seen] = SEEN
    expected = size * np.exp(repertoire.spread * rng.normal())
    return Trial(View(codes, expected), source, whole & ~seen, unknown)


def _neighbour(repertoire: Repertoire, size: float, mirror: bool, rng: np.random.Generator) -> Pixels:
    """Another object of the class, near enough to overlap more often than not."""
    shape = repertoire.shapes[rng.integers(len(repertoire.shapes))]
    length = size / shape.size * np.exp(repertoire.spread * np.clip(1.4 * rng.normal(), -2, 2))
    angle, distance = rng.uniform(0, 2 * np.pi), rng.uniform(0.08, 0.6) * (LENGTH + length) / 2
    y, x = SIDE / 2 + 0.8 * distance * np.sin(angle), SIDE / 2 + distance * np.cos(angle)
    return draw(shape.whole, repertoire.pose(rng, length), y, x, SIDE, mirror ^ (rng.random() < 0.4))


def _foreign(rng: np.random.Generator) -> Pixels:
    """A bar, a fence or a blob. Bars mostly stand upright, as posts and trunks do."""
    angle = rng.normal(0, 0.04) if rng.random() < 0.6 else rng.uniform(0, np.pi)
    cos, sin = np.float32(np.cos(angle)), np.float32(np.sin(angle))
    across = np.add.outer(OFFSETS * sin, OFFSETS * cos) - np.float32(rng.uniform(-0.35, 0.35) * LENGTH)
    kind = rng.random()
    if kind < 0.7:
        return abs(across) < rng.uniform(0.025, 0.23) * LENGTH
    if kind < 0.8:
        period = rng.uniform(0.2, 0.5) * LENGTH
        return across % period < rng.uniform(0.15, 0.4) * period
    along = np.add.outer(OFFSETS * cos, -OFFSETS * sin) - np.float32(rng.uniform(-0.35, 0.35) * LENGTH)
    return (across / rng.uniform(0.12, 0.35)) ** 2 + (along / rng.uniform(0.15, 0.6)) ** 2 < LENGTH**2
