"""What is done to each image: read it, find its objects, and turn them into rows and files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from wholeshape.analysis.field import Field
from wholeshape.analysis.measures import measure
from wholeshape.core.contract import ACCEPTED
from wholeshape.core.errors import InputError, WeightsError
from wholeshape.core.examples import Example
from wholeshape.core.image import ChannelChoice, Image, Position, check_scale
from wholeshape.core.scene import Scene
from wholeshape.finders.shape.finder import Explanation, ShapeFinder
from wholeshape.formats.images import PlaneChoice, Reader, Reading
from wholeshape.formats.outputs import EXPLANATIONS, FIGURES, OVERLAYS
from wholeshape.formats.read import Annotations, read_annotations
from wholeshape.formats.records import to_record, with_ids
from wholeshape.formats.regions import Region
from wholeshape.formats.stacks import on_planes
from wholeshape.model import Model
from wholeshape.pictures.canvas import jpeg
from wholeshape.pictures.figure import figure
from wholeshape.pictures.overlay import overlay


@dataclass(frozen=True)
class Settings:
    """All that decides a result, besides the model and the image. `annotations` is the input of `complete`."""

    command: Literal["segment", "layers", "complete"] = "segment"
    min_score: float = ACCEPTED
    near: Literal["bright", "dark"] | None = None
    annotations: Path | None = None
    channel: ChannelChoice = None
    plane: PlaneChoice = None
    pixel_size: float | None = None
    unit: str = "µm"
    figure: bool = False
    explain: bool = False
    region: Region | None = None
    track: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.min_score <= 1:
            raise InputError(f"--min-score: expected a number from 0 to 1, not {self.min_score}")
        check_scale(self.pixel_size, self.unit)

    @property
    def subfolders(self) -> list[str]:
        return [OVERLAYS, *[FIGURES] * self.figure, *[EXPLANATIONS] * self.explain]


@dataclass(frozen=True, slots=True)
class Task:
    """One image. `name` is for the tables, and `stem` is a safe path, unique in the batch, for its files."""

    name: str
    stem: str
    path: Path
    entry: int | None = None
    """Its place in the annotations, for `complete`."""
    position: Position | None = None
    """Its place in a file that gives the batch several images."""
    id: Any = None
    """Its id in the COCO file that listed it."""


@dataclass(frozen=True)
class Found:
    """`scene` holds the objects outside the field too, since they hide those inside."""

    scene: Scene
    field: Field
    explanation: Explanation | None = None


@dataclass(frozen=True)
class Result:
    """`record` holds plain JSON values for the summary files. `files` are by their paths in the output folder."""

    record: dict[str, Any]
    files: dict[str, bytes]


@dataclass(frozen=True)
class Failure:
    message: str


@dataclass(frozen=True)
class Job:
    model: Model
    settings: Settings
    model_name: str = ""
    categories: Mapping[str, Any] = field(default_factory=dict)
    """The ids of classes in a COCO file that listed the images."""
    reader: Reader = field(default_factory=Reader)

    def __post_init__(self) -> None:
        if self.settings.explain and not isinstance(self.model.finder, ShapeFinder):
            raise InputError("--explain draws the paper's finder, so it needs a model taught with --preset paper")

    @cached_property
    def annotations(self) -> Annotations:
        assert self.settings.annotations
        return on_planes(read_annotations(self.settings.annotations), self.reading.plane)

    @cached_property
    def reading(self) -> Reading:
        """Tracks need every frame, whichever plane the model was taught on."""
        settings = self.settings
        taught = self.model.reading
        if settings.track and isinstance(taught.plane, int):
            taught = replace(taught, plane=None)
        return replace(taught.unless(settings.channel, settings.plane), film=settings.track)

    @property
    def class_ids(self) -> dict[str, Any]:
        return with_ids(self.labels, self.annotations.categories if self.settings.annotations else self.categories)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.annotations.labels if self.settings.annotations else self.model.traits.labels

    @property
    def options(self) -> dict[str, object]:
        """The choices that shaped the results, as the report's methods name them."""
        settings = self.settings
        return {
            "minimum score": settings.min_score if settings.command == "segment" else None,
            "nearer objects": settings.near,
            "channel": self.reading.channel,
            "plane": self.reading.planes,
            "tracks": "linked" if settings.track else None,
            "region": settings.region and settings.region.name,
        }

    def read(self, task: Task) -> Example:
        reading = self.reading
        if task.entry is None:
            given = Example(self.reader.image(task.path, reading, task.position), ())
        else:
            entry = self.annotations.entries[task.entry]
            given = self.annotations.placed(entry, entry.marks(), reading.channel, reading.plane, self.reader)
        assert given.image
        image = replace(given.image, name=task.name).with_scale(self.settings.pixel_size, self.settings.unit)
        return replace(given, image=image)

    def field_of(self, image: Image) -> Field:
        return Field.of(image, self.settings.region.on(image) if self.settings.region else None)

    def find(self, task: Task, given: Example) -> Found:
        assert given.image
        settings, image, field = self.settings, given.image, self.field_of(given.image)
        if settings.command == "layers":
            return Found(self.model.layers(image, settings.near), field)
        if settings.command == "complete":
            return Found(self.model.complete(image, given.outlines), field)
        scene = self.model.segment(image, settings.min_score)
        return Found(scene, field, self.model.explain(image) if settings.explain else None)

    def finish(self, task: Task, given: Example | Failure) -> Result | Failure:
        return attempt(self.render, task, attempt(self.find, task, given))

    def render(self, task: Task, found: Found) -> Result:
        scene, explanation = found.field.select(found.scene), found.explanation
        # A film's overlays wait for its tracks, which give them their colours.
        pictures = {} if self.settings.track else {OVERLAYS: overlay(scene, found.field.region)}
        if self.settings.figure:
            pictures[FIGURES] = figure(scene)
        if explanation:
            from wholeshape.pictures.explain import explain  # Matplotlib is slow to import

            pictures[EXPLANATIONS] = explain(scene.image.without_bar(), explanation)
        depth = self.settings.command == "layers" and scene.image.pixels.dtype != np.uint8
        named = {"id": task.id, "name": frame_name(task.name, task.position)}
        record = {
            "coco": to_record(scene, task.path if task.path.exists() else None) | named,
            "measurement": measure(found.scene, found.field, self.model.traits, depth=depth),
        }
        return Result(record, {f"{folder}/{task.stem}.jpg": jpeg(picture) for folder, picture in pictures.items()})


Keep = Callable[[Task, Result | Failure], None]
Runner = Callable[[Job, Sequence[Task], Keep], None]
"""Does the tasks, in any order, and hands over each outcome from one thread at a time."""


def frame_name(name: str, position: Position | None) -> str:
    """As if the image had a file of its own, such as film_t0012_p0012.tif."""
    if position is None:
        return name
    named = {axis[0]: at for axis, at in position.cells.items() if axis != "plane" and at != "max"}
    # Where the file has axes that it does not name, only the plane's number is sure to differ.
    tags = "".join(f"_{letter}{at:04}" for letter, at in (named | {"p": position.plane}).items())
    stem, dot, suffix = name.rpartition(".")
    return f"{stem}{tags}.{suffix}" if dot else name + tags


def attempt[T](step: Callable[..., T], task: Task, *earlier: object) -> T | Failure:
    """One step on one image, given the outcome of the step before. One image's failure must not end a batch."""
    if earlier and isinstance(earlier[0], Failure):
        return earlier[0]
    try:
        return step(task, *earlier)
    except WeightsError:
        raise
    except InputError as error:
        return Failure(str(error))
    except Exception as error:
        return Failure(f"{task.path}: wholeshape failed on it with {error!r}")
