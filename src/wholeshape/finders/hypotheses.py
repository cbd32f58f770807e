"""One peak of the voting map, delineated (Table 1's top-down algorithm) and measured for its score."""

from __future__ import annotations

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from wholeshape.competition.coverage import Coverage, cover
from wholeshape.competition.outline import log_odds
from wholeshape.core.masks import Box
from wholeshape.hierarchy.boundaries import HARD
from wholeshape.hierarchy.thsv import Colours
from wholeshape.interpretations.exemplars import Exemplars
from wholeshape.interpretations.matching import CAP, CELL
from wholeshape.interpretations.segments import Segments
from wholeshape.votes.centres import Peak, Votes

PLACED = 16  # of a hypothesis's strongest interpretations give its guess at the whole shape


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """`odds` and `whole` fill `box`, at the working resolution."""

    box: Box
    coverage: Coverage
    odds: NDArray[np.float32]
    """The log odds that a pixel shows the object."""
    whole: NDArray[np.float32]
    """The probability that a pixel belongs to the whole shape."""
    measures: NDArray[np.float64]


def examine(
    peak: Peak, votes: Votes, segments: Segments, exemplars: Exemplars, colours: Colours, appearance: NDArray
) -> Hypothesis:
    """`appearance` is p(o | c) at each pixel."""
    voters, weight = votes.behind(peak)
    box = exemplars.box(votes.poses[peak.pose]).grown(CELL).moved(CELL * peak.y, CELL * peak.x) & Box.of(colours.shape)
    coverage = cover(voters, weight, segments, exemplars, votes.poses, box)
    strongest = np.argsort(-weight, kind="stable")[:PLACED]
    best = voters.select(strongest)
    to_model = np.array([votes.poses[k].to_model for k in best.pose])
    centres = CELL * np.column_stack([best.y, best.x]) - (box.top, box.left)
    placed = _place(exemplars.inside, best.exemplar, to_model, centres, *box.shape)
    whole = np.einsum("n,nyx->yx", (weight[strongest] / weight[strongest].sum()).astype(np.float32), placed)
    odds = log_odds(coverage.top_down, whole, colours[box.slices])

    mask = odds > 0
    area = max(mask.sum(), 1)
    shared = (placed & mask).sum((1, 2))
    iou = shared / (area + placed.sum((1, 2)) - shared)
    rim = mask & ~ndimage.binary_erosion(mask, border_value=1)
    yx = np.argwhere(rim)
    n = max(len(yx), 1)
    distance, tangent = exemplars.contour
    gy, gx = np.gradient(np.pad(ndimage.gaussian_filter(mask.astype(np.float32), 1.5), 1, "edge"))
    z = -np.exp(2j * np.arctan2(gy[1:-1, 1:-1][rim], gx[1:-1, 1:-1][rim]))
    fits = []
    for k, p, c in zip(best.exemplar, best.pose, centres, strict=True):
        pose = votes.poses[p]
        o = (yx - c).T
        near = np.maximum(1 - pose.sample(distance[k], o) * pose.scale / CAP, 0)
        fits.append((near * (1 + (pose.direct(pose.sample(tangent[k], o)) * z.conj()).real) / 2).sum() / n)
    sharp = [
        ndimage.binary_dilation((lv.sides[:, *box.slices] == HARD).any(0))[rim].sum() / n for lv in segments.levels
    ]
    c = np.pad(colours[box.slices], ((1, 1), (1, 1), (0, 0)), "edge")
    y, x = yx.T + 1
    g = np.sqrt(((c[y + 1, x] - c[y - 1, x]) ** 2 + (c[y, x + 1] - c[y, x - 1]) ** 2).sum(1))
    a = appearance[box.slices]
    measures = [
        1,
        np.log(peak.height) + 8,
        iou.max(),
        (shared / area).max(),
        max(fits),
        sharp[0],
        sharp[2],
        np.log(g + 0.02).sum() / n,
        a[mask].sum() / area - 0.5,
        a[~mask].sum() / max((~mask).sum(), 1) - 0.5,
        np.log(coverage.top_down[mask].sum() / area + 1e-3),
        np.abs(np.tanh(odds / 2))[whole > 0.05].mean() if whole.any() else 0,
        np.log(n / area**0.5),
        (whole**2).sum() / max(whole.sum(), 1),
        np.log(votes.poses[peak.pose].scale),
    ]
    return Hypothesis(box, coverage, odds, whole, np.array(measures, float))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _place(
    inside: NDArray, exemplar: NDArray, to_model: NDArray, centres: NDArray, height: int, width: int
) -> NDArray[np.bool_]:
    """n × height × width: each exemplar, posed and centred."""
    placed, side = np.zeros((len(exemplar), height, width), np.bool_), inside.shape[1]
    for n in range(len(exemplar)):
        (a, b), (c, d) = to_model[n]
        for y in range(height):
            for x in range(width):
                down, right = y - centres[n, 0], x - centres[n, 1]
                v, u = a * down + b * right + side / 2, c * down + d * right + side / 2
                if 0 <= v < side and 0 <= u < side:
                    placed[n, y, x] = inside[exemplar[n], np.uint32(v), np.uint32(u)]
    return placed
