"""The one model of an image file: series, each with named axes, of which one plane at a time is decoded."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.image import COLOURS, GREY, Position
from wholeshape.core.masks import Frame
from wholeshape.core.units import metres
from wholeshape.formats.limits import (
    MAX_CHANNELS,
    MAX_PLANES,
    MAX_SERIES,
    Refused,
    check_count,
    check_decoded,
    checked_frame,
)
from wholeshape.formats.rasters.planes import Plane, upright_frame

PlaneChoice = int | Literal["max", "all"] | None
"""One plane, counted from 0; the brightest value over z, for each series and time point; or every plane."""

# The letters of axes, as tifffile has them.
TIME, DEPTH, STAGE = "T", "Z", "P"
PAGES, UNNAMED = "I", "Q"  # of a file that does not say what they are; and of an array that was saved without its axes
IN_PLANE = "YXCS"  # rows, columns, channels, and the samples of a colour
SQUARE = 0.01  # pixels whose sides differ by more than this have no one size

Index = tuple[int, ...]


@dataclass(frozen=True)
class Scale:
    micrometres: float
    source: str

    @classmethod
    def of(cls, width: Any, height: Any, unit: str, source: str) -> Scale | None:
        """None unless the pixels are square, and their unit is a length."""
        width, height, length = float(width or 0), float(height or width or 0), metres(unit)
        if length and 0 < width < math.inf and math.isclose(width, height, rel_tol=SQUARE):
            return cls(float(f"{width * length * 1e6:.9g}"), source)
        return None


@dataclass(frozen=True)
class Series:
    """Planes of one size. `stored` is that size before any turn, and `read` takes an index along each of `axes`."""

    stored: Frame
    read: Callable[[Index], Plane]
    axes: str = ""
    """Those across planes, the slowest first."""
    shape: Index = ()
    channels: Sequence[str | None] = ()
    """Their names, as far as the file gives any."""
    scale: Scale | None = None

    @classmethod
    def of_array(cls, array: Any, axes: str, channels: Sequence[str | None] = (), scale: Scale | None = None) -> Series:
        """From anything that slices as NumPy does, such as a memory map, so that only a plane is loaded."""
        if array.dtype.kind not in "buif":
            raise Refused(f"it holds {array.dtype} values, and an image needs real numbers")
        sizes = dict(zip(axes, array.shape, strict=True))
        check_decoded(math.prod(sizes.get(axis, 1) for axis in IN_PLANE) * array.dtype.itemsize)

        def read(index: Index) -> Plane:
            return Plane(channels_last(np.array(array[plane_slices(axes, index)]), axes))

        frame = checked_frame(sizes["Y"], sizes["X"])
        return cls(frame, read, *across_planes(axes, array.shape), channels or COLOURS * ("S" in axes), scale)

    @property
    def planes(self) -> int:
        return math.prod(self.shape)

    def length(self, axis: str) -> int:
        return math.prod(n for name, n in zip(self.axes, self.shape, strict=True) if name == axis)

    def along(self, axis: str, index: Index) -> int:
        """Several axes of one kind, such as wells and the tiles in each, count as one."""
        place = 0
        for name, n, at in zip(self.axes, self.shape, index, strict=True):
            place = place * n + at if name == axis else place
        return place

    @property
    def projected(self) -> int | None:
        """Which axis a maximum is taken over: z or, without one, the last that the file does not explain."""
        able = [k for k, axis in enumerate(self.axes) if axis not in (TIME, STAGE) and self.shape[k] > 1]
        return max(able, key=lambda k: (self.axes[k] == DEPTH, k), default=None)

    def with_last_axis_as_channels(self) -> Series:
        def read(index: Index) -> Plane:
            return Plane(np.dstack([self.read((*index, k)).colours() for k in range(self.shape[-1])]))

        return replace(self, read=read, axes=self.axes[:-1], shape=self.shape[:-1], channels=())

    def names(self, count: int) -> list[str]:
        """A different name for each of a plane's channels."""
        check_count(count, "channels", MAX_CHANNELS)
        given = [" ".join((name or "").split()) for name in self.channels] if len(self.channels) == count else []
        if count == 1 and not any(given):
            return list(GREY)
        names, uses = given or [""] * count, Counter(name.casefold() for name in given)
        return [
            name if name and uses[name.casefold()] == 1 else f"{name or 'channel'}_{k}" for k, name in enumerate(names)
        ]


