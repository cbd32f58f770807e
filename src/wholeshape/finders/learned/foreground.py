"""The evidence has a say in each outline: on whether a place shows any object, though not on which."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from wholeshape.core.masks import Belief

WEIGHT = 0.2  # of the evidence's own foreground in a pixel's log-odds
SUREST = 0.998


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
        yield replace(belief, values=np.minimum(own * expit(ours + WEIGHT * (theirs - ours)) / anyone, 1))
