"""TIFF, OME-TIFF and ImageJ's hyperstacks, of which only the plane that is asked for is decoded."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from wholeshape.formats.limits import Refused, check_decoded, checked_frame
from wholeshape.formats.rasters import tiff_tags
from wholeshape.formats.rasters.planes import INVERTED, Plane
from wholeshape.formats.rasters.series import (
    PAGES,
    STAGE,
    Index,
    Raster,
    Series,
    across_planes,
    channels_last,
    plane_slices,
)

GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
SLIDES = ("svs", "ndpi", "qpi", "bif", "philips")  # their other series show the slide's label and its holder
STAGES = str.maketrans("MR", 2 * STAGE)  # a mosaic's tiles, and a plate's regions
SMOOTH = 16  # of 255: nine in ten of a look-up table's steps are smaller, and few of a photo's palette's


def decode(file: IO[bytes], stack: ExitStack) -> Raster:
    # One file of an OME set stands for its own planes, or each file would give the first plane of the set.
    tiff = stack.enter_context(tifffile.TiffFile(file, _multifile=False))
    if not tiff.series:
        raise Refused("the TIFF file holds no image")
    main = next((one for one in tiff.series if not one.keyframe.is_reduced), tiff.series[0])
    first = main.keyframe
    if tiff.is_imagej and not tiff.is_ome and main.size < tiff_tags.imagej(tiff).get("images", 1) * first.size:
        raise Refused("the file ends before its planes do")
    series = [
        Series(
            checked_frame(one.keyframe.imagelength, one.keyframe.imagewidth),
            partial(_plane, tiff, one),
            *across_planes(one.axes.translate(STAGES), one.shape),
            channels,
            scale,
        )
        for one, (channels, scale) in zip(tiff.series, tiff_tags.descriptions(tiff), strict=True)
        if one is main or not _is_extra(one, main)
    ]
    alike = len({(one.stored, one.planes) for one in series}) == 1 and series[0].planes == 1
    series = [_as_pages(series)] if alike and len(series) > 1 and not tiff.is_ome else series
    return Raster(series, int(first.tags.valueof("Orientation", 1)), lossy=first.compression in JPEG)


def _as_pages(series: Sequence[Series]) -> Series:
    """A stack that was written a plane at a time, each of which tifffile takes for a series."""

    def read(index: Index) -> Plane:
        return series[index[0]].read((0,) * len(series[index[0]].shape))

    return replace(series[0], read=read, axes=PAGES, shape=(len(series),))


def _is_extra(series: Any, first: Any) -> bool:
    """Thumbnails, and the pages of another kind that cameras add, such as a raw copy or a layer of captions."""
    kinds = {(one.dtype, one.keyframe.samplesperpixel) for one in (series, first)}
    return series.keyframe.is_reduced or first.kind in SLIDES or (first.kind != "ome" and len(kinds) > 1)


def _plane(tiff: Any, series: Any, index: Index) -> Plane:
    imagej = tiff_tags.imagej(tiff)
    plane = _interpret(_samples(series, index), series.keyframe, bool(imagej))
    if plane.values.dtype == np.uint16 and [imagej.get(key) for key in ("cf", "c0", "c1")] == [0, -(2**15), 1]:
        plane = replace(plane, values=(plane.values ^ np.uint16(2**15)).view(np.int16))  # ImageJ's signed integers
    return replace(plane, bar=tiff_tags.data_bar(tiff, plane.values))


def _check_complete(page: Any) -> None:
    """tifffile would pad what is missing."""
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > page.parent.filehandle.size:
        raise Refused("the file ends before its pixels do")


def _samples(series: Any, index: Index) -> NDArray[Any]:
    """One plane, as height × width × channels."""
    page, pick = series.keyframe, plane_slices(series.axes, index)
    check_decoded(math.prod(page.chunks) * page.dtype.itemsize)  # a tile may claim to be larger than its image
    split = next((k for k in range(series.ndim, -1, -1) if math.prod(series.shape[k:]) == page.size), 0)
    if not (index and split):
        check_decoded(series.nbytes)
        for one in filter(None, series):
            _check_complete(one)
        return channels_last(series.asarray()[pick], series.axes)
    numbers = np.arange(math.prod(series.shape[:split])).reshape(series.shape[:split])[pick[:split]]
    check_decoded(numbers.size * page.nbytes)
    values = np.stack([_page(series, number) for number in numbers.ravel().tolist()])
    return channels_last(values.reshape(*numbers.shape, *series.shape[split:])[(..., *pick[split:])], series.axes)


def _page(series: Any, number: int) -> NDArray[Any]:
    """A stack of over 4 GB from ImageJ lists only its first page, and the others follow it."""
    page, tiff = series.keyframe, series.keyframe.parent
    if series.dataoffset is not None and page.is_final:
        tiff.filehandle.seek(series.dataoffset + number * page.nbytes)
        return np.asarray(tiff.filehandle.read_array(tiff.byteorder + page.dtype.char, page.size))
    if series[number] is None:
        raise Refused("this plane is missing from the file; it may lie in another file of the set")
    _check_complete(series[number])
    return np.asarray(series.asarray(key=number))


def _interpret(values: NDArray[Any], page: Any, imagej: bool) -> Plane:
    """From samples to grey levels, colours or palette indices."""
    kind, bits = page.photometric, int(np.max(page.bitspersample))
    if kind == PHOTOMETRIC.PALETTE and values.shape[2] == 1:
        colours = (page.colormap.T >> 8 if page.colormap.max() > 255 else page.colormap.T).astype(np.uint8)
        return Plane(values[..., 0].view(f"u{values.itemsize}"), palette=colours, lookup=_is_lookup_table(colours))
    if kind == PHOTOMETRIC.MINISWHITE and bits == 8 and values.dtype == np.uint8 and values.shape[2] == 1:
        return Plane(values[..., 0], palette=INVERTED, lookup=imagej)
    if kind == PHOTOMETRIC.PALETTE or (kind == PHOTOMETRIC.MINISWHITE and imagej):
        return Plane(values)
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


def _is_lookup_table(palette: NDArray[np.uint8]) -> bool:
    steps = np.abs(np.diff(palette.astype(int), axis=0)).max(1)
    return bool(len(palette) > 255 and np.count_nonzero(steps) > 127 and np.quantile(steps, 0.9) < SMOOTH)
