"""Gatan DigitalMicrograph's DM3 and DM4."""

from contextlib import ExitStack
from typing import IO

from ncempy.io.dm import fileDM

from wholeshape.core.units import metres
from wholeshape.formats.rasters.series import DEPTH, PAGES, TIME, Raster, Scale, Series

SECONDS = ("s", "ms", "min")


def decode(file: IO[bytes], stack: ExitStack) -> Raster:
    dm = stack.enter_context(fileDM(file.name, on_memory=False))
    series, thumbnails = [], dm.numObjects > 1
    for number in range(dm.numObjects - thumbnails):
        if dm.dataShape[number + thumbnails] < 2:  # a spectrum
            continue
        values, first = dm.getMemmap(number), sum(dm.dataShape[: number + thumbnails])
        sides, units = (listed[first : first + values.ndim] for listed in (dm.scale, dm.scaleUnit))  # x comes first
        axes = "".join(DEPTH if metres(unit) else TIME if unit in SECONDS else PAGES for unit in units[:1:-1])
        series.append(Series.of_array(values, f"{axes}YX", scale=Scale.of(sides[0], sides[1], units[0], "Gatan tags")))
    return Raster(series)
