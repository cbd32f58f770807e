"""The part of an image that is counted, and the corrections for objects that the image's edge cuts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.image import Image
from wholeshape.core.masks import Box, Frame, Mask
from wholeshape.core.scene import Scene, Thing

# An object with no more pixels than this between it and the image's edge counts as cut, since many tools end their
# outlines a little short of it. The weights allow for the margin, so it adds no bias.
MARGIN = 1


@dataclass(frozen=True)
class Field:
    """An object belongs to the field if its centre does. Without a `region`, the field is the whole image."""

    frame: Frame
    region: Mask | None = None

    @classmethod
    def of(cls, image: Image, region: Mask | None = None) -> Field:
        """An image's field ends where its data bar starts."""
        frame = image.frame[0] - image.bar, image.frame[1]
        return cls(frame, region)

    def touches_edge(self, thing: Thing) -> bool:
        return thing.whole.touches_edge or thing.whole.box.bottom >= self.frame[0]

    @property
    def area(self) -> int:
        return self._area_in(Box.of(self.frame))

    def select(self, scene: Scene) -> Scene:
        """The objects of the field, numbered anew from the front."""
        if self.region is None:
            return scene
        things = (thing for thing in scene if self._holds(*self._centre(thing)))
        return replace(scene, things=tuple(replace(t, order=t.order and n) for n, t in enumerate(things, 1)))

    def edge_weight(self, thing: Thing) -> float:
        """Miles and Lantuéjoul's weight in a size distribution: 0 if the edge cuts the object, and otherwise one over
        the chance that it would be uncut if it lay anywhere in the field. Large objects are cut more often."""
        (y, x), (top, left, bottom, right) = self._centre(thing), self._room(thing)
        if min(top, left, bottom, right) < 0:
            return 0.0
        return self.area / self._area_in(Box(y - top, x - left, y + bottom + 1, x + right + 1))

    def count_weight(self, thing: Thing) -> float:
        """The object's share in the count per area. It is halved for each edge of the image that cuts it, since the
        next field would show it too: the counting frame of ISO 13322-1, averaged over the choice of forbidden sides."""
        return 0.5 ** sum(room < 0 for room in self._room(thing))

    def covered(self, things: Iterable[Thing]) -> int:
        """How many pixels of the field lie under at least one of these."""
        union = Mask.union([thing.whole for thing in things], self.frame)
        return union.area if self.region is None else union.overlap(self.region)

    def _room(self, thing: Thing) -> list[int]:
        """How far the object could move up, left, down and right before it is cut."""
        box, (height, width) = thing.whole.box, self.frame
        return [gap - MARGIN - 1 for gap in (box.top, box.left, height - box.bottom, width - box.right)]

    def _centre(self, thing: Thing) -> tuple[int, int]:
        x, y = thing.center
        return min(max(round(y), 0), self.frame[0] - 1), min(max(round(x), 0), self.frame[1] - 1)

    def _holds(self, y: int, x: int) -> bool:
        return bool(self._area_in(Box.of((1, 1), y, x)))

    def _area_in(self, box: Box) -> int:
        if self.region is None:
            height, width = (box & Box.of(self.frame)).shape
            return height * width
        box &= self.region.box & Box.of(self.frame)
        if box.empty:
            return 0
        top, left, bottom, right = box.moved(-self.region.box.top, -self.region.box.left)
        sums = self._integral
        return int(sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left])

    @cached_property
    def _integral(self) -> NDArray[np.int32]:
        assert self.region is not None
        return np.pad(self.region.values, ((1, 0), (1, 0))).cumsum(0, np.int32).cumsum(1, np.int32)
