"""The part of each image to count in: a rectangle, a mask image, or ImageJ's ROIs."""

import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from wholeshape.core.errors import InputError
from wholeshape.core.image import Image
from wholeshape.core.masks import Box, Frame, Mask
from wholeshape.formats import imagej
from wholeshape.formats.images import read_image
from wholeshape.formats.label_images import to_labels
from wholeshape.formats.limits import read_bytes, reading
from wholeshape.formats.rasters.planes import Plane, upright_frame, upright_mask

RegionLike = str | os.PathLike[str] | Sequence[int] | Mask | np.ndarray
ROI_SUFFIXES, LOSSY_SUFFIXES = (".roi", ".zip"), (".jpg", ".jpeg", ".jfif")


@dataclass(frozen=True)
class Region:
    """A rectangle, a mask, or the content of a file, so that a cluster's workers need no copy of it."""

    name: str
    shape: Box | Mask | bytes = field(repr=False)

    @classmethod
    def of(cls, given: RegionLike) -> Region:
        """From a mask, a file, or X,Y,WIDTH,HEIGHT in pixels, as text or as numbers."""
        if isinstance(given, Mask) or np.ndim(given) == 2:  # type: ignore[arg-type]
            return cls("given as a mask", given if isinstance(given, Mask) else Mask.from_array(np.asarray(given)))
        text = os.fspath(given) if isinstance(given, str | os.PathLike) else ",".join(map(str, given))
        if os.path.isfile(text):  # noqa: PTH113 - unlike Path.is_file, this takes names that are too long
            with reading(text, "region"):
                name, content = Path(text).name, read_bytes(Path(text))
            _decoded(name, content, (1, 1))  # a file that cannot be read is refused before any image is read
            return cls(name, content)
        numbers = re.fullmatch(r"(-?\d+),(-?\d+),(\d+),(\d+)", text.replace(" ", ""))
        if not numbers:
            raise InputError(f"{text}: no such file; a region is a mask image, ImageJ's ROIs, or X,Y,WIDTH,HEIGHT")
        x, y, width, height = map(int, numbers.groups())
        if not width * height:
            raise InputError(f"{text}: this region has no area; the numbers are X,Y,WIDTH,HEIGHT")
        return cls(numbers[0], Box.of((height, width), y, x))

    def on(self, image: Image) -> Mask:
        """The image's pixels that it holds. It is refused if there are none, or if it is a mask of another size."""
        mask, frame = self.shape, image.frame
        if isinstance(mask, Box):
            box = mask & Box.of(frame)
            mask = Mask.from_crop(np.ones(box.shape, bool), box.top, box.left, frame)
        elif isinstance(mask, bytes):
            mask = _decoded(self.name, mask, frame, image.orientation)
        size, other = (f"{width}×{height}" for height, width in (frame, mask.frame))
        if size != other:
            raise InputError(f"{image.name}: it is {size} pixels, but the region {self.name} is {other}")
        if not mask:
            raise InputError(f"{image.name}: the region {self.name} holds none of its {size} pixels")
        return mask


@lru_cache(maxsize=2)
def _decoded(name: str, content: bytes, frame: Frame, orientation: int = 1) -> Mask:
    suffix = Path(name).suffix.lower()
    if suffix in ROI_SUFFIXES:
        return upright_mask(_rois(name, content, upright_frame(frame, orientation)), orientation)
    pixels = read_image(content, name=name).pixels
    with reading(name, "mask image"):
        mask = Mask.from_array(to_labels(Plane(pixels), suffix in LOSSY_SUFFIXES) > 0)
    if not mask:
        raise InputError(f"{name}: this mask is all black; the region is where it is not")
    return mask


def _rois(name: str, content: bytes, frame: Frame) -> Mask:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(content)
        try:
            mask = imagej.area(path, frame)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from error
    if mask is None:
        raise InputError(f"{name}: it holds no ROI with an area; lines and points make no region")
    return mask
