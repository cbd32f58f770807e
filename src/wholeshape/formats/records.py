"""Results as COCO. A record is one image's results as plain JSON values, so a batch streams in flat memory."""

import json
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from wholeshape.core.examples import Outline
from wholeshape.core.masks import Frame, Mask
from wholeshape.core.scene import Scene, Thing
from wholeshape.formats import coco, rle
from wholeshape.formats.atomic import atomic
from wholeshape.formats.paths import relative

Record = dict[str, Any]
"""`name`, `path` (absolute, or None), `height`, `width`, `pixel_size`, `unit`, and `objects` from front to back."""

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
        "objects": [_row(thing) for thing in scene],
    }


def record_frame(record: Record) -> Frame:
    return record["height"], record["width"]


def image_reference(record: Record, folder: Path) -> str:
    """How a file in `folder` names the record's image."""
    return relative(record["path"], folder) if record["path"] else record["name"]


def record_outlines(record: Record) -> tuple[Outline, ...]:
    return coco.decode(record["objects"], {}, True, record_frame(record)).outlines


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
    }


def _visible_rows(rows: Iterable[dict[str, Any]]) -> Iterable[dict[str, Any]]:
    for row in rows:
        if mask := rle.decode(row["visible_mask"]):
            yield {key: value for key, value in row.items() if key not in WHOLE_ONLY} | geometry(mask)


def write_coco(path: Path, records: Iterable[Record], labels: Sequence[str] = (), *, visible: bool = False) -> None:
    """One COCO file, with image paths relative to it. `labels` fixes the first class ids, used or not.

    With `visible`, `segmentation`, `bbox` and `area` are those of what shows, as ordinary tools expect.
    """
    classes = {label: number for number, label in enumerate(labels, 1)}
    info = {"description": "wholeshape results", "masks": "visible" if visible else "whole"}
    count = 0
    with atomic(path, "ascii") as file, tempfile.TemporaryFile("w+", dir=Path(path).parent) as images:
        file.write(f'{{"info": {json.dumps(info)},\n"annotations": [')
        for number, record in enumerate(records, 1):
            name = image_reference(record, Path(path).parent)
            image = {"id": number, "file_name": name, "width": record["width"], "height": record["height"]}
            images.write(_item(image, number))
            for row in _visible_rows(record["objects"]) if visible else record["objects"]:
                count += 1
                category = classes.setdefault(row["name"], len(classes) + 1)
                file.write(_item({"id": count, "image_id": number, "category_id": category, **row}, count))
        file.write('],\n"images": [')
        images.seek(0)
        file.writelines(images)
        categories = [{"id": number, "name": label} for label, number in classes.items()]
        file.write(f'],\n"categories": {json.dumps(categories)}}}\n')


def _item(value: dict[str, Any], number: int) -> str:
    return ("\n" if number == 1 else ",\n") + json.dumps(value)
