"""Which pieces at one depth are one object. The prior decides."""

from collections.abc import Callable, Sequence

import numpy as np

from wholeshape.core.masks import Mask
from wholeshape.layers.crowd import Crowd
from wholeshape.priors.contract import Prior
from wholeshape.priors.view import View

Nearer = Callable[[int, int], float]
"""For two pieces: positive if the first is nearer, negative if it is further, and 0 if they may be one surface."""

# With less than this share of a whole object's area, a piece is no object by itself.
SCRAP = 0.02
# With less than this, it says too little about shape to ask the prior, and goes to the nearest object that can have it.
MINOR = 0.12
# Pieces this close, in sizes, may be one with nothing between them: a thin joint is easily lost.
JOINT = 0.12
# Two pieces are one object unless joining them adds more mismatch, over the smaller one's area, than this many times
# the most that is usual in the class.
FOREIGN = 1.5


def group(pieces: Sequence[Mask], nearer: Nearer, size: float, prior: Prior) -> list[list[int]]:
    """The indices of each object's pieces, the largest first.

    The largest piece left starts an object, and takes in those at its depth that its shape explains. Only pieces
    within its reach are tried, so the work is linear in their number.
    """
    near = Crowd.of(pieces, size, seams=False).near
    touching = [_touching(k, pieces, others, 1) for k, others in enumerate(near)]
    peers = [[j for j in others if nearer(j, k) == 0] for k, others in enumerate(near)]
    # Pieces at one depth that touch were told apart by a fold, and either may hide the other.
    front = [
        [j for j in others if nearer(j, k) > 0 or (j in touching[k] and j in peers[k])] for k, others in enumerate(near)
    ]
    cut = [bool(peers[k] and _touching(k, pieces, front[k], 2)) for k in range(len(pieces))]

    def may_join(k: int, members: Sequence[int]) -> bool:
        hidden_joint = cut[k] and any(cut[j] for j in members)
        return hidden_joint or bool(_touching(k, pieces, members, max(round(JOINT * size), 2)))

    foreign = FOREIGN * prior.calibration.mismatch
    objects: dict[int, list[int]] = {}
    owner: dict[int, int] = {}
    for k in sorted(range(len(pieces)), key=lambda k: -pieces[k].area):
        seeds = sorted({owner[j] for j in peers[k] if j in owner})
        seeds = [seed for seed in seeds if may_join(k, objects[seed])]
        if pieces[k].area >= MINOR * size**2:
            seeds = [seed for seed in seeds if not set(objects[seed]) & set(touching[k])]
            # Smaller pieces at this depth may yet join either, so they are neither evidence for nor against.
            open_ = [pieces[j] for j in front[k] + [j for j in peers[k] if j not in owner]]
            costs = [_added_mismatch([pieces[j] for j in objects[s]], pieces[k], open_, size, prior) for s in seeds]
            seeds = [seed for cost, seed in sorted(zip(costs, seeds, strict=True)) if cost < foreign]
        elif len(seeds) > 1:
            seeds.sort(key=lambda seed: min(_distance(pieces[k], pieces[j]) for j in objects[seed]))
        owner[k] = seeds[0] if seeds else k
        objects.setdefault(owner[k], []).append(k)
    return [members for members in objects.values() if sum(pieces[k].area for k in members) >= SCRAP * size**2]


def _touching(index: int, pieces: Sequence[Mask], others: Sequence[int], margin: int) -> list[int]:
    close = [j for j in others if not (pieces[index].box.grown(margin) & pieces[j].box).empty]
    wide = pieces[index].grown(margin) if close else pieces[index]
    return [j for j in close if wide.overlap(pieces[j])]


def _distance(first: Mask, second: Mask) -> float:
    return float(np.hypot(*np.subtract(first.centroid, second.centroid)))


def _added_mismatch(members: Sequence[Mask], piece: Mask, front: Sequence[Mask], size: float, prior: Prior) -> float:
    def missed(mask: Mask) -> float:
        view = View.of(mask, size, front)
        return prior.match(view).mismatch * view.evidence * view.step**2

    shape = Mask.union(members, piece.frame)
    return (missed(shape | piece) - missed(shape) - missed(piece)) / piece.area
