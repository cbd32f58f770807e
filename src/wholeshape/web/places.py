"""The images of a folder as the page lists them: each file, or each plane of a stack."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from wholeshape.core.errors import InputError
from wholeshape.core.image import Position
from wholeshape.formats.channel_files import channel_files
from wholeshape.formats.images import Reading, opened
from wholeshape.formats.paths import IMAGE_SUFFIXES, UNREAD_IMAGE_SUFFIXES, natural, walk

ONE_PLANE = {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".pgm", ".ppm", ".pbm"}  # which need not be opened to be listed


class Place(NamedTuple):
    """`file` is a path in the folder."""

    file: str
    position: Position | None = None


def places(root: Path, reading: Reading, is_plain: Callable[[Place, bool], bool]) -> Iterator[tuple[str, Place]]:
    """Each with its name, in natural order. Without a choice of plane, a stack gives all of them.

    A plane is named after its file alone if it `is_plain`, which is told whether it is the only one listed.
    """
    inside = cache(lambda folder: folder.resolve().is_relative_to(root))
    paths = (path for path in walk(root, IMAGE_SUFFIXES | UNREAD_IMAGE_SUFFIXES) if inside(path.parent))
    for path in sorted(paths, key=lambda path: natural(path.as_posix())):
        if reading.channel_files and next(iter(channel_files(path).values()), path) != path:
            continue
        file = path.relative_to(root).as_posix()
        positions: list[Position | None] = [None]
        if path.suffix.lower() not in ONE_PLANE and inside(path):
            with suppress(InputError, OSError):  # it is reported when it is opened
                positions = _positions(path, path.stat().st_mtime_ns, reading)
        for position in positions:
            place = Place(file, position)
            yield (
                file if position is None or is_plain(place, len(positions) == 1) else f"{file} ({_label(position)})",
                place,
            )


@lru_cache(maxsize=2**16)
def _positions(path: Path, changed: int, reading: Reading) -> list[Position | None]:
    with opened(path, reading) as stack:
        return stack.raster.positions("all" if reading.plane is None else reading.plane)


def _label(position: Position) -> str:
    return ", ".join(f"{axis} {at}" for axis, at in position.cells.items())
