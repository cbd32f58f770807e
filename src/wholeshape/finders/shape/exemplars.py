"""A class's silhouettes, laid over one another in the abstract model's frame (section 3.1.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from wholeshape.core.masks import Box
from wholeshape.core.training import Silhouette
from wholeshape.finders.shape import poisson
from wholeshape.finders.shape.boundaries import HARD, INNER, SOFT, Level, across
from wholeshape.finders.shape.poses import Pose, turns
from wholeshape.finders.shape.resolution import SPAN, resized

OUTSIDE, INSIDE, UNSEEN = 0, 1, 2
TORSO = 0.6  # the centre is that of the pixels where U exceeds this share of its maximum (section 4.1)
COMPACT = 2.0  # a shape longer than this many sizes has half its length for a span
MARGIN = 10  # pixels around the longest shape, which hold the chamfer's reach
REACH = 2 * SPAN  # no part of the model lies farther from its centre
CANDIDATES = 150  # silhouettes looked at in all, which bounds the time to teach
ENOUGH_INTACT = 5  # with this many whole silhouettes, those that may be cut short are left out


@dataclass(frozen=True, eq=False)
class Exemplars:
    """`shapes` is K × S × S of OUTSIDE, INSIDE or UNSEEN, each centred, facing the same way and of span SPAN.

    `stretch` is an object's span over its size: 1, unless the class is long and thin.
    """

    shapes: NDArray[np.uint8]
    stretch: float

    @property
    def radius(self) -> int:
        return self.shapes.shape[1] // 2

    @cached_property
    def inside(self) -> NDArray[np.bool_]:
        return self.shapes == INSIDE

    @cached_property
    def orientation(self) -> NDArray[np.complex64]:
        """exp(2iθ) of each shape's Poisson solution, and 0 outside it."""
        return np.stack([poisson.orientation(level, _potential(level)) for level in map(_level, self.shapes)])

    @cached_property
    def contour(self) -> tuple[NDArray[np.float32], NDArray[np.complex64]]:
        """At each pixel, the distance to the shape's contour, and exp(2iθ) of the contour's nearest point."""
        distances, directions = [], []
        for level in map(_level, self.shapes):
            on = (level.sides == HARD).any(0)
            distance, nearest = ndimage.distance_transform_edt(~on, return_indices=True)
            distances.append(distance if on.any() else np.full(on.shape, np.inf))
            directions.append(level.tangents[tuple(nearest)])
        return np.array(distances, np.float32), np.stack(directions)

    @cached_property
    def perimeters(self) -> NDArray[np.int64]:
        """The number of each shape's pixels that lie on its contour."""
        return ((self.contour[0] == 0) & self.inside).sum((1, 2))

    @cached_property
    def _rim(self) -> NDArray[np.int64]:
        union = self.inside.any(0)
        return np.argwhere(union & ~ndimage.binary_erosion(union)) - self.radius

    def box(self, pose: Pose) -> Box:
        """The box that holds every shape in this pose, around a centre at (0, 0)."""
        rim = self._rim @ np.linalg.inv(pose.to_model).T
        return Box(*np.floor(rim.min(0, initial=0)).astype(int), *np.ceil(rim.max(0, initial=0) + 1).astype(int))


def choose(
    silhouettes: Sequence[Silhouette], most: int, rotate: bool, rng: np.random.Generator
) -> tuple[Exemplars, list[int]]:
    """At most `most` silhouettes that stand for the rest, and their indices."""
    intact = [i for i, silhouette in enumerate(silhouettes) if silhouette.intact]
    pool = intact if len(intact) >= ENOUGH_INTACT else list(range(len(silhouettes)))
    pool = sorted(rng.permutation(pool)[:CANDIDATES].tolist())
    lengths = [max(silhouettes[i].mask.box.shape) / silhouettes[i].mask.size for i in pool]
    stretch = max(1.0, float(np.median(lengths)) / COMPACT)
    shapes = _aligned(np.stack([_centred(silhouettes[i], stretch) for i in pool]), rotate)
    chosen = _representatives(_ious(shapes, shapes), most)
    _, y, x = np.nonzero(shapes[chosen] == INSIDE)
    radius = int(min(np.abs(np.r_[y, x] - REACH).max(initial=0) + MARGIN, REACH))
    window = slice(REACH - radius, REACH + radius + 1)
    return Exemplars(np.ascontiguousarray(shapes[chosen, window, window]), stretch), [pool[i] for i in chosen]


def _level(shape: NDArray[np.uint8]) -> Level:
    """A shape as segment 1 of a segmentation. Its boundary is soft where the shape may go on."""
    labels = shape.astype(np.int32)
    beyond = across(labels)
    sharp = labels + beyond == OUTSIDE + INSIDE
    sharp &= beyond >= 0
    return Level(labels, np.select([beyond == labels, sharp], [INNER, HARD], SOFT).astype(np.uint8))


def _potential(level: Level) -> NDArray[np.float64]:
    return poisson.solve(level, np.arange(len(level.areas)) == INSIDE)


def _centred(silhouette: Silhouette, stretch: float) -> NDArray[np.uint8]:
    mask = silhouette.mask
    zoom = SPAN / (mask.size * stretch)
    box = mask.box.grown(int(np.ceil(3 / zoom)))
    rows, columns = np.ogrid[box.slices]
    off_image = (rows < 0) | (rows >= mask.frame[0]) | (columns < 0) | (columns >= mask.frame[1])
    inside, unseen = (resized(a, zoom) for a in (mask.window(box), silhouette.unseen.window(box) | off_image))
    shape = np.select([inside >= 0.5 * inside.max(), unseen > 0.25], [INSIDE, UNSEEN], OUTSIDE).astype(np.uint8)
    u = _potential(_level(shape))
    y, x = np.argwhere((shape == INSIDE) & (u >= TORSO * u.max())).mean(0).round().astype(int)
    return np.pad(shape, REACH)[y : y + 2 * REACH + 1, x : x + 2 * REACH + 1]


def _aligned(shapes: NDArray[np.uint8], rotate: bool) -> NDArray[np.uint8]:
    """Each shape mirrored, and turned if the class turns, to agree best with the most typical one."""
    poses = [Pose(0, angle, mirrored) for mirrored in (False, True) for angle in turns(rotate, finer=2)]
    coarse = np.mgrid[-REACH : REACH + 1 : 4, -REACH : REACH + 1 : 4]
    views = np.stack([pose.sample(shapes, coarse) == INSIDE for pose in poses], 1)
    fits = _ious(views.reshape(-1, *coarse.shape[1:]), views[:, 0], 1).reshape(len(shapes), len(poses), -1)
    best = fits[:, :, fits.max(1).sum(0).argmax()].argmax(1)
    fine = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1]
    return np.stack([poses[k].sample(shape, fine) for shape, k in zip(shapes, best, strict=True)])


def _ious(first: NDArray, second: NDArray, step: int = 4) -> NDArray[np.float32]:
    a, b = ((s[:, ::step, ::step] == INSIDE).reshape(len(s), -1).astype(np.float32) for s in (first, second))
    shared = a @ b.T
    return shared / np.maximum(a.sum(1)[:, None] + b.sum(1) - shared, 1)


def _representatives(likeness: NDArray[np.float32], most: int) -> list[int]:
    """Greedily, the rows that leave every column with the best likeness to one of them."""
    chosen: list[int] = []
    served = np.zeros(len(likeness))
    for _ in range(min(most, len(likeness))):
        gains = np.maximum(likeness, served).sum(1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        served = np.maximum(served, likeness[chosen[-1]])
    return chosen
