"""Finding files: in folders full of clutter, and by the stale paths that exports hold."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePath

from wholeshape.core.errors import InputError
from wholeshape.formats.limits import reading

ZARR = ".zarr"  # a folder that is one image file
TIFF_SUFFIXES = {".tif", ".tiff", ".btf", ".tf2", ".tf8", ".lsm", ".stk", ".svs", ".ndpi", ".qptiff"}
INSTRUMENT_SUFFIXES = {".czi", ".lif", ".nd2", ".dm3", ".dm4", ".mrc", ".mrcs", ".heic", ".heif", ZARR}
IMAGE_SUFFIXES = {
    *TIFF_SUFFIXES,
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".pgm", ".ppm", ".pbm"),
    *INSTRUMENT_SUFFIXES,
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv"),
}
UNREAD_IMAGE_SUFFIXES = {
    *(".oib", ".oif", ".oir", ".vsi", ".ims", ".zvi", ".lei", ".lof", ".dv", ".r3d", ".emd", ".ser", ".mrxs", ".scn"),
    *(".dcm", ".nii", ".jp2", ".jxl", ".avif", ".psd", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".wmv", ".mpg"),
}
ARRAY_SUFFIXES = {".npy", ".npz", ".h5", ".hdf5", ".mat"}  # they may hold pixels, masks or anything else
RESULTS, OBJECTS, IMAGES, CURVE = "annotations.json", "objects.csv", "images.csv", "recall-precision.png"
OVERLAYS, FIGURES, EXPLANATIONS = "overlays", "figures", "explanations"
STATE = ".wholeshape"
"""It holds the journal, and an empty file named after each subfolder that a run has made."""
# What a run leaves in its output folder, which is no input to the next: files, and subfolders with a sign of each.
OUTPUT_FILES = (RESULTS, "annotations.visible.json", OBJECTS, IMAGES)
OUTPUT_FOLDERS = {
    **dict.fromkeys((OVERLAYS, FIGURES, EXPLANATIONS), "*.jpg"),
    "yolo": "labels",
    "labelme": "*.json",
    "imagej": "*_RoiSet.zip",
    "tiff": "*_layers.tif",
    "geojson": "*.geojson",
}
NEGATIVES = "negatives"
CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin"}
ANNOTATION_WORDS = {"annotation", "annotations", "ann", "anns", "label", "labels"}
SEARCH_DEPTH = 4  # folders below an export in which its images are sought; CVAT's go three deep


def fold(name: str) -> str:
    """A name as Windows and macOS compare it: whatever its case, and however its accents are composed."""
    return unicodedata.normalize("NFC", name).casefold()


def words(name: str) -> tuple[str, ...]:
    """The runs of letters and of digits in a name."""
    return tuple(re.findall(r"\d+|[^\W\d_]+", fold(name)))


def natural(name: str) -> list[tuple[str, int]]:
    """A sort key that puts frame2 before frame10."""
    return [(text, int(number or -1)) for text, number in re.findall(r"(\D*)(\d*)", fold(name))]


def parts(name: str | PurePath) -> tuple[str, ...]:
    """The folders and file of a path that any system wrote, less its root and any `..`."""
    return tuple(part for part in re.split(r"[\\/]", str(name)) if part.strip(".") and not part.endswith(":"))


def stem(path: PurePath) -> str:
    return fold(path.stem).removesuffix(".ome")


def exported(files: Collection[Path]) -> list[Path]:
    """The instruments' own files that have been exported beside themselves, as a.czi to a.tif."""
    exports, originals = IMAGE_SUFFIXES - INSTRUMENT_SUFFIXES, INSTRUMENT_SUFFIXES | UNREAD_IMAGE_SUFFIXES
    plain = {(file.parent, stem(file)) for file in files if file.suffix.lower() in exports}
    return [file for file in files if file.suffix.lower() in originals and (file.parent, stem(file)) in plain]


def is_clutter(name: str) -> bool:
    return name.startswith(".") or fold(name) in CLUTTER


def is_folder(path: Path) -> bool:
    return path.is_dir() and path.suffix.lower() != ZARR


def outputs(folder: Path) -> set[str]:
    """The names of what earlier runs have written here. A user may have made their own folder the output folder."""
    finished = (folder / OBJECTS).is_file() and (folder / IMAGES).is_file()
    if (folder / STATE).is_dir():
        made = {name for name in OUTPUT_FOLDERS if (folder / STATE / name).exists()}
    elif finished:  # copied without its hidden files
        made = {name for name, sign in OUTPUT_FOLDERS.items() if any((folder / name).rglob(sign))}
    else:
        return set()
    return {CURVE, *made, *(OUTPUT_FILES if finished else ())}


