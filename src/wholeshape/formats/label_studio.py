"""Label Studio's JSON and JSON-MIN exports. Coordinates are percentages of the image's size."""

import math
import re
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from wholeshape.formats import polygons
from wholeshape.formats.annotations import Annotations, Entry
from wholeshape.formats.drawing import Drawing, Tally
from wholeshape.formats.limits import Refused, stated_frame
from wholeshape.formats.paths import IMAGE_SUFFIXES, Locator

Task = dict[str, Any]

UPLOAD_PREFIX = re.compile(r"(?<![^/])[0-9a-f]{8}-(?=[^/]*$)")  # which Label Studio puts before an uploaded file's name


def recognises(data: Any) -> bool:
    first = data[0] if isinstance(data, list) and data else None
    return isinstance(first, dict) and bool({"annotations", "completions", "annotation_id"} & first.keys())


def read(path: Path, tasks: list[Task]) -> Annotations:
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
            _draw(drawing, region)
        frame = stated_frame(regions[0]["original_height"], regions[0]["original_width"]) if regions else None
        entries.append(Entry(original.names[index], path, drawing.marks, partial(locate, index), frame, (1, 1)))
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


def _draw(drawing: Drawing, region: dict[str, Any]) -> None:
    label = next((names[0] for key, names in region.items() if key.endswith("labels") and names), None)
    if "points" in region:
        drawing.polygon(polygons.as_ring(region["points"]) / 100, label)
    elif "radiusX" in region:
        size = region["original_width"], region["original_height"]
        x, y, across, down = (region[key] * size[k % 2] for k, key in enumerate(("x", "y", "radiusX", "radiusY")))
        drawing.polygon(
            polygons.ellipse(x, y, across, down, math.radians(region.get("rotation", 0))) / size / 100, label
        )
    elif "rle" in region:
        raise Refused('it holds brush strokes, which are not read; export them as "Brush labels to PNG"')
    elif "height" in region:
        corners = [region["x"], region["y"], region["x"] + region["width"], region["y"] + region["height"]]
        drawing.box(polygons.as_ring(corners) / 100)
    elif "x" in region:
        drawing.skip("point")
