"""Each pixel goes to one object (Gorelick and Basri, section 4.3)."""

from collections.abc import Sequence

from wholeshape.core.contract import ACCEPTED, Part, Proposal
from wholeshape.core.masks import Mask, neighbours

# Nine found outlines in ten are out in area by less than this share, plus what their quality lacks.
LEAST_DOUBT = 0.015
# Where a belief hovers around a half, or around a rival's, it leaves crumbs and pinholes of up to this share.
SPECK_SHARE = 0.01


def settle(proposals: Sequence[Proposal], see_through: bool) -> list[Part]:
    """Give each pixel to the proposal that believes in it most, and drop those left with none.

    An accepted proposal never loses a pixel to a doubtful one, so the objects scored 0.5 or more are the same
    whatever `min_score` was. See-through objects share their pixels.
    """
    ranked = sorted(proposals, key=lambda proposal: -proposal.score)
    parts = []
    for i, near in enumerate(neighbours([proposal.belief.box for proposal in ranked])):
        own = ranked[i]
        box, belief = own.belief.box, own.belief.values
        kept = belief > 0.5
        for j in [] if see_through else near:
            rival = ranked[j].belief.window(box)
            if j < i:
                kept &= rival < belief if own.score >= ACCEPTED else rival <= 0.5
            elif ranked[j].score >= ACCEPTED:
                kept &= rival <= belief
        if visible := Mask.from_crop(kept, box.top, box.left, own.belief.frame):
            clean = visible.without_specks(SPECK_SHARE)
            if not see_through and clean - visible:  # a hole that another object fills is no flaw
                others = [ranked[j].belief.above() for j in near if j < i or ranked[j].score >= ACCEPTED]
                clean -= Mask.union(others, clean.frame) - visible
            doubt = LEAST_DOUBT + 1 - (own.score if own.quality is None else own.quality)
            parts.append(Part(clean, own.score, own.label, own.center, own.guess, doubt, own.over))
    return parts
