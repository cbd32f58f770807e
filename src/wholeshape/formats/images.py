"""From a file or an array to images: one for each plane that is asked for."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wholeshape.core.errors import InputError
from wholeshape.core.image import ChannelChoice, Image, Position
from wholeshape.core.units import MICROMETRE, PIXEL
from wholeshape.formats.channel_files import channel_files, check_complete
from wholeshape.formats.limits import Refused, reading
from wholeshape.formats.rasters.opening import open_raster
from wholeshape.formats.rasters.planes import upright
from wholeshape.formats.rasters.series import UNNAMED, PlaneChoice, Raster, Series

PathLike = str | os.PathLike[str]
ImageLike = Image | PathLike | ArrayLike
FEW_CHANNELS = 4  # an axis that a file does not name holds channels if it is this short, and nothing says otherwise
AXES = "TZCYXS"


@dataclass(frozen=True)
class Reading:
    """What is taken from each file. With `channel_files`, an image's other channels lie in the files beside it."""

    channel: ChannelChoice = None
    plane: PlaneChoice = None
    channel_files: bool = False
    film: bool = False
    """Without a choice of plane, every one is taken."""

    @property
    def planes(self) -> PlaneChoice:
        return "all" if self.film and self.plane is None else self.plane

    def unless(self, channel: ChannelChoice, plane: PlaneChoice) -> Reading:
        """These choices, but for those that are given."""
        return replace(
            self, channel=self.channel if channel is None else channel, plane=self.plane if plane is None else plane
        )


@dataclass(frozen=True)
class Stack:
    """An open file, or the files of one image's channels by their names. Messages name `source`."""

    rasters: Mapping[str, Raster]
    choice: Reading
    name: str
    source: object

    @property
    def raster(self) -> Raster:
        return next(iter(self.rasters.values()))

    def positions(self) -> list[Position | None]:
        with reading(self.source, "image"):
            return self.raster.positions(self.choice.planes)

    def only(self) -> Image:
        """The one image that the choice means."""
        first, *others = self.positions()
        if others:
            raise InputError(
                f"{self.source}: it gives {1 + len(others):,} images, one for each series, time point or plane, and "
                "one is needed here; choose with --plane NUMBER, or in Python take each from wholeshape.frames"
            )
        return self.image(first)

    def image(self, position: Position | None) -> Image:
        with reading(self.source, "image"):
            channels: dict[str, NDArray[Any]] = {}
            for file, raster in self.rasters.items():
                plane = raster.at(position)
                values = upright(plane.colours(), raster.orientation)
                values = values.astype(values.dtype.newbyteorder("="), copy=False)
                names = raster.series_of(position.plane if position else 0).names(values.shape[2])
                if file:
                    names = [file] if len(names) == 1 else [f"{file} {name}" for name in names]
                channels |= zip(names, np.moveaxis(values, 2, 0), strict=True)
            if len({values.shape for values in channels.values()}) > 1:
                raise Refused("the files of its channels differ in size")
        scale = self.raster.series_of(position.plane if position else 0).scale
        return Image.of_channels(
            channels,
            self.choice.channel,
            self.name,
            position=position,
            pixel_size=scale and scale.micrometres,
            unit=MICROMETRE if scale else PIXEL,
            scale_source=scale.source if scale else "",
            bar=plane.bar,
            orientation=self.raster.orientation,
            channel_files=len(self.rasters) > 1,
        )


@contextmanager
def opened(source: Path | bytes, choice: Reading, name: str | None = None) -> Iterator[Stack]:
    """A file or its content, of which nothing is decoded yet."""
    name = name or (source.name if isinstance(source, Path) else "image")
    several: Mapping[str, Path | bytes] = {}
    if choice.channel_files and isinstance(source, Path) and source.exists():
        several = channel_files(source)
        check_complete(source, choice.channel)
    with ExitStack() as stack:
        rasters = {
            channel: _with_channels(stack.enter_context(open_raster(file, name)), choice)
            for channel, file in (several or {"": source}).items()
        }
        yield Stack(rasters, choice, name, source if isinstance(source, Path) else name)


