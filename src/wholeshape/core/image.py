"""An image as its file holds it, and as the stages see it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.contrast import to_unit_range
from wholeshape.core.errors import InputError
from wholeshape.core.masks import Frame

RGB = NDArray[np.float32]
"""Height × width × 3, from 0 to 1. A grey image has three equal channels."""


@dataclass(frozen=True, eq=False)
class Image:
    """Upright pixels with their stored values: height × width × (1 or 3). A 2-D array is taken as grey.

    `pixel_size` is the side of a pixel in `unit`, where the file or the user gives one.
    """

    pixels: NDArray[Any] = field(repr=False)
    name: str = "image"
    pixel_size: float | None = None
    unit: str = "px"
    padded: bool = False
    """The file has two channels, and the third is zeros."""

    def __post_init__(self) -> None:
        pixels = np.asarray(self.pixels)
        if pixels.ndim == 2:
            pixels = pixels[..., None]
        if pixels.ndim != 3 or pixels.shape[2] not in (1, 3) or not pixels.size or pixels.dtype.kind not in "buif":
            raise InputError(
                f"{self.name}: expected numbers as height × width or height × width × 3, "
                f"not {pixels.dtype} of shape {np.shape(self.pixels)}"
            )
        object.__setattr__(self, "pixels", pixels)

    @property
    def frame(self) -> Frame:
        return self.pixels.shape[0], self.pixels.shape[1]

    def with_scale(self, pixel_size: float | None, unit: str) -> Image:
        """A pixel size that the user gives overrules the file's own."""
        return replace(self, pixel_size=pixel_size, unit=unit) if pixel_size else self

    def rgb(self) -> RGB:
        """The pixels as the finders see them."""
        return np.broadcast_to(to_unit_range(self.pixels), (*self.frame, 3))


def check_scale(pixel_size: float | None, unit: str) -> None:
    if pixel_size is None and unit != "µm":
        raise InputError(f"--unit: it is the unit of --pixel-size, so give that too, in {unit}")
    if pixel_size is not None and not 0 < pixel_size < np.inf:
        raise InputError(f"--pixel-size: expected a number above 0, not {pixel_size}")
