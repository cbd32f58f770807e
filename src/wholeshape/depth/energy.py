"""The occlusion-aware energy of Kihara et al. (eq. 9–11), and Algorithm 1, which minimises it.

Regions are listed from front to back, each on a crop. Intensities are in units of the noise, so the data term is a
negative log-likelihood and compares with the prior's log-odds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wholeshape.core.masks import Box
from wholeshape.depth.bregman import split_bregman
from wholeshape.priors.view import Expectation
from wholeshape.priors.window import Grid

MU = 2.5
"""μ: the prior's weight."""
NU = 1.8
"""ν: the cost of a pixel's length of outline, away from the image's edges."""
EPSILON = 0.004
"""ε: the change in a sweep, as a share of the regions' area, at which to stop."""
MOST_SWEEPS = 6
# No one pixel counts for more than this, as noise has outliers.
CAP = 8.0
# An edge of this many times the noise halves the cost of an outline.
EDGE = 12.0


@dataclass(frozen=True, eq=False)
class Region:
    """A membership q over `box`, the region's intensity c, and what the prior expects of it, if anything."""

    q: Grid
    box: Box
    level: float
    expectation: Expectation | None = None


@dataclass(frozen=True, eq=False)
class Field:
    """An image u in units of its noise, and the intensity of its background."""

    u: Grid
    background: float

    def misfit(self, box: Box, level: float) -> Grid:
        """|u − c|², halved and capped."""
        return np.minimum(0.5 * (self.u[box.slices] - np.float32(level)) ** 2, CAP)

    def edge_weight(self, box: Box) -> Grid:
        """The e of ‖∇q‖_e."""
        u, slope = self.u[box.slices], np.zeros(box.shape, np.float32)
        slope[:-1] += (u[1:] - u[:-1]) ** 2
        slope[:, :-1] += (u[:, 1:] - u[:, :-1]) ** 2
        return np.reciprocal(1 + slope / np.float32(EDGE**2), dtype=np.float32)


def data_costs(field: Field, regions: Sequence[Region]) -> list[Grid]:
    """For each region, |u − c_i|² − Φ_i: what it costs that a pixel shows it, and not what lies behind it.

    Φ (eq. 10) is built up from the back, so all regions together take time linear in their number.
    """
    around = Box.around(region.box for region in regions)
    phi, costs = field.misfit(around, field.background), []
    for region in reversed(regions):
        behind = phi[region.box.within(around)]
        costs.append(field.misfit(region.box, region.level) - behind)
        behind += region.q * costs[-1]
    return costs[::-1]


def sweep(field: Field, regions: Sequence[Region]) -> list[Region]:
    """Line 5 of Algorithm 1 for each region in turn: minimise ⟨r, q⟩ + ν‖∇q‖_e, with r = V·cost − μ·(W̃¹h¹ + b).

    V = Π(1 − q_j) over the regions in front is the chance that a pixel of this region would show.
    """
    around = Box.around(region.box for region in regions)
    open_ = np.ones(around.shape, np.float32)
    solved = []
    for region, cost in zip(regions, data_costs(field, regions), strict=True):
        box, place = region.box, region.box.within(around)
        r = open_[place] * cost
        if region.expectation is not None:
            r -= MU * region.expectation.covered_over(box)
        q = split_bregman(r, NU * field.edge_weight(box), region.q)
        open_[place] *= 1 - q
        solved.append(replace(region, q=q))
    return solved


def minimise(field: Field, regions: Sequence[Region]) -> list[Region]:
    """Algorithm 1: alternate between the regions and the hidden units of their priors, until little changes."""
    current = list(regions)
    for _ in range(MOST_SWEEPS):
        solved = sweep(field, current)
        change = sum(float(np.abs(new.q - old.q).sum()) for new, old in zip(solved, current, strict=True))
        current = [_revised(region) for region in solved]
        if change <= EPSILON * sum(float(region.q.sum()) for region in solved):
            break
    return current


def _revised(region: Region) -> Region:
    if region.expectation is None or region.expectation.revise is None:
        return region
    return replace(region, expectation=region.expectation.revise(region.q, region.box))
