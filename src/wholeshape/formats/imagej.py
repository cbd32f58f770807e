"""ImageJ's regions of interest: .roi files, and the RoiSet.zip that its ROI Manager saves."""

import json
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import tifffile
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from wholeshape.core.errors import InputError
from wholeshape.core.examples import Outline
from wholeshape.core.image import Position
from wholeshape.core.masks import Frame, Mask
from wholeshape.formats import polygons, sidecars
from wholeshape.formats.annotations import Annotations
from wholeshape.formats.atomic import atomic
from wholeshape.formats.drawing import Drawing, Tally
from wholeshape.formats.limits import check_count, check_size, checked_frame, read_bytes, reading
from wholeshape.formats.paths import TIFF_SUFFIXES, is_clutter, parts, words
from wholeshape.formats.polygons import CURVE_POINTS, Ring
from wholeshape.formats.records import Record, image_reference, stored_outlines
from wholeshape.formats.sidecars import Slice

CLOSED = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
MOVE, LINE, QUAD, CUBIC, CLOSE = range(5)  # the steps of a composite shape's path, as in Java's PathIterator


def recognises(path: Path) -> bool:
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with reading(path, "ZIP file"), zipfile.ZipFile(path) as archive:
            return bool(_members(archive) or _about(archive))
    return path.suffix.lower() == ".roi"


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    found = (member for member in archive.infolist() if member.filename.lower().endswith(".roi"))
    return [member for member in found if not any(map(is_clutter, parts(member.filename)))]


def _about(archive: zipfile.ZipFile) -> dict[str, Any]:
    """ROIs don't say whose they are, so our own archives name the image and its size in their comment."""
    with suppress(ValueError, KeyError, TypeError):
        about = json.loads(archive.comment)
        return {
            "image": str(about["image"]),
            "frame": checked_frame(about["height"], about["width"]),
            "position": Position(**about["position"]) if about.get("position") else None,
            "upright": not about.get("stored"),  # as release 0.2.0 wrote them
        }
    return {}


def _load(path: Path) -> tuple[list[ImagejRoi], dict[str, Any]]:
    if path.suffix.lower() == ".roi":
        return [ImagejRoi.frombytes(read_bytes(path))], {}
    if path.suffix.lower() in TIFF_SUFFIXES:
        return _overlay(path), {}
    with zipfile.ZipFile(path) as archive:
        members = _members(archive)
        check_count(len(members))
        check_size(sum(member.file_size for member in members))
        return [ImagejRoi.frombytes(archive.read(member)) for member in members], _about(archive)


def read(path: Path, files: Sequence[Path]) -> Annotations:
    """From ROI files, or from TIFF files with overlays. Files that belong to one image are read together."""
    root, images = sidecars.images_near(path)
    tally, owners = Tally(), {}
    drawings: dict[Path, dict[Slice | Position | None, Drawing]] = defaultdict(dict)
    for file in files:
        with reading(file, "ImageJ ROI file"):
            rois, about = _load(file)
            meant = file.parent / about["image"] if about else file if file.suffix.lower() in TIFF_SUFFIXES else None
            image = meant if meant and meant.exists() else sidecars.image_of(file, images, files)
            key = image or meant or (file if file.suffix.lower() == ".zip" else file.parent)
            for roi in rois:
                _draw(drawings[key].setdefault(about.get("position") or _slice(roi), Drawing(tally)), roi)
        owners[key] = file, image, about
    entries = []
    for key, (file, image, about) in owners.items():
        name = key.relative_to(root).as_posix() if key.is_relative_to(root) and key != root else key.name
        planes = drawings[key] or {about.get("position"): Drawing(Tally())}
        found = sidecars.entries(name, file, image, planes, about.get("upright", False))
        entries += [replace(entry, stated=about.get("frame")) for entry in found]
    return Annotations(path, "ImageJ ROIs", entries, tuple(tally.labels), tally.notes(path))


def has_overlay(path: Path) -> bool:
    """Whether a TIFF file has ROIs saved in it. One that cannot be read is reported in its turn."""
    with suppress(InputError), reading(path, "image"):
        return path.suffix.lower() in TIFF_SUFFIXES and bool(_overlay(path))
    return False


def _overlay(path: Path) -> list[ImagejRoi]:
    """The overlay's ROIs or, without any, the selection that the image was saved with."""
    with tifffile.TiffFile(path) as tiff:
        saved = (tiff.imagej_metadata or {}).get("Overlays") or (tiff.imagej_metadata or {}).get("ROI") or []
    return list(map(ImagejRoi.frombytes, [saved] if isinstance(saved, bytes) else saved))


def _slice(roi: ImagejRoi) -> Slice | None:
    """ImageJ counts from 1, and 0 is every slice."""
    if roi.z_position or roi.t_position:
        return Slice(max(roi.t_position - 1, 0), max(roi.z_position - 1, 0))
    return Slice(number=roi.position - 1) if roi.position else None


