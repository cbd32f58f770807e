"""The image files that a user's arguments mean."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wholeshape.core.errors import InputError
from wholeshape.core.words import counted
from wholeshape.formats.limits import read_json, reading
from wholeshape.formats.locator import Locator
from wholeshape.formats.paths import (
    ARRAY_SUFFIXES,
    CLUTTER,
    IMAGE_SUFFIXES,
    UNREAD_IMAGE_SUFFIXES,
    distinct_tails,
    exported,
    fold,
    is_folder,
    stem,
    walk,
)

# What Cellpose, ilastik and people put after an image's name.
_MADE_FROM = re.compile(r"[-_ ](cp_)?(masks?|labels?|flows|dp|outlines|output|simple segmentation|probabilities)$")
_MASK_FOLDERS = ("masks", "labels")


@dataclass(frozen=True)
class ImageFile:
    """`name` is the file's name, after as many of its folders as tell it from the others. It never holds `..`."""

    path: Path
    name: str
    id: Any = None
    """Its id in the COCO file that lists it."""


def find_images(
    paths: Iterable[str | Path], exclude: Path | None = None, besides: str | None = None
) -> tuple[list[ImageFile], list[str]]:
    """The images that these files, folders and COCO files mean, each once, and a line on each kind of file left out.

    Folders leave out what is in `exclude`, and `besides` may be a region's mask, which is no image. A file that is
    missing is listed too, to be reported in its turn, unless all are.
    """
    given = [Path(path) for path in paths]
    found = {_anchored(file): (file, id_) for path in given for file, id_ in _meant(path, exclude)}
    if besides and found:
        region = os.path.realpath(besides)
        found = {file: listed for file, listed in found.items() if os.path.realpath(file) != region}
        if not found:
            raise InputError(f"{besides}: it is the region, and there is no other image")
    named = set(map(_anchored, given))
    arrays = [file for file in found if file.suffix.lower() in ARRAY_SUFFIXES and file not in named]
    unlisted = [file for file, (_, id_) in found.items() if id_ is None]
    masks = _made_from_others(unlisted, named)
    originals = [file for file in exported(unlisted) if file not in named]
    notes = [
        f"Left out {counted(len(files), kind)}, such as {files[0].name}: {why}."
        for files, kind, why in (
            (masks, "file", "by their names they are masks or flows of the other images"),
            (originals, "file", "their exports lie beside them, and each image is counted once"),
            (arrays, "file", "arrays are not read, so save any images among them as TIFF"),
        )
        if files
    ]
    for file in {*masks, *originals, *arrays}:
        del found[file]
    if not found:
        raise InputError(" ".join([f"{', '.join(map(str, given)) or 'nothing given'}: no images", *notes]))
    if not any(path.exists() for path in found):
        raise InputError(f"{next(iter(found.values()))[0]}: no such file or folder")
    files, taken = [], set()
    for (path, id_), tail in zip(found.values(), distinct_tails([path.parts[1:] for path in found]), strict=True):
        name = "/".join(tail)
        while name in taken:  # the same path on another drive
            name = f"_{name}"
        taken.add(name)
        files.append(ImageFile(path, name, id_))
    return files, notes


def listed_categories(paths: Iterable[Path]) -> dict[str, Any]:
    """The id of each class in the COCO files among these."""
    ids: dict[str, Any] = {}
    for path in filter(_is_list, paths):
        data = read_json(path)
        with reading(path, "COCO file"):
            ids |= {str(row.get("name")): row["id"] for row in data.get("categories") or ()}
    return ids


def _made_from_others(files: Sequence[Path], named: set[Path]) -> list[Path]:
    """a_masks.tif beside a.tif, and masks/a.png beside images/a.tif unless it was asked for."""
    images = {(file.parent, stem(file)) for file in files if file.suffix.lower() not in ARRAY_SUFFIXES}

    def is_made(file: Path) -> bool:
        own, base = stem(file), _MADE_FROM.sub("", stem(file))
        filed = fold(file.parent.name) in _MASK_FOLDERS and named.isdisjoint((file, file.parent))
        return (base != own and (file.parent, base) in images) or (
            filed and (file.parent.with_name("images"), base) in images
        )

    return list(filter(is_made, files))


def _anchored(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - two links to one file are still two images


def _is_list(path: Path) -> bool:
    return path.suffix.lower() == ".json" and not path.is_dir()


def _meant(path: Path, exclude: Path | None) -> Iterator[tuple[Path, Any]]:
    if is_folder(path):
        inside = exclude is not None and _anchored(path) in _anchored(exclude).parents
        for image in walk(path, IMAGE_SUFFIXES | UNREAD_IMAGE_SUFFIXES | ARRAY_SUFFIXES):
            if not (exclude and inside and _anchored(image).is_relative_to(_anchored(exclude))):
                yield image, None
    elif _is_list(path):
        data = read_json(path)
        with reading(path, "COCO file"):
            images = [(str(image["file_name"]), image.get("id")) for image in data["images"]]
        locate = Locator(path, [name for name, _ in images])
        yield from ((locate(name) or path.parent / name, id_) for name, id_ in images)
    elif not path.name.startswith("._") and path.name.lower() not in CLUTTER:  # a shell's * brings these along
        yield path, None
