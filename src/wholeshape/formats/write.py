"""The formats that results are written in, by name."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from wholeshape.formats import geojson, imagej, labelme, tiff_labels, yolo
from wholeshape.formats.outputs import RESULTS, VISIBLE_RESULTS
from wholeshape.formats.paths import fold, parts
from wholeshape.formats.records import Record, write_coco

Write = Callable[[Path, Iterable[Record], Collection[str]], None]
"""Takes the file or folder to write, the records, which it passes over once, and the model's class names."""


@dataclass(frozen=True)
class Writer:
    """`target` names the one file or folder, in an output folder, that this format is written to."""

    target: str
    write: Write


def _named(records: Iterable[Record]) -> Iterator[tuple[Path, Record]]:
    """Each record, with a relative path for its files: no other has it, and it cannot lead out of a folder."""
    taken: set[str] = set()
    for record in records:
        path = Path(*parts(record["name"]) or ["image"])
        name, copies = path.with_name(path.stem), 1
        while fold(str(name)) in taken:  # a.png after a.jpg
            copies += 1
            name = path.with_name(f"{path.stem}-{copies}")
        taken.add(fold(str(name)))
        yield name, record


def _for_each_image(write_one: Callable[[Path, Record], None]) -> Write:
    def write(folder: Path, records: Iterable[Record], labels: Collection[str]) -> None:
        for name, record in _named(records):
            write_one(folder / name, record)

    return write


WRITERS = {
    "coco": Writer(RESULTS, write_coco),
    "coco-visible": Writer(VISIBLE_RESULTS, partial(write_coco, visible=True)),
    "yolo": Writer("yolo", lambda folder, records, labels: yolo.write(folder, _named(records), labels)),
    "labelme": Writer("labelme", _for_each_image(labelme.write)),
    "imagej": Writer("imagej", _for_each_image(imagej.write)),
    "geojson": Writer("geojson", _for_each_image(geojson.write)),
    "tiff": Writer("tiff", _for_each_image(tiff_labels.write)),
}
