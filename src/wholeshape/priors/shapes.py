"""The taught silhouettes at one scale, and random variations of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import ConvexHull

from wholeshape.core.jit import kernel
from wholeshape.core.masks import Box, Mask
from wholeshape.core.training import Silhouette, TrainingSet
from wholeshape.priors.window import Grid, Window, shares

# A shape is kept as a soft mask of SIDE × SIDE cells, whose middle two thirds its longer side fills.
SIDE = 144
FILL = 2 / 3
# An outline that runs along an occluder or the image's edge for less than this, in sizes, is as good as intact.
GRAZE = 0.3
# With this many intact shapes, those that are cut short are not needed as models of the whole.
ENOUGH = 8
# No class is taken to be narrower in log size than this: a few examples understate the range.
LEAST_SPREAD = 0.12
# Standard deviations of a variation: of its tilt in radians, its log aspect, and its bend in lengths.
TILT, STRETCH, BEND = 0.06, 0.06, 0.02
# Two shapes are spliced only if they have this IoU, and over a zone this wide in lengths.
KINDRED, SPLICE = 0.5, 0.25
MOST_PARTNERS = 24
# The distance from the outline, in cells, up to which shapes blend by it.
DEPTH = 8


@dataclass(frozen=True, eq=False)
class Shape:
    """`whole` is the best guess at the entire shape, and `unseen` is where the example leaves that open.

    Both are inside where they are above 0.5. `whole` falls with the distance from the outline, so two shapes blend.
    """

    whole: Grid
    unseen: Grid | None
    size: float
    """In lengths of its longer side."""
    label: str

    @classmethod
    def of(cls, silhouette: Silhouette) -> Shape:
        mask = silhouette.mask
        extent = max(mask.box.shape)
        box = mask.box.grown(extent // 2 + 2)
        whole, unseen = mask.window(box), np.ones(box.shape, bool)
        inside = box & Box.of(mask.frame)
        unseen[inside.within(box)] = (silhouette.unseen - mask).window(inside)
        cut = np.count_nonzero(ndimage.binary_dilation(whole) & unseen) > GRAZE * mask.size
        if cut:
            whole |= hull_of(mask).window(box) & unseen
        y, x, half = box.shape[0] / 2, box.shape[1] / 2, extent / FILL / 2
        codes = np.where(unseen & cut, 2 + whole, whole).astype(np.uint8)
        parts = shares(codes, Window(y - half, x - half, y + half, x + half), (SIDE, SIDE), 4)
        # A small shape's pixels are steps, which would be taught as part of it once it is turned or scaled.
        soft = ndimage.gaussian_filter(parts[1] + parts[3], 0.35 * SIDE * FILL / extent)
        inside, outside = (ndimage.distance_transform_cdt(side, "taxicab") for side in (soft > 0.5, soft <= 0.5))
        soft += 0.4 * (np.clip(inside - 1, 0, DEPTH) - np.clip(outside - 1, 0, DEPTH))
        return cls(soft, parts[2] + parts[3] if cut else None, float(whole.sum()) ** 0.5 / extent, silhouette.label)

    def spliced(self, other: Shape, mirror: bool, rng: np.random.Generator) -> Shape:
        """This shape on one side of a random line, passing smoothly into the other on the other side."""
        angle, places = rng.uniform(0, 2 * np.pi), np.linspace(-0.5 / FILL, 0.5 / FILL, SIDE)
        across = np.add.outer(places * np.sin(angle), places * np.cos(angle) + rng.normal(0, 0.1), dtype=np.float32)
        weight = np.clip(0.5 + across / SPLICE, 0, 1)
        return replace(
            self, whole=self.whole + weight * ((other.whole[:, ::-1] if mirror else other.whole) - self.whole)
        )


Partners = dict[int, list[tuple[int, bool]]]
"""For each shape, those that it may be spliced with, and whether they are mirrored for that."""


@dataclass(frozen=True, eq=False)
class ShapeSet:
    """The shapes of a training set. `size` is their median in pixels, and `spread` the deviation of its logarithm."""

    shapes: tuple[Shape, ...]
    size: float
    spread: float
    rotate: bool
    length: float
    """The median of their longer sides, in pixels."""

    @classmethod
    def of(cls, training_set: TrainingSet) -> ShapeSet:
        shapes = tuple(map(Shape.of, training_set.silhouettes))
        sizes = [
            s.size * max(taught.mask.box.shape) for s, taught in zip(shapes, training_set.silhouettes, strict=True)
        ]
        scaled = [k for k, taught in enumerate(training_set.silhouettes) if taught.scaled]
        logs = np.log(np.clip(sizes, *training_set.traits.sizes))[sorted({*_models(shapes)} & {*scaled}) or scaled]
        length = float(np.median([max(training_set.silhouettes[k].mask.box.shape) for k in scaled]))
        return cls(
            shapes,
            float(np.exp(np.median(logs))),
            max(float(logs.std()), LEAST_SPREAD),
            training_set.traits.rotate,
            length,
        )

    @property
    def models(self) -> list[int]:
        """The shapes that may stand for a whole object."""
        return _models(self.shapes)

    def split(self, rng: np.random.Generator) -> tuple[list[int], list[int]]:
        """The shapes to learn from, and those held out to calibrate on. Too few to spare any serve as both."""
        models = self.models
        held = rng.permutation(models)[: round(len(models) ** 0.5 * 1.5) if len(models) > 20 else len(models) // 4]
        return [k for k in range(len(self.shapes)) if k not in held], held.tolist() or models

    def partners(self, among: Sequence[int]) -> Partners:
        """For each of these shapes, the intact ones among them that it most resembles."""
        intact = [k for k in among if self.shapes[k].unseen is None]
        found: Partners = {k: [] for k in among}
        if intact:
            grids = np.array([self.shapes[k].whole[1::3, 1::3] > 0.5 for k in intact], np.float32)
            plain, both = (
                grids.reshape(len(grids), -1),
                np.stack([grids, grids[..., ::-1]], 1).reshape(2 * len(grids), -1),
            )
            areas = both.sum(1)
            for k, row in zip(intact, plain, strict=True):
                shared = both @ row
                ious = shared / (areas + row.sum() - shared + 1)
                best = [n for n in np.argsort(-ious, kind="stable")[:MOST_PARTNERS].tolist() if ious[n] >= KINDRED]
                found[k] = [(intact[n // 2], bool(n % 2)) for n in best]
        return found

    def pose(self, rng: np.random.Generator, length: float, variety: float = 1.0) -> NDArray[np.float64]:
        """A random way to draw a shape about `length` pixels long, as `draw` takes it."""
        tilt, stretch, shear, *bends = variety * rng.normal(size=5) * (TILT, STRETCH, TILT, BEND, BEND)
        angle = tilt + (rng.uniform(0, 2 * np.pi) if self.rotate else 0)
        cos, sin, tall = np.cos(angle) / length, np.sin(angle) / length, np.exp(stretch / 2)
        matrix = cos * tall, sin * tall, (shear * cos - sin) / tall, (cos + shear * sin) / tall
        return np.array([*matrix, *bends, *rng.uniform(0, 2 * np.pi, 2)])

    def variation(self, index: int, rng: np.random.Generator, variety: float) -> Mask:
        """Shape `index`, varied a little."""
        drawn = draw(self.shapes[index].whole, self.pose(rng, SIDE * FILL, variety), SIDE / 2, SIDE / 2, SIDE, False)
        drawn[SIDE // 2, SIDE // 2] |= not drawn.any()
        return Mask.from_array(drawn)


def hull_of(mask: Mask) -> Mask:
    """The convex hull, from the two ends of each row."""
    rows = np.flatnonzero(mask.values.any(1))
    ends = mask.values[rows].argmax(1), mask.box.shape[1] - 1 - mask.values[rows, ::-1].argmax(1)
    corners = [
        np.stack([rows + dy, x + dx], 1) for x, dx in zip(ends, (-0.25, 0.25), strict=True) for dy in (-0.25, 0.25)
    ]
    down, across, offset = ConvexHull(np.concatenate(corners)).equations.T
    slack, columns = -(np.arange(mask.box.shape[0])[:, None] * down + offset), np.arange(mask.box.shape[1])
    left, right = across < -1e-9, across > 1e-9
    first, last = (slack[:, left] / across[left]).max(1), (slack[:, right] / across[right]).min(1)
    return Mask((first[:, None] <= columns) & (columns <= last[:, None]), mask.box, mask.frame)


def _models(shapes: Sequence[Shape]) -> list[int]:
    intact = [k for k, shape in enumerate(shapes) if shape.unseen is None]
    return intact if len(intact) >= min(ENOUGH, len(shapes) / 2) else list(range(len(shapes)))


@kernel(fastmath=True)
def draw(shape: Grid, pose: NDArray[np.float64], y: float, x: float, side: int, mirror: bool) -> NDArray[np.bool_]:
    """A side × side mask of the shape with its centre at (y, x).

    `pose` holds a matrix from pixels to the shape's lengths, then the amplitudes and phases of one wave along each
    axis, which bend it.
    """
    out = np.zeros((side, side), np.bool_)
    length = abs(pose[0] * pose[3] - pose[1] * pose[2]) ** -0.5
    wave_y, wave_x = np.empty(side), np.empty(side)
    for k in range(side):
        wave_y[k] = pose[4] * np.sin(5 * (k + 0.5 - x) / length + pose[6])
        wave_x[k] = pose[5] * np.sin(5 * (k + 0.5 - y) / length + pose[7])
    scale, flip = SIDE * FILL, -1.0 if mirror else 1.0
    for i in range(max(int(y - 0.8 * length), 0), min(int(y + 0.8 * length) + 1, side)):
        for j in range(max(int(x - 0.8 * length), 0), min(int(x + 0.8 * length) + 1, side)):
            dy, dx = i + 0.5 - y, j + 0.5 - x
            v = (pose[0] * dy + pose[1] * dx + wave_y[j]) * scale + (SIDE - 1) / 2
            u = (pose[2] * dy + pose[3] * dx + wave_x[i]) * scale * flip + (SIDE - 1) / 2
            if 0 <= v < SIDE - 1 and 0 <= u < SIDE - 1:
                row, column = int(v), int(u)
                upper = shape[row, column] + (u - column) * (shape[row, column + 1] - shape[row, column])
                lower = shape[row + 1, column] + (u - column) * (shape[row + 1, column + 1] - shape[row + 1, column])
                out[i, j] = upper + (v - row) * (lower - upper) > 0.5
    return out
