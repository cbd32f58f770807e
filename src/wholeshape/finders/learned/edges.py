"""The networks see cells of several pixels. Where an outline is in doubt, each pixel's own colour has a say."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from wholeshape.core.image import RGB
from wholeshape.core.masks import Belief, Box

MOST_LOG_ODDS = 1.0  # that colour may add, so no pixel that is surer than this can change sides
SAMPLES = 7  # a side, of the neighbourhood
NOISE = 0.01  # a squared difference of colour that means little
BATCH = 8192  # pixels, each of which takes 2 kB while it is weighed


def snapped(belief: Belief, rgb: RGB, reach: float) -> Belief:
    """Each doubtful pixel leans to the side whose mean colour, within `reach` pixels, is nearer to its own."""
    doubtful = np.abs(belief.values - 0.5) < expit(MOST_LOG_ODDS) - 0.5
    steps = np.unique(np.linspace(-max(reach, 2), max(reach, 2), SAMPLES).round().astype(int))
    box, values = belief.box.grown(steps[-1]), belief.values.copy()
    around, places = belief.window(box), np.argwhere(doubtful)
    for some in np.array_split(places, len(places) // BATCH + 1):
        values[*some.T] = expit(
            logit(values[*some.T]) + MOST_LOG_ODDS * _lean(some + belief.box[:2], steps, around, box, rgb)
        )
    return replace(belief, values=values)


def _lean(
    places: NDArray[np.intp], steps: NDArray[np.intp], around: NDArray[np.float32], box: Box, rgb: RGB
) -> NDArray:
    """From -1 for the outside to 1 for the inside. `around` holds the belief over `box`."""
    rows, columns = (np.clip(places[:, axis, None] + steps, 0, rgb.shape[axis] - 1) for axis in (0, 1))
    rows, columns = rows.repeat(len(steps), 1), np.tile(columns, len(steps))
    near = around[rows - box.top, columns - box.left]
    weights = np.maximum(np.stack([near - 0.5, 0.5 - near], 1), 0)  # a doubtful neighbour counts for little
    totals = weights.sum(2, keepdims=True)
    inside, outside = (weights @ rgb[rows, columns] / (totals + 1e-9)).swapaxes(0, 1)
    apart, own = inside - outside, rgb[*places.T] - (inside + outside) / 2
    lean = np.clip(2 * (own * apart).sum(1) / (np.square(apart).sum(1) + NOISE), -1, 1)
    return lean * (totals.min((1, 2)) > 0)