class Reader:
    """Reads plane after plane, and keeps the last file open: a film would take long to open for each frame."""

    def __init__(self) -> None:
        self._lock, self._files = threading.Lock(), ExitStack()
        self._open: tuple[tuple[Path | bytes, Reading, str | None], Stack] | None = None

    def image(self, path: Path, choice: Reading, position: Position | None) -> Image:
        if position is None:
            return as_image(path, choice)
        with self.opened(path, choice) as stack:
            return stack.image(position)

    @contextmanager
    def opened(self, source: Path | bytes, choice: Reading, name: str | None = None) -> Iterator[Stack]:
        """A plane's number is no reason to open the file again."""
        key = source, replace(choice, plane=0) if isinstance(choice.plane, int) else choice, name
        with self._lock:
            if self._open is None or self._open[0] != key:
                self.close()
                self._open = key, self._files.enter_context(opened(*key))
            yield replace(self._open[1], choice=choice)

    def close(self) -> None:
        self._open = None
        self._files.close()


def _with_channels(raster: Raster, choice: Reading) -> Raster:
    """An array that was saved without its axes, as Cellpose and NumPy users do, often has its channels first."""

    def holds_channels(series: Series) -> bool:
        if not series.axes.endswith(UNNAMED) or series.channels:
            return False
        if choice.channel is None:
            return choice.plane is None and series.shape[-1] <= FEW_CHANNELS
        few = series.shape[-1] <= FEW_CHANNELS and choice.plane in ("all", "max")
        return (choice.plane is None or few or series.planes > series.shape[-1]) and series.shape[-1] < min(
            series.stored
        )

    return replace(raster, series=[s.with_last_axis_as_channels() if holds_channels(s) else s for s in raster.series])


def read_image(
    source: str | Path | bytes, *, name: str | None = None, channel: ChannelChoice = None, plane: PlaneChoice = None
) -> Image:
    """The upright pixels of a file, or of its content, with their stored values and without alpha."""
    with opened(source if isinstance(source, bytes) else Path(source), Reading(channel, plane), name) as stack:
        return stack.only()


def as_image(image: ImageLike, choice: Reading | None = None) -> Image:
    choice = choice or Reading()
    if isinstance(image, str | os.PathLike):
        with opened(Path(image), choice) as stack:
            return stack.only()
    if isinstance(image, Image):
        return image.showing(choice.channel)
    if choice.channel is not None and np.ndim(image) == 3 and np.shape(image)[2] not in (1, 3):
        return next(frames(np.asarray(image), axes="YXC", channel=choice.channel))
    return Image(np.asarray(image)).showing(choice.channel)


def frames(
    source: PathLike | ArrayLike, *, axes: str | None = None, channel: ChannelChoice = None, plane: PlaneChoice = "all"
) -> Iterator[Image]:
    """Each plane of a file or an array in turn, or with `plane="max"` each projection. Only one is in memory.

    An array needs its `axes`, such as "TYX" or "ZCYX": T is time, C the channels, and S red, green and blue.
    """
    choice = Reading(channel, plane)
    with ExitStack() as files:
        if not isinstance(source, str | os.PathLike):
            stack = Stack({"": _of_array(source, axes or "")}, choice, "image", "array")
        elif axes:
            raise InputError(f"{source}: a file says its own axes; `axes` is for arrays")
        else:
            stack = files.enter_context(opened(Path(source), choice))
        yield from map(stack.image, stack.positions())


def _of_array(array: Any, axes: str) -> Raster:
    array, letters = array if hasattr(array, "dtype") else np.asarray(array), axes.upper()
    if not len(set(letters)) == len(letters) == len(array.shape) or not set("YX") <= set(letters) <= set(AXES):
        raise InputError(f"axes: expected a letter of {AXES} for each axis of {array.shape}, such as TYX, not {axes!r}")
    with reading("array", "image"):
        return Raster([Series.of_array(array, letters)])
