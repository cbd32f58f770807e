"""The tables and the report, as the commands, Python and the page all write them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path, PurePath

from wholeshape.analysis.field import Field
from wholeshape.analysis.measures import Row, measure
from wholeshape.analysis.study import Entry, Study
from wholeshape.analysis.summary import SUMMARY_COLUMNS
from wholeshape.analysis.tracks import TRACK_COLUMNS
from wholeshape.batch.folder import opened
from wholeshape.batch.tables import write_csv
from wholeshape.core.errors import InputError
from wholeshape.core.scene import Scene
from wholeshape.finders.shape.finder import ShapeFinder
from wholeshape.formats.images import PathLike
from wholeshape.formats.outputs import IMAGES, OBJECTS
from wholeshape.formats.regions import Region, RegionLike
from wholeshape.model import Model
from wholeshape.pictures.overlay import overlay
from wholeshape.pictures.report import Methods, Thumbnails, report, thumbnail

SUMMARY, TRACKS, REPORT, CHARTS = "summary.csv", "tracks.csv", "report.html", "charts"
RESULT_FILES = (OBJECTS, IMAGES, SUMMARY, REPORT, CHARTS)

Writing = Callable[[str], AbstractContextManager[Path]]
"""Given a file's name in the output folder, where to write it."""


def write_results(
    entries: Callable[[], Iterable[Entry]],
    writing: Writing,
    labels: Sequence[str],
    methods: Methods,
    thumbnails: Thumbnails,
) -> Study:
    """Write `RESULT_FILES`. `entries` is called twice, so that a large batch need not be held in memory."""
    study = Study.of(entries(), labels)
    with writing(IMAGES) as path:
        write_csv(path, study.image_columns, study.rows)
    with writing(OBJECTS) as path:
        write_csv(
            path, study.object_columns, (row for e in entries() if e.measurement for row in e.measurement["objects"])
        )
    with writing(SUMMARY) as path:
        write_csv(path, SUMMARY_COLUMNS, study.summary())
    if study.tracks:
        with writing(TRACKS) as path:
            write_csv(path, TRACK_COLUMNS, study.tracks)
    html, charts = report(study, methods, thumbnails)
    for name, text in {**{f"{CHARTS}/{name}": svg for name, svg in charts.items()}, REPORT: html}.items():
        with writing(name) as path:
            path.write_bytes(text.encode())
    return study


def methods_of(model: Model | None, command: str | None, options: Mapping[str, object], name: str = "") -> Methods:
    """`options` are by their names in words, and those that are None are left out. `name` is the model's file's."""
    given = {option: value for option, value in options.items() if value is not None}
    if model is None:
        return Methods(command, given)
    pretrained = command in ("segment", None) and not isinstance(model.finder, ShapeFinder)
    return Methods(command, given, name, model.preset, model.fingerprint, model.report.lines, pretrained)


def summary(scenes: Scene | Iterable[Scene], *, region: RegionLike | None = None) -> list[Row]:
    """The rows of `summary.csv`. An image's subfolder is taken from its name, as in "treated/a.tif".

    `region` is (x, y, width, height) in pixels, a mask, or the path of a mask image or of ImageJ's ROIs.
    """
    fields = _fields(scenes, None if region is None else Region.of(region))
    return list(Study.of(entry_of(scene, field) for scene, field in fields).summary())


def write_report(
    scenes: Scene | Iterable[Scene], folder: PathLike, *, model: Model | None = None, region: RegionLike | None = None
) -> Path:
    """Write the three tables, the report and its charts into a folder, and return the report's path.

    With the `model` that made the scenes, the methods name it, and sizes are checked against those that it was taught.
    """
    within, entries, thumbnails = None if region is None else Region.of(region), [], []
    with opened(Path(folder)) as output:
        if any(output.sources()):
            raise InputError(f"{folder}: it holds the results of a command; choose another folder")
        output.check_free(RESULT_FILES)
        for scene, field in _fields(scenes, within):
            entries.append(entry_of(scene, field, model))
            thumbnails.append(thumbnail(overlay(field.select(scene), field.region)))
        if not entries:
            raise InputError("scenes: there are none to report on")
        methods = methods_of(model, None, {"region": within and within.name})
        labels = model.traits.labels if model else ()
        output.keep_only(())
        write_results(lambda: entries, output.writing, labels, methods, thumbnails.__getitem__)
    return Path(folder, REPORT)


def entry_of(scene: Scene, field: Field | None = None, model: Model | None = None) -> Entry:
    measurement = measure(scene, field or Field.of(scene.image), model.traits if model else None)
    return Entry(scene.image.name, PurePath(scene.image.name), measurement)


def _fields(scenes: Scene | Iterable[Scene], region: Region | None) -> Iterator[tuple[Scene, Field]]:
    for scene in [scenes] if isinstance(scenes, Scene) else scenes:
        yield scene, Field.of(scene.image, region.on(scene.image) if region else None)
