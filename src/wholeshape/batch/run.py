"""A batch from start to end: check the output folder, skip what is done, run the rest, and write the summaries."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from PIL import Image as Pillow

from wholeshape.analysis.measures import image_label
from wholeshape.analysis.study import Entry, Study
from wholeshape.batch.films import Record, link, tracked_overlay, with_tracks
from wholeshape.batch.folder import Folder, opened
from wholeshape.batch.job import Failure, Job, Result, Runner, Task
from wholeshape.batch.local import run_locally
from wholeshape.batch.results import RESULT_FILES, TRACKS, methods_of, write_results
from wholeshape.batch.tasks import in_film_order, stamps
from wholeshape.core.errors import InputError
from wholeshape.core.training import Progress, silent
from wholeshape.formats.outputs import OVERLAYS
from wholeshape.formats.write import WRITERS, Writer
from wholeshape.pictures.report import thumbnail


@dataclass(frozen=True)
class Summary:
    """`images` have results, of which `resumed` come from an earlier run. `failures` has a line for each other one."""

    images: int
    objects: int
    resumed: int
    failures: tuple[str, ...]
    to_check: tuple[tuple[str, str], ...] = ()
    """The images whose results are in doubt, each with the reason."""
    scales: Mapping[tuple[float, str, str], int] = field(default_factory=dict)
    """How many images have each pixel size and unit, and from where."""
    tracks: int = 0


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
    tasks = in_film_order(tasks) if job.settings.track else tasks
    with opened(output) as folder, closing(job.reader):
        folder.check_no_input([*sources, *(task.path for task in tasks)])
        folder.check_free([*RESULT_FILES, *(writer.target for writer in writers), *job.settings.subfolders])
        folder.check_free([TRACKS] * job.settings.track)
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
        study = _summarise(job, tasks, failures, folder, writers, progress)
    objects = sum(row.get("objects", 0) for row in study.rows)
    to_check = tuple((image_label(row), row["check"]) for row in study.to_check)
    scales = Counter((row["pixel_size"], row["unit"], row.get("scale_from", "")) for row in study.rows if "unit" in row)
    return Summary(len(done), objects, resumed, tuple(failures.values()), to_check, scales, len(study.tracks))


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
    job: Job,
    tasks: Sequence[Task],
    failures: Mapping[str, str],
    folder: Folder,
    writers: Sequence[Writer],
    progress: Progress,
) -> Study:
    """Stream the journal into the summary files, in the order of the tasks."""

    done = [task for task in tasks if task.stem not in failures]
    linked = link(tasks, lambda task: None if task.stem in failures else folder.record(task.stem))
    tracks = dict(zip((task.stem for task in tasks), linked, strict=True)) if job.settings.track else {}

    def record(task: Task) -> Record:
        return with_tracks(folder.record(task.stem), tracks[task.stem]) if tracks else folder.record(task.stem)

    def entries() -> Iterator[Entry]:
        for task in tasks:
            error, cells = failures.get(task.stem), task.position.cells if task.position else None
            yield Entry(task.name, task.path, None if error else record(task)["measurement"], error, cells)

    def small_overlay(at: int) -> bytes | None:
        with suppress(OSError), Pillow.open(folder.path / OVERLAYS / f"{tasks[at].stem}.jpg") as picture:
            return thumbnail(picture)
        return None

    for number, task in enumerate(done if tracks else (), 1):
        with folder.writing(f"{OVERLAYS}/{task.stem}.jpg") as path:
            path.write_bytes(tracked_overlay(job, task, record(task), tracks[task.stem]))
        progress("Drawing tracks", number, len(done))
    for writer in writers:
        with folder.writing(writer.target) as path:
            writer.write(path, (record(task)["coco"] for task in done), job.class_ids)
    methods = methods_of(job.model, job.settings.command, job.options, job.model_name)
    return write_results(entries, folder.writing, job.labels, methods, small_overlay)
