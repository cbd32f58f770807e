"""The VGG Image Annotator, versions 1 and 2: its JSON and CSV exports, and its project file."""

import csv
import io
import json
from functools import partial
from pathlib import Path
from typing import Any

from wholeshape.formats import polygons
from wholeshape.formats.annotations import Annotations, Entry
from wholeshape.formats.drawing import Drawing, Tally, keyword
from wholeshape.formats.limits import read_bytes, reading
from wholeshape.formats.locator import Locator

KINDS = ("polygon", "circle", "ellipse", "rect", "polyline", "point")
CLASS_ATTRIBUTES = ("label", "class", "category", "type", "name")
REPEATS = 2  # an attribute by another name holds classes if its values recur this often, and otherwise ids or remarks


def parse_table(path: Path) -> dict[str, Any] | None:
    """A CSV export in the form of the JSON one, or None for any other table."""
    with reading(path, "VIA table"):
        with path.open("rb") as file:
            if b"region_shape_attributes" not in file.readline(1000).lower():
                return None
        text = io.StringIO(read_bytes(path).decode("utf-8-sig").lstrip("#"), newline="")
        header = text.readline().lower()
        dialect: dict[str, Any] = {"delimiter": max(",;\t", key=header.count), "skipinitialspace": True}
        columns = [name.strip() for name in next(csv.reader([header], **dialect))]
        images: dict[str, Any] = {}
        for row in csv.DictReader(text, columns, **dialect):
            if name := (row["filename"] or "").strip():
                regions = images.setdefault(name, {"filename": name, "regions": []})["regions"]
                if shape := json.loads(row["region_shape_attributes"]):
                    attributes = json.loads(row["region_attributes"] or "{}")
                    regions.append({"shape_attributes": shape, "region_attributes": attributes})
        return images


def recognises(data: Any) -> bool:
    images = _images(data) if isinstance(data, dict) else []
    return bool(images) and all(isinstance(image, dict) and {"filename", "regions"} <= image.keys() for image in images)


def _images(data: dict[str, Any]) -> list[Any]:
    return list(data.get("_via_img_metadata", data).values())


def _regions(image: dict[str, Any]) -> list[dict[str, Any]]:
    regions = image["regions"] or []
    return list(regions.values()) if isinstance(regions, dict) else regions


def read(path: Path, data: dict[str, Any]) -> Annotations:
    images = _images(data)
    key = _class_attribute([region.get("region_attributes") or {} for image in images for region in _regions(image)])
    tally, locate, entries = Tally(), Locator(path, [str(image["filename"]) for image in images]), []
    for image, name in zip(images, locate.names, strict=True):
        drawing = Drawing(tally)
        for region in _regions(image):
            _draw(drawing, region["shape_attributes"], _text((region.get("region_attributes") or {}).get(key)))
        entries.append(Entry(name, path, drawing.marks, partial(locate, name), extent=drawing.extent))
    notes = () if key is None else (f'Classes are from the attribute "{key}".',)
    return Annotations(path, "VIA", entries, tuple(tally.labels), tally.notes(path) + notes)


def _class_attribute(attributes: list[dict[str, Any]]) -> str | None:
    """VIA has no field for the class: each user invents one."""
    keys = list(dict.fromkeys(key for own in attributes for key in own))
    for known in CLASS_ATTRIBUTES:
        for key in keys:
            if key.lower() == known:
                return key
    if len(keys) == 1 and REPEATS * len({_text(own.get(keys[0])) for own in attributes}) <= len(attributes):
        return keys[0]
    return None


def _text(value: Any) -> str:
    """Check boxes are stored as {option: ticked}."""
    if isinstance(value, dict):
        return ", ".join(sorted(option for option, ticked in value.items() if ticked))
    return "" if value is None else str(value)


def _draw(drawing: Drawing, shape: dict[str, Any], label: str) -> None:
    def numbers(*names: str) -> list[float]:
        return [float(shape[name]) for name in names]

    kind = keyword(shape["name"], KINDS, "shape name")
    if kind == "polygon":
        drawing.polygon(list(zip(shape["all_points_x"], shape["all_points_y"], strict=True)), label)
    elif kind in ("circle", "ellipse"):
        x, y, across, down = numbers("cx", "cy", *(("r", "r") if kind == "circle" else ("rx", "ry")))
        drawing.polygon(polygons.ellipse(x, y, across, down, float(shape.get("theta", 0))), label)
    elif kind == "rect":
        x, y, width, height = numbers("x", "y", "width", "height")
        drawing.box([x, y, x + width, y + height])
    else:
        drawing.skip("line" if kind == "polyline" else kind)
