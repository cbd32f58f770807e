"""YOLO segmentation: a text file for each image, with a line for each object, and class names in data.yaml."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image as Pillow

from wholeshape.core.image import Position
from wholeshape.core.words import counted
from wholeshape.formats import polygons
from wholeshape.formats.annotations import Annotations, Entry
from wholeshape.formats.atomic import atomic
from wholeshape.formats.drawing import Drawing, Tally, clean_label
from wholeshape.formats.images import Reader, Reading
from wholeshape.formats.limits import Refused, read_bytes, read_lines, reading
from wholeshape.formats.paths import IMAGE_SUFFIXES, fold, parts, walk
from wholeshape.formats.records import Record, record_outlines

SETTINGS_SUFFIXES = (".yaml", ".yml")
CLASS_LISTS = ("classes.txt", "obj.names")
NUMBERS = re.compile(r"\s*($|\d+\s+-?[\d.]+\s)")
SPLITS = "train", "val", "test"
SPLIT = re.compile(r"(train|val|valid|test)\d*")
RUNS = "runs"  # where Ultralytics saves its predictions
PLAIN_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
SHARES_END = 2  # coordinates are shares of the image's size; a polygon that lies mostly beyond this is in pixels


def settings_of(path: Path) -> dict[str, Any] | None:
    """The content of a data.yaml, or None for any other YAML file."""
    with reading(path, "YAML file"):
        text = read_bytes(path).decode("utf-8-sig")
        data = yaml.load(text, yaml.BaseLoader)  # all as text, so that a class named "no" stays one
    return data if isinstance(data, dict) and (isinstance(data.get("names"), dict | list) or "nc" in data) else None


def _key(file: Path) -> tuple[str, ...]:
    """What an image's path and its label file's have in common."""
    return tuple(name for name in map(fold, (*file.parent.parts, file.stem)) if name not in ("images", "labels"))


def label_files(files: Sequence[Path]) -> list[Path]:
    """The text files in a `labels` folder, and those beside an image that hold numbers and not remarks."""
    images = {_key(file) for file in files if file.suffix.lower() in IMAGE_SUFFIXES}
    texts = (file for file in files if file.suffix.lower() == ".txt" and fold(file.name) not in CLASS_LISTS)
    return [file for file in texts if _is_label_file(file, _key(file) in images)]


def _is_label_file(file: Path, has_image: bool) -> bool:
    filed = "labels" in map(fold, file.parts[-3:-1])
    if has_image == filed:
        return filed
    with reading(file, "text file"), file.open(encoding="utf-8-sig", errors="replace") as text:
        return bool(NUMBERS.match(text.read(100)))


def read_settings(path: Path) -> Annotations:
    """Exports are moved, so the folder of data.yaml counts for more than its `path`."""
    settings = settings_of(path)
    if settings is None:
        raise Refused("not a YOLO data.yaml: it has no list of `names`, and no `nc`")
    for root in (path.parent, path.parent / str(settings.get("path", ""))):
        if os.path.isdir(root) and label_files(files := list(walk(root))):  # noqa: PTH112 - the path may be too long
            return read(root, files, path)
    raise Refused("no YOLO label files lie in or below its folder")


def read(root: Path, files: Sequence[Path], config: Path | None = None) -> Annotations:
    """From all the files in and below a folder. Every split of the set that data.yaml means is read, listed or not."""
    config, settings = _find_settings(root, config)
    files, others = _of_the_set(files, config, settings)
    names = _class_names(root, files, settings)
    texts = {_key(file): file for file in label_files(files)}
    tally, entries, splits = Tally(), [], Counter[str]()
    for image in (file for file in files if file.suffix.lower() in IMAGE_SUFFIXES):
        drawing, text = Drawing(tally, relative=True), texts.get(_key(image))
        lines = read_lines(text) if text else []
        with reading(text, "YOLO label file"):
            for line in lines:
                _draw(drawing, line, names, posed="kpt_shape" in settings)
        name = image.relative_to(root)
        splits["/".join(_key(name)[:-1])] += len(drawing.objects)
        empty = text is not None and not lines
        entries.append(Entry(name.as_posix(), text or root, drawing.marks, partial(Path, image), negative=empty))
    notes = list(tally.notes(config or root))
    if +splits and set(+splits) != {""}:
        notes.append(f"Splits read: {', '.join(f'{name} ({count})' for name, count in (+splits).items())}.")
    if strays := set(texts.values()) - {entry.source for entry in entries}:
        notes.append(f"Left out {counted(len(strays), 'label file')} with no image, such as {min(strays).name}.")
    if config and others:
        notes.append(f"Left out {counted(len(others), 'label file')} of no set that {config.name} lists.")
    labels = tuple(dict.fromkeys([*names.values(), *tally.labels]))
    return Annotations(config or root, "YOLO", entries, labels, tuple(notes))


def _of_the_set(files: Sequence[Path], config: Path | None, settings: dict[str, Any]) -> tuple[list[Path], list[Path]]:
    """The files of the data set that data.yaml lists, and the other label files: a project holds predictions too."""

    def place(folder: Path) -> tuple[str, ...]:
        return tuple(name for name in _key(folder.resolve() / "_")[:-1] if not SPLIT.fullmatch(name))

    listed = [parts(path) for key in SPLITS for path in np.ravel(settings.get(key) or []).tolist()]
    sets = set()
    for path in listed if config else ():
        bases = config.parent / str(settings.get("path", "")), config.parent  # type: ignore[union-attr]
        tails = (base.joinpath(*path[k:]) for k in range(len(path)) for base in bases)  # its start may be stale
        found = next(filter(os.path.exists, tails), None)
        sets |= {place(found if found.is_dir() else found.parent)} if found else set()
    places = {folder: place(folder) for folder in {file.parent for file in files}}
    inside = {folder for folder, own in places.items() if any(own[: len(one)] == one for one in sets)}
    kept = [f for f in files if (f.parent in inside and RUNS not in places[f.parent][-3:]) or f.name in CLASS_LISTS]
    if not label_files(kept):
        return list(files), []
    return kept, sorted(set(label_files(files)) - set(label_files(kept)))


def _find_settings(root: Path, config: Path | None) -> tuple[Path | None, dict[str, Any]]:
    """The given file, or the one in this folder or, for a single split, in the folder above."""
    near = (file for folder in (root, root.resolve().parent) for file in walk(folder, SETTINGS_SUFFIXES, 0))
    for file in [config] if config else near:
        if (config or file.parent == root or file.stem in ("data", "dataset")) and (settings := settings_of(file)):
            return (file if config or file.parent == root else None), settings
    return None, {}


def _class_names(root: Path, files: Sequence[Path], settings: dict[str, Any]) -> dict[int, str]:
    names = settings.get("names") or next((read_lines(file) for file in files if fold(file.name) in CLASS_LISTS), [])
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    found = {int(number): name for number, name in pairs}
    if not all(isinstance(name, str) for name in found.values()):
        raise Refused(f"the class names of {root.name} are not text")
    return {number: clean_label(name) for number, name in found.items()}


def _draw(drawing: Drawing, line: str, names: dict[int, str], posed: bool) -> None:
    number, *values = map(float, line.split())
    if number < 0 or not number.is_integer() or (names and number not in names):
        raise Refused(f"the class {number:g} is not among the {len(names)} that are named")
    label = names.get(int(number), f"class {number:g}")
    if posed or len(values) in (4, 5):
        x, y, width, height = values[:4]
        drawing.box([x - width / 2, y - height / 2, x + width / 2, y + height / 2])
        return
    score = values.pop() if len(values) % 2 else 1.0  # predictions may end in their confidence
    if values and np.median(values) > SHARES_END:
        raise Refused("its coordinates are not shares of the image's size, from 0 to 1")
    if polygons.is_box(polygons.as_ring(values)):
        drawing.rectangle(polygons.as_ring(values), label, score=score)
    else:
        drawing.polygon(values, label, score=score)


def write(folder: Path, named: Iterable[tuple[Path, Record]], labels: Collection[str]) -> None:
    """A data set of the whole shapes that Ultralytics trains on as it is, with copies of the images."""
    classes = {label: number for number, label in enumerate(labels)}
    reader = Reader()
    for name, record in named:
        with atomic(f"{folder / 'labels' / name}.txt", "ascii") as file:
            for outline in record_outlines(record):
                ring = polygons.join([ring for piece in polygons.trace(outline.mask) for ring in piece])
                shares = (ring / (record["width"], record["height"])).ravel().tolist()
                number = classes.setdefault(outline.label, len(classes))
                file.write(f"{number}{' %.6f' * len(shares) % tuple(shares)}\n")
        if record["path"]:
            _copy_image(record, folder / "images" / name, reader)
    reader.close()
    with atomic(folder / "data.yaml", "utf-8") as file:
        settings = {"train": "images", "val": "images", "names": dict(enumerate(classes))}
        yaml.safe_dump(settings, file, allow_unicode=True, sort_keys=False)


def _copy_image(record: Record, base: Path, reader: Reader) -> None:
    """Ultralytics reads 8 bits of the first plane, so any other image is saved as it was searched."""
    path, position = Path(record["path"]), Position(**record["position"]) if record["position"] else None
    if record["reading"] is None and path.suffix.lower() in PLAIN_SUFFIXES:
        with path.open("rb") as source, atomic(f"{base}{path.suffix}") as copy:
            shutil.copyfileobj(source, copy)
        return
    image = reader.image(path, Reading(plane="all" if position else None, **record["reading"] or {}), position)
    with atomic(f"{base}.png") as copy:
        Pillow.fromarray((255 * image.rgb()).round().astype(np.uint8)).save(copy, "PNG", compress_level=1)
