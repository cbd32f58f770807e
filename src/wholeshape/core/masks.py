"""Masks and beliefs, each stored as a tight crop and its place in the image.

Pixel (y, x) has its centre at those coordinates. Boxes are half-open, like slices.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Frame = tuple[int, int]
"""An image's height and width."""

SPECK = 4  # pixels


class Box(NamedTuple):
    """Rows `top:bottom` and columns `left:right`. It may reach outside the image."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def of(cls, shape: Sequence[int] | NDArray[np.integer], top: int = 0, left: int = 0) -> Box:
        """The box that an array of this shape fills when its first pixel lies at (top, left)."""
        return cls(int(top), int(left), int(top + shape[0]), int(left + shape[1]))

    @classmethod
    def from_slices(cls, slices: Sequence[slice]) -> Box:
        rows, columns = slices
        return cls(rows.start, columns.start, rows.stop, columns.stop)

    @classmethod
    def centred(cls, middle: ArrayLike, shape: ArrayLike, frame: ArrayLike) -> Box:
        """The box of this shape that lies in the frame, as near to the (y, x) point as it can, and is no larger."""
        sides = np.minimum(shape, frame)
        return cls.of(sides, *np.clip(np.round(np.subtract(middle, sides / 2)), 0, np.subtract(frame, sides)))

    @classmethod
    def around(cls, boxes: Iterable[Box]) -> Box:
        """The smallest box that holds all of these. Empty boxes take no room."""
        tops, lefts, bottoms, rights = zip(*([box for box in boxes if not box.empty] or [NOWHERE]), strict=True)
        return cls(min(tops), min(lefts), max(bottoms), max(rights))

    @property
    def shape(self) -> Frame:
        return self.bottom - self.top, self.right - self.left

    @property
    def area(self) -> int:
        return (self.bottom - self.top) * (self.right - self.left)

    @property
    def empty(self) -> bool:
        return self.bottom <= self.top or self.right <= self.left

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, margin: int) -> Box:
        return Box(self.top - margin, self.left - margin, self.bottom + margin, self.right + margin)

    def moved(self, down: int, right: int) -> Box:
        return Box.of(self.shape, self.top + down, self.left + right)

    def within(self, other: Box) -> tuple[slice, slice]:
        """The slices that cut this box out of an array that fills `other`."""
        return self.moved(-other.top, -other.left).slices

    def __and__(self, other: Box) -> Box:
        top, left = max(self.top, other.top), max(self.left, other.left)
        return Box(top, left, max(top, min(self.bottom, other.bottom)), max(left, min(self.right, other.right)))


NOWHERE = Box(0, 0, 0, 0)


@dataclass(frozen=True, eq=False, repr=False)
class Crop:
    """An image-sized array that is zero outside `box`. `np.asarray` gives it at full size."""

    values: NDArray[Any]
    box: Box
    frame: Frame

    dtype: ClassVar[type]

    @classmethod
    def from_array(cls, array: ArrayLike) -> Self:
        """From an array of the image's size."""
        values = np.asarray(array)
        return cls.from_crop(values, 0, 0, (values.shape[0], values.shape[1]))

    @classmethod
    def from_crop(cls, values: NDArray[Any], top: int, left: int, frame: Frame) -> Self:
        """From an array whose first pixel lies at (top, left). What lies outside the frame is dropped."""
        placed = Box.of(values.shape, top, left)
        inside = placed & Box.of(frame)
        values = values[inside.within(placed)]
        rows, columns = np.flatnonzero(values.any(1)), np.flatnonzero(values.any(0))
        if not len(rows):
            return cls.blank(frame)
        tight = Box(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1)
        return cls(values[tight.slices].astype(cls.dtype, order="C"), tight.moved(inside.top, inside.left), frame)

    @classmethod
    def blank(cls, frame: Frame) -> Self:
        return cls(np.zeros((0, 0), cls.dtype), NOWHERE, frame)

    def window(self, box: Box) -> NDArray[Any]:
        """A new array of the values over any box, with zeros beyond the crop."""
        out: NDArray[Any] = np.zeros(box.shape, self.dtype)
        shared = self.box & box
        if not shared.empty:
            out[shared.within(box)] = self.values[shared.within(self.box)]
        return out

    def moved(self, down: int, right: int, frame: Frame) -> Self:
        """The same values in another frame, such as a tile's in its image."""
        box = self.box.moved(down, right)
        if self and box & Box.of(frame) == box:
            return replace(self, box=box, frame=frame)
        return self.from_crop(self.values, box.top, box.left, frame)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.window(Box.of(self.frame)), dtype)

    def __bool__(self) -> bool:
        return not self.box.empty

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.box}, frame={self.frame})"


