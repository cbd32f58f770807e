"""The images of a batch: what each is called, and a stamp that changes whenever its result might."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path, PurePosixPath

from wholeshape.batch.job import Job, Task
from wholeshape.core.errors import InputError
from wholeshape.formats.images import find_images
from wholeshape.formats.paths import distinct_tails, fold, parts
from wholeshape.formats.read import Annotations

LONGEST_NAME = 200  # bytes: most file systems allow 255, and a number and an extension may follow


def image_tasks(images: Iterable[str | Path], output: Path, besides: str | None = None) -> list[Task]:
    """`besides` may be the path of a file to leave out."""
    unwanted = besides and os.path.realpath(besides)
    files = [file for file in find_images(images, exclude=output) if os.path.realpath(file.path) != unwanted]
    if not files:
        raise InputError(f"{besides}: it is the region, and there is no other image")
    names = [_text(file.name) for file in files]
    return [
        Task(name, stem, file.path.absolute()) for file, name, stem in zip(files, names, file_stems(names), strict=True)
    ]


def annotation_tasks(annotations: Annotations) -> list[Task]:
    entries = annotations.entries
    if annotations.bare or not any(entry.has_image for entry in entries):
        raise InputError(f"{annotations.path}: it has masks, but their images were not found")
    names = [_text("/".join(tail)) for tail in distinct_tails([parts(entry.name) for entry in entries])]
    return [
        Task(name, stem, (entry.image_path or entry.source.parent / name).absolute(), index)
        for index, (entry, name, stem) in enumerate(zip(entries, names, file_stems(names), strict=True))
    ]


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
    shared = hashlib.sha256(ascii((version("wholeshape"), job.model.fingerprint, job.settings, job.labels)).encode())
    shared.update(ascii(job.settings.region and job.settings.region.shape).encode())
    found = {}
    for task in tasks:
        digest, file = shared.copy(), task.path
        digest.update(ascii((task.name, task.path)).encode())
        with suppress(OSError, ValueError):  # an input that cannot be read is reported in its turn
            if task.entry is not None:
                entry = job.annotations.entries[task.entry]
                file = entry.image_path or entry.source
                for outline in entry.outlines():
                    digest.update(ascii((outline.label, outline.score, outline.center, outline.seen)).encode())
                    digest.update(outline.seen.values.tobytes())
            status = file.stat()
            digest.update(ascii((status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
        found[task.stem] = digest.hexdigest()
    return found
