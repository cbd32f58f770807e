"""An image as its file holds it, and as the stages see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.contrast import to_unit_range
from wholeshape.core.errors import InputError
from wholeshape.core.masks import Frame
from wholeshape.core.units import MICROMETRE, PIXEL, metres

RGB = NDArray[np.float32]
"""Height × width × 3, from 0 to 1. A grey image has three equal channels."""

ChannelChoice = int | str | Sequence[int | str] | None
"""Up to three channels, by number from 0 or by name. Text may list them with commas."""

GREY, COLOURS = ("intensity",), ("red", "green", "blue")


class Position(NamedTuple):
    """Where an image lies in its file, counted from 0. An axis that the file lacks, or does not name, is None."""

    plane: int
    """Among all the file's planes, in its own order. Of a projection, the first that went into it."""
    series: int | None = None
    time: int | None = None
    z: int | Literal["max"] | None = None

    @property
    def cells(self) -> dict[str, int | str]:
        return {axis: at for axis, at in self._asdict().items() if at is not None}

    @property
    def label(self) -> str:
        return ", ".join(f"{axis} {at}" for axis, at in [*self.cells.items()][1:]) or f"plane {self.plane}"


@dataclass(frozen=True, eq=False)
class Image:
    """The upright pixels to search, with their stored values: height × width × (1 or 3). A 2-D array is grey.

    `pixel_size` is the side of a pixel in `unit`, where the file or the user gives one. The rest is what a file says.
    """

    pixels: NDArray[Any] = field(repr=False)
    name: str = "image"
    pixel_size: float | None = None
    unit: str = PIXEL
    channels: Mapping[str, NDArray[Any]] = field(default_factory=dict, repr=False)
    """The stored values of every channel, searched or not, by name."""
    chosen: tuple[str, ...] = ()
    """The channels in `pixels`, if a choice was made."""
    position: Position | None = None
    scale_source: str = ""
    bar: int = 0
    """The rows at the bottom that an electron microscope's data bar takes."""
    orientation: int = 1
    """EXIF's number for the turn that made it upright."""
    channel_files: bool = False
    """Each channel came from a file of its own."""

    def __post_init__(self) -> None:
        pixels = np.asarray(self.pixels)
        if pixels.ndim == 2:
            pixels = pixels[..., None]
        if pixels.ndim != 3 or pixels.shape[2] not in (1, 3) or not pixels.size or pixels.dtype.kind not in "buif":
            raise InputError(
                f"{self.name}: expected numbers as height × width or height × width × 3, not {pixels.dtype} of shape "
                f"{np.shape(self.pixels)}; wholeshape.frames(array, axes=...) takes other shapes"
            )
        object.__setattr__(self, "pixels", pixels)
        if not self.channels:
            names = GREY if pixels.shape[2] == 1 else COLOURS
            object.__setattr__(self, "channels", dict(zip(names, np.moveaxis(pixels, 2, 0), strict=True)))

    @classmethod
    def of_channels(cls, channels: Mapping[str, NDArray[Any]], choice: ChannelChoice, name: str, **rest: Any) -> Image:
        """Two or three channels are searched as red, green and blue. With only one, the choice is ignored."""
        chosen = _chosen(list(channels), choice, name)
        planes = [channels[one] for one in chosen or channels]
        pixels = planes[0] if len(planes) == 1 else np.dstack([*planes, np.zeros_like(planes[0])][:3])
        return cls(np.ascontiguousarray(pixels), name, channels=channels, chosen=chosen, **rest)

    def showing(self, choice: ChannelChoice) -> Image:
        """With these channels as its pixels, unless some were chosen already."""
        if choice is None or self.chosen:
            return self
        picked = Image.of_channels(self.channels, choice, self.name)
        return replace(self, pixels=picked.pixels, chosen=picked.chosen)

    @property
    def frame(self) -> Frame:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def label(self) -> str:
        """Its name, and its place in a file of many planes."""
        return f"{self.name} ({self.position.label})" if self.position else self.name

    def without_bar(self) -> Image:
        if not self.bar:
            return self
        channels = {name: values[: -self.bar] for name, values in self.channels.items()}
        return replace(self, pixels=self.pixels[: -self.bar], channels=channels, bar=0)

    @property
    def pixel_metres(self) -> float | None:
        """A pixel's side, where its unit is a known length."""
        return self.pixel_size * unit if self.pixel_size and (unit := metres(self.unit)) else None

    def with_scale(self, pixel_size: float | None, unit: str) -> Image:
        """A pixel size that the user gives overrules the file's own. Without one, the file's is put in their unit."""
        if pixel_size:
            return replace(self, pixel_size=pixel_size, unit=unit, scale_source="as given")
        if self.pixel_metres and (length := metres(unit)) and unit != self.unit:
            return replace(self, pixel_size=float(f"{self.pixel_metres / length:.12g}"), unit=unit)
        return self

    def rgb(self) -> RGB:
        """The pixels as the finders see them."""
        return np.broadcast_to(to_unit_range(self.pixels), (*self.frame, 3))


def channel_keys(choice: ChannelChoice) -> list[str]:
    """Each chosen number or name, as caseless text."""
    if isinstance(choice, str):
        choice = choice.split(",")
    wanted = [] if choice is None else [choice] if isinstance(choice, int | np.integer) else choice
    return [str(one).strip().casefold() for one in wanted]


def _chosen(names: Sequence[str], choice: ChannelChoice, image: str) -> tuple[str, ...]:
    if len(names) == 1 or (choice is None and len(names) <= len(COLOURS)):
        return ()
    numbers = {name.casefold(): name for name in names} | {str(number): name for number, name in enumerate(names)}
    keys = channel_keys([choice] if isinstance(choice, str) and choice.strip().casefold() in numbers else choice)
    if not 0 < len(keys) <= len(COLOURS) or not set(keys) <= numbers.keys():
        raise InputError(
            f"{image}: an image of {len(names)} channels; choose with --channel 0 to {len(names) - 1}, or by name "
            f"({', '.join(names)}), up to three with commas between"
        )
    return tuple(numbers[key] for key in keys)


def check_scale(pixel_size: float | None, unit: str = MICROMETRE) -> None:
    if pixel_size is None and not metres(unit):
        raise InputError(f"--unit: a file's scale cannot be put in {unit!r}; give a length such as nm, or --pixel-size")
    if pixel_size is not None and not 0 < pixel_size < np.inf:
        raise InputError(f"--pixel-size: expected a number above 0, not {pixel_size}")