def walk(folder: Path, suffixes: Collection[str] | None = None, depth: int = 32) -> Iterator[Path]:
    """The files in and below a folder, by name, without hidden files and earlier results. Links are followed."""
    seen: set[Path] = set()

    def visit(here: Path, left: int) -> Iterator[Path]:
        seen.add(here.resolve())
        with reading(here, "folder"), os.scandir(here) as listing:
            ours = outputs(here)
            items = [item for item in listing if not is_clutter(item.name) and item.name not in ours]
        for item in sorted(items, key=lambda item: item.name):
            path = here / item.name
            if item.is_dir() and path.suffix.lower() != ZARR:
                if left and os.access(path, os.R_OK | os.X_OK) and path.resolve() not in seen:
                    yield from visit(path, left - 1)
            elif (suffixes is None or path.suffix.lower() in suffixes) and (
                item.is_file() or item.is_dir() or not path.exists()  # a broken link too, so that it is reported
            ):
                yield path

    return visit(folder, depth)


def distinct_tails(paths: Sequence[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """For each path, the fewest last parts that no different path ends with."""
    folded = [tuple(map(fold, path)) for path in paths]
    lengths: dict[tuple[str, ...], int] = {}
    left, length = set(folded), 1
    while left:
        uses = Counter(path[-length:] for path in left)
        lengths |= {path: length for path in left if uses[path[-length:]] == 1}
        left, length = left - lengths.keys(), length + 1
    return [path[-lengths[key] :] for path, key in zip(paths, folded, strict=True)]


def relative(path: str | Path, folder: Path) -> str:
    """The path to write into a file in `folder`."""
    target = Path(path).parent.resolve() / Path(path).name
    same_drive = target.drive == folder.resolve().drive
    return Path(os.path.relpath(target, folder.resolve()) if same_drive else target).as_posix()


class Locator:
    """Finds the images that one annotation file names, wherever the export has been moved."""

    def __init__(self, source: Path, names: Sequence[str]) -> None:
        self.source, self.names = source, names
        self._indexes: dict[tuple[Path, int], dict[str, list[Path]]] = {}

    def __call__(self, name: str) -> Path | None:
        written = self.source.parent / name.replace("\\", "/")
        if os.path.isfile(written):  # noqa: PTH113 - unlike Path.is_file, this takes names that are too long
            return written
        wanted = tuple(map(fold, parts(name)))
        for place in self._places if wanted else ():
            # Namesakes in the export must be told apart by their folders, or one would stand in for another.
            same_name = self._index(*place).get(wanted[-1], ())
            if found := [path for path in same_name if _agree(path, wanted) >= self._needed[wanted]]:
                return self._choose(found, wanted, name)
        return None

    def _choose(self, found: Sequence[Path], wanted: tuple[str, ...], name: str) -> Path:
        hints = set(words(self.source.stem))  # instances_val.json means the images in val/

        def rank(path: Path) -> tuple[int, int, bool]:
            hinted = len(hints & set(words(path.parent.name)))
            return _agree(path, wanted), hinted, "images" in map(fold, path.parts[-3:-1])

        best, *others = sorted(found, key=rank, reverse=True)
        if others and rank(others[0]) == rank(best):
            raise InputError(f"{self.source}: its image {name} could be {best} or {others[0]}")
        return best

    @cached_property
    def _needed(self) -> dict[tuple[str, ...], int]:
        paths = [tuple(map(fold, parts(name))) for name in self.names]
        return {path: len(tail) for path, tail in zip(paths, distinct_tails(paths), strict=True)}

    @cached_property
    def _places(self) -> list[tuple[Path, int]]:
        """Folders, and how deep to look. Only a folder such as annotations/ belongs with all of its neighbours."""
        home = self.source.parent.resolve()
        if ANNOTATION_WORDS & set(words(home.name)[-1:]):
            return [(home / "images", SEARCH_DEPTH), (home.parent, SEARCH_DEPTH)]
        return [(home, SEARCH_DEPTH), (home.parent / "images", SEARCH_DEPTH), (home.parent, 0)]

    def _index(self, folder: Path, depth: int) -> dict[str, list[Path]]:
        if (folder, depth) not in self._indexes:
            index = defaultdict(list)
            for path in walk(folder, IMAGE_SUFFIXES, depth) if folder.is_dir() and os.access(folder, os.R_OK) else ():
                index[fold(path.name)].append(path)
            self._indexes[folder, depth] = index
        return self._indexes[folder, depth]


def _agree(path: Path, wanted: tuple[str, ...]) -> int:
    """How many last parts two paths share."""
    same = [fold(part) == other for part, other in zip(path.parts[::-1], wanted[::-1], strict=False)]
    return [*same, False].index(False)


def beside(source: Path) -> Path | None:
    """The image that shares a file's folder and stem."""
    for suffix in sorted(IMAGE_SUFFIXES):
        for path in (source.with_suffix(suffix), source.with_suffix(suffix.upper())):
            if path.is_file():
                return path
    return None
