"""LabelMe: one JSON file for each image."""

import json
from base64 import b64decode
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wholeshape.core.image import Position
from wholeshape.core.masks import Frame, Mask
from wholeshape.formats import polygons
from wholeshape.formats.annotations import Annotations, Entry
from wholeshape.formats.atomic import atomic
from wholeshape.formats.drawing import Drawing, Tally, keyword
from wholeshape.formats.limits import reading, stated_frame
from wholeshape.formats.locator import Locator
from wholeshape.formats.paths import IMAGE_SUFFIXES, beside, parts
from wholeshape.formats.rasters.opening import open_raster
from wholeshape.formats.records import Record, image_reference, record_outlines

VERSION = "5.5.0"  # of LabelMe, whose layout is written
RECTANGLES = ("rectangle", "oriented_rectangle", "rotation")
NOT_OUTLINES = {"line": "line", "linestrip": "line strip", "point": "point", "points": "point"}
KINDS = ("polygon", "circle", "mask", *RECTANGLES, *NOT_OUTLINES)


def recognises(data: Any) -> bool:
    return isinstance(data, dict) and isinstance(data.get("shapes"), list)


def read(path: Path, files: Mapping[Path, dict[str, Any]]) -> Annotations:
    root = path if path.is_dir() else path.parent
    names = {file: _image_name(data) for file, data in files.items()}
    locators = {file.parent: Locator(file, list(filter(None, names.values()))) for file in _one_a_folder(files)}
    tally, entries = Tally(), []
    for file, data in files.items():
        with reading(file, "LabelMe file"):
            drawing = Drawing(tally)
            for shape in data["shapes"]:
                _draw(drawing, shape, file, whole=data.get("masks") == "whole" or None)
            embedded = partial(b64decode, data["imageData"]) if data.get("imageData") else None
            entry = Entry(
                file.with_name(parts(names[file] or file)[-1]).relative_to(root).as_posix(),
                file,
                drawing.marks,
                partial(_locate, file, names[file], None if embedded else locators[file.parent]),
                stated_frame(data.get("imageHeight"), data.get("imageWidth")),
                drawing.extent,
                embedded,
                negative=not data["shapes"],
                position=Position(**data["position"]) if data.get("position") else None,
            )
        entries.append(entry)
    whole = all(data.get("masks") == "whole" for data in files.values()) or None
    return Annotations(path, "LabelMe", entries, tuple(tally.labels), tally.notes(path), whole)


def _one_a_folder(files: Iterable[Path]) -> Iterable[Path]:
    return {file.parent: file for file in files}.values()


def _image_name(data: dict[str, Any]) -> str:
    name = str(data.get("imagePath")).replace("\\", "/")
    return name if Path(name).suffix.lower() in IMAGE_SUFFIXES else ""


def _locate(file: Path, name: str, search: Locator | None) -> Path | None:
    """There is no search if the file holds a copy of its image, which is surer than a namesake in another folder."""
    if name and (file.parent / name).is_file():
        return file.parent / name
    return beside(file) or (search(name) if name and search else None)


def _draw(drawing: Drawing, shape: dict[str, Any], file: Path, whole: bool | None) -> None:
    kind = keyword(shape.get("shape_type") or "polygon", KINDS, "shape_type")
    points = polygons.as_ring(shape["points"])
    about = {"label": shape.get("label"), "group": shape.get("group_id"), "whole": whole}
    if shape.get("score") is not None:
        about["score"] = float(shape["score"])
    if kind == "polygon":
        drawing.polygon(points, **about)
    elif kind in RECTANGLES:
        drawing.rectangle(polygons.rectangle(points) if len(points) == 2 else points, **about)
    elif kind == "circle":
        radius = float(np.linalg.norm(points[1] - points[0]))
        drawing.polygon(polygons.ellipse(points[0, 0], points[0, 1], radius, radius), **about)
    elif kind == "mask":
        drawing.add(partial(_pasted, shape["mask"], file, int(points[0, 1]), int(points[0, 0])), **about)
    else:
        drawing.skip(NOT_OUTLINES[kind])


def _pasted(png: str, file: Path, top: int, left: int, frame: Frame) -> Mask:
    with open_raster(b64decode(png), file) as raster:
        return Mask.from_crop(raster.read(0).colours().max(2), top, left, frame)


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
        **({"position": record["position"]} if record["position"] else {}),
    }
    with atomic(f"{base}.json", "ascii") as file:
        file.write(json.dumps(data))
