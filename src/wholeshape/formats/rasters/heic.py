"""Phones' HEIC. The library turns the photo upright. A portrait's depth map and other extras are left alone."""

from contextlib import ExitStack
from typing import IO

import numpy as np
from pi_heif import open_heif

from wholeshape.core.image import COLOURS
from wholeshape.formats.limits import checked_frame
from wholeshape.formats.rasters.planes import Plane
from wholeshape.formats.rasters.series import Raster, Series


def decode(file: IO[bytes], stack: ExitStack) -> Raster:
    photo = open_heif(file)
    frame = checked_frame(*photo.size[::-1])
    return Raster([Series(frame, lambda _: Plane.of(np.array(photo), photo.has_alpha), channels=COLOURS)], lossy=True)
