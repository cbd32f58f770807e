"""OME-Zarr, from version 0.1 to 0.5: one image, the series that bioformats2raw writes, or a plate's fields."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.storage import LocalStore

from wholeshape.formats.limits import Refused, check_decoded
from wholeshape.formats.paths import natural
from wholeshape.formats.rasters.series import Raster, Scale, Series

KINDS = {"time": "T", "channel": "C"}
DEEPEST = 3  # groups from a plate to an image: row, column, field
UNSAFE_CODEC = "pickle"


def decode(folder: Path, stack: ExitStack) -> Raster:
    series = list(_images(zarr.open_group(LocalStore(folder, read_only=True), mode="r"), DEEPEST))
    if not series:
        raise Refused("it holds no OME-Zarr image: no group in it has `multiscales`")
    return Raster(series)


def _images(group: Any, depth: int) -> Iterator[Series]:
    about = group.attrs.get("ome", group.attrs)
    if "multiscales" in about:
        yield _series(group, about)
    elif depth:
        for _, child in sorted(group.groups(), key=lambda named: natural(named[0])):
            yield from _images(child, depth - 1)


def _series(group: Any, about: Any) -> Series:
    pyramid = about["multiscales"][0]
    finest = pyramid["datasets"][0]
    array = group[finest["path"]]
    if any(UNSAFE_CODEC in repr(codec).lower() for codec in (*array.filters, *array.compressors)):
        raise Refused("its chunks are pickles, which could run any code, so they are never read")
    check_decoded(int(np.prod(array.chunks)) * array.dtype.itemsize)
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in pyramid.get("axes", "tczyx")]
    letters = "".join(KINDS.get(axis.get("type", ""), axis["name"][0].upper()) for axis in axes)
    steps = [*finest.get("coordinateTransformations", ()), *pyramid.get("coordinateTransformations", ())]
    sides = np.prod([np.ones(len(axes)), *(step["scale"] for step in steps if "scale" in step)], axis=0)
    x, y = letters.index("X"), letters.index("Y")
    names = [channel.get("label") for channel in about.get("omero", {}).get("channels", ())]
    scale = Scale.of(sides[x], sides[y], axes[x].get("unit", ""), "OME-Zarr metadata")
    return Series.of_array(array, letters, names, scale)
