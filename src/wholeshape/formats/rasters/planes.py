"""One decoded plane, and the turn that makes it upright."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.masks import Frame, Mask

# For each EXIF orientation: whether to swap the axes, and then whether to reverse the rows and the columns.
TURNS = {
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}
NO_TURN = (False, False, False)

INVERTED = np.repeat(np.arange(255, -1, -1, dtype=np.uint8)[:, None], 3, axis=1)
"""The palette of a picture that shows 0 as white, as ImageJ's masks do."""


@dataclass(frozen=True)
class Plane:
    """Stored values: height × width, with any channels last. With a `palette` they are indices into it."""

    values: NDArray[Any]
    palette: NDArray[np.uint8] | None = None
    alpha: NDArray[Any] | None = None
    lookup: bool = False
    """The palette is a look-up table: it colours the display, and the values are what was measured."""
    bar: int = 0
    """As in `Image`."""

    @classmethod
    def of(cls, values: NDArray[Any], ends_in_alpha: bool) -> Plane:
        return cls(values[..., :-1], alpha=values[..., -1]) if ends_in_alpha else cls(values)

    def colours(self) -> NDArray[Any]:
        """Height × width × channels."""
        if self.palette is None or self.lookup:
            return np.atleast_3d(self.values)
        grey = (self.palette == self.palette[:, :1]).all()
        return self.palette[:, : 1 if grey else 3][self.values]


def upright_frame(frame: Frame, orientation: int) -> Frame:
    return (frame[1], frame[0]) if TURNS.get(orientation, NO_TURN)[0] else frame


def upright(values: NDArray[Any], orientation: int) -> NDArray[Any]:
    swap, rows, columns = TURNS.get(orientation, NO_TURN)
    return (values.swapaxes(0, 1) if swap else values)[:: -1 if rows else 1, :: -1 if columns else 1]


def upright_mask(mask: Mask, orientation: int) -> Mask:
    swap, rows, columns = TURNS.get(orientation, NO_TURN)
    frame = upright_frame(mask.frame, orientation)
    top, left, bottom, right = mask.box
    if swap:
        top, left, bottom, right = left, top, right, bottom
    top, left = frame[0] - bottom if rows else top, frame[1] - right if columns else left
    return Mask.from_crop(upright(mask.values, orientation), top, left, frame)


def stored_mask(mask: Mask, orientation: int) -> Mask:
    """The inverse of `upright_mask`. Only the two quarter turns are not their own."""
    return upright_mask(mask, {6: 8, 8: 6}.get(orientation, orientation))
