"""The rectangle in which a prior works, and resampling between its grid and pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.jit import kernel
from wholeshape.core.masks import Box, Frame

Grid = NDArray[np.float32]
Pixels = NDArray[np.bool_]

# Each cell of a grid is averaged over this many samples a side, so that a limb thinner than a cell still counts.
SAMPLES = 3


class Window(NamedTuple):
    """A box with real edges. Pixel (y, x) covers [y, y + 1) × [x, x + 1)."""

    top: float
    left: float
    bottom: float
    right: float

    @classmethod
    def of(cls, edges: Box | NDArray[np.floating]) -> Window:
        return cls(*map(float, edges))

    @property
    def box(self) -> Box:
        """The pixels whose centres lie inside."""
        return Box(*(int(np.ceil(edge - 0.5)) for edge in self))

    def padded(self, share: float) -> Window:
        """Grown on each side by this share of its height or width."""
        down, across = share * (self.bottom - self.top), share * (self.right - self.left)
        return Window(self.top - down, self.left - across, self.bottom + down, self.right + across)

    def relative_to(self, box: Box) -> Window:
        """In the coordinates of an array that fills `box`."""
        return Window(self.top - box.top, self.left - box.left, self.bottom - box.top, self.right - box.left)


@kernel()
def shares(codes: NDArray[np.uint8], window: Window, shape: Frame, count: int) -> Grid:
    """count × rows × columns: the share of each cell that has each code. Beyond the array, the code is 0."""
    out = np.zeros((count, *shape), np.float32)
    rows = sample_points(window[0], window[2], shape[0] * SAMPLES, codes.shape[0])
    columns = sample_points(window[1], window[3], shape[1] * SAMPLES, codes.shape[1])
    for i, y in enumerate(rows):
        for j, x in enumerate(columns):
            out[codes[y, x] if x >= 0 and y >= 0 else 0, i // SAMPLES, j // SAMPLES] += 1 / SAMPLES**2
    return out


@kernel()
def sample_points(start: float, stop: float, count: int, length: int) -> NDArray[np.int64]:
    """The pixel under the centre of each of `count` equal steps, or -1 where that is outside 0 … length."""
    points = np.empty(count, np.int64)
    for k in range(count):
        at = start + (k + 0.5) * (stop - start) / count
        points[k] = int(at) if 0 <= at < length else -1
    return points


@kernel()
def spread(grid: Grid, window: Window, shape: Frame, outside: float) -> Grid:
    """An array of `shape` with the grid stretched bilinearly over `window`, and `outside` elsewhere."""
    out = np.full(shape, outside, np.float32)
    x0, x1, across = _neighbours(window[1], window[3], grid.shape[1], shape[1])
    y0, y1, down = _neighbours(window[0], window[2], grid.shape[0], shape[0])
    line = np.empty(grid.shape[1], np.float32)
    for y in range(shape[0]):
        if y0[y] >= 0:
            for k in range(len(line)):
                line[k] = grid[y0[y], k] + down[y] * (grid[y1[y], k] - grid[y0[y], k])
            for x in range(shape[1]):
                if x0[x] >= 0:
                    out[y, x] = line[x0[x]] + across[x] * (line[x1[x]] - line[x0[x]])
    return out


@kernel()
def _neighbours(start: float, stop: float, cells: int, length: int) -> tuple[NDArray, NDArray, NDArray]:
    """For each pixel along one axis: the cells on either side (-1 outside the window), and the second's weight."""
    before, after, weight = np.full(length, -1), np.zeros(length, np.int64), np.zeros(length, np.float32)
    for k in range(length):
        if start <= k + 0.5 < stop:
            at = min(max((k + 0.5 - start) / (stop - start) * cells - 0.5, 0.0), cells - 1.0)
            before[k], after[k], weight[k] = int(at), min(int(at) + 1, cells - 1), at - int(at)
    return before, after, weight
