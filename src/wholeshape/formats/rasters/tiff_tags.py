"""What programs and instruments write into a TIFF file: the scale, the channels' names and the data bar."""

import re
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from tifffile import PHOTOMETRIC, RESUNIT

from wholeshape.core.image import COLOURS
from wholeshape.core.units import INCH, MICROMETRE, metres
from wholeshape.formats.rasters.series import Scale

Description = tuple[Sequence[str | None], Scale | None]

OLYMPUS_TAG = 33560
DRAWN = 8  # the most grey levels in a row of a data bar; a scanned row has many more


def descriptions(tiff: Any) -> list[Description]:
    """The channels' names and the scale of each series."""
    images = ElementTree.fromstring(tiff.ome_metadata).findall(".//{*}Pixels") if tiff.is_ome else []
    described = [_ome(pixels) for pixels in images]
    if len(described) != len(tiff.series):  # one file of a set, whose images may differ
        described = [described[0] if described and described.count(described[0]) == len(described) else ((), None)]
        described *= len(tiff.series)
    named, scaled = _names(tiff), _scale(tiff)
    return [
        (COLOURS if _is_coloured(series) else names if any(names) else named, scale or scaled)
        for series, (names, scale) in zip(tiff.series, described, strict=True)
    ]


def _is_coloured(series: Any) -> bool:
    return "S" in series.axes or (series.keyframe.photometric == PHOTOMETRIC.PALETTE and "C" not in series.axes)


def imagej(tiff: Any) -> dict[str, Any]:
    return tiff.imagej_metadata or {}


def _ome(pixels: ElementTree.Element) -> Description:
    sides = [float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "XY"]
    across = pixels.get("PhysicalSizeXUnit", MICROMETRE)
    down = (metres(pixels.get("PhysicalSizeYUnit", across)) or 0) / (metres(across) or 1)
    names = [channel.get("Name") or channel.get("Fluor") for channel in pixels.findall("{*}Channel")]
    return names, Scale.of(sides[0], sides[1] * down, across, "OME metadata")


def _names(tiff: Any) -> Sequence[str | None]:
    if tiff.is_lsm:
        return list((tiff.lsm_metadata.get("ChannelColors") or {}).get("ColorNames", ()))
    if tiff.is_micromanager:
        return list(tiff.micromanager_metadata.get("Summary", {}).get("ChNames", ()))
    # ImageJ labels each slice. Those that Bio-Formats makes up, such as "c:1/2 - a.czi", name no channel.
    labels = np.atleast_1d(imagej(tiff).get("Labels", ()))[: imagej(tiff).get("channels", 0)]
    return [None if re.match(r"[czt]:\d", label) else str(label).partition("\n")[0] for label in labels]


def _scale(tiff: Any) -> Scale | None:
    """A plain TIFF's dots per inch are about printing, and are left alone."""
    page = tiff.pages.first
    if scale := _imagej_scale(tiff):
        return scale
    if tiff.is_fei and (scan := tiff.fei_metadata.get("Scan")):
        return Scale.of(scan.get("PixelWidth"), scan.get("PixelHeight"), "m", "FEI tag")
    if tiff.is_sem and len(stated := tiff.sem_metadata.get("ap_image_pixel_size", ())) == 3:
        return Scale.of(stated[1], None, stated[2], "Zeiss tag")
    if tiff.is_sem and len(stated := tiff.sem_metadata.get("", ())) > 3:  # older files state it at 1024 pixels a row
        return Scale.of(stated[3] * 1024 / page.imagewidth, None, "m", "Zeiss tag")
    if tiff.is_lsm:
        return Scale.of(tiff.lsm_metadata["VoxelSizeX"], tiff.lsm_metadata["VoxelSizeY"], "m", "Zeiss LSM tag")
    if tiff.is_svs and (found := re.search(r"\|MPP = ([\d.]+)", page.description)):
        return Scale.of(found[1], None, MICROMETRE, "Aperio description")
    for series in tiff.series:  # Olympus puts its tag on the raw copy, which may follow the picture
        tag = series.keyframe.tags.valueof(OLYMPUS_TAG)
        if isinstance(tag, dict) and series.keyframe.imagewidth == page.imagewidth:
            return Scale.of(tag.get("pixelsizex"), tag.get("pixelsizey"), "m", "Olympus tag")
    return None


def _imagej_scale(tiff: Any) -> Scale | None:
    page, unit = tiff.pages.first, str(imagej(tiff).get("unit", ""))
    across, down = page.resolution
    # ImageJ keeps the dots per inch of any file that it opened. A scale that someone has set is no whole number.
    if not (across and down) or (metres(unit) == INCH and abs(across - round(across)) < 1e-3):
        return None
    if unit == "um" and page.resolutionunit == RESUNIT.CENTIMETER:  # Micro-Manager's way, which ImageJ knows
        return Scale.of(1 / across, 1 / down, "cm", "Micro-Manager calibration")
    return Scale.of(1 / across, 1 / down, unit, "ImageJ calibration")


def data_bar(tiff: Any, values: NDArray[Any]) -> int:
    """The rows at the bottom of a scanning electron micrograph that hold text, and not the specimen."""
    height = len(values)
    if tiff.is_fei:
        scanned = tiff.fei_metadata.get("Image", {}).get("ResolutionY", height)
        return height - scanned if height / 2 < scanned < height else 0
    if not tiff.is_sem:
        return 0
    # Zeiss draws its bar over the picture, and does not say where.
    rows = np.sort(np.atleast_3d(values)[-(height // 3) :, :, 0], axis=1)
    drawn = np.count_nonzero(np.diff(rows, axis=1), axis=1) < DRAWN
    bars = (len(drawn) - top for top in np.flatnonzero(drawn[1:] & ~drawn[:-1]) + 1 if drawn[top:].mean() > 0.8)
    return int(next(bars, 0))
