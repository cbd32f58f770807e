"""Reading COCO, with the amodal fields of COCOA, D2SA, UOAIS and KINS. `records` writes it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import Any

from wholeshape.core.examples import Outline
from wholeshape.core.image import Position
from wholeshape.core.masks import Frame, Mask
from wholeshape.core.words import counted
from wholeshape.formats import polygons, rle
from wholeshape.formats.annotations import Annotations, Entry, Marks
from wholeshape.formats.drawing import BOX, IGNORE_LABELS, Tally, affordable, clean_label, gather, keyword
from wholeshape.formats.limits import Refused, check_count, stated_frame
from wholeshape.formats.locator import Locator
from wholeshape.formats.paths import beside

Row = dict[str, Any]

# The supervision library's supercategory. It calls any mask with a hole or two pieces a crowd, and traces the others.
SUPERVISION, TRACED = "common-objects", "traced by supervision"
VISIBLE_FIELDS = ("visible_mask", "inmodal_seg", "i_segm")
AMODAL_FIELDS = frozenset({*VISIBLE_FIELDS, "a_segm", "invisible_mask", "occlude_rate"})


def recognises(data: Any) -> bool:
    return isinstance(data, dict) and isinstance(data.get("images"), list)


def read(path: Path, data: Row) -> Annotations:
    labels = {str(row["id"]): clean_label(row.get("name", row["id"])) for row in data.get("categories") or ()}
    supervised = {row["id"] for row in data.get("categories") or () if row.get("supercategory") == SUPERVISION}
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in data.get("annotations") or ():
        if row.get("category_id") in supervised:
            row = row | {"iscrowd": 0, TRACED: True}
        if "regions" in row:  # COCOA: one row for each person who drew the image, of whom the first is enough
            rows.setdefault(str(row["image_id"]), row["regions"])
        else:
            rows[str(row["image_id"])].append(row)
    ids = {str(image["id"]) for image in data["images"]}
    if len(ids) < len(data["images"]):
        raise Refused("two images have the same id")
    strays = sum(len(rows.pop(key)) for key in rows.keys() - ids)
    info = data.get("info")
    masks = info.get("masks") if isinstance(info, dict) else None
    said = keyword(masks, ("whole", "visible"), "info.masks") == "whole" if masks else None
    tally, whole = _survey(list(rows.values()), labels, said)
    locate = Locator(path, [str(image["file_name"]) for image in data["images"]])
    entries = [
        Entry(
            name.replace("\\", "/"),
            path,
            partial(decode, rows.get(str(image["id"]), []), labels, whole, background=image.get("background")),
            partial(locate, name),
            stated_frame(image.get("height"), image.get("width")),
            negative=bool(image.get("negative")),
            examined=True,
            partial=bool(image.get("partial")),
            position=Position(**image["position"]) if isinstance(image.get("position"), dict) else None,
            id=image["id"],
        )
        for image, name in zip(data["images"], locate.names, strict=True)
    ]
    notes = (f"Left out {counted(strays, 'annotation')} of images that the file does not list.",) if strays else ()
    names = tuple(name for name in dict.fromkeys([*labels.values(), *tally.labels]) if name not in IGNORE_LABELS)
    categories = {labels[str(row["id"])]: row["id"] for row in data.get("categories") or ()}
    return Annotations(path, "COCO", entries, names, tally.notes(path) + notes, whole, categories=categories)


def recognises_regions(data: Any) -> bool:
    return isinstance(data, dict) and isinstance(data.get("regions"), list) and "filename" not in data


def read_regions(path: Path, files: Mapping[Path, Row]) -> Annotations:
    """COCOA with one file for each image, which has the same stem."""
    tally, _ = _survey([data["regions"] for data in files.values()], {}, True)
    entries = [
        Entry((beside(file) or file).name, file, partial(decode, data["regions"], {}, True), partial(beside, file))
        for file, data in files.items()
    ]
    return Annotations(path, "COCOA", entries, tuple(tally.labels), tally.notes(path), whole=True)


def _survey(
    images: Sequence[Sequence[Row]], labels: Mapping[str, str], whole: bool | None
) -> tuple[Tally, bool | None]:
    """Counts the objects without decoding them. Amodal fields say that masks are whole, if the file hasn't said."""
    tally = Tally()
    for rows in images:
        check_count(len(rows))
        drawn = list(filter(_shape, rows))
        tally.labels.update([_label(row, labels) for row in drawn])
        if len(drawn) < len(rows):
            tally.skipped.update(BOX if row.get("bbox") else "point" for row in rows if not _shape(row))
        if whole is None and any("whole" not in row for row in filterfalse(AMODAL_FIELDS.isdisjoint, rows)):
            whole = True
    return tally, whole


