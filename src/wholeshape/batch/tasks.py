"""The images of a batch: what each is called, and a stamp that changes whenever its result might."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path, PurePosixPath

from wholeshape.batch.job import Job, Task, frame_name
from wholeshape.core.errors import InputError
from wholeshape.core.image import Position
from wholeshape.formats.channel_files import channel_files
from wholeshape.formats.images import Reading, opened
from wholeshape.formats.listing import ImageFile
from wholeshape.formats.paths import distinct_tails, fold, natural, parts
from wholeshape.formats.read import Annotations

LONGEST_NAME = 200  # bytes: most file systems allow 255, and a number and an extension may follow


def image_tasks(files: Sequence[ImageFile], reading: Reading) -> list[Task]:
    """A task for each image that the files give. Only a choice of many planes needs them opened."""
    tasks, taken = [], set[Path]()
    for file in files:
        if file.path in taken:
            continue
        taken.update(_channels_of(file.path, reading))
        positions: Sequence[Position | None] = [None]
        if reading.planes in ("all", "max"):
            with suppress(InputError), opened(file.path, reading) as stack:  # it is reported in its turn
                positions = stack.positions()
        name, path = _text(file.name), file.path.absolute()
        tasks += [Task(name, "", path, None, at if len(positions) > 1 else None, file.id) for at in positions]
    return _distinct(tasks)


def _channels_of(path: Path, reading: Reading) -> list[Path]:
    return list(channel_files(path).values()) if reading.channel_files and path.exists() else []


def annotation_tasks(annotations: Annotations) -> list[Task]:
    entries = annotations.entries
    if annotations.bare or not any(entry.has_image for entry in entries):
        raise InputError(f"{annotations.path}: it has masks, but their images were not found")
    names = [_text("/".join(tail)) for tail in distinct_tails([parts(entry.name) for entry in entries])]
    uses, tasks = Counter(names), []
    for index, (entry, name) in enumerate(zip(entries, names, strict=True)):
        path = (entry.image_path or entry.source.parent / name).absolute()
        tasks.append(Task(name, "", path, index, entry.position if uses[name] > 1 else None, entry.id))
    return _distinct(tasks)


def in_film_order(tasks: Sequence[Task]) -> list[Task]:
    return sorted(tasks, key=lambda task: (natural(str(task.path)), task.position.plane if task.position else 0))


def _distinct(tasks: Sequence[Task]) -> list[Task]:
    """With their stems, and with their ids only if each has its own."""
    stems = file_stems([frame_name(task.name, task.position) for task in tasks])
    ids = len({str(task.id) for task in tasks if task.id is not None}) == len(tasks)
    return [replace(task, stem=stem, id=task.id if ids else None) for task, stem in zip(tasks, stems, strict=True)]


def file_stems(names: Sequence[str]) -> Iterator[str]:
    """Relative paths that differ on any file system. A name loses its extension, unless that alone tells it apart."""
    paths = [PurePosixPath(*(_shortened(part) for part in parts(name) or ["_"])) for name in names]
    uses, taken = Counter(fold(str(path.parent / path.stem)) for path in paths), set()
    for path in paths:
        short = str(path.parent / path.stem)
        first = short if uses[fold(short)] == 1 else str(path)
        stem = next(s for s in chain([first], (f"{first}-{n}" for n in count(2))) if fold(s) not in taken)
        taken.add(fold(stem))
        yield stem


def _text(name: str) -> str:
    """Bytes that are not UTF-8, as old archives leave in names, fit in no table and no journal."""
    return re.sub(r"[\ud800-\udfff]", "_", name)


def _shortened(part: str) -> str:
    return part.encode()[-LONGEST_NAME:].decode(errors="ignore")


def stamps(job: Job, tasks: Sequence[Task]) -> dict[str, str]:
    """By each task's stem, a hash of the software, the model, the settings, the image's file and any masks given.

    A file's change time cannot be set back, so it shows any edit, and a large batch need not be read to be checked.
    """
    shared = hashlib.sha256(ascii((version("wholeshape"), job.model.fingerprint, job.settings, job.class_ids)).encode())
    shared.update(ascii(job.settings.region and job.settings.region.shape).encode())
    found = {}

    @lru_cache(maxsize=1)
    def state(file: Path) -> bytes:
        files = sorted(file.rglob("*")) if file.is_dir() else _channels_of(file, job.reading) or [file]
        return ascii([(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, files)]).encode()

    for task in tasks:
        digest, file = shared.copy(), task.path
        digest.update(ascii((task.name, task.path, task.position, task.id)).encode())
        with suppress(OSError, ValueError):  # an input that cannot be read is reported in its turn
            if task.entry is not None:
                entry = job.annotations.entries[task.entry]
                file = entry.image_path or entry.source
                for outline in entry.outlines():
                    digest.update(ascii((outline.label, outline.score, outline.center, outline.seen)).encode())
                    digest.update(outline.seen.values.tobytes())
            digest.update(state(file))
        found[task.stem] = digest.hexdigest()
    return found
