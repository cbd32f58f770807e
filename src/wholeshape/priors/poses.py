"""The steps of a search over where the whole object lies. A pose is its box: top, left, bottom, right."""

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.jit import kernel

MOST_POSES = 256
# A search is random, but the same every time: try t takes row t of these.
UNIFORM = np.random.default_rng(0).random((MOST_POSES, 6))
NORMAL = np.random.default_rng(1).normal(size=(MOST_POSES, 4))
MOVES = NORMAL * (UNIFORM[:, :4] < 0.5)  # of about half of a box's sides


@kernel()
def drawn_box(seen: NDArray, room: NDArray, height: float, width: float, uniform: NDArray) -> NDArray[np.float64]:
    """A box of about this height and width that holds `seen` and lies in `room`, often flush with `seen`."""
    box = seen.copy()
    for axis, length in enumerate((height, width)):
        before, after = seen[axis] - room[axis], room[axis + 2] - seen[axis + 2]
        slack = min(max(length - (seen[axis + 2] - seen[axis]), 0.0), before + after)
        lead = min(max(min(max(2 * uniform[axis] - 0.5, 0.0), 1.0) * slack, slack - after), before)
        box[axis] -= lead
        box[axis + 2] += slack - lead
    return box


@kernel()
def changed_box(box: NDArray, seen: NDArray, room: NDArray, moves: NDArray, progress: float) -> NDArray[np.float64]:
    """`box` with its sides moved by steps that shrink as `progress` goes to 1. It holds `seen` and may pass `room`."""
    out = box.copy()
    for side in range(4):
        length, outward = box[side % 2 + 2] - box[side % 2], 1 if side >= 2 else -1
        beyond = (box[side] - seen[side]) * outward + moves[side] * length * (0.1 - 0.08 * progress)
        out[side] = seen[side] + outward * min(max(beyond, 0.0), abs(room[side] - seen[side]) + 0.05 * length)
    return out


@kernel(inline="always")
def surprise(deviations: float) -> float | np.float32:
    """The energy of a size this many deviations from the class's: bounded, so that evidence can overrule it."""
    return deviations * deviations / (np.float32(2) + deviations * deviations * np.float32(1 / 8))
