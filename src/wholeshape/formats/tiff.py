"""TIFF, OME-TIFF and ImageJ's hyperstacks, of which only the plane that is asked for is decoded."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from wholeshape.formats.limits import Refused, check_decoded, checked_frame
from wholeshape.formats.planes import INVERTED, Plane, Raster

IN_PLANE = "YXCS"  # rows, columns, channels, samples: every other axis counts planes
GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
SQUARE = 0.01  # pixels whose sides differ by more than this have no one size
IMAGEJ_MICRONS = ("micron", "microns", "um", "\\u00B5m")


@contextmanager
def open_tiff(file: IO[bytes]) -> Iterator[Raster]:
    # One file of an OME set stands for its own planes, or each file would give the first plane of the set.
    with tifffile.TiffFile(file, _multifile=False) as tiff:
        series = [one for one in tiff.series if not one.keyframe.is_reduced] or tiff.series  # less thumbnails
        if not series:
            raise Refused("the TIFF file holds no image")
        counts = [math.prod(n for axis, n in _axes(one) if axis not in IN_PLANE) for one in series]
        firsts = [0, *accumulate(counts)]

        def read(index: int) -> Plane:
            which = bisect_right(firsts, index) - 1
            return _interpret(_decode(series[which], index - firsts[which]), series[which].keyframe)

        page = series[0].keyframe
        size, unit = _pixel_size(tiff)
        yield Raster(
            checked_frame(page.imagelength, page.imagewidth),
            read,
            planes=firsts[-1],
            orientation=int(page.tags.valueof("Orientation", 1)),
            lossy=page.compression in JPEG,
            pixel_size=size,
            unit=unit,
        )


def _axes(series: Any) -> list[tuple[str, int]]:
    return list(zip(series.axes, series.shape, strict=True))


def _end(page: Any) -> int:
    return max(start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=True))


def _decode(series: Any, index: int) -> NDArray[Any]:
    """One plane, as height × width × channels."""
    page, axes = series.keyframe, _axes(series)
    frame = checked_frame(page.imagelength, page.imagewidth)
    check_decoded(math.prod(page.chunks) * page.dtype.itemsize)  # a tile may claim to be larger than its image
    if series[-1] is not None and _end(series[-1]) > page.parent.filehandle.size:  # tifffile would pad it
        raise Refused("the file ends before its pixels do")
    across = [n for axis, n in axes if axis not in IN_PLANE]
    place = iter(np.unravel_index(index, across) if across else ())
    pick = tuple(slice(None) if axis in IN_PLANE else next(place) for axis, _ in axes)
    split = next((k for k in range(len(axes), -1, -1) if math.prod(series.shape[k:]) == page.size), 0)
    if across and split and len(series) == math.prod(series.shape[:split]):
        numbers = np.arange(len(series)).reshape(series.shape[:split])[pick[:split]]
        check_decoded(numbers.size * page.nbytes)
        values = series.asarray(key=numbers.ravel().tolist()).reshape(*numbers.shape, *series.shape[split:])
        values = values[(..., *pick[split:])]
    else:
        check_decoded(series.nbytes)
        values = series.asarray()[pick]
    kept = [axis for axis, _ in axes if axis in IN_PLANE]
    return values.transpose([kept.index(axis) for axis in IN_PLANE if axis in kept]).reshape(*frame, -1)


def _interpret(values: NDArray[Any], page: Any) -> Plane:
    """From samples to grey levels, colours or palette indices."""
    kind, bits = page.photometric, int(np.max(page.bitspersample))
    if kind == PHOTOMETRIC.PALETTE:
        colours = page.colormap.T >> 8 if page.colormap.max() > 255 else page.colormap.T
        return Plane(values[..., 0].astype(np.uint16), palette=colours.astype(np.uint8))
    if kind == PHOTOMETRIC.MINISWHITE and bits == 8 and values.dtype == np.uint8 and values.shape[2] == 1:
        return Plane(values[..., 0], palette=INVERTED)
    if bits < 8:
        values, bits = (values * (255 / (2**bits - 1))).round().astype(np.uint8), 8
    alpha = None
    if tuple(page.extrasamples[-1:]) in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,)):
        values, alpha = values[..., :-1], values[..., -1]
    full = 2**bits - 1 if values.dtype.kind == "u" else 0
    if kind == PHOTOMETRIC.MINISWHITE:
        values = full - values
    elif kind == PHOTOMETRIC.SEPARATED and full and values.shape[2] >= 4:
        values = ((full - values[..., :3]) * (1 - values[..., 3:4] / np.float32(full))).round().astype(values.dtype)
    elif kind == PHOTOMETRIC.RGB or (kind == PHOTOMETRIC.YCBCR and page.compression in JPEG):
        values = values[..., :3] if values.shape[2] == page.samplesperpixel else values
    elif kind not in GREY:
        raise Refused(f"TIFF colours of the kind {getattr(kind, 'name', kind)} are not read; save it as RGB or grey")
    return Plane(values, alpha=alpha)


def _pixel_size(tiff: Any) -> tuple[float | None, str]:
    """From OME's or ImageJ's calibration. A plain TIFF's dots per inch are about printing, and are left alone."""
    wide = high = 0.0
    unit = "px"
    if tiff.is_ome and (pixels := ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")) is not None:
        wide = float(pixels.get("PhysicalSizeX", 0))
        high, unit = float(pixels.get("PhysicalSizeY", wide)), pixels.get("PhysicalSizeXUnit", "µm")
    elif tiff.is_imagej and "unit" in tiff.imagej_metadata:
        wide, high = (1 / dots if dots else 0 for dots in tiff.pages.first.resolution)
        unit = str(tiff.imagej_metadata["unit"])
    if not 0 < wide < math.inf or not math.isclose(wide, high, rel_tol=SQUARE) or unit.startswith(("px", "pixel")):
        return None, "px"
    return wide, "µm" if unit in IMAGEJ_MICRONS else unit
