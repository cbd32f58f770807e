"""Tracks in a batch. They are linked once every frame has its result, so frames may be done in any order, anywhere."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from wholeshape.analysis.tracks import Tracker, films
from wholeshape.batch.job import Job, Task
from wholeshape.core.scene import Scene, Track
from wholeshape.formats.records import record_outlines
from wholeshape.interop import to_thing
from wholeshape.pictures.canvas import jpeg
from wholeshape.pictures.overlay import overlay

Record = dict[str, Any]
"""As in `Result`."""


def link(tasks: Sequence[Task], record: Callable[[Task], Record | None]) -> Iterator[list[Track]]:
    """The track of each object of each task. `record` gives None for an image that failed."""
    tracker = Tracker()
    for task, film in zip(tasks, films([(task.path, task.position) for task in tasks]), strict=True):
        measured = (record(task) or {}).get("measurement")
        rows, pixel_size = (measured["objects"], measured["counts"]["pixel_size"]) if measured else ([], 1)
        yield tracker.next_frame(film, rows, pixel_size, task.position)


def with_tracks(record: Record, tracks: Sequence[Track]) -> Record:
    for rows in record["coco"]["objects"], record["measurement"]["objects"]:
        for row, track in zip(rows, tracks, strict=True):
            row |= track.cells
    return record


def tracked_overlay(job: Job, task: Task, record: Mapping[str, Any], tracks: Sequence[Track]) -> bytes:
    """The journal keeps shapes and not beliefs, so what is hidden is hatched evenly."""
    image = job.read(task).image
    assert image
    things = tuple(replace(to_thing(o), track=t) for o, t in zip(record_outlines(record["coco"]), tracks, strict=True))
    return jpeg(overlay(Scene(image, things), job.field_of(image).region))
