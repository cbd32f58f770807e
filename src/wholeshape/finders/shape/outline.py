"""From a top-down map to an outline, with the help of the object's own colours. The paper only thresholds the map."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from wholeshape.finders.shape.thsv import Colours

THRESHOLD = 0.012  # T at which a pixel is as likely in as out. An object's segments share its vote, so T is small.
FLOOR = 0.05  # of the threshold: a segment that did not vote is unlikely, not impossible
SHAPE = 0.5  # the weight of the voted exemplars' log odds, beside T's
COLOUR = 1.5  # the same for the colours'
SUREST = 3.0  # the most that a colour's log odds may say
BINS = 12  # along the value axis, and twice as many along the other two
ROUNDS = 2


def log_odds(top_down: NDArray[np.float64], whole: NDArray[np.floating], colours: Colours) -> NDArray[np.float32]:
    """For each pixel of a box, the log odds that it shows the object.

    `whole` is the mean of the exemplars that the votes placed there. Pixels that the map and that shape call object,
    and those around them that they do not, give two colour histograms, which then vote on every pixel.
    """
    shape = 0.02 + 0.96 * ndimage.gaussian_filter(whole, 2)
    prior = (np.log(top_down / THRESHOLD + FLOOR) + SHAPE * np.log(shape / (1 - shape))).astype(np.float32)
    grid = (2 * BINS, 2 * BINS, BINS)
    index = np.moveaxis((colours + np.array([0.5, 0.5, 0], np.float32)) * np.array(grid, np.float32), -1, 0).astype(
        np.intp
    )
    bins = np.ravel_multi_index(tuple(index), grid, mode="clip")
    odds = prior
    for _ in range(ROUNDS):
        counts = np.bincount((2 * bins + (odds > 0)).ravel(), minlength=2 * np.prod(grid)).reshape(*grid, 2)
        shares = (counts / np.maximum(counts.sum((0, 1, 2)), 1)).astype(np.float32)
        shares = ndimage.gaussian_filter(shares, 0.7, radius=1, axes=(0, 1, 2)).reshape(-1, 2) + np.float32(2e-4)
        odds = prior + COLOUR * np.log(shares[:, 1] / shares[:, 0]).clip(-SUREST, SUREST)[bins]
    return ndimage.gaussian_filter(odds, 0.7)
