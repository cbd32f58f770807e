"""Made-up occlusions of the taught shapes, to learn from and to calibrate on."""

from dataclasses import dataclass

import numpy as np

from wholeshape.priors.shapes import Partners, Shape, ShapeSet, draw
from wholeshape.priors.view import BESIDE, FRONT, SEEN, View
from wholeshape.priors.window import Pixels

# The object is drawn as long as the examples are, within these limits, in the middle of a raster twice that size.
SHORTEST, LONGEST = 36, 64
# The share of trials whose shape is spliced from two.
SPLICED = 0.7
# An object of which less shows than this share would not have been found.
LEAST_SEEN = 0.12
# The shares of trials in which the neighbours' depth is unknown, and in which an occluder is not marked.
UNORDERED, UNMARKED = 0.25, 0.15
# The share of marked occluders that are not of the taught class.
FOREIGN = 0.1


@dataclass(frozen=True, eq=False)
class Trial:
    """A view of a shape made from `sources`, the cells in which it is hidden, and those where nobody knows."""

    view: View
    sources: tuple[int, ...]
    hidden: Pixels
    unknown: Pixels


def ordered_trial(shape_set: ShapeSet, source: int, rng: np.random.Generator) -> Trial:
    """The shape behind marked occluders."""
    return _trial(shape_set, shape_set.shapes[source], (source,), rng, variety=1.0, ordered=True, unmarked=False)


def any_trial(shape_set: ShapeSet, source: int, partners: Partners, rng: np.random.Generator) -> Trial:
    """A variation of the shape in any situation that a prior meets. The fewer the shapes, the more it varies."""
    shape, sources = shape_set.shapes[source], [source]
    if partners[source] and rng.random() < SPLICED:
        other, mirror = partners[source][rng.integers(len(partners[source]))]
        shape, sources = shape.spliced(shape_set.shapes[other], mirror, rng), [source, other]
    variety = float(np.clip((150 / len(shape_set.shapes)) ** 0.5, 0.6, 1.5))
    return _trial(shape_set, shape, tuple(sources), rng, variety, rng.random() > UNORDERED, rng.random() < UNMARKED)


def _trial(
    shape_set: ShapeSet,
    shape: Shape,
    sources: tuple[int, ...],
    rng: np.random.Generator,
    variety: float,
    ordered: bool,
    unmarked: bool,
) -> Trial:
    length = round(np.clip(shape_set.length, SHORTEST, LONGEST))
    pose, mirror, middle = shape_set.pose(rng, length, variety), rng.random() < 0.5, float(length)
    whole = draw(shape.whole, pose, middle, middle, 2 * length, mirror)
    whole[length, length] |= not whole.any()
    nothing = np.zeros_like(whole)
    unknown = nothing if shape.unseen is None else draw(shape.unseen, pose, middle, middle, 2 * length, mirror)
    if not (whole & ~unknown).any():
        unknown = nothing
    size, known = shape.size * length, whole & ~unknown
    least = LEAST_SEEN * np.count_nonzero(known) * (3 if unmarked else 1)
    while True:
        front, behind, stray = unknown.copy(), nothing.copy(), _foreign(length, rng) if unmarked else nothing
        for _ in range(rng.integers(0, 2) if unmarked else 1 + rng.binomial(2, 0.35)):
            layer = front if ordered or rng.random() < 0.5 else behind
            layer |= (
                _foreign(length, rng) if rng.random() < FOREIGN else _neighbour(shape_set, length, size, mirror, rng)
            )
        seen = known & ~front & ~stray
        if np.count_nonzero(seen) >= least:
            break
    codes = ((front | behind) & ~stray).view(np.uint8) * np.uint8(FRONT if ordered else BESIDE)
    codes[seen] = SEEN
    return Trial(View(codes, size * np.exp(shape_set.spread * rng.normal())), sources, whole & ~seen, unknown)


def _neighbour(shape_set: ShapeSet, length: int, size: float, mirror: bool, rng: np.random.Generator) -> Pixels:
    """Another object of the class, near enough to overlap more often than not."""
    shape = shape_set.shapes[rng.integers(len(shape_set.shapes))]
    own = size / shape.size * np.exp(shape_set.spread * np.clip(1.4 * rng.normal(), -2, 2))
    angle, distance = rng.uniform(0, 2 * np.pi), rng.uniform(0.08, 0.6) * (length + own) / 2
    y, x = length + 0.8 * distance * np.sin(angle), length + distance * np.cos(angle)
    return draw(shape.whole, shape_set.pose(rng, own), y, x, 2 * length, mirror ^ (rng.random() < 0.4))


def _foreign(length: int, rng: np.random.Generator) -> Pixels:
    """A bar, a fence or a blob. Bars mostly stand upright, as posts and trunks do."""
    angle = rng.normal(0, 0.04) if rng.random() < 0.6 else rng.uniform(0, np.pi)
    cos, sin = (np.linspace(-1, 1, 2 * length, dtype=np.float32) * float(turn(angle)) for turn in (np.cos, np.sin))
    across, kind = np.add.outer(sin, cos - rng.uniform(-0.35, 0.35)), rng.random()
    if kind < 0.7:
        return abs(across) < rng.uniform(0.025, 0.23)
    if kind < 0.8:
        period = rng.uniform(0.2, 0.5)
        return across % period < rng.uniform(0.15, 0.4) * period
    along = np.add.outer(cos, rng.uniform(-0.35, 0.35) - sin)
    return (across / rng.uniform(0.12, 0.35)) ** 2 + (along / rng.uniform(0.15, 0.6)) ** 2 < 1
