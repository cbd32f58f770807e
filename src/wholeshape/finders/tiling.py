"""Large images are searched in overlapping tiles, and each object is taken from one of them."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from wholeshape.core.contract import SAME_OBJECT, Findings, Proposal
from wholeshape.core.image import RGB
from wholeshape.core.masks import Box, Frame, neighbours

MARGIN = 0.6  # of the longest object's length: half of it, and some context
# Two tiles place an object's centre a little differently, so each also reports those just outside its core.
SLACK = 0.1  # of the margin


def in_tiles(look: Callable[[RGB], Findings], rgb: RGB, side: float, margin: float) -> Findings:
    """`look`, on tiles of at most `side` pixels if the image is larger than one.

    The tiles' cores partition the image, and an object belongs to the core that holds the middle of its box. Each tile
    has a margin around its core, in which such an object is seen uncut.
    """
    frame = rgb.shape[0], rgb.shape[1]
    if math.prod(frame) <= side**2:
        return look(rgb)
    found, novelties = [], []
    for core in _cores(frame, side - 2 * margin):
        tile = core.grown(math.ceil(margin)) & Box.of(frame)
        findings = look(rgb[tile.slices])
        novelties.append(findings.novelty)
        for proposal in findings.proposals:
            placed = _moved(proposal, tile, frame)
            if (depth := _depth(placed.belief.above().box, core)) >= -SLACK * margin:
                found.append((depth, core, placed))
    found.sort(key=lambda entry: -entry[0])
    masks = [proposal.belief.above() for _, _, proposal in found]
    kept: dict[int, Proposal] = {}
    for i, near in enumerate(neighbours([mask.box for mask in masks])):
        if not any(j in kept and found[j][1] != found[i][1] and masks[i].iou(masks[j]) > SAME_OBJECT for j in near):
            kept[i] = found[i][2]
    return Findings(sorted(kept.values(), key=lambda proposal: -proposal.score), float(np.mean(novelties)))


def _cores(frame: Frame, side: float) -> Iterator[Box]:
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
        over=None if proposal.over is None else proposal.over.moved(tile.top, tile.left, frame),
        center=proposal.center and (proposal.center[0] + tile.left, proposal.center[1] + tile.top),
    )
