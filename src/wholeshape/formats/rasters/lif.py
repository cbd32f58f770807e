"""Leica LIF. Each image of the project is a series, and so is each tile of a scan."""

import itertools
import re
from contextlib import ExitStack
from typing import IO, Any

import numpy as np
from liffile import LifFile

from wholeshape.core.image import COLOURS
from wholeshape.formats.limits import check_decoded, checked_frame
from wholeshape.formats.rasters.planes import Plane
from wholeshape.formats.rasters.series import PAGES, STAGE, Index, Raster, Scale, Series

KINDS = {"T": "T", "Z": "Z", "M": STAGE}


def decode(file: IO[bytes], stack: ExitStack) -> Raster:
    images = stack.enter_context(LifFile(file)).images
    return Raster([_series(image) for image in images if not image.is_flim and {"Y", "X"} <= image.sizes.keys()])


def _series(image: Any) -> Series:
    sizes = image.sizes
    colours = [axis for axis in sizes if axis.startswith("C")]
    axes = [axis for axis in sizes if axis not in ("Y", "X", "S", *colours)]
    channels = list(itertools.product(*(range(sizes[axis]) for axis in colours)))

    def read(index: Index) -> Plane:
        check_decoded(len(channels) * sizes["Y"] * sizes["X"] * image.itemsize)
        if image.dims[-2:] != ("Y", "X") and image.dims[-3:] != ("Y", "X", "S"):  # channels alternate line by line
            check_decoded(image.nbytes)
            return Series.of_array(image.asarray(), "".join(KINDS.get(a, a[0]) for a in sizes)).read(index)
        places = (dict(zip([*axes, *colours], (*index, *channel), strict=True)) for channel in channels)
        return Plane(np.dstack([image.frame(**place) for place in places]))

    # A channel without a dye's name goes by the colour that it was given.
    described = image.xml_element.findall("./Data/Image/ImageDescription/Channels/ChannelDescription")
    names = COLOURS if "S" in sizes else [channel.get("LUTName") for channel in described]
    dyes = [str(name) for name in image.coords.get("C", ())]
    if len(dyes) == len(channels) and not any(re.fullmatch(r"(Ch)?\d+", dye) for dye in dyes) and "S" not in sizes:
        names = dyes
    width, height = (abs(np.diff(image.coords[axis][:2]).item()) if axis in image.coords else 0 for axis in "XY")
    return Series(
        checked_frame(sizes["Y"], sizes["X"]),
        read,
        "".join(KINDS.get(axis, PAGES) for axis in axes),
        tuple(sizes[axis] for axis in axes),
        names,
        Scale.of(width, height, "m", "LIF metadata"),
    )
