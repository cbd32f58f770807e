"""Which pieces at one depth are one object. The prior decides."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wholeshape.core.masks import Mask
from wholeshape.layers.crowd import Crowd, grown
from wholeshape.priors.contract import Prior
from wholeshape.priors.view import View

Depths = tuple[float, float]
"""The range of a piece's nearness, lowest first."""

# With less than this share of a whole object's area, a piece is no object by itself.
SCRAP = 0.02
# With less than this, it says too little about shape to ask the prior, and goes to the nearest object that can have it.
MINOR = 0.12
# Pieces this close, in sizes, may be one with nothing between them: a thin joint is easily lost.
JOINT = 0.12
# Two pieces are one object unless joining them adds more mismatch than this share of the smaller one's area.
FOREIGN = 0.4


def group(pieces: Sequence[Mask], depths: Sequence[Depths], size: float, prior: Prior) -> list[list[int]]:
    """The indices of each object's pieces, the largest first.

    The largest piece left starts an object, and takes in those at its depth that its shape explains. Only pieces
    within its reach are tried, so the work is linear in their number.
    """
    near = Crowd.of(pieces, size, seams=False).near
    front = [[j for j in others if depths[j][0] > depths[k][1]] for k, others in enumerate(near)]
    peers = [[j for j in others if _meet(depths[j], depths[k])] for k, others in enumerate(near)]
    cut = [bool(peers[k]) and _touches(piece, [pieces[j] for j in front[k]], 2) for k, piece in enumerate(pieces)]

    def may_join(k: int, members: Sequence[int]) -> bool:
        hidden_joint = cut[k] and any(cut[j] for j in members)
        return hidden_joint or _touches(pieces[k], [pieces[j] for j in members], max(round(JOINT * size), 2))

    objects: dict[int, list[int]] = {}
    owner: dict[int, int] = {}
    for k in sorted(range(len(pieces)), key=lambda k: -pieces[k].area):
        seeds = sorted({owner[j] for j in peers[k] if j in owner})
        seeds = [seed for seed in seeds if may_join(k, objects[seed])]
        if pieces[k].area >= MINOR * size**2:
            # Smaller pieces at this depth may yet join either, so they are neither evidence for nor against.
            open_ = [pieces[j] for j in front[k] + [j for j in peers[k] if j not in owner]]
            costs = [_added_mismatch([pieces[j] for j in objects[s]], pieces[k], open_, size, prior) for s in seeds]
            seeds = [seed for cost, seed in sorted(zip(costs, seeds, strict=True)) if cost < FOREIGN]
        elif len(seeds) > 1:
            seeds.sort(key=lambda seed: min(_distance(pieces[k], pieces[j]) for j in objects[seed]))
        owner[k] = seeds[0] if seeds else k
        objects.setdefault(owner[k], []).append(k)
    return [members for members in objects.values() if sum(pieces[k].area for k in members) >= SCRAP * size**2]


def _meet(first: Depths, second: Depths) -> bool:
    return first[0] <= second[1] and second[0] <= first[1]


def _touches(piece: Mask, others: Sequence[Mask], margin: int) -> bool:
    close = [other for other in others if not (piece.box.grown(margin) & other.box).empty]
    return bool(close) and any(map(grown(piece, margin).overlap, close))


def _distance(first: Mask, second: Mask) -> float:
    return float(np.hypot(*np.subtract(first.centroid, second.centroid)))


def _added_mismatch(members: Sequence[Mask], piece: Mask, front: Sequence[Mask], size: float, prior: Prior) -> float:
    def missed(mask: Mask) -> float:
        view = View.of(mask, size, front)
        return prior.match(view).mismatch * view.evidence * view.step**2

    shape = Mask.union(members, piece.frame)
    return (missed(shape | piece) - missed(shape) - missed(piece)) / piece.area
