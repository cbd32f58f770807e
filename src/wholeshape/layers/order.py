"""Depth order from completion: of two objects, the one that goes on into the other is behind."""

import heapq
from collections.abc import Mapping, Sequence

import numpy as np

from wholeshape.core.contract import Part
from wholeshape.core.masks import Belief, Mask
from wholeshape.priors.shapes import hull_of

Leads = dict[tuple[int, int], float]
"""For pairs (i, j) with i < j: the log-odds that i is in front of j."""

# Three measures of how far one part goes on into another: the belief in all of the other, the belief in the band of
# it along their border, and the overlap with the first part's convex hull. The last knows nothing of the class, so it
# holds up on objects unlike the taught ones. Each has a weight, and a share of the smaller part that is too slight
# to count.
WEIGHTS, SLIGHT = np.array([0.5, 0.5, 0.6]), np.array([0.005, 0.003, 0.01])
BAND = 0.1  # in sizes


def leads(visible: Sequence[Mask], near: Sequence[Sequence[int]], beliefs: Mapping[int, Belief]) -> Leads:
    """`beliefs` holds, for each part with neighbours, the belief that it goes on under them."""
    intrusions = {}
    for i, belief in beliefs.items():
        mask = visible[i]
        band = mask.grown(max(round(BAND * mask.size), 1))
        hull = hull_of(mask)
        for j in near[i]:
            other = visible[j]
            areas = _mass(belief, other), _mass(belief, other & band), hull.overlap(other - mask)
            intrusions[i, j] = WEIGHTS @ np.log(np.divide(areas, min(mask.area, other.area)) + SLIGHT)
    return {(i, j): float(intrusions[j, i] - into) for (i, j), into in intrusions.items() if i < j}


def border_lead(first: Part, second: Part) -> float:
    """From the image, where a finder has a belief in what lies hidden under each: which of two owns their border."""
    if first.over is None or second.over is None:
        return 0.0
    smaller = min(first.visible.area, second.visible.area)
    margin = max(round(BAND * smaller**0.5), 2)
    if (first.visible.box.grown(margin) & second.visible.box).empty:
        return 0.0
    ahead = _mass(first.over, second.visible.grown(margin) & first.visible)
    behind = _mass(second.over, first.visible.grown(margin) & second.visible)
    return float(np.log((ahead / smaller + SLIGHT[1]) / (behind / smaller + SLIGHT[1])))


def lead_of(first: int, second: int, leads: Leads) -> float:
    return leads[first, second] if first < second else -leads[second, first]


def _mass(belief: Belief, mask: Mask) -> float:
    shared = belief.box & mask.box
    return 0.0 if shared.empty else float(belief.window(shared).sum(where=mask.window(shared)))


def front_to_back(leads: Leads, ties: Sequence[tuple[float, ...]]) -> list[int]:
    """One order for all, which gives up the weakest leads where they run in a circle (Eades, Lin and Smyth 1993).

    The next object is always the one with the least evidence of being behind any that are left, and among equals the
    one with the lowest key in `ties`.
    """
    behind: list[dict[int, float]] = [{} for _ in ties]
    ahead: list[list[int]] = [[] for _ in ties]
    for pair, lead in leads.items():
        if lead:
            front, back = pair if lead > 0 else pair[::-1]
            behind[back][front] = abs(lead)
            ahead[front].append(back)
    queue = [(sum(behind[k].values()), tie, k) for k, tie in enumerate(ties)]
    heapq.heapify(queue)
    placed: dict[int, None] = {}
    while queue:
        _, _, front = heapq.heappop(queue)
        if front not in placed:
            placed[front] = None
            for back in ahead[front]:
                del behind[back][front]
                heapq.heappush(queue, (sum(behind[back].values()), ties[back], back))
    return list(placed)
