"""The steps of the paper's finder on one image, as arrays to draw."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.masks import Frame


@dataclass(frozen=True, eq=False)
class Explanation:
    """The panels of Gorelick and Basri's Figures 2, 10 and 11.

    Every array but `coverage` spans the whole image at the finder's working resolution, h × w, so it is stretched
    over the image to be drawn. The last three are for the best hypothesis, and zero if there is none.
    """

    hierarchy: NDArray[np.int32]
    """3 × h × w: each pixel's segment at three levels, from fine to coarse."""
    boundaries: NDArray[np.uint8]
    """3 × h × w: 0 inside a segment, 1 on a soft boundary and 2 on a sharp one (eq. 1)."""
    orientation: NDArray[np.float32]
    """3 × h × w: θ in radians, from -π/2 to π/2, turning from +x to +y (down). NaN where a segment does not vote."""
    votes: NDArray[np.float32]
    """h × w: the voting map p(o, x) (eq. 13) at each place's best class and pose, up to a constant factor."""
    back_projection: NDArray[np.float32]
    """h × w, from 0 to 1: p(u_m | o, x, s) (eq. 14)."""
    coverage: NDArray[np.float32]
    """A square in the model's own frame, from 0 to 1: how surely each model pixel is covered (eq. 25)."""
    final: NDArray[np.float32]
    """h × w, from 0 to 1: the top-down map T (eq. 27), scaled so that the object is where it exceeds 0.5."""
    center: tuple[float, float] | None
    """(x, y) of the best hypothesis, in the pixels of these arrays."""
    score: float
    """The score of the best hypothesis, or 0."""

    @classmethod
    def blank(cls, frame: Frame = (1, 1)) -> Explanation:
        """For an image of one segment, in which nothing votes."""
        levels, nothing = (3, *frame), np.zeros(frame, np.float32)
        segments = np.zeros(levels, np.int32), np.zeros(levels, np.uint8), np.full(levels, np.nan, np.float32)
        return cls(*segments, nothing, nothing, np.zeros((1, 1), np.float32), nothing, None, 0.0)
