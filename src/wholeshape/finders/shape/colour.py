"""p(o | c): how much a colour speaks for the class (section 3.2)."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from wholeshape.finders.shape.thsv import Colours

BINS = 100  # along each of the first two tHSV coordinates
BLUR = 2.5  # bins. A few examples leave most bins empty, and the next object's colour is only near theirs.
UNSEEN = 0.1  # of each distribution is spread over all colours, so that one that no example had stays near 0.5


def histogram(colours: Colours, where: NDArray[np.bool_]) -> NDArray[np.float64]:
    """BINS × BINS counts of the chosen pixels."""
    return np.bincount(_bins(colours)[where], minlength=BINS**2).reshape(BINS, BINS).astype(float)


def posterior(inside: NDArray[np.float64], outside: NDArray[np.float64]) -> NDArray[np.float32]:
    """p(o | c) for each bin, from the class's and the background's counts, with equal priors.

    It is 0.5 everywhere if either has no pixels, as with bare silhouettes.
    """
    if not (inside.sum() > 0 and outside.sum() > 0):
        return np.full((BINS, BINS), 0.5, np.float32)
    own, other = (ndimage.gaussian_filter(h / h.sum(), BLUR) + UNSEEN / BINS**2 for h in (inside, outside))
    return (own / (own + other)).astype(np.float32)


def evidence(table: NDArray[np.float32], colours: Colours) -> NDArray[np.float32]:
    """p(o | c) at each pixel. A grey image says nothing of colour, and gives 0.5."""
    if not colours[..., :2].any():
        return np.full(colours.shape[:2], 0.5, np.float32)
    return table.ravel()[_bins(colours)]


def _bins(colours: Colours) -> NDArray[np.intp]:
    index = np.clip((colours[..., :2] + 1) * (BINS / 2), 0, BINS - 1).astype(np.intp)
    return index[..., 0] * BINS + index[..., 1]
