"""What the readers refuse, and how any failure to read becomes one line that names the file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wholeshape.core.errors import InputError
from wholeshape.core.masks import Frame

MAX_PIXELS = 250_000_000  # the largest phone sensors have 200 million
MAX_DECODED_BYTES = 4 * 2**30  # one plane with all its channels; also the masks of one image together
MAX_PLANES, MAX_SERIES, MAX_CHANNELS = 1_000_000, 10_000, 256  # in one file
MAX_FILE_BYTES = 2**30  # an annotation file is parsed whole; COCO's own training set takes under half of this
MAX_OBJECTS = 100_000  # in one image
MAX_PERIMETER = 2_000_000  # pixels around one polygon, which is what filling it costs


NOT_UTF8 = "its text is not UTF-8; open it in a text editor, and save it as UTF-8"


class Refused(ValueError):
    """A cause that is already in the user's words. `reading` adds the file's name."""


@contextmanager
def reading(source: object, kind: str) -> Iterator[None]:
    """Reports whatever goes wrong in the block as a fault of `source`, which should have been a `kind`.

    Decoders raise every type of exception on damaged files, so the net is wide.
    """
    try:
        yield
    except InputError:
        raise
    except Refused as error:
        raise InputError(f"{source}: {error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{source}: {NOT_UTF8 if kind != 'image' else 'its header is damaged'}") from error
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{source}: {error.strerror.lower()}") from error
        cause = f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())[:200]
        raise InputError(f"{source}: not a readable {kind} ({cause or type(error).__name__})") from error


def checked_frame(height: Any, width: Any) -> Frame:
    """A size that a file states, before anything of that size is made."""
    height, width = int(float(height)), int(float(width))
    if height < 1 or width < 1:
        raise Refused(f"an image cannot be {width}×{height} pixels")
    if height * width > MAX_PIXELS:
        raise Refused(f"{width}×{height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels")
    return height, width


def stated_frame(height: Any, width: Any) -> Frame | None:
    """The same, for fields that tools leave out or at zero when they don't know."""
    return checked_frame(height, width) if height and width else None


def check_count(count: int, what: str = "objects in one image", limit: int | None = None) -> None:
    if count > (limit := limit or MAX_OBJECTS):
        raise Refused(f"{count:,} {what} is over the limit of {limit:,}")


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Refused(f"{size / 2**30:.1f} GiB of annotations is over the limit of {MAX_FILE_BYTES // 2**30} GiB")


def check_decoded(size: int) -> None:
    if size > MAX_DECODED_BYTES:
        raise Refused(f"it would decode to over {MAX_DECODED_BYTES // 2**30} GiB, which is the limit")


def read_bytes(path: Path) -> bytes:
    check_size(path.stat().st_size)
    return path.read_bytes()


def read_json(path: Path) -> Any:
    with reading(path, "JSON file"):
        return json.loads(read_bytes(path))


def read_lines(path: Path) -> list[str]:
    """The lines that are not blank, stripped."""
    with reading(path, "UTF-8 text file"):
        return [line.strip() for line in read_bytes(path).decode("utf-8-sig").splitlines() if line.strip()]