def _shape(row: Row) -> Any:
    shape = row.get("a_segm") or row.get("segmentation")
    return None if shape == [[]] else shape


def _label(row: Row, labels: Mapping[str, str]) -> str:
    key = row.get("category_id")
    return labels.get(str(key)) or clean_label(row.get("name", key if labels else None))


def decode(
    rows: Sequence[Row], labels: Mapping[str, str], whole: bool | None, frame: Frame, background: Any = None
) -> Marks:
    """One image's annotations. Crowds, and objects whose outline is missing or broken, become its ignore region."""
    objects: list[Row] = []
    unknown: list[Row] = []
    for row in rows:
        sound = _shape(row) and not _broken(_shape(row)) and not _is_crowd(row)
        (objects if sound and _label(row, labels) not in IGNORE_LABELS else unknown).append(row)
    marks = gather(
        (_outline(row, _label(row, labels), whole, frame) for row in objects),
        (_extent(row, frame) for row in unknown),
        _mask(background, frame) if background else None,
    )
    return replace(marks, empty=marks.empty + sum(_broken(_shape(row)) for row in unknown))


def _is_crowd(row: Row) -> bool:
    """CVAT sets `iscrowd` on every brush mask, only because it is RLE. Its `attributes` give it away."""
    attributes = row.get("attributes")
    brushed = isinstance(attributes, dict) and "occluded" in attributes and isinstance(_shape(row), dict)
    return row.get("iscrowd") not in (None, 0, "0") and not brushed


def _rings(shape: Sequence[Any]) -> list[polygons.Ring]:
    return [polygons.as_ring(ring) for ring in (shape if isinstance(shape[0], list) else [shape])]


def _broken(shape: Any) -> bool:
    return bool(shape) and isinstance(shape, list) and not all(polygons.finite(ring).all() for ring in _rings(shape))


def _mask(shape: Any, frame: Frame, traced: bool = False) -> Mask:
    if not isinstance(shape, dict):
        fill = polygons.fill_contour if traced else polygons.fill
        return Mask.union(affordable(fill(ring, frame) for ring in _rings(shape)), frame)
    height, width = map(int, shape["size"])
    if (height, width) != frame:
        raise Refused(f"a mask is {width}×{height} pixels, but its image is {frame[1]}×{frame[0]}")
    return rle.decode(shape)


def _extent(row: Row, frame: Frame) -> Mask:
    """Where something lies that is no outline."""
    shape = _shape(row)
    if shape and not _broken(shape):
        return _mask(shape, frame)
    if shape:
        points = [point for ring in _rings(shape) for point in ring[polygons.finite(ring)]]
    else:
        x, y, width, height = map(float, row.get("bbox") or (0, 0, 0, 0))
        points = [[x, y], [x + width, y + height]]
    return polygons.fill(polygons.rectangle(polygons.as_ring(points)), frame) if points else Mask.blank(frame)


def _outline(row: Row, label: str, whole: bool | None, frame: Frame) -> Outline:
    mask, visible = _mask(_shape(row), frame, TRACED in row), None
    whole = row["whole"] if isinstance(row.get("whole"), bool) else whole  # a file may mix drawn and found objects
    if seen := next(filter(None, map(row.get, VISIBLE_FIELDS)), None):
        visible = _mask(seen, frame)
    elif row.get("invisible_mask"):
        visible = mask - _mask(row["invisible_mask"], frame)
    elif whole and row.get("occlude_rate") == 0:  # COCOA gives no visible mask where nothing is hidden
        visible = mask
    return Outline(
        mask,
        label,
        whole,
        visible,
        order=None if row.get("order") is None else int(row["order"]),
        score=1.0 if row.get("score") is None else float(row["score"]),
        center=_pair(row.get("center")),
        area_interval=_pair(row.get("area_interval")),
    )


def _pair(values: Any) -> tuple[float, float] | None:
    return (float(values[0]), float(values[1])) if values else None
