"""CVAT's XML "for images"."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from wholeshape.core.masks import Frame, Mask, neighbours
from wholeshape.formats import polygons, rle
from wholeshape.formats.annotations import Annotations, Entry, Marks
from wholeshape.formats.drawing import Drawing, Tally
from wholeshape.formats.limits import Refused, checked_frame, stated_frame
from wholeshape.formats.locator import Locator

NOT_OUTLINES = {"polyline": "line", "points": "point"}


def recognises(data: Any) -> bool:
    return isinstance(data, Element) and data.tag == "annotations"


def read(path: Path, root: Element) -> Annotations:
    images = root.findall("image")
    if not images and root.find("track") is not None:
        raise Refused('it holds video tracks; export it as "CVAT for images"')
    # A project's export keeps each subset's images in a folder of that name, and may repeat names across them.
    names = ["/".join(filter(None, [image.get("subset"), image.attrib["name"]])) for image in images]
    tally, locate, entries = Tally(), Locator(path, names), []
    for image, name in zip(images, names, strict=True):
        drawing = Drawing(tally)
        levels = sorted({_level(shape) for shape in image if shape.tag != "tag"}, reverse=True)
        ranks = {level: rank for rank, level in enumerate(levels, 1)} if len(levels) > 1 else {}
        for shape in image:
            _draw(drawing, shape, ranks.get(_level(shape)))
        frame = stated_frame(image.get("height"), image.get("width"))
        entries.append(Entry(name, path, partial(_layered, drawing), partial(locate, name), frame, drawing.extent))
    return Annotations(path, "CVAT", entries, tuple(tally.labels), tally.notes(path))


def _level(shape: Element) -> int:
    return int(shape.get("z_order", 0))


def _draw(drawing: Drawing, shape: Element, order: int | None) -> None:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    about: dict[str, Any] = {"label": shape.get("label"), "group": int(shape.get("group_id", 0)) or None}
    if shape.tag == "polygon":
        points = [point.split(",") for point in shape.attrib["points"].split(";") if point.strip()]
        drawing.polygon(points, **about, order=order)
    elif shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        turn = math.radians(float(shape.get("rotation", 0)))
        drawing.polygon(polygons.ellipse(x, y, across, down, turn), **about, order=order)
    elif shape.tag == "mask":
        drawing.add(partial(_brushed, shape), **about, order=order)
    elif shape.tag == "box":
        drawing.box(numbers("xtl", "ytl", "xbr", "ybr"))
    elif shape.tag != "tag":
        drawing.skip(NOT_OUTLINES.get(shape.tag, shape.tag))


def _brushed(shape: Element, frame: Frame) -> Mask:
    """Unlike COCO's, these runs go along the rows, and only over the mask's own box."""
    runs = np.array(shape.attrib["rle"].split(","), np.int64)
    values = rle.expand(runs, checked_frame(shape.attrib["height"], shape.attrib["width"]))
    return Mask.from_crop(values, int(float(shape.attrib["top"])), int(float(shape.attrib["left"])), frame)


def _layered(drawing: Drawing, frame: Frame) -> Marks:
    """A shape with a higher `z_order` hides what lies under it."""
    marks = drawing.marks(frame)
    if not any(outline.order for outline in marks.outlines):
        return marks
    drawn, outlines = marks.outlines, []
    for outline, near in zip(drawn, neighbours([outline.mask.box for outline in drawn]), strict=True):
        over = [drawn[j].mask for j in near if (drawn[j].order or 0) < (outline.order or 0)]
        outlines.append(replace(outline, visible=outline.mask - Mask.union(over, frame)))
    return replace(marks, outlines=tuple(outlines))
