"""Split Bregman minimisation of a linear term plus weighted total variation (Goldstein, Bresson and Osher 2010)."""

import numpy as np

from wholeshape.core.jit import kernel
from wholeshape.priors.window import Grid

# The weight λ of the constraint d = ∇q, for a linear term of the order of 1.
PENALTY = 1.0


def split_bregman(cost: Grid, weight: Grid, start: Grid, iterations: int = 8) -> Grid:
    """The q in [0, 1] that minimises Σ cost·q + Σ weight·|∇q|, with forward differences and a free border."""
    q = start.astype(np.float32)
    _iterate(q, np.ascontiguousarray(cost, np.float32), np.ascontiguousarray(weight, np.float32), iterations)
    return q


@kernel(fastmath=True, error_model="numpy")
def _iterate(q: Grid, cost: Grid, weight: Grid, iterations: int) -> None:
    height, width = q.shape
    zero, one, step = np.float32(0), np.float32(1), np.float32(1 / PENALTY)
    # The Bregman variable b and the difference d − b, along each axis.
    by, bx, ey, ex = np.zeros((4, height, width), np.float32)
    for _ in range(iterations):
        for y in range(height):
            below = min(y + 1, height - 1)
            for x in range(width):
                gy = q[below, x] - q[y, x] + by[y, x]
                gx = q[y, min(x + 1, width - 1)] - q[y, x] + bx[y, x]
                kept = min(one, weight[y, x] * step / (np.sqrt(gy * gy + gx * gx) + np.float32(1e-9)))
                by[y, x], bx[y, x] = gy * kept, gx * kept  # d is the shrunk rest
                ey[y, x], ex[y, x] = gy * (one - 2 * kept), gx * (one - 2 * kept)
        for colour in range(2):  # red–black Gauss–Seidel
            for y in range(height):
                for x in range((y + colour) % 2, width, 2):
                    total, count = -cost[y, x] * step, np.float32(1e-9)
                    if y > 0:
                        total, count = total + q[y - 1, x] + ey[y - 1, x], count + one
                    if x > 0:
                        total, count = total + q[y, x - 1] + ex[y, x - 1], count + one
                    if y < height - 1:
                        total, count = total + q[y + 1, x] - ey[y, x], count + one
                    if x < width - 1:
                        total, count = total + q[y, x + 1] - ex[y, x], count + one
                    q[y, x] = min(max(total / count, zero), one)
