"""One peak of the voting map, delineated (Table 1's top-down algorithm) and measured for its score."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.jit import kernel
from wholeshape.core.masks import Box
from wholeshape.finders.shape.boundaries import across, tangents
from wholeshape.finders.shape.colour import evidence, histogram, posterior
from wholeshape.finders.shape.coverage import Coverage, cover
from wholeshape.finders.shape.exemplars import Exemplars
from wholeshape.finders.shape.matching import CAP, CELL
from wholeshape.finders.shape.outline import log_odds
from wholeshape.finders.shape.segments import Segments
from wholeshape.finders.shape.thsv import Colours
from wholeshape.finders.shape.voting import Peak, Votes

USUAL_HEIGHT = -8.0  # the log of a middling peak's
ANY_REGION = 0.45  # the contrast that almost any region has, when it is judged by its own colours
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
    """1; the log of the peak's height; how well the outline follows an exemplar's; and how its colours stand out."""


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
    centres = best.centres - (box.top, box.left)
    placed = _place(exemplars.inside, best.exemplar, to_model, centres, *box.shape)
    whole = np.einsum("n,nyx->yx", (weight[strongest] / weight[strongest].sum()).astype(np.float32), placed)
    odds = log_odds(coverage.top_down, whole, colours[box.slices])

    mask = odds > 0
    labels = mask.astype(np.int32)
    rim = tangents(labels, (across(labels) == 0) & mask)
    distance, tangent = exemplars.contour
    agreed = _agreement(rim, distance, tangent, best.exemplar, to_model, centres, CAP)
    perimeters = exemplars.perimeters[best.exemplar] * [votes.poses[k].scale for k in best.pose]
    contour = (agreed / np.sqrt(perimeters * max(np.count_nonzero(rim), 1))).max()
    if np.ptp(appearance):
        contrast = _contrast(appearance[box.slices], mask)
    elif (near := colours[box.slices])[..., :2].any():
        # Silhouettes teach no colours, but an object still has other ones than its surroundings.
        contrast = (
            _contrast(evidence(posterior(histogram(near, mask), histogram(near, ~mask)), near), mask) - ANY_REGION
        )
    else:
        contrast = 0.0
    measures = np.array([1, np.log(peak.height) - USUAL_HEIGHT, contour, contrast], float)
    return Hypothesis(box, coverage, odds, whole, measures)


def _contrast(appearance: NDArray, mask: NDArray[np.bool_]) -> float:
    inside, outside = (appearance[side].sum() / max(side.sum(), 1) for side in (mask, ~mask))
    return float(inside - outside)


@kernel(fastmath=True)
def _agreement(
    rim: NDArray,
    distance: NDArray,
    tangent: NDArray,
    exemplar: NDArray,
    to_model: NDArray,
    centres: NDArray,
    cap: float,
) -> NDArray[np.float64]:
    """For each posed exemplar, the length of the rim (its tangents, else 0) that runs along its contour (eq. 2)."""
    lengths, side = np.zeros(len(exemplar)), distance.shape[1]
    points = np.argwhere(rim != 0)
    for n in range(len(exemplar)):
        (a, b), (c, d) = to_model[n]
        scale = abs(a * d - b * c) ** -0.5
        for y, x in points:
            down, right = y - centres[n, 0], x - centres[n, 1]
            v, u = a * down + b * right + side / 2, c * down + d * right + side / 2
            if 0 <= v < side and 0 <= u < side and distance[exemplar[n], int(v), int(u)] * scale < cap:
                along = np.sqrt(rim[y, x])
                along = complex(c * along.imag + d * along.real, a * along.imag + b * along.real) * scale
                alike = (1 + (along**2 * tangent[exemplar[n], int(v), int(u)].conjugate()).real) / 2
                lengths[n] += alike * (1 - distance[exemplar[n], int(v), int(u)] * scale / cap)
    return lengths


@kernel(fastmath=True)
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
