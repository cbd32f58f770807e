"""Top-down delineation of one hypothesis: back-projection (eq. 14 to 19) and competitive coverage (eq. 20 to 27).

Eq. 15 and 21 are 0/0 where a representation has no mass. There, p(d) is renormalised over the one that has.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.jit import kernel
from wholeshape.core.masks import Box
from wholeshape.finders.shape.exemplars import Exemplars
from wholeshape.finders.shape.poses import Pose
from wholeshape.finders.shape.segments import Interpretations, Segments
from wholeshape.finders.shape.voting import LEVEL_WEIGHTS

MODEL_CELL = 4  # pixels of the abstract model that compete as one
STRONGEST = 12  # of a segment's interpretations in each representation stand for all that voted


@dataclass(frozen=True, eq=False)
class Coverage:
    """The maps of Fig. 10 and 11, each a weighted mean of the levels'. The first two fill a box of the image."""

    back_projection: NDArray[np.float64]
    """p(u_m | o, x, s), eq. 14."""
    top_down: NDArray[np.float64]
    """T(p_m | o, x), eq. 27."""
    covered: NDArray[np.float64]
    """p(v_k | o, x), eq. 25, over the model's cells."""


def cover(
    voters: Interpretations,
    weight: NDArray[np.float64],
    segments: Segments,
    exemplars: Exemplars,
    poses: Sequence[Pose],
    box: Box,
) -> Coverage:
    """Let the segments that voted for a hypothesis compete for the model's pixels.

    `weight` is each interpretation's vote for the hypothesis. A segment that did not vote for it gets 0.
    """
    voters, weight = _strongest(voters, weight)
    rivals, rival = np.unique(voters.segment, return_inverse=True)
    level = segments.level[rivals]
    joint = np.zeros((2, len(rivals)))  # p(o, x | s, d) p(s | d)
    np.add.at(joint, (voters.kind, rival), weight)
    # Eq. 15 for each pixel: these shares sum to 1 over a segment's interpretations.
    share = weight / joint[voters.kind, rival] / (joint > 0).sum(0)[rival]
    side = exemplars.shapes.shape[1] // MODEL_CELL + 1
    projected = np.zeros((len(segments.levels), *box.shape))
    claims = np.zeros((2, len(rivals), side, side))  # eq. 24 times p(s | d)
    to_model = np.array([pose.to_model for pose in poses])
    _project(voters, rival, level, share, weight, segments.pixels, segments.starts, exemplars.inside, to_model,
             voters.centres, box.top, box.left, projected, claims)  # fmt: skip

    scale = np.average([poses[k].scale for k in voters.pose], weights=weight)
    volume, covered = np.zeros(len(segments.level)), np.zeros((side, side))
    for depth in np.unique(level):
        at = level == depth
        winner, certainty = compete(claims[:, at], joint[:, at])
        volume[rivals[at]] = (winner * certainty).sum((1, 2)) * (MODEL_CELL * scale) ** 2  # eq. 26
        covered += LEVEL_WEIGHTS[depth] * certainty
    labels = segments.labels[:, *box.slices]
    top_down = np.minimum(volume / segments.areas, 1)[labels] * projected
    projected, top_down = (np.einsum("l,lyx->yx", LEVEL_WEIGHTS, m) for m in (projected, top_down))
    return Coverage(projected, top_down, np.minimum(covered, 1))


def compete(claims: NDArray[np.float64], joint: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """p(s | o, x, v_k) of eq. 21 and p(v_k | o, x) of eq. 25, among one level's segments.

    `claims` is representations × segments × the model's cells, and `joint` representations × segments.
    """
    total = claims.sum(1, keepdims=True)
    winner = (claims / np.maximum(total, 1e-300)).sum(0) / np.maximum((total > 0).sum(0), 1)
    return winner, total.sum((0, 1)) / joint.sum()


def _strongest(voters: Interpretations, weight: NDArray[np.float64]) -> tuple[Interpretations, NDArray[np.float64]]:
    """Each segment's strongest interpretations, weighted up to the whole of its vote."""
    order = np.lexsort((-weight, voters.source))
    source = voters.source[order]
    kept = order[np.arange(len(order)) - np.searchsorted(source, source) < STRONGEST]
    source = voters.source[kept]
    whole, part = np.bincount(voters.source, weight)[source], np.bincount(source, weight[kept])[source]
    return voters.select(kept), weight[kept] * whole / part


@kernel(fastmath=True)
def _project(
    voters: Interpretations,
    rival: NDArray,
    level: NDArray,
    share: NDArray,
    weight: NDArray,
    pixels: NDArray,
    starts: NDArray,
    inside: NDArray,
    to_model: NDArray,
    centres: NDArray,
    top: int,
    left: int,
    projected: NDArray,
    claims: NDArray,
) -> None:
    """Lay each interpretation's segment on its exemplar, and credit both where they overlap (eq. 19 and 24)."""
    side = inside.shape[1]
    for n in range(len(weight)):
        (a, b), (c, d) = to_model[voters.pose[n]]
        shape, image, model = inside[voters.exemplar[n]], projected[level[rival[n]]], claims[voters.kind[n], rival[n]]
        claim = weight[n] * abs(a * d - b * c) / MODEL_CELL**2
        for i in range(starts[voters.segment[n]], starts[voters.segment[n] + 1]):
            down, right = pixels[0, i] - centres[n, 0], pixels[1, i] - centres[n, 1]
            v, u = a * down + b * right + side / 2, c * down + d * right + side / 2
            if 0 <= v < side and 0 <= u < side and shape[np.uint32(v), np.uint32(u)]:
                model[np.uint32(v) // MODEL_CELL, np.uint32(u) // MODEL_CELL] += claim
                y, x = pixels[0, i] - top, pixels[1, i] - left
                if 0 <= y < image.shape[0] and 0 <= x < image.shape[1]:
                    image[y, x] += share[n]
