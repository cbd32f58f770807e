"""What a prior is shown of one object, and what it answers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.masks import Box, Mask
from wholeshape.priors.window import Grid, Window, spread

EMPTY, SEEN, FRONT, BESIDE = range(4)
"""A pixel shows that the object is not there; shows the object; is covered; or shows a neighbour of unknown depth."""

# The longest side of a view's raster. Priors work on far coarser grids, so a larger object is subsampled.
RASTER = 256
# The log-odds of a pixel that a prior rules out.
NEVER = -12.0


def reach(box: Box, size: float) -> int:
    """How far beyond the box of its visible part an object may go on, in a class of this size."""
    extent = max(box.shape)
    return int(min(max(0.8 * extent, 1.5 * size), 4 * extent)) + 1


@dataclass(frozen=True, eq=False)
class View:
    """The surroundings of one object, as a raster of the codes above.

    Each cell is `step` pixels wide and the first starts at `origin`. `size` is the size that the whole object is
    expected to have, in cells.
    """

    codes: NDArray[np.uint8]
    size: float
    origin: tuple[float, float] = (0.0, 0.0)
    step: int = 1
    label: str | None = None
    """The object's class, if it is known."""

    @classmethod
    def of(
        cls,
        visible: Mask,
        size: float,
        front: Iterable[Mask] = (),
        beside: Iterable[Mask] = (),
        label: str | None = None,
    ) -> View:
        """The view of a part that is not empty. What lies beyond the image's edge counts as covered."""
        box = visible.box.grown(reach(visible.box, size))
        step = -(-max(box.shape) // RASTER)
        codes = np.full((-(-box.shape[0] // step), -(-box.shape[1] // step)), FRONT, np.uint8)
        codes[_cells(Box.of(visible.frame), box, step)[0]] = EMPTY
        for code, masks in (BESIDE, beside), (FRONT, front), (SEEN, [visible]):
            for mask in masks:
                cells, pixels = _cells(mask.box, box, step)
                np.copyto(codes[cells], code, where=mask.values[pixels])
        # A part thinner than a cell may fall between the samples.
        first = visible.box.moved(-box.top, int(visible.values[0].argmax()) - box.left)
        codes[first.top // step, first.left // step] = SEEN
        return cls(codes, size / step, (box.top + (1 - step) / 2, box.left + (1 - step) / 2), step, label)

    @cached_property
    def seen(self) -> Box:
        """The box of the cells that show the object."""
        return _bounds(self.codes == SEEN)

    @cached_property
    def room(self) -> Box:
        """The box of the cells where the object may be."""
        return _bounds(self.codes)

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.codes[self.seen.slices] == SEEN))

    @property
    def evidence(self) -> float:
        """The area that a mismatch is a share of: between what shows and what is expected of the whole."""
        return float(self.area * np.clip(self.size**2, self.area, 4 * self.area)) ** 0.5

    def in_image(self, window: Window) -> Window:
        return Window.of(np.array(window) * self.step + np.tile(self.origin, 2))


def _cells(source: Box, box: Box, step: int) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
    """The cells of a raster over `box` whose samples lie in `source`, and those samples in an array over `source`."""
    top, left, bottom, right = (-(-edge // step) for edge in (source & box).moved(-box.top, -box.left))
    y, x = box.top + top * step - source.top, box.left + left * step - source.left
    pixels = slice(y, y + (bottom - top) * step, step), slice(x, x + (right - left) * step, step)
    return (slice(top, bottom), slice(left, right)), pixels


def _bounds(values: NDArray) -> Box:
    rows, columns = np.flatnonzero(values.any(1)), np.flatnonzero(values.any(0))
    return Box(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1)


class Match(NamedTuple):
    """`Expectation.mismatch`, and the class of the shapes that come nearest."""

    mismatch: float
    label: str


@dataclass(frozen=True, eq=False)
class Expectation:
    """A prior's answer to a view: log-odds that the object is there, on a grid that fills `window` in the image.

    `covered` holds under the view's occluders. `unmarked` holds on its empty pixels, where only an occluder that
    nobody marked could hide the object. `mismatch` is the area in which the nearest plausible shapes contradict the
    view, over `View.evidence`. A prior that alternates with the data (Algorithm 1 of Kihara et al.) gives `revise`,
    which answers a membership q over a box.
    """

    window: Window
    covered: Grid
    unmarked: Grid
    mismatch: float
    revise: Callable[[Grid, Box], Expectation] | None = None

    def covered_over(self, box: Box) -> Grid:
        return spread(self.covered, self.window.relative_to(box), box.shape, NEVER)

    def unmarked_over(self, box: Box) -> Grid:
        return spread(self.unmarked, self.window.relative_to(box), box.shape, NEVER)
