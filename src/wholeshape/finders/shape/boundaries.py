"""Sharp and soft boundaries (eq. 1), and the segments that have enough of the first kind to vote."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.jit import kernel
from wholeshape.finders.shape.hierarchy import Labels
from wholeshape.finders.shape.thsv import Colours

DISC = 3  # r, in working pixels
RIDGE = 0.02**2  # added to each variance: a flat or grey patch has none, and a step of 0.02 is barely seen
SHARP = 2.5  # τ. The paper's 6.5 belongs to its own disc and ridge.
SHARP_SHARE = 2 / 3  # ρ
SMALLEST = 64  # pixels; a smaller segment has no shape to speak of
STEPS = ((0, 1), (1, 0), (0, -1), (-1, 0))  # (down, right) to the neighbour across each of a pixel's sides
INNER, SOFT, HARD = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Level:
    """One segmentation. `sides` is 4 × height × width: INNER, SOFT or HARD (sharp) for each of `STEPS`."""

    labels: Labels
    sides: NDArray[np.uint8]

    @cached_property
    def areas(self) -> NDArray[np.int64]:
        return np.bincount(self.labels.ravel())

    @cached_property
    def sharp_share(self) -> NDArray[np.float64]:
        """L_b / L of each segment."""
        sharp, length = (
            np.bincount(self.labels.ravel(), counted.sum(0).ravel()) for counted in (self.sides == HARD, self.sides > 0)
        )
        return sharp / np.maximum(length, 1)

    @cached_property
    def tangents(self) -> NDArray[np.complex64]:
        """exp(2iθ) of the sharp boundaries' direction, at the pixels beside them."""
        return tangents(self.labels, self.sides == HARD)

    @property
    def voters(self) -> NDArray[np.bool_]:
        """The segments that match and vote (Table 1, step 1.2)."""
        return (self.sharp_share >= SHARP_SHARE) & (self.areas >= SMALLEST)


def across(labels: NDArray) -> NDArray:
    """4 × height × width: the label beyond each side of each pixel, and -1 beyond the image."""
    height, width = labels.shape
    padded = np.pad(labels, 1, constant_values=-1)
    return np.stack([padded[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width] for dy, dx in STEPS])


def classify(labels: Labels, colours: Colours) -> Level:
    """Call each pair of neighbours' common boundary sharp if its mean contrast exceeds τ. The image's edge is soft."""
    beyond = across(labels)
    sides = np.where(beyond == labels, np.uint8(INNER), np.uint8(SOFT))
    side, y, x = np.nonzero((beyond[:2] != labels) & (beyond[:2] >= 0))
    here, there = labels[y, x].astype(np.int64), beyond[side, y, x]
    _, pair = np.unique(np.minimum(here, there) * labels.size + np.maximum(here, there), return_inverse=True)
    mean = np.bincount(pair, contrast(colours, labels, side, y, x, DISC, RIDGE)) / np.bincount(pair)
    side, y, x = (index[mean[pair] > SHARP] for index in (side, y, x))
    sides[side, y, x] = sides[side + 2, y + side, x + 1 - side] = HARD
    return Level(labels, sides)


@kernel()
def tangents(labels: Labels, chosen: NDArray[np.bool_]) -> NDArray[np.complex64]:
    """exp(2iθ) along the chosen sides (4 × height × width), at the pixels that have one, and 0 elsewhere.

    A segment's own outward normals are summed over two pixels around, which rounds off the pixel staircase.
    """
    height, width = labels.shape
    out = np.zeros((height, width), np.complex64)
    for y, x in np.argwhere(chosen[0] | chosen[1] | chosen[2] | chosen[3]):
        normal = 1e-3 + 0j
        for v in range(max(y - 2, 0), min(y + 3, height)):
            for u in range(max(x - 2, 0), min(x + 3, width)):
                if labels[v, u] == labels[y, x]:
                    weight = (3.0 - abs(v - y)) * (3 - abs(u - x))
                    normal += complex(
                        weight * chosen[0, v, u] - weight * chosen[2, v, u],
                        weight * chosen[1, v, u] - weight * chosen[3, v, u],
                    )
        out[y, x] = -normal / normal.conjugate()
    return out


@kernel(fastmath=True)
def contrast(
    colours: Colours, labels: Labels, down: NDArray, ys: NDArray, xs: NDArray, radius: int, ridge: float
) -> NDArray[np.float64]:
    """M(p) of eq. 1, between each pixel's segment and that of its neighbour below (if `down`) or to the right."""
    out = np.zeros(len(ys))
    count, sums, products = np.empty(2), np.empty((2, 3)), np.empty((2, 3, 3))
    for n in range(len(ys)):
        y, x, dy, dx = ys[n], xs[n], down[n], 1 - down[n]
        count[:], sums[:], products[:] = 0, 0, 0
        for v in range(max(y + dy - radius, 0), min(y + radius + 1, labels.shape[0])):
            for u in range(max(x + dx - radius, 0), min(x + radius + 1, labels.shape[1])):
                k = int(labels[v, u] != labels[y, x])
                if (v - y - dy / 2) ** 2 + (u - x - dx / 2) ** 2 > radius**2 or labels[v, u] != labels[
                    y + k * dy, x + k * dx
                ]:
                    continue
                count[k] += 1
                for i in range(3):
                    sums[k, i] += colours[v, u, i]
                    for j in range(i + 1):
                        products[k, i, j] += colours[v, u, i] * colours[v, u, j]
        for k in range(2):
            for i in range(3):
                sums[k, i] /= count[k]
                for j in range(i + 1):
                    products[k, i, j] = products[k, i, j] / count[k] - sums[k, i] * sums[k, j] + ridge * (i == j)
        step = (sums[1, 0] - sums[0, 0], sums[1, 1] - sums[0, 1], sums[1, 2] - sums[0, 2])
        out[n] = (_mahalanobis(products[0], step) + _mahalanobis(products[1], step)) / 2
    return out


@kernel(fastmath=True)
def _mahalanobis(c: NDArray, step: tuple[float, float, float]) -> float:
    """√(stepᵀ C⁻¹ step), from the lower triangle of a 3 × 3 C, by its LDLᵀ factors."""
    l10, l20 = c[1, 0] / c[0, 0], c[2, 0] / c[0, 0]
    d1 = c[1, 1] - l10 * c[1, 0]
    l21 = (c[2, 1] - l20 * c[1, 0]) / d1
    d2 = c[2, 2] - l20 * c[2, 0] - l21 * l21 * d1
    y1 = step[1] - l10 * step[0]
    y2 = step[2] - l20 * step[0] - l21 * y1
    return np.sqrt(step[0] ** 2 / c[0, 0] + y1**2 / d1 + y2**2 / d2)
