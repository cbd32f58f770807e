"""Joining what was found at two scales of one image."""

from collections.abc import Sequence

from wholeshape.core.contract import Proposal
from wholeshape.core.masks import neighbours


def joined(fine: Sequence[Proposal], coarse: Sequence[Proposal]) -> list[Proposal]:
    """Best first, less those that lie mostly on better ones of the other level, as a large object's pieces do."""
    both = sorted(
        ((p, level) for level, some in enumerate((fine, coarse)) for p in some), key=lambda pair: -pair[0].score
    )
    masks = [proposal.belief.above() for proposal, _ in both]
    kept: dict[int, Proposal] = {}
    for i, near in enumerate(neighbours([mask.box for mask in masks])):
        proposal, level = both[i]
        lost = sum(masks[i].overlap(masks[j]) for j in near if j in kept and both[j][1] != level)
        if 2 * lost < masks[i].area:
            kept[i] = proposal
    return list(kept.values())
