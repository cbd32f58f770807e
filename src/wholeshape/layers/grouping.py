"""Which pieces at one depth are one object. The prior decides."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wholeshape.core.masks import Mask
from wholeshape.layers.crowd import Crowd
from wholeshape.priors.contract import Prior
from wholeshape.priors.view import View

# A piece with less than this share of a whole object's area is no object by itself.
SCRAP = 0.04
# Under this share, it is taken for part of a neighbour at its depth without asking the prior.
MINOR = 0.12
# Two pieces are one object unless joining them adds more mismatch than this share of the smaller one's area.
FOREIGN = 0.5


def group(pieces: Sequence[Mask], depths: Sequence[float], alike: float, size: float, prior: Prior) -> list[list[int]]:
    """The indices of each object's pieces. Depths grow away from the viewer, and are one within `alike`.

    The largest piece left starts an object and takes in the pieces that its shape explains. Only a piece within the
    object's reach is tried, so the work is linear in the number of pieces.
    """
    crowd = Crowd.of(pieces, size, seams=False)
    taken, objects = np.zeros(len(pieces), bool), []
    for seed in sorted(range(len(pieces)), key=lambda k: -pieces[k].area):
        if taken[seed]:
            continue
        near = crowd.near[seed]
        peers = [k for k in near if not taken[k] and abs(depths[k] - depths[seed]) <= alike]
        front = [pieces[k] for k in near if depths[k] < depths[seed] - alike]
        members = [seed, *_belonging(pieces[seed], {k: pieces[k] for k in peers}, front, size, prior)]
        taken[members] = True
        if sum(pieces[k].area for k in members) >= SCRAP * size**2:
            objects.append(members)
    return objects


def _belonging(seed: Mask, peers: dict[int, Mask], front: Sequence[Mask], size: float, prior: Prior) -> list[int]:
    members, shape = [], seed
    major = sorted((k for k in peers if peers[k].area >= MINOR * size**2), key=lambda k: -peers[k].area)

    def missed(mask: Mask) -> float:
        return prior.mismatch(View.of(mask, size, [*front, *peers.values()])) * mask.area

    for k in major:
        if missed(shape | peers[k]) - missed(shape) - missed(peers[k]) < FOREIGN * peers[k].area:
            members.append(k)
            shape |= peers[k]
    return members + [k for k in peers if k not in major]
