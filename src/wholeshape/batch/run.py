"""A batch from start to end: check the output folder, skip what is done, run the rest, and write the summaries."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from wholeshape.analysis import measures
from wholeshape.batch.folder import Folder, opened
from wholeshape.batch.job import Failure, Job, Result, Runner, Task
from wholeshape.batch.local import run_locally
from wholeshape.batch.tables import write_csv
from wholeshape.batch.tasks import stamps
from wholeshape.core.errors import InputError
from wholeshape.core.training import Progress, silent
from wholeshape.formats.paths import IMAGES, OBJECTS
from wholeshape.formats.write import WRITERS, Writer


@dataclass(frozen=True)
class Summary:
    """`images` have results, of which `resumed` come from an earlier run. `failures` has a line for each other one."""

    images: int
    objects: int
    resumed: int
    failures: tuple[str, ...]


def run(
    job: Job,
    tasks: Sequence[Task],
    output: Path,
    *,
    sources: Sequence[Path] = (),
    formats: Sequence[str] = (),
    runner: Runner = run_locally,
    overwrite: bool = False,
    progress: Progress = silent,
    report: Callable[[str], None] = lambda line: None,
) -> Summary:
    """Leave `output` as one uninterrupted run would. `report` is told of each image that is skipped, as it happens.

    Earlier results of these images are replaced if anything about them has changed. Results of other images are
    another batch, which only `overwrite` removes. `sources` are the files that the tasks were listed from.
    """
    writers = [WRITERS[name] for name in dict.fromkeys(["coco", *formats])]
    failures: dict[str, str] = {}
    with opened(output) as folder:
        folder.check_no_input([*sources, *(task.path for task in tasks)])
        folder.check_free([OBJECTS, IMAGES, *(writer.target for writer in writers), *job.settings.subfolders])
        if not overwrite:
            _check_same_batch(folder, tasks)
        wanted = stamps(job, tasks)
        done = folder.finished(wanted)
        resumed = len(done)
        # Earlier results stay until there is a new one, so a run that cannot start destroys nothing.
        make_room = cache(lambda: folder.keep_only(done))

        def keep(task: Task, result: Result | Failure) -> None:
            if isinstance(result, Failure):
                failures[task.stem] = result.message
                report(result.message)
            else:
                make_room()
                folder.add(task.stem, task.path, wanted[task.stem], result.record, result.files)
                done.add(task.stem)
            progress("Images", len(done) + len(failures), len(tasks))

        progress("Images", resumed, len(tasks))
        runner(job, [task for task in tasks if task.stem not in done], keep)
        if not done:
            return Summary(0, 0, 0, tuple(failures.values()))
        make_room()
        objects = _summarise(job, tasks, failures, folder, writers)
    return Summary(len(done), objects, resumed, tuple(failures.values()))


def _check_same_batch(folder: Folder, tasks: Sequence[Task]) -> None:
    """An image that has been deleted or moved since is no reason to refuse."""
    names = {task.stem: task.path for task in tasks}
    others = [path for stem, path in folder.sources() if names.get(stem) != path and path.exists()]
    if others and (lost := {path.resolve() for path in others} - {path.resolve() for path in names.values()}):
        raise InputError(
            f"{folder.path}: it holds the results of other images, such as {min(lost).name}; "
            "choose another output folder, or add --overwrite"
        )


def _summarise(
    job: Job, tasks: Sequence[Task], failures: Mapping[str, str], folder: Folder, writers: Sequence[Writer]
) -> int:
    """Stream the journal into the summary files, in the order of the tasks. Returns the number of objects."""

    def recorded(part: str) -> Iterator[Any]:
        return (folder.record(task.stem)[part] for task in tasks if task.stem not in failures)

    def counts(task: Task) -> measures.Row:
        error = failures.get(task.stem)
        return {"image": task.name, "error": error} if error else folder.record(task.stem)["counts"]

    for writer in writers:
        with folder.writing(writer.target) as path:
            writer.write(path, recorded("coco"), job.labels)
    with folder.writing(IMAGES) as path:
        write_csv(path, [*measures.image_columns(job.labels), "error"], map(counts, tasks))
    with folder.writing(OBJECTS) as path:
        return write_csv(path, measures.OBJECT_COLUMNS, (row for rows in recorded("objects") for row in rows))
