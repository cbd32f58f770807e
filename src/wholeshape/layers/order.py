"""Depth order from completion: of two objects, the one that goes on into the other is behind."""

from __future__ import annotations

import heapq
from collections.abc import Mapping, Sequence

import numpy as np

from wholeshape.core.masks import Belief, Mask

Leads = dict[tuple[int, int], float]
"""For pairs (i, j) with i < j: the log-odds that i is in front of j."""

# Overlaps under this share of the smaller part say little about order.
SLIGHT = 0.005


def leads(visible: Sequence[Mask], near: Sequence[Sequence[int]], beliefs: Mapping[int, Belief]) -> Leads:
    """From each part's belief that it goes on under its neighbours."""
    found = {}
    for i, j in sorted({(min(i, j), max(i, j)) for i, others in enumerate(near) for j in others}):
        slight = SLIGHT * min(visible[i].area, visible[j].area)
        found[i, j] = float(np.log((_mass(beliefs[j], visible[i]) + slight) / (_mass(beliefs[i], visible[j]) + slight)))
    return found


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
