"""From a prior's expectation to the belief in an object's hidden pixels, and from that to a `Thing`."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.special import expit, logit

from wholeshape.core.contract import Part
from wholeshape.core.image import Image
from wholeshape.core.masks import Belief, Box, Mask
from wholeshape.core.scene import Thing
from wholeshape.layers.occluders import EIGHT, behind_unmarked
from wholeshape.priors.calibration import Calibration
from wholeshape.priors.view import Expectation
from wholeshape.priors.window import Grid, Pixels

# The whole shape takes in the pixels believed at least this much. Expected IoU is highest a little under a half.
INCLUDED = 0.48
# Fainter beliefs are dropped, which keeps their crops small.
NEGLIGIBLE = 0.01
# The weight of a finder's guess at the whole shape beside the prior's, in log-odds, and the most that it may believe.
GUESS = 0.5
SUREST = 0.98
# The finder has seen few foreign occluders, and has less to say about what lies under one.
UNMARKED_GUESS = 0.25


def hidden_belief(
    part: Part,
    expectation: Expectation | None,
    covers: Sequence[Mask],
    behind: Sequence[Mask] = (),
    image: Image | None = None,
) -> Belief:
    """The belief under `covers` and, given an image to check them in, under unmarked occluders.

    Where an object that is `behind` shows, nothing is in front. The belief is the prior's, the finder's, or a blend
    where there are both.
    """
    frame = part.visible.frame
    boxes = [
        part.visible.box,
        *([expectation.window.box] if expectation else []),
        *([part.guess.box] if part.guess else []),
    ]
    box = Box.around(boxes) & Box.of(frame)
    seen = part.visible.window(box)
    covered = _painted(covers, box) & ~seen

    def believed(where: Pixels, unmarked: bool) -> Grid:
        if not expectation:
            return part.guess.window(box) * where if part.guess else np.zeros(box.shape, np.float32)
        odds = expectation.unmarked_over(box) if unmarked else expectation.covered_over(box)
        belief, possible = np.zeros(box.shape, np.float32), where & (odds > -8)
        odds = odds[possible]
        if part.guess:
            odds += (UNMARKED_GUESS if unmarked else GUESS) * (
                logit(part.guess.window(box)[possible].clip(1 - SUREST, SUREST)) - odds
            )
        belief[possible] = expit(odds)
        return belief

    belief = believed(covered, unmarked=False)
    if image is not None:
        free = ~(seen | covered | _painted(behind, box))
        belief += behind_unmarked(believed(free, unmarked=True), seen, free, box, image)
    return Belief.from_crop(belief * (belief >= NEGLIGIBLE), box.top, box.left, frame)


def hedged(ordered: Belief, unordered: Belief, covers: Sequence[Mask], doubts: Sequence[float]) -> Belief:
    """Under each cover, the belief that took the order for granted gives way to the one that did not, by its doubt.

    Two objects that only touch have an order too, and without this the one behind would always go on under the other.
    """
    box = Box.around([ordered.box, unordered.box])
    weight = np.zeros(box.shape, np.float32)
    for cover, doubt in zip(covers, doubts, strict=True):
        shared = cover.box & box
        if not shared.empty:
            weight[shared.within(box)][cover.window(shared)] = doubt
    blend = (1 - weight) * ordered.window(box) + weight * unordered.window(box)
    return Belief.from_crop(blend, box.top, box.left, ordered.frame)


def _painted(masks: Sequence[Mask], box: Box) -> Pixels:
    union = np.zeros(box.shape, bool)
    for mask in masks:
        shared = mask.box & box
        if not shared.empty:
            union[shared.within(box)] |= mask.values[shared.within(mask.box)]
    return union


def thing(
    part: Part, belief: Belief, mismatch: float, order: int | None, calibration: Calibration, hidden: Mask | None = None
) -> Thing:
    """The hidden part is what `belief` makes likely, unless it is given."""
    whole = _joined(part.visible, belief.above(INCLUDED) if hidden is None else hidden)
    low, high = calibration.interval(part.visible.area, belief.values)
    slack = part.doubt * whole.area
    interval = max(min(low, whole.area) - slack, 0.0), max(high, whole.area) + slack
    center = part.center or whole.centroid
    return Thing(
        whole, part.visible, part.label, part.score, order, center, belief, interval, calibration.fit(mismatch)
    )


def _joined(visible: Mask, hidden: Mask) -> Mask:
    """The visible pixels, and the hidden ones that are connected to them, with no pinholes."""
    if not hidden:
        return visible
    both = visible | hidden
    pieces, count = ndimage.label(both.values, EIGHT)
    attached = np.zeros(count + 1, bool)
    attached[pieces[visible.window(both.box)]] = True
    whole = Mask.from_crop(attached[pieces], both.box.top, both.box.left, both.frame)
    return whole | whole.without_specks(0)