def area(path: Path, frame: Frame) -> Mask | None:
    """The pixels that a file's ROIs enclose, rectangles too. None if they are all lines and points."""
    drawing = Drawing(Tally())
    with reading(path, "ImageJ ROI file"):
        for roi in _load(path)[0]:
            _draw(drawing, roi)
        masks = [outline.mask for outline in drawing.marks(frame).outlines]
    return Mask.union(masks, frame) if drawing.objects else None


def _draw(drawing: Drawing, roi: ImagejRoi) -> None:
    props = dict(line.split(": ", 1) for line in roi.props.splitlines() if ": " in line)
    about: dict[str, Any] = {"label": unquote(props.get("label", f"group {roi.group}" if roi.group else ""))}
    if props.get("masks") == "whole":
        about |= {"whole": True, "score": float(props["score"]), "order": int(props["order"]) or None}
    bounds = roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top
    x, y, width, height = (roi.xd, roi.yd, roi.widthd, roi.heightd) if roi.subpixelrect else bounds
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
        drawing.skip("caption")
    elif roi.multi_coordinates is not None:
        drawing.polygon(polygons.join(_path_rings(roi.multi_coordinates.tolist())), **about)
    elif roi.roitype in CLOSED:
        ring = polygons.as_ring(roi.coordinates())
        drawing.polygon(_spline(ring) if roi.options & ROI_OPTIONS.SPLINE_FIT else ring, **about)
    elif roi.roitype == ROI_TYPE.OVAL:
        drawing.polygon(polygons.ellipse(x + width / 2, y + height / 2, width / 2, height / 2), **about)
    elif roi.roitype == ROI_TYPE.RECT and roi.rounded_rect_arc_size > 0:
        radii = np.minimum(roi.rounded_rect_arc_size, [width, height]) / 2
        corners = polygons.ellipse(0, 0, radii[0], radii[1])
        half = np.array([width, height]) / 2
        drawing.polygon(corners + np.copysign(half - radii, corners) + half + (x, y), **about)
    elif roi.roitype == ROI_TYPE.RECT:
        drawing.rectangle(polygons.rectangle(polygons.as_ring([x, y, x + width, y + height])), **about)
    else:
        drawing.skip("point" if roi.roitype == ROI_TYPE.POINT else "line")


def _spline(knots: Ring) -> Ring:
    """The smooth closed curve that "Fit Spline" shows. The file holds only its knots."""
    from scipy.interpolate import CubicSpline

    closed = np.vstack([knots, knots[:1]])
    steps = np.sqrt(np.linalg.norm(np.diff(closed, axis=0), axis=1)).clip(1e-3)
    along = np.append(0, np.cumsum(steps))
    return CubicSpline(along, closed, bc_type="periodic")(np.linspace(0, along[-1], CURVE_POINTS * len(knots)))


def _path_rings(path: list[float]) -> list[Ring]:
    """A composite shape's rings. roifile's own parser stops at curves, which combined ovals have."""
    rings: list[list[Any]] = []
    at = 0
    while at < len(path):
        step = int(path[at])
        count = {MOVE: 1, LINE: 1, QUAD: 2, CUBIC: 3, CLOSE: 0}[step]
        points = polygons.as_ring(path[at + 1 : at + 1 + 2 * count])
        at += 1 + 2 * count
        if step == MOVE:
            rings.append([])
        rings[-1].extend(polygons.bezier(np.vstack([rings[-1][-1], points])) if count > 1 else points)
    return [np.array(ring) for ring in rings]


def write(base: Path, record: Record) -> None:
    """Whole shapes, numbered from the front. One with holes or several pieces is a composite ROI."""
    about = {"image": image_reference(record, base.parent), "height": record["height"], "width": record["width"]}
    with atomic(f"{base}_RoiSet.zip") as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = json.dumps(about | {"position": record["position"], "stored": True}).encode()
        for number, outline in enumerate(stored_outlines(record), 1):
            roi = _roi(outline)
            if position := record["position"]:
                z = position.get("z", 0 if "time" in position else position["plane"])
                roi.z_position, roi.t_position = 0 if z == "max" else z + 1, position.get("time", -1) + 1
            roi.name = f"{number:04}-{'_'.join(words(outline.label))}"  # the ROI Manager shows, and saves by, this
            archive.writestr(zipfile.ZipInfo(f"{roi.name}.roi"), roi.tobytes(), zipfile.ZIP_DEFLATED)


def _roi(outline: Outline) -> ImagejRoi:
    rings = [ring for piece in polygons.trace(outline.mask) for ring in piece]
    if len(rings) == 1:
        roi = ImagejRoi.frompoints(rings[0])
        roi.roitype = ROI_TYPE.POLYGON
    else:
        steps = [
            np.append(np.column_stack([np.where(np.arange(len(ring)), LINE, MOVE), ring]), CLOSE) for ring in rings
        ]
        roi = ImagejRoi(roitype=ROI_TYPE.RECT, multi_coordinates=np.concatenate(steps).astype(np.float32))
        roi.top, roi.left, roi.bottom, roi.right = outline.mask.box
        roi.shape_roi_size = sum(map(len, steps))
    roi.props = f"label: {quote(outline.label)}\nmasks: whole\nscore: {outline.score}\norder: {outline.order or 0}\n"
    return roi
