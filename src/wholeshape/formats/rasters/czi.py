"""Zeiss CZI. Each scene is a series, put together from its tiles at their full resolution."""

from contextlib import ExitStack
from typing import IO, Any

from czifile import CziFile

from wholeshape.core.image import COLOURS
from wholeshape.core.units import MICROMETRE
from wholeshape.formats.limits import Refused, check_decoded, checked_frame
from wholeshape.formats.rasters.planes import Plane
from wholeshape.formats.rasters.series import (
    DEPTH,
    IN_PLANE,
    PAGES,
    TIME,
    Index,
    Raster,
    Scale,
    Series,
    across_planes,
    channels_last,
)


def decode(file: IO[bytes], stack: ExitStack) -> Raster:
    return Raster([_series(scene) for scene in stack.enter_context(CziFile(file)).scenes.values()])


def _series(scene: Any) -> Series:
    sizes, starts = scene.sizes, dict(zip(scene.dims, scene.start, strict=True))
    if scene.dtype.kind == "c" or not {"Y", "X"} <= sizes.keys():
        raise Refused("CZI files of complex numbers or of line scans are not read; save it as OME-TIFF")
    axes, shape = across_planes("".join(scene.dims), scene.shape)

    def read(index: Index) -> Plane:
        plane = scene(**{axis: starts[axis] + at for axis, at in zip(axes, index, strict=True)}) if axes else scene
        check_decoded(plane.nbytes)
        values = plane.asarray(maxworkers=1)
        kept = "".join(axis for axis in plane.dims if axis in IN_PLANE)
        return Plane(channels_last(values[..., : len(COLOURS)] if "S" in sizes else values, kept))

    return Series(
        checked_frame(sizes["Y"], sizes["X"]),
        read,
        "".join(axis if axis in (TIME, DEPTH) else PAGES for axis in axes),
        shape,
        COLOURS if "S" in sizes else list(scene.channels),
        Scale.of(scene.mpp[0], scene.mpp[1], MICROMETRE, "CZI metadata") if scene.mpp else None,
    )
