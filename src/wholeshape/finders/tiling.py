"""Large images are searched in overlapping tiles, and each object is taken from one of them."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from wholeshape.core.contract import SAME_OBJECT, Finder, Proposal
from wholeshape.core.image import RGB
from wholeshape.core.masks import Box, Frame, neighbours
from wholeshape.core.training import Traits

MARGIN = 0.6  # of the longest object's length: half of it, and some context
CORE = 6  # margins a side, so that margins add less than the core's own work
USUAL_CORE = 1280  # pixels: smaller tiles would save no memory that matters
MOST_SIZES = 48  # of the largest object along a core: finders enlarge specks, and their tiles with them
FEWEST_MARGINS = 2  # along a core, where large objects would otherwise make the tiles huge
# Two tiles place an object's centre a little differently, so each also reports those just outside its core.
SLACK = 0.1  # of the margin


def propose_in_tiles(finder: Finder, rgb: RGB, min_score: float, traits: Traits) -> list[Proposal]:
    """`finder.propose`, on tiles if the image is much larger than the objects.

    The tiles' cores partition the image, and an object belongs to the core that holds the middle of its box. Each tile
    has a margin around its core in which the longest taught object is seen uncut.
    """
    frame = rgb.shape[0], rgb.shape[1]
    margin = math.ceil(MARGIN * traits.slenderness * traits.sizes[1])
    side = max(min(USUAL_CORE, math.ceil(MOST_SIZES * traits.sizes[1])), FEWEST_MARGINS * margin)
    side = max(side, min(CORE * margin, 2 * USUAL_CORE))
    if traits.any_size or frame[0] * frame[1] <= (side + 2 * margin) ** 2:
        return finder.propose(rgb, min_score)
    found = []
    for core in _cores(frame, side):
        tile = core.grown(margin) & Box.of(frame)
        for proposal in finder.propose(rgb[tile.slices], min_score):
            placed = _moved(proposal, tile, frame)
            if (depth := _depth(placed.belief.above().box, core)) >= -SLACK * margin:
                found.append((depth, core, placed))
    found.sort(key=lambda entry: -entry[0])
    masks = [proposal.belief.above() for _, _, proposal in found]
    kept: dict[int, Proposal] = {}
    for i, near in enumerate(neighbours([mask.box for mask in masks])):
        if not any(j in kept and found[j][1] != found[i][1] and masks[i].iou(masks[j]) > SAME_OBJECT for j in near):
            kept[i] = found[i][2]
    return sorted(kept.values(), key=lambda proposal: -proposal.score)


def _cores(frame: Frame, side: int) -> Iterator[Box]:
    rows, columns = (np.linspace(0, length, math.ceil(length / side) + 1).astype(int).tolist() for length in frame)
    for (top, bottom), (left, right) in itertools.product(itertools.pairwise(rows), itertools.pairwise(columns)):
        yield Box(top, left, bottom, right)


def _depth(box: Box, core: Box) -> float:
    """How far inside the core the middle of the box lies; negative outside it."""
    y, x = (box.top + box.bottom) / 2, (box.left + box.right) / 2
    return min(y - core.top, core.bottom - y, x - core.left, core.right - x)


def _moved(proposal: Proposal, tile: Box, frame: Frame) -> Proposal:
    return replace(
        proposal,
        belief=proposal.belief.moved(tile.top, tile.left, frame),
        guess=proposal.guess.moved(tile.top, tile.left, frame) if proposal.guess else None,
        center=proposal.center and (proposal.center[0] + tile.left, proposal.center[1] + tile.top),
    )
