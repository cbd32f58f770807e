"""Files' names, and finding files in folders full of clutter."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePath

from wholeshape.formats.limits import reading
from wholeshape.formats.outputs import outputs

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
NEGATIVES = "negatives"
CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin"}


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


def beside(source: Path) -> Path | None:
    """The image that shares a file's folder and stem."""
    for suffix in sorted(IMAGE_SUFFIXES):
        for path in (source.with_suffix(suffix), source.with_suffix(suffix.upper())):
            if path.is_file():
                return path
    return None
