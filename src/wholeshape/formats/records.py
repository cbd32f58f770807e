"""Results as COCO. A record is one image's results as plain JSON values, so a batch streams in flat memory."""

import json
import tempfile
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from wholeshape.core.examples import Outline
from wholeshape.core.image import COLOURS, GREY, Image
from wholeshape.core.masks import Frame, Mask
from wholeshape.core.scene import Scene, Thing
from wholeshape.formats import coco, rle
from wholeshape.formats.atomic import atomic
from wholeshape.formats.paths import relative
from wholeshape.formats.rasters.planes import stored_mask

Record = dict[str, Any]
"""`name`, `path` (absolute, or None), `height`, `width`, `pixel_size`, `unit`, and `objects` from front to back.

Also the file's `orientation`, the image's `position` in it, the `reading` that gives it again if it is no plain
picture, and any `id` that it had.
"""

WHOLE_ONLY = ("visible_mask", "occlude_rate", "area_interval")


def to_record(scene: Scene, path: str | Path | None = None) -> Record:
    """`path` is the image's file, if it has one."""
    image = scene.image
    return {
        "name": image.name,
        "path": None if path is None else str(Path(path).absolute()),
        "height": image.frame[0],
        "width": image.frame[1],
        "pixel_size": image.pixel_size,
        "unit": image.unit,
        "orientation": image.orientation,
        "position": image.position and image.position.cells,
        "reading": None
        if _is_plain(image)
        else {"channel": image.chosen or None, "channel_files": image.channel_files},
        "objects": [_row(thing) for thing in scene],
    }


def _is_plain(image: Image) -> bool:
    """Whether any program would show the file as it was searched."""
    usual = tuple(image.channels) in (GREY, COLOURS)
    return usual and image.pixels.dtype == np.uint8 and not (image.chosen or image.position)


def record_frame(record: Record) -> Frame:
    return record["height"], record["width"]


def image_reference(record: Record, folder: Path) -> str:
    """How a file in `folder` names the record's image."""
    return relative(record["path"], folder) if record["path"] else record["name"]


def record_outlines(record: Record) -> tuple[Outline, ...]:
    return coco.decode(record["objects"], {}, True, record_frame(record)).outlines


def stored_outlines(record: Record) -> list[Outline]:
    """The whole shapes on the file's stored pixels, for programs that don't turn a photo upright."""
    return [replace(o, mask=stored_mask(o.mask, record["orientation"]), visible=None) for o in record_outlines(record)]


def geometry(mask: Mask) -> dict[str, Any]:
    box = mask.box
    return {"segmentation": rle.encode(mask), "bbox": [box.left, box.top, *box.shape[::-1]], "area": mask.area}


def _row(thing: Thing) -> dict[str, Any]:
    return {
        "name": thing.label,
        **geometry(thing.whole),
        "iscrowd": 0,
        "visible_mask": rle.encode(thing.visible),
        "occlude_rate": round(thing.hidden_share, 4),
        **({} if thing.order is None else {"order": int(thing.order)}),
        "area_interval": [round(float(bound), 1) for bound in thing.area_interval],
        "score": float(thing.score),
        "center": [round(float(value), 2) for value in thing.center],
        **(thing.track.cells if thing.track else {}),
    }


def _visible_rows(rows: Iterable[dict[str, Any]]) -> Iterable[dict[str, Any]]:
    for row in rows:
        if mask := rle.decode(row["visible_mask"]):
            yield {key: value for key, value in row.items() if key not in WHOLE_ONLY} | geometry(mask)


def write_coco(path: Path, records: Iterable[Record], labels: Collection[str] = (), *, visible: bool = False) -> None:
    """One COCO file, with image paths relative to it. `labels` are the first classes, used or not, or map them to ids.

    With `visible`, `segmentation`, `bbox` and `area` are those of what shows, as ordinary tools expect.
    """
    classes = dict(labels) if isinstance(labels, Mapping) else {label: n for n, label in enumerate(labels, 1)}
    info = {"description": "wholeshape results", "masks": "visible" if visible else "whole"}
    rows = 0
    with atomic(path, "ascii") as file, tempfile.TemporaryFile("w+", dir=Path(path).parent) as images:
        file.write(f'{{"info": {json.dumps(info)},\n"annotations": [')
        for number, record in enumerate(records, 1):
            name = image_reference(record, Path(path).parent)
            id_ = number if record.get("id") is None else record["id"]
            image = {"id": id_, "file_name": name, "width": record["width"], "height": record["height"]}
            images.write(_item(image | ({"position": record["position"]} if record["position"] else {}), number))
            for row in _visible_rows(record["objects"]) if visible else record["objects"]:
                rows += 1
                if row["name"] not in classes:
                    classes = with_ids([*classes, row["name"]], classes)
                file.write(_item({"id": rows, "image_id": id_, "category_id": classes[row["name"]], **row}, rows))
        file.write('],\n"images": [')
        images.seek(0)
        file.writelines(images)
        categories = [{"id": number, "name": label} for label, number in classes.items()]
        file.write(f'],\n"categories": {json.dumps(categories)}}}\n')


def with_ids(labels: Iterable[str], known: Mapping[str, Any]) -> dict[str, Any]:
    """Each class with the id that it had, or else with one that no class had."""
    free = count(1 + max((id_ for id_ in known.values() if isinstance(id_, int)), default=0))
    return {label: known[label] if label in known else next(free) for label in labels}


def _item(value: dict[str, Any], number: int) -> str:
    return ("\n" if number == 1 else ",\n") + json.dumps(value)
