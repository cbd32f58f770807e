"""Label images for napari and Fiji. In both files an object's value is its number in the table, from the front."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import tifffile

from wholeshape.core.masks import Mask, neighbours
from wholeshape.formats.atomic import atomic
from wholeshape.formats.label_images import paint
from wholeshape.formats.records import Record, record_frame, record_outlines


def write(base: Path, record: Record) -> None:
    outlines = record_outlines(record)
    _save(f"{base}_labels.tif", [{number: outline.seen for number, outline in enumerate(outlines, 1)}], record)
    _save(f"{base}_layers.tif", layers([outline.mask for outline in outlines]), record)


def layers(masks: Sequence[Mask]) -> list[dict[int, Mask]]:
    """Planes in which nothing overlaps. Each mask lies in the first plane behind all earlier ones that it overlaps."""
    planes: list[dict[int, Mask]] = [{}]
    depths: list[int] = []
    for i, near in enumerate(neighbours([mask.box for mask in masks])):
        depths.append(max((depths[j] + 1 for j in near if j < i and masks[i].overlap(masks[j])), default=0))
        if depths[i] == len(planes):
            planes.append({})
        planes[depths[i]][i + 1] = masks[i]
    return planes


def _save(path: str, planes: Sequence[Mapping[int, Mask]], record: Record) -> None:
    frame, count, size = record_frame(record), len(record["objects"]), record["pixel_size"]
    dtype = paint({}, (0, 0), count).dtype
    unit = record["unit"].replace("µ", "u").replace("μ", "u").encode("ascii", "backslashreplace").decode()
    with atomic(path) as file:
        tifffile.imwrite(
            file,
            (paint(plane, frame, count) for plane in planes),
            shape=(len(planes), *frame),
            dtype=dtype,
            photometric="minisblack",
            imagej=dtype.itemsize == 2,  # ImageJ's own layout has no 32-bit integers
            compression="zlib",
            compressionargs={"level": 1},
            resolution=(1 / size, 1 / size) if size else None,
            metadata={"axes": "ZYX", **({"unit": unit} if size else {})},
        )
