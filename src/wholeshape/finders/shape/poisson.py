"""The Poisson equation on segments (eq. 5), and the orientation field that its solution gives (section 3.1.2)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg, splu

from wholeshape.core.jit import kernel
from wholeshape.finders.shape.boundaries import HARD, INNER, STEPS, Level

Vector = NDArray[np.float64]

TOLERANCE = 5e-3  # of ΔU, relative: the orientation needs second derivatives to no more than that
COARSEST = 400  # unknowns, few enough to solve directly
OVERSHOOT = 1.7  # a correction that is constant over each block is too stiff by nearly 2 (Braess 1995)
SMOOTHING = 4  # passes over the Hessian, which even out the staircase of a pixel boundary


def solve(level: Level, wanted: NDArray[np.bool_], tolerance: float = TOLERANCE) -> NDArray[np.float64]:
    """U with ΔU = -1 on each wanted segment: 0 on sharp boundaries, and with no flow through soft ones.

    Boundaries run between pixels. U is 0 on the other segments, and on any without a sharp boundary, where the
    equation has no solution. The solver is conjugate gradients with a multigrid cycle, so time is nearly linear.
    """
    inside = (wanted & (level.sharp_share > 0))[level.labels]
    u = np.zeros(inside.shape)
    if inside.any():
        neighbour, sides = _neighbours(level, inside)
        count = neighbour.shape[1]
        # Beyond a sharp side stands -U, and beyond a soft one U itself.
        diagonal = (sides == INNER).sum(0) + 2.0 * (sides == HARD).sum(0)
        entries = np.vstack([diagonal, -1.0 * (sides == INNER)]).T.ravel()
        columns = np.vstack([np.arange(count, dtype=np.int32), neighbour]).T.ravel()
        matrix = sparse.csr_array((entries, columns, np.arange(0, 5 * count + 1, 5, dtype=np.int32)), (count, count))
        cycle = _multigrid(matrix, level.labels[inside].astype(np.int64), *np.nonzero(inside))
        u[inside], _ = cg(matrix, np.ones(count), rtol=tolerance, M=LinearOperator(matrix.shape, cycle, dtype=float))
    return u


def orientation(level: Level, u: NDArray[np.float64]) -> NDArray[np.complex64]:
    """z = exp(2iθ), where θ is the direction in which U curves least. It is 0 where U is."""
    inside = u > 0
    neighbour, sides = _neighbours(level, inside)
    right, down, left, up = neighbour
    here = u[inside]
    beyond = np.where(sides == HARD, -here, here[neighbour])
    u_x, u_y = (beyond[0] - beyond[2]) / 2, (beyond[1] - beyond[3]) / 2
    reach = np.maximum((sides[:2] == INNER) * 1 + (sides[2:] == INNER), 1)
    twice_u_xy = (u_x[down] - u_x[up]) / reach[1] + (u_y[right] - u_y[left]) / reach[0]
    # The Hessian's trace is negative, so its larger eigenvalue is the one nearer to 0; this is that one's direction.
    z = beyond[0] + beyond[2] - beyond[1] - beyond[3] + 1j * twice_u_xy
    z *= here**2  # the staircase bends U most where it is least
    for _ in range(SMOOTHING):
        z = z + z[neighbour].sum(0)
    field = np.zeros(u.shape, np.complex64)
    field[inside] = np.exp(1j * np.angle(z))
    return field


def _neighbours(level: Level, inside: NDArray[np.bool_]) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """For the pixels inside, 4 × n each: the neighbour's number (its own at a boundary), and the kind of side."""
    numbers = np.cumsum(inside.ravel(), dtype=np.int32) - 1
    flat = np.flatnonzero(inside)
    sides = level.sides.reshape(4, -1).take(flat, 1)
    steps = np.array(STEPS) @ (inside.shape[1], 1)
    return numbers[flat + steps[:, None] * (sides == INNER)], sides


def _multigrid(matrix: sparse.csr_array, segment: NDArray, y: NDArray, x: NDArray) -> Callable[[Vector], Vector]:
    """A symmetric V-cycle. Coarse unknowns are 2 × 2 blocks within a segment, so both kinds of boundary carry over."""
    if len(segment) <= COARSEST or not (y.any() or x.any()):
        return splu(matrix.tocsc()).solve
    y, x = y // 2, x // 2
    _, first, block = np.unique((segment * (y.max() + 1) + y) * (x.max() + 1) + x, True, True)
    spread = sparse.csr_array((np.ones(len(block)), block, np.arange(len(block) + 1)))
    gather = spread.T.tocsr()
    coarse = _multigrid(gather @ (matrix @ spread), segment[first], y[first], x[first])
    system = matrix.indptr, matrix.indices, matrix.data, 1 / matrix.diagonal()

    def cycle(load: Vector) -> Vector:
        u = np.zeros(len(load))
        _relax(*system, load, u, False)
        u += OVERSHOOT * coarse(gather @ (load - matrix @ u))[block]
        _relax(*system, load, u, True)
        return u

    return cycle


@kernel(fastmath=True)
def _relax(
    starts: NDArray, columns: NDArray, entries: NDArray, inverse: Vector, load: Vector, u: Vector, backward: bool
) -> None:
    """One Gauss-Seidel sweep, in place."""
    for step in range(len(u)):
        i = len(u) - 1 - step if backward else step
        residual = load[i]
        for k in range(starts[i], starts[i + 1]):
            residual -= entries[k] * u[columns[k]]
        u[i] += residual * inverse[i]
