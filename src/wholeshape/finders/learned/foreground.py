"""The evidence has a say in each score and outline: on what class a place shows, though not on which object."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from wholeshape.core.masks import Belief, Mask
from wholeshape.finders.learned.backbones.features import CELL, PATCH

SAY = 0.35  # the weight of the evidence's own foreground in a pixel's log-odds
SUREST = 0.998
RESOLVED = (1, 3)  # patches across: the foreground is too coarse to judge a smaller object, and fully judges a larger


def of_one_class(mask: Mask, classes: NDArray[np.float32]) -> float:
    """The chance that a mask of cells shows an object of its likeliest class. `classes` leave out the background.

    What was never taught tends to look a little like each class. The median leaves out a vague rim.
    """
    inside = classes[mask.box.slices][mask.values]
    totals, say = inside.sum(0, dtype=float) + 1e-9, np.interp(mask.size * CELL / PATCH, RESOLVED, (0, 1))
    return float(totals.max() / totals.sum() * np.median(inside.sum(1)) ** say)


def with_foreground(
    beliefs: Sequence[Belief], likely: Sequence[bool], foreground: NDArray[np.float32]
) -> Iterator[Belief]:
    """The `likely` ones share the foreground with their neighbours."""
    claimed = np.zeros_like(foreground)
    for belief, shares in zip(beliefs, likely, strict=True):
        claimed[belief.box.slices] += belief.values * shares
    for belief, shares in zip(beliefs, likely, strict=True):
        own, where = belief.values, belief.box.slices
        anyone = np.clip(claimed[where] + own * (not shares), 1e-6, 1)
        theirs, ours = (logit(p.clip(1 - SUREST, SUREST)) for p in (foreground[where], anyone))
        yield replace(belief, values=np.minimum(own * expit(ours + SAY * (theirs - ours)) / anyone, 1))
