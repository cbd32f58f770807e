"""Reading an image, and listing the images that a user's arguments mean."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wholeshape.core.errors import InputError
from wholeshape.core.image import Image
from wholeshape.formats.limits import Refused, read_json, reading
from wholeshape.formats.paths import CLUTTER, IMAGE_SUFFIXES, Locator, distinct_tails, walk
from wholeshape.formats.planes import Raster, upright
from wholeshape.formats.raster import open_raster

PathLike = str | os.PathLike[str]
ImageLike = Image | PathLike | ArrayLike
PlaneChoice = int | Literal["max"] | None
"""A plane of a stack, counted from 0, or the brightest value over all of them."""


@dataclass(frozen=True)
class ImageFile:
    """`name` is the file's name, after as many of its folders as tell it from the others. It never holds `..`."""

    path: Path
    name: str


def read_image(
    source: str | Path | bytes, *, name: str | None = None, channel: int | None = None, plane: PlaneChoice = None
) -> Image:
    """The upright pixels of a file, or of its content, with their stored values and without alpha.

    Two or three channels are red, green and blue; more need `channel`, counted from 0. A stack needs `plane`.
    An image with only one channel or plane ignores that option, so a batch may mix them.
    """
    source = source if isinstance(source, bytes) else Path(source)
    with open_raster(source, name if isinstance(source, bytes) else None) as raster:
        stored = _plane(raster, plane)
        pixels = upright(_channels(stored, channel), raster.orientation)
        pixels = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))
    name = name or (source.name if isinstance(source, Path) else "image")
    return Image(pixels, name, raster.pixel_size, raster.unit, padded=pixels.shape[2] > stored.shape[2])


def _plane(raster: Raster, plane: PlaneChoice) -> NDArray[Any]:
    if raster.planes == 1:
        return raster.read(0).colours()
    if plane == "max":
        brightest = raster.read(0).colours()
        for index in range(1, raster.planes):
            values = raster.read(index).colours()
            if values.shape != brightest.shape:
                raise Refused("its planes differ in size or channels; choose one with --plane")
            brightest = np.fmax(brightest, values)
        return brightest
    if plane is None or not 0 <= plane < raster.planes:
        raise Refused(f"a stack of {raster.planes} planes; choose with --plane 0 to {raster.planes - 1}, or max")
    return raster.read(plane).colours()


def _channels(pixels: NDArray[Any], channel: int | None) -> NDArray[Any]:
    count = pixels.shape[2]
    if count == 1 or (count == 3 and channel is None):
        return pixels
    if count == 2 and channel is None:
        return np.pad(pixels, ((0, 0), (0, 0), (0, 1)))
    if channel is None or not 0 <= channel < count:
        raise Refused(f"an image of {count} channels; choose with --channel 0 to {count - 1}")
    return pixels[..., channel, None]


def find_images(paths: Iterable[str | Path], exclude: Path | None = None) -> list[ImageFile]:
    """The images that these files, folders and COCO files mean, each once. Folders leave out what is in `exclude`.

    A file that is missing is listed too, to be reported in its turn, unless all are.
    """
    given = [Path(path) for path in paths]
    found = {_anchored(image): image for path in given for image in _meant(path, exclude)}
    if not found:
        raise InputError(f"{', '.join(map(str, given)) or 'nothing given'}: no images")
    if not any(path.exists() for path in found.values()):
        raise InputError(f"{next(iter(found.values()))}: no such file or folder")
    files, taken = [], set()
    for path, tail in zip(found.values(), distinct_tails([path.parts[1:] for path in found]), strict=True):
        name = "/".join(tail)
        while name in taken:  # the same path on another drive
            name = f"_{name}"
        taken.add(name)
        files.append(ImageFile(path, name))
    return files


def _anchored(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - two links to one file are still two images


def _meant(path: Path, exclude: Path | None) -> Iterator[Path]:
    if path.is_dir():
        inside = exclude is not None and _anchored(path) in _anchored(exclude).parents
        for image in walk(path, IMAGE_SUFFIXES):
            if not (exclude and inside and _anchored(image).is_relative_to(_anchored(exclude))):
                yield image
    elif path.suffix.lower() == ".json":
        data = read_json(path)
        with reading(path, "COCO file"):
            names = [str(image["file_name"]) for image in data["images"]]
        locate = Locator(path, names)
        yield from (locate(name) or path.parent / name for name in names)
    elif not path.name.startswith("._") and path.name.lower() not in CLUTTER:  # a shell's * brings these along
        yield path


def as_image(image: ImageLike, channel: int | None = None, plane: PlaneChoice = None) -> Image:
    if isinstance(image, Image):
        return image
    if isinstance(image, str | os.PathLike):
        return read_image(Path(image), channel=channel, plane=plane)
    return Image(np.asarray(image))