class Mask(Crop):
    """A set of pixels, with the set operators `&`, `|` and `-`."""

    dtype = np.bool_

    @classmethod
    def full(cls, frame: Frame) -> Mask:
        return cls(np.ones(frame, bool), Box.of(frame), frame)

    @classmethod
    def union(cls, masks: Sequence[Mask], frame: Frame) -> Mask:
        box = Box.around(mask.box for mask in masks)
        values = np.zeros(box.shape, bool)
        for mask in filter(None, masks):
            values[mask.box.within(box)] |= mask.values
        return cls(values, box, frame)

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.values))

    @property
    def size(self) -> float:
        """The square root of the area: the length that every other length in the package is relative to."""
        return self.area**0.5

    @property
    def centroid(self) -> tuple[float, float]:
        """(x, y), in the order that result files use."""
        rows, columns = np.nonzero(self.values)
        return float(columns.mean()) + self.box.left, float(rows.mean()) + self.box.top

    @property
    def touches_edge(self) -> bool:
        grown = self.box.grown(1)
        return bool(self) and grown & Box.of(self.frame) != grown

    def grown(self, margin: int) -> Mask:
        from scipy import ndimage  # slow to load, and reading or scoring annotations needs none of it

        box = self.box.grown(margin)
        return Mask.from_crop(ndimage.maximum_filter(self.window(box), 2 * margin + 1), box.top, box.left, self.frame)

    def without_specks(self, share: float) -> Mask:
        """Less loose pieces, and with holes filled, up to this share of the largest piece or else a few pixels."""
        from scipy import ndimage

        pixels = np.pad(self.values, 1)  # so that the first piece of the background is the outside
        pieces, _ = ndimage.label(pixels, np.ones((3, 3)))
        areas = np.bincount(pieces.ravel())
        largest = areas[1:].max(initial=0)
        speck = min(max(SPECK, share * largest), largest / 2)
        gaps, _ = ndimage.label((areas <= speck)[pieces] | ~pixels)
        solid = np.bincount(gaps.ravel()) <= speck
        solid[:2] = True, False
        return Mask.from_crop(solid[gaps], self.box.top - 1, self.box.left - 1, self.frame)

    def pick[T: np.generic](self, array: NDArray[T]) -> NDArray[T]:
        """The values at its pixels, row by row, of an array of the image's size."""
        return array[self.box.slices][self.values]

    def overlap(self, other: Mask) -> int:
        """The number of shared pixels."""
        shared = self.box & other.box
        if shared.empty:
            return 0
        return int(np.count_nonzero(self.values[shared.within(self.box)] & other.values[shared.within(other.box)]))

    def iou(self, other: Mask) -> float:
        shared = self.overlap(other)
        return shared / max(self.area + other.area - shared, 1)

    def __and__(self, other: Mask) -> Mask:
        box = self.box & other.box
        return Mask.from_crop(self.window(box) & other.window(box), box.top, box.left, self.frame)

    def __or__(self, other: Mask) -> Mask:
        return Mask.union([self, other], self.frame)

    def __sub__(self, other: Mask) -> Mask:
        return Mask.from_crop(self.values & ~other.window(self.box), self.box.top, self.box.left, self.frame)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mask):
            return NotImplemented
        return (self.box, self.frame) == (other.box, other.frame) and np.array_equal(self.values, other.values)


class Belief(Crop):
    """A probability for each pixel."""

    dtype = np.float32

    def above(self, level: float = 0.5) -> Mask:
        return Mask.from_crop(self.values > level, self.box.top, self.box.left, self.frame)


def neighbours(boxes: Sequence[Box], margin: int = 0) -> list[list[int]]:
    """For each box, the indices of the others that it meets once grown by `margin`, found in one sweep."""
    found: list[list[int]] = [[] for _ in boxes]
    order = np.array(sorted((i for i, box in enumerate(boxes) if not box.empty), key=lambda i: boxes[i].top), int)
    top, left, bottom, right = np.array([boxes[i] for i in order], int).reshape(-1, 4).T
    for k, end in enumerate(np.searchsorted(top, bottom + margin)):
        later = slice(k + 1, end)
        for j in order[later][(left[later] < right[k] + margin) & (left[k] < right[later] + margin)].tolist():
            found[order[k]].append(j)
            found[j].append(int(order[k]))
    return found
