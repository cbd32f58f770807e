"""LabelMe: one JSON file for each image."""

from __future__ import annotations

import json
from base64 import b64decode
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wholeshape.core.masks import Frame, Mask
from wholeshape.formats import polygons
from wholeshape.formats.annotations import Annotations, Entry
from wholeshape.formats.atomic import atomic
from wholeshape.formats.drawing import Drawing, Tally
from wholeshape.formats.limits import reading, stated_frame
from wholeshape.formats.paths import IMAGE_SUFFIXES, Locator, beside, parts
from wholeshape.formats.raster import open_raster
from wholeshape.formats.records import Record, image_reference, record_outlines

VERSION = "5.5.0"  # of LabelMe, whose layout is written
NOT_OUTLINES = {"linestrip": "line strip", "points": "point"}


def recognises(data: Any) -> bool:
    return isinstance(data, dict) and isinstance(data.get("shapes"), list)


def read(path: Path, files: Mapping[Path, dict[str, Any]]) -> Annotations:
    tally, entries = Tally(), []
    for file, data in files.items():
        with reading(file, "LabelMe file"):
            entries.append(_entry(file, data, Drawing(tally), path if path.is_dir() else path.parent))
    whole = all(data.get("masks") == "whole" for data in files.values()) or None
    return Annotations(path, "LabelMe", entries, tuple(tally.labels), tally.notes(path), whole)


def _entry(file: Path, data: dict[str, Any], drawing: Drawing, root: Path) -> Entry:
    for shape in data["shapes"]:
        _draw(drawing, shape, file, whole=data.get("masks") == "whole" or None)
    written = str(data.get("imagePath") or "")
    suffix = Path(written).suffix if Path(written).suffix.lower() in IMAGE_SUFFIXES else ""
    embedded = partial(b64decode, data["imageData"]) if data.get("imageData") else None

    def locate() -> Path | None:
        """A copy inside the file is surer than a namesake in another folder."""
        if suffix and (near := file.with_name(parts(written)[-1])).is_file() and near.stem == file.stem:
            return near
        return beside(file) or (Locator(file, [written])(written) if suffix and not embedded else None)

    name = (file.parent.relative_to(root) / (parts(written)[-1] if suffix else file.name)).as_posix()
    frame = stated_frame(data.get("imageHeight"), data.get("imageWidth"))
    return Entry(name, file, drawing.marks, locate, frame, drawing.extent, embedded, negative=not data["shapes"])


def _draw(drawing: Drawing, shape: dict[str, Any], file: Path, whole: bool | None) -> None:
    kind, points = shape.get("shape_type") or "polygon", polygons.as_ring(shape["points"])
    about = {"label": shape.get("label"), "group": shape.get("group_id"), "whole": whole}
    if shape.get("score") is not None:
        about["score"] = float(shape["score"])
    if kind == "polygon":
        drawing.polygon(points, **about)
    elif kind in ("rectangle", "oriented_rectangle", "rotation"):
        drawing.rectangle(polygons.rectangle(points) if len(points) == 2 else points, **about)
    elif kind == "circle":
        radius = float(np.linalg.norm(points[1] - points[0]))
        drawing.polygon(polygons.ellipse(points[0, 0], points[0, 1], radius, radius), **about)
    elif kind == "mask":
        drawing.add(partial(_pasted, shape["mask"], file, int(points[0, 1]), int(points[0, 0])), **about)
    else:
        drawing.skip(NOT_OUTLINES.get(kind, str(kind)))


def _pasted(png: str, file: Path, top: int, left: int, frame: Frame) -> Mask:
    with open_raster(b64decode(png), file) as raster:
        return Mask.from_crop(raster.read(0).colours().any(2), top, left, frame)


def write(base: Path, record: Record) -> None:
    """Whole shapes, from the back to the front, since LabelMe paints later shapes over earlier ones."""
    shapes = [
        {
            "label": outline.label,
            "points": polygons.join(piece).tolist(),
            "group_id": number,
            "description": "",
            "shape_type": "polygon",
            "flags": {},
            "score": outline.score,
        }
        for number, outline in reversed(list(enumerate(record_outlines(record), 1)))
        for piece in polygons.trace(outline.mask)
    ]
    data = {
        "version": VERSION,
        "flags": {},
        "shapes": shapes,
        "imagePath": image_reference(record, base.parent),
        "imageData": None,
        "imageHeight": record["height"],
        "imageWidth": record["width"],
        "masks": "whole",
    }
    with atomic(f"{base}.json", "ascii") as file:
        file.write(json.dumps(data))
