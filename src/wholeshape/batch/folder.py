"""An output folder, and the journal that says which of its files are ours and which images are done.

A file's digest enters the journal before the file gets its name, and an image counts as done only after all of its
files have theirs. So whenever a run is killed, each file is whole and known. A file whose digest is not in the journal
is somebody's own work, and is never replaced or removed.
"""

import hashlib
import json
import os
import shutil
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from wholeshape.core.errors import InputError
from wholeshape.formats.outputs import OUTPUT_FOLDERS, STATE

DRAFT = ".wholeshape-draft"  # it lies beside the summaries, so the relative paths in it hold once it is one of them
ATOMIC_DRAFTS = f".{'[0-9a-f]' * 32}.part"  # what `formats.atomic` leaves when it is killed
SUMMARY = ""  # stands for the image of a file that is about all of them

# The exclusive lock keeps a second run out, and lets the write-ahead log work on a network drive.
_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS results (image TEXT PRIMARY KEY, source BLOB, stamp TEXT, record TEXT);
    CREATE TABLE IF NOT EXISTS files (image TEXT, path TEXT, digest BLOB, PRIMARY KEY (path, digest));
    CREATE INDEX IF NOT EXISTS files_of_image ON files (image);
    COMMIT;
"""


@contextmanager
def opened(path: Path) -> Iterator[Folder]:
    """The folder, locked against other runs. If nothing is ever written to it, no trace is left."""
    state = path / STATE
    made = [folder for folder in (state, *state.parents) if not folder.exists()]
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: this is a file, and the output needs a folder")
    state.mkdir(parents=True, exist_ok=True)
    try:
        database = sqlite3.connect(state / "journal.sqlite", timeout=0, isolation_level=None, check_same_thread=False)
        with closing(database):
            database.executescript(_SCHEMA)
            for leftover in [path / DRAFT, *path.glob(ATOMIC_DRAFTS)]:
                _remove(leftover)
            try:
                yield Folder(path, database)
            finally:
                if made and not database.execute("SELECT 1 FROM files UNION ALL SELECT 1 FROM results").fetchone():
                    database.close()
                    shutil.rmtree(state)
                    _remove_if_empty(made[1:])
    except sqlite3.DatabaseError as error:
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        raise InputError(f"{path}: another run is writing to it" if busy else f"{state}: {error}") from error


class Folder:
    """Paths are relative to the folder, with forward slashes. One thread at a time may use it."""

    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path, self._sql = path, database.execute

    def sources(self) -> Iterator[tuple[str, Path]]:
        """Each finished image, and the file that it was read from."""
        return ((image, Path(os.fsdecode(source))) for image, source in self._sql("SELECT image, source FROM results"))

    def check_free(self, paths: Iterable[str]) -> None:
        """Refuse now what would be refused later: files and subfolders of these names that are not ours."""
        for path in paths:
            target = self.path / path
            if not target.is_dir() or target.suffix:
                self._check_ours(path)
            elif (
                any(target.iterdir())
                and not self._sql("SELECT 1 FROM files WHERE path GLOB ?", [f"{path}/*"]).fetchone()
            ):
                raise InputError(f"{target}: this folder holds other files; move it, or choose another output folder")

    def check_no_input(self, inputs: Iterable[Path]) -> None:
        root = self.path.resolve()
        ours = {str(root / path) for (path,) in self._sql("SELECT path FROM files WHERE image IS NOT NULL")}
        for path in inputs if ours else ():
            if os.path.realpath(path) in ours:
                raise InputError(f"{path}: this input would be overwritten; choose another output folder")

    def finished(self, stamps: Mapping[str, str]) -> set[str]:
        """The images whose results bear these stamps, and still have all of their files."""
        done = {image for image, stamp in self._sql("SELECT image, stamp FROM results") if stamps.get(image) == stamp}
        done -= {image for image, path in self._sql("SELECT image, path FROM files") if not (self.path / path).exists()}
        self._stale(done)
        return done

    def keep_only(self, images: Collection[str]) -> None:
        """Remove every other image's result, and the summaries."""
        stale = self._stale(images)
        for image in [image for (image,) in self._sql("SELECT image FROM results") if image not in images]:
            self._sql("DELETE FROM results WHERE image = ?", [image])
        for path in stale:
            (self.path / path).unlink(missing_ok=True)
            self._sql("DELETE FROM files WHERE path = ?", [path])
        parents = {self.path / parent for path in stale for parent in Path(path).parents[:-1]}
        _remove_if_empty(sorted(parents, reverse=True))
        for subfolder in OUTPUT_FOLDERS:
            if not (self.path / subfolder).exists():
                (self.path / STATE / subfolder).unlink(missing_ok=True)

    def add(self, image: str, source: Path, stamp: str, record: Any, files: Mapping[str, bytes]) -> None:
        for path, content in files.items():
            with self.writing(path, image) as draft:
                draft.write_bytes(content)
        self._sql("INSERT INTO results VALUES (?, ?, ?, ?)", [image, bytes(source), stamp, json.dumps(record)])

    def record(self, image: str) -> Any:
        (text,) = self._sql("SELECT record FROM results WHERE image = ?", [image]).fetchone()
        return json.loads(text)

    @contextmanager
    def writing(self, path: str, image: str | None = SUMMARY) -> Iterator[Path]:
        """Where to write a file, or a folder of files, so that each appears at `path` whole or not at all.

        What belongs to no `image`, not even to the summary, outlasts any batch.
        """
        draft = self.path / DRAFT
        try:
            yield draft
            for file in sorted(filter(Path.is_file, draft.rglob("*"))) if draft.is_dir() else [draft]:
                self._place(file, (path / file.relative_to(draft)).as_posix(), image)
        except OSError as error:
            raise InputError(f"{self.path / path}: {error.strerror}") from error
        finally:
            _remove(draft)

    def _place(self, file: Path, path: str, image: str | None) -> None:
        with file.open("ab") as handle:
            os.fsync(handle.fileno())
        self._check_ours(path)
        self._sql("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", [image, path, _digest(file)])
        if (subfolder := Path(path).parts[0]) in OUTPUT_FOLDERS:
            (self.path / STATE / subfolder).touch()
        (self.path / path).parent.mkdir(parents=True, exist_ok=True)
        file.replace(self.path / path)

    def _stale(self, images: Collection[str]) -> list[str]:
        """The files of the summary and of other images, once it is sure that they may be removed."""
        rows = self._sql("SELECT image, path FROM files WHERE image IS NOT NULL")
        stale = sorted({path for image, path in rows if image not in images})
        for path in stale:
            self._check_ours(path)
        return stale

    def _digests(self, path: str) -> list[bytes]:
        return [digest for (digest,) in self._sql("SELECT digest FROM files WHERE path = ?", [path])]

    def _check_ours(self, path: str) -> None:
        target, digests = self.path / path, self._digests(path)
        if os.path.lexists(target) and not (digests and target.is_file() and _digest(target) in digests):
            cause = "was changed after wholeshape wrote it" if digests else "is in the way, and is not wholeshape's"
            raise InputError(f"{target}: this file {cause}; move it, or choose another output folder")


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _remove_if_empty(folders: Collection[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _remove(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft)
    draft.unlink(missing_ok=True)
