"""Writing a file so that it is either complete or absent."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


@contextmanager
def atomic(path: str | Path, encoding: str | None = None) -> Iterator[IO[Any]]:
    """An open file that takes the place of `path` only if the block ends well. Missing folders are made.

    The file takes bytes or, given an `encoding`, text whose line ends are left as written.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("x", encoding=encoding, newline="") if encoding else draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from error  # the user never named the draft
        raise
    finally:
        draft.unlink(missing_ok=True)