def across_planes(axes: str, shape: Sequence[int]) -> tuple[str, Index]:
    outer = [(axis, int(n)) for axis, n in zip(axes, shape, strict=True) if axis not in IN_PLANE]
    return "".join(axis for axis, _ in outer), tuple(n for _, n in outer)


def plane_slices(axes: str, index: Index) -> tuple[int | slice, ...]:
    places = iter(index)
    return tuple(slice(None) if axis in IN_PLANE else next(places) for axis in axes)


def channels_last(values: NDArray[Any], axes: str) -> NDArray[Any]:
    """Height × width × channels, from one plane of an array with these axes."""
    kept = [axis for axis in axes if axis in IN_PLANE]
    values = values.transpose([kept.index(axis) for axis in IN_PLANE if axis in kept])
    return values.reshape(*values.shape[:2], -1)


@dataclass(frozen=True)
class Raster:
    """An open image file. Its planes are numbered through all its series, in its own order."""

    series: Sequence[Series]
    orientation: int = 1
    lossy: bool = False

    def __post_init__(self) -> None:
        check_count(self._first_series[-1], "series", MAX_SERIES)
        check_count(self.planes, "planes", MAX_PLANES)
        if not self.planes:
            raise Refused("the file holds no image")

    @cached_property
    def _first_planes(self) -> list[int]:
        return [0, *accumulate(series.planes for series in self.series)]

    @cached_property
    def _first_series(self) -> list[int]:
        """Each position of the stage counts as a series."""
        return [0, *accumulate(series.length(STAGE) for series in self.series)]

    @property
    def planes(self) -> int:
        return self._first_planes[-1]

    def _locate(self, plane: int) -> tuple[int, Index]:
        if not 0 <= plane < self.planes:
            raise Refused(f"it has no plane {plane}: its planes are 0 to {self.planes - 1}")
        which = bisect_right(self._first_planes, plane) - 1
        return which, tuple(map(int, np.unravel_index(plane - self._first_planes[which], self.series[which].shape)))

    def series_of(self, plane: int) -> Series:
        return self.series[self._locate(plane)[0]]

    def frame(self, plane: int = 0) -> Frame:
        return upright_frame(self.series_of(plane).stored, self.orientation)

    def read(self, plane: int) -> Plane:
        which, index = self._locate(plane)
        return self.series[which].read(index)

    def position(self, plane: int, projected: bool = False) -> Position:
        """Of a plane, or of the projection that it goes into."""
        which, index = self._locate(plane)
        series = self.series[which]
        number = self._first_series[which] + series.along(STAGE, index) if self._first_series[-1] > 1 else None
        time, z = (series.along(axis, index) if series.length(axis) > 1 else None for axis in (TIME, DEPTH))
        if projected and (axis := series.projected) is not None:
            return Position(plane - index[axis] * math.prod(series.shape[axis + 1 :]), number, time, "max")
        return Position(plane, number, time, z)

    def plane_at(self, time: int, z: int) -> int:
        """In the first series."""
        series = self.series[0]
        deep = series.projected
        index = [time if axis == TIME else z if k == deep else 0 for k, axis in enumerate(series.axes)]
        if time >= series.length(TIME) or z >= (1 if deep is None else series.shape[deep]):
            raise Refused(f"outlines lie at time {time} and z {z}, counted from 0, but the image has no such plane")
        return int(np.ravel_multi_index(index, series.shape)) if index else 0

    def positions(self, choice: PlaneChoice) -> list[Position | None]:
        """The images that a choice means. A file of one plane ignores it, so a batch may mix them."""
        if self.planes == 1:
            return [None]
        if choice in ("all", "max"):
            return list(dict.fromkeys(self.position(plane, choice == "max") for plane in range(self.planes)))
        if not isinstance(choice, int | np.integer) or not 0 <= choice < self.planes:
            raise Refused(f"a stack of {self.planes} planes; choose with --plane 0 to {self.planes - 1}, max or all")
        return [self.position(int(choice))]

    def at(self, position: Position | None) -> Plane:
        if position is None or position.z != "max":
            return self.read(position.plane if position else 0)
        which, index = self._locate(position.plane)
        series = self.series[which]
        axis, brightest = series.projected or 0, series.read(index).colours()
        for z in range(1, series.shape[axis]):
            brightest = np.fmax(brightest, series.read((*index[:axis], z, *index[axis + 1 :])).colours())
        return Plane(brightest)
