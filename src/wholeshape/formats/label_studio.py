"""Label Studio's JSON and JSON-MIN exports. Coordinates are percentages of the image's size."""

import math
import re
from base64 import b64decode
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from wholeshape.core.masks import Frame, Mask
from wholeshape.formats import brush, label_images, polygons
from wholeshape.formats.annotations import Annotations, Entry, Marks
from wholeshape.formats.drawing import Drawing, Tally
from wholeshape.formats.limits import Refused, stated_frame
from wholeshape.formats.locator import Locator
from wholeshape.formats.paths import IMAGE_SUFFIXES
from wholeshape.formats.rasters.opening import open_raster

Task = dict[str, Any]

UPLOAD_PREFIX = re.compile(r"(?<![^/])[0-9a-f]{8}-(?=[^/]*$)")  # which Label Studio puts before an uploaded file's name


def recognises(data: Any) -> bool:
    first = data[0] if isinstance(data, list) and data else None
    return isinstance(first, dict) and bool({"annotations", "completions", "annotation_id"} & first.keys())


def read(path: Path, tasks: list[Task]) -> Annotations:
    if "annotation_id" in tasks[0]:  # JSON-MIN repeats a task for each person who drew it
        tasks = list({task.get("id", -number): task for number, task in enumerate(tasks, 1)}.values())
    names = [_image_name(task) for task in tasks]
    uploaded, original = Locator(path, names), Locator(path, [UPLOAD_PREFIX.sub("", name) for name in names])
    uploads = Counter(UPLOAD_PREFIX.sub("", name) for name in set(names))

    def locate(index: int) -> Path | None:
        name = original.names[index]
        return uploaded(names[index]) or (original(name) if uploads[name] == 1 else None)

    tally, entries = Tally(), []
    for index, task in enumerate(tasks):
        drawing, regions = Drawing(tally, relative=True), _regions(task)
        for region in regions:
            _draw(drawing, region, path)
        frame = stated_frame(regions[0]["original_height"], regions[0]["original_width"]) if regions else None
        decode = partial(_marks, drawing)
        entries.append(Entry(original.names[index], path, decode, partial(locate, index), frame, (1, 1)))
    return Annotations(path, "Label Studio", entries, tuple(tally.labels), tally.notes(path))


def _image_name(task: Task) -> str:
    """The project's author names the field that holds the image's address. Nothing is ever fetched."""
    for value in (task.get("data") or task).values():
        if isinstance(value, str):
            address = urlsplit(value)
            name = parse_qs(address.query).get("d", [unquote(address.path)])[0]
            if Path(name).suffix.lower() in IMAGE_SUFFIXES:
                return name
    return str(task.get("file_upload") or f"task {task.get('id')}")


def _regions(task: Task) -> list[dict[str, Any]]:
    """Each region's fields in one dict, from the annotation marked as ground truth or else the last one."""
    if "annotation_id" in task:
        listed = (item for value in task.values() if isinstance(value, list) for item in value)
        return [item for item in listed if isinstance(item, dict) and "original_width" in item]
    done = [one for one in task.get("annotations") or task.get("completions") or () if not one.get("was_cancelled")]
    merged: dict[Any, dict[str, Any]] = {}
    for number, result in enumerate(
        max(done[::-1], key=lambda one: bool(one.get("ground_truth")))["result"] if done else ()
    ):
        if "original_width" in result:  # a shape and its label may be two results with one id
            merged.setdefault(result.get("id", number), dict(result)).update(result["value"])
    return list(merged.values())


def _marks(drawing: Drawing, frame: Frame) -> Marks:
    """A region is one object, unless it has so many pieces that someone has painted a whole class in it."""
    marks, outlines = drawing.marks(frame), []
    for outline in marks.outlines:
        pieces = label_images.pieces(outline.mask)
        outlines += (
            [replace(outline, mask=p) for p in pieces] if len(pieces) >= label_images.CLASS_PIECES else [outline]
        )
    return replace(marks, outlines=tuple(outlines))


def _draw(drawing: Drawing, region: dict[str, Any], path: Path) -> None:
    label = next((names[0] for key, names in region.items() if key.endswith("labels") and names), None)
    size, turn = (region["original_width"], region["original_height"]), math.radians(region.get("rotation") or 0)
    if "points" in region:
        drawing.polygon(polygons.as_ring(region["points"]) / 100, label)
    elif "vertices" in region and region.get("closed"):
        drawing.polygon(_curve(region["vertices"]) / 100, label)
    elif "vertices" in region:
        drawing.skip("line")
    elif "radiusX" in region:
        x, y, across, down = (region[key] * size[k % 2] for k, key in enumerate(("x", "y", "radiusX", "radiusY")))
        drawing.polygon(polygons.ellipse(x, y, across, down, turn) / size / 100, label)
    elif "rle" in region:
        drawing.add(partial(brush.decode, region["rle"]), label)
    elif "imageDataURL" in region:
        drawing.add(partial(_bitmask, region["imageDataURL"], path), label)
    elif "height" in region:  # it turns clockwise about its first corner
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (region["width"], region["height"]) * size
        turned = corners @ [[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]]
        drawing.box((turned / size + (region["x"], region["y"])) / 100)
    elif "x" in region:
        drawing.skip("point")


def _curve(vertices: list[dict[str, Any]]) -> polygons.Ring:
    """A vertex of a Bézier curve has a control point for the side before it, and one for the side after."""

    def point(vertex: dict[str, Any], control: str = "") -> tuple[float, float]:
        place = (vertex.get("isBezier") and vertex.get(control)) or vertex
        return place["x"], place["y"]

    sides = zip(vertices, vertices[1:] + vertices[:1], strict=True)
    controls = ([point(a), point(a, "controlPoint2"), point(b, "controlPoint1"), point(b)] for a, b in sides)
    return np.vstack([polygons.bezier(polygons.as_ring(side)) for side in controls] or [np.zeros((0, 2))])


def _bitmask(address: str, path: Path, frame: Frame) -> Mask:
    with open_raster(b64decode(address.partition(",")[2]), path) as raster:
        plane = raster.read(0)
        values = plane.colours().max(2) if plane.alpha is None else plane.alpha
        if values.shape != frame:
            raise Refused(f"a bitmask does not have its image's size, {frame[1]}×{frame[0]} pixels")
        return Mask.from_array(values > values.max() / 2)
