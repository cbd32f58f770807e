"""MRC, as electron microscopes save it. Rows keep the order that they have in the file."""

from contextlib import ExitStack
from typing import IO

import mrcfile

from wholeshape.formats.rasters.series import DEPTH, PAGES, STAGE, Raster, Scale, Series


def decode(file: IO[bytes], stack: ExitStack) -> Raster:
    mrc = stack.enter_context(mrcfile.mmap(file.name))
    axes = {2: "", 3: DEPTH if mrc.is_volume() else PAGES, 4: STAGE + DEPTH}[mrc.data.ndim]
    width, height = (float(f"{float(mrc.voxel_size[axis]):.7g}") for axis in "xy")
    # Programs that know no scale leave 0 or 1 Å.
    return Raster(
        [Series.of_array(mrc.data, f"{axes}YX", scale=Scale.of(width * (width != 1), height, "Å", "MRC header"))]
    )
