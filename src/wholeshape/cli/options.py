"""Options that several commands share, and the check of a file that a command is about to write."""

import glob
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from wholeshape.core.errors import InputError

Preset = Annotated[
    Literal["default", "paper"], Parameter(help="'paper' is the two papers' own method, and needs no download.")
]
Effort = Annotated[Literal["quick", "normal", "thorough"], Parameter(help="How long to teach.")]
Weights = Annotated[Path | None, Parameter(help="A folder of pretrained weights, in place of the download.")]
Device = Annotated[str | None, Parameter(help="A torch device, such as cpu or cuda.")]
Channel = Annotated[
    str | None, Parameter(help="Up to three channels to search, by name or by number from 0, such as DAPI or 0,2.")
]
Plane = Annotated[
    int | Literal["max", "all"] | None,
    Parameter(help="A plane of a stack, from 0; 'max', the brightest over z; or 'all'.", show_choices=False),
]


def expanded(paths: Iterable[Path]) -> tuple[Path, ...]:
    """Windows' shells leave * and ? to the program. A file of that very name wins, and brackets are plain text."""

    def matches(path: Path) -> list[str]:
        pattern = str(path).replace("[", "[[]")
        return [] if os.path.lexists(path) else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207 - it may be absolute

    return tuple(Path(match) for path in paths for match in matches(path) or [str(path)])


def check_writable(path: Path, kind: str, is_ours: Callable[[Path], bool]) -> None:
    """Refuse, before the work starts, a path that cannot be written or that holds anything but an earlier `kind`."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder; name a file for the {kind}")
    if path.exists() and not (path.is_file() and is_ours(path)):
        raise InputError(f"{path}: this file is not a wholeshape {kind}, so it is left alone; choose another name")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from error
