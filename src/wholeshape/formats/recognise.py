"""Telling from a file's content, or from what a folder holds, which reader it needs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from wholeshape.core.errors import InputError
from wholeshape.formats import coco, cvat, geojson, imagej, label_studio, labelme, mask_folders, via, yolo
from wholeshape.formats.annotations import Annotations
from wholeshape.formats.limits import Refused, read_bytes, read_json, reading
from wholeshape.formats.outputs import RESULTS, outputs
from wholeshape.formats.paths import ARRAY_SUFFIXES, IMAGE_SUFFIXES, UNREAD_IMAGE_SUFFIXES, walk

DOCUMENT_SUFFIXES = (".json", ".geojson", ".xml", ".csv")
# Each is a test of a parsed file, and its reader. The first kind holds a whole set, and the second one image.
SETS = [(module.recognises, module.read) for module in (coco, cvat, via, label_studio)]
ONE_FILE_AN_IMAGE = [
    (labelme.recognises, labelme.read),
    (coco.recognises_regions, coco.read_regions),
    (geojson.recognises, geojson.read),
]
KNOWN = "COCO, LabelMe, CVAT XML, YOLO, VIA, Label Studio, GeoJSON, ImageJ ROIs or mask images"
UNREAD = {
    **dict.fromkeys(UNREAD_IMAGE_SUFFIXES, "save such images as TIFF or OME-TIFF"),
    **dict.fromkeys(ARRAY_SUFFIXES, "save such arrays as TIFF or PNG"),
    ".npy": "it may be a pickle, which could run any code; in Cellpose, use Save masks as PNG/tif",
    ".qpdata": "in QuPath, use Export objects as GeoJSON",
    ".ilp": "in ilastik, export the segmentation as TIFF",
}
MOST_NAMED = 5  # files in one message


def read_file(path: Path) -> Annotations:
    suffix = path.suffix.lower()
    if not path.stat().st_size:
        raise Refused("the file is empty")
    if imagej.has_overlay(path):
        return imagej.read(path, [path])
    if suffix in IMAGE_SUFFIXES:
        return mask_folders.silhouettes(path.parent, [path])
    if suffix in yolo.SETTINGS_SUFFIXES:
        return yolo.read_settings(path)
    if imagej.recognises(path):
        return imagej.read(path, [path])
    if suffix in DOCUMENT_SUFFIXES:
        data = _parse(path)
        if found := _read_documents(path, {path: data}):
            return found[0]
        _explain(data)
    advice = {".zip": "unzip it and give the folder", ".txt": "for YOLO, give data.yaml or the folder", **UNREAD}
    raise Refused(f"not {KNOWN}; {advice[suffix]}" if suffix in advice else f"not {KNOWN}")


def read_folder(path: Path) -> Annotations:
    """Files that may hold outlines or pixels, and are not read, are named."""
    files = list(walk(path))
    unread = {UNREAD[f.suffix.lower()]: f for f in reversed(files) if f.suffix.lower() in UNREAD}
    notes = [f"{file.relative_to(path).as_posix()} was not read: {advice}." for advice, file in unread.items()]
    found = _read_files(path, files, notes)
    return replace(found, notes=(*found.notes, *notes))


def _read_files(path: Path, files: Sequence[Path], unread: Sequence[str]) -> Annotations:
    documents = {file: _parse(file) for file in files if file.suffix.lower() in DOCUMENT_SUFFIXES}
    found = _read_documents(path, documents)
    if rois := [file for file in files if imagej.recognises(file)]:
        found.append(imagej.read(path, rois))
    if yolo.label_files(files):
        found.append(yolo.read(path, files))
    if found:
        return found[0] if len(found) == 1 else _merged(path, found)
    images = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
    if not mask_folders.find_masks(path, images):  # the user's own work comes before a run's
        if RESULTS in outputs(path):
            with reading(path / RESULTS, "COCO file"):
                return read_file(path / RESULTS)
        if drawn := list(filter(imagej.has_overlay, images)):
            return imagej.read(path, drawn)
        for data in documents.values():
            _explain(data)
        if unread:
            raise Refused(f"no masks or annotations found. {' '.join(unread)}")
    if images:
        return mask_folders.read(path, images, strangers=list(documents))
    raise Refused(f"it holds no images, and no {KNOWN}")


def _explain(data: Any) -> None:
    """Refuses, in their own terms, two kinds of file that are often taken for outlines of images."""
    if isinstance(data, list) and data and isinstance(data[0], dict) and "image_id" in data[0]:
        raise Refused("a bare list of COCO results names no images; a COCO file with `images` is needed")
    if isinstance(data, ElementTree.Element) and data.find("object/bndbox") is not None:
        raise Refused("it holds Pascal VOC boxes but no outlines; polygons or masks are needed")


def _parse(path: Path) -> Any:
    if path.suffix.lower().endswith("json"):
        return read_json(path)
    if path.suffix.lower() == ".csv":
        return via.parse_table(path)
    with reading(path, "XML file"):
        return ElementTree.fromstring(read_bytes(path))  # expat fetches nothing, and caps the growth of entities


def _read_documents(path: Path, documents: dict[Path, Any]) -> list[Annotations]:
    found = []
    for file, data in documents.items():
        with reading(file, "annotation file"):
            found += [read(file, data) for recognises, read in SETS if recognises(data)]
    for recognises, read_files in ONE_FILE_AN_IMAGE:
        if own := {file: data for file, data in documents.items() if recognises(data)}:
            found.append(read_files(path, own))
    return found


def _merged(path: Path, sets: Sequence[Annotations]) -> Annotations:
    """Splits of one data set are read together. Two accounts of the same image are for the user to choose between."""
    names = [one.format if one.path == path else one.path.relative_to(path).as_posix() for one in sets]
    images = [{(entry.image_path or Path(entry.name)).resolve() for entry in one.entries} for one in sets]
    if len({(one.format, one.whole) for one in sets}) > 1 or len(set().union(*images)) < sum(map(len, images)):
        raise InputError(f"{path}: it holds {len(sets)} sets of annotations, so give the path of one: {_some(names)}")
    return Annotations(
        path,
        sets[0].format,
        [entry for one in sets for entry in one.entries],
        tuple(dict.fromkeys(chain.from_iterable(one.labels for one in sets))),
        (f"Files read: {_some(names)}.", *dict.fromkeys(chain.from_iterable(one.notes for one in sets))),
        sets[0].whole,
    )


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more
