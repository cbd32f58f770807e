"""Nikon ND2. Each position of the stage is a series."""

import math
from contextlib import ExitStack
from typing import IO, Any

import numpy as np
from nd2 import ND2File

from wholeshape.core.image import COLOURS
from wholeshape.core.units import MICROMETRE
from wholeshape.formats.limits import Refused, check_decoded, checked_frame
from wholeshape.formats.rasters.planes import Plane
from wholeshape.formats.rasters.series import (
    IN_PLANE,
    Index,
    Raster,
    Scale,
    Series,
    across_planes,
    channels_last,
)


def decode(file: IO[bytes], stack: ExitStack) -> Raster:
    nd2: Any = stack.enter_context(ND2File(file))  # type: ignore[arg-type]
    sizes = nd2.sizes
    axes, shape = across_planes("".join(sizes), list(sizes.values()))

    def read(index: Index) -> Plane:
        check_decoded(math.prod(sizes.get(axis, 1) for axis in IN_PLANE) * nd2.dtype.itemsize)
        values = np.array(nd2.read_frame(np.ravel_multi_index(index, shape) if index else 0))  # not a view of the file
        if not values.any():  # which is what the library gives for a frame that is not there
            raise Refused("this plane is missing from the file, or blank; its acquisition may have been stopped")
        return Plane(channels_last(values[..., ::-1] if nd2.is_rgb else values, "".join(sizes)))  # blue comes first

    channels = nd2.metadata.channels or []
    # Without a calibration, the file states a pixel of 1 µm.
    calibrated = channels and channels[0].volume.axesCalibrated[0]
    width, height, _ = nd2.voxel_size()
    scale = Scale.of(width, height, MICROMETRE, "ND2 metadata") if calibrated else None
    names = COLOURS if nd2.is_rgb else [channel.channel.name for channel in channels]
    return Raster([Series(checked_frame(sizes["Y"], sizes["X"]), read, axes, shape, names, scale)])
