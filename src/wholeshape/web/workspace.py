"""The user's folder of images, and the one subfolder in which their work is kept.

wholeshape-work/outlines/NAME.json   one COCO file an image, so an edit costs the same in any folder
wholeshape-work/model.wsm            the model last taught in full
wholeshape-work/draft.wsm            the one that has been learning as the user goes, since then
wholeshape-work/settings.json        the classes and the score
wholeshape-work/.found/              a model's results, which can always be found again
"""

import hashlib
import json
import os
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from wholeshape.core.contract import ACCEPTED
from wholeshape.core.errors import InputError
from wholeshape.core.examples import DEFAULT_LABEL
from wholeshape.core.image import ChannelChoice, Image, Position, check_scale
from wholeshape.core.masks import Frame
from wholeshape.core.units import MICROMETRE
from wholeshape.formats.atomic import atomic
from wholeshape.formats.images import PlaneChoice, Reader, Reading
from wholeshape.formats.limits import read_json, reading
from wholeshape.formats.paths import walk
from wholeshape.web.annotations import ImageAnnotations, to_coco
from wholeshape.web.classes import Classes
from wholeshape.web.places import Place, places
from wholeshape.web.review import Results

HOME = "wholeshape-work"
OPEN_IMAGES = 3  # kept decoded: the one in hand, the one before it, and another tab's
KNOWN_MODELS = 4  # whose results a tab may still be showing


@dataclass(frozen=True)
class Options:
    """What `serve` was told, for reading images, for teaching, and of work to bring in."""

    preset: Any = "default"
    effort: Any = "normal"
    channel: ChannelChoice = None
    plane: PlaneChoice = None
    pixel_size: float | None = None
    unit: str = MICROMETRE
    weights: Path | None = None
    device: str | None = None
    model: Path | None = None
    outlines: Path | None = None
    results: Path | None = None
    channel_files: bool = False

    def __post_init__(self) -> None:
        check_scale(self.pixel_size, self.unit)
        if self.model and self.results:
            raise InputError("--model and --results: give one of them")

    @property
    def reading(self) -> Reading:
        return Reading(self.channel, self.plane, self.channel_files)


@dataclass(frozen=True)
class Settings:
    classes: Mapping[str, str]
    """As in `Classes`."""
    min_score: float = ACCEPTED
    models: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By a model's fingerprint, the id of each class that it knows by name."""
    learn: bool | None = None
    """Whether to learn as the user goes. By default it does until there is a full model."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """From release 0.2.0: today's name for each class that its model knows by an older one."""


class Work(NamedTuple):
    """What the list of images shows of one's annotations. `counts` are by class id."""

    counts: Counter[str]
    finished: bool
    unsettled: bool
    """It is finished, yet its objects' final shapes are not stored."""
    position: Position | None


class Workspace:
    """Images are named by their paths in the folder. The page knows them by keys, so it never sends a path."""

    def __init__(self, folder: Path, options: Options) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        self.root, self.options = folder.resolve(), options
        self.home = self.root / HOME
        self.outlines, self.model_file, self.draft_file = (
            self.home / n for n in ("outlines", "model.wsm", "draft.wsm")
        )
        self.settings = Settings({})
        self.work: dict[str, Work] = {}
        self.places: dict[str, Place] = {}
        self.names: dict[str, str] = {}
        """By their keys, in natural order."""
        self.unreadable: set[str] = set()
        if not self.rescan():
            raise InputError(f"{folder}: no images in this folder or below it")
        self._lock = FileLock(self._inside(self.home) / ".lock", blocking=False, thread_local=False)
        try:
            self.home.mkdir(exist_ok=True)
            self._lock.acquire()
        except Timeout as error:
            raise InputError(f"{folder}: another `wholeshape serve` has this folder open") from error
        self._reader, self._decoded = Reader(), lru_cache(OPEN_IMAGES)(lambda name, stamp: self.read(name))
        self._open_work()
        self.rescan()

    def close(self) -> None:
        self._reader.close()
        self._lock.release()

    def rescan(self) -> bool:
        """Whether the list of images has changed."""

        def is_plain(place: Place, alone: bool) -> bool:
            """Release 0.2.0 named annotations after their file, whichever plane was chosen, and recorded none."""
            work = self.work.get(place.file)
            return work is not None and (work.position == place.position or (alone and work.position is None))

        before, self.places = self.places, dict(places(self.root, self.options.reading, is_plain))
        self.names = {key_of(name): name for name in self.places}
        self._at = {place: name for name, place in self.places.items()}
        self._at |= {Place(p.file): name for name, p in self.places.items() if isinstance(self.options.plane, int)}
        return self.places != before

    def name_at(self, file: str, position: Position | None) -> str | None:
        return self._at.get(Place(file, position))

    def stamp(self, name: str) -> str:
        """Changes whenever the image's pixels or its scale may have."""
        with reading(name, "image"):
            status = self._inside(self.root / self.places[name].file).stat()
        how = self.options.reading, self.options.pixel_size, self.options.unit
        return key_of(repr((self.places[name], status.st_size, status.st_mtime_ns, how)))

    def read(self, name: str) -> Image:
        options, (file, position) = self.options, self.places[name]
        try:
            image = self._reader.image(self._inside(self.root / file), options.reading, position)
        except InputError:
            self.unreadable.add(name)
            raise
        self.unreadable.discard(name)
        return replace(image, name=file).with_scale(options.pixel_size, options.unit)

    def image(self, name: str) -> Image:
        """`read`, remembered for the few images that are being worked on."""
        return self._decoded(name, self.stamp(name))

    def annotations(self, name: str, frame: Frame) -> ImageAnnotations:
        annotations = self.stored(name) or ImageAnnotations(frame)
        if (drawn := annotations.frame) != frame:
            raise InputError(
                f"{name}: its outlines were drawn at {drawn[1]}×{drawn[0]} pixels, but it is now "
                f"{frame[1]}×{frame[0]}; restore the image, or remove {self._file(name)}"
            )
        return annotations

    def stored(self, name: str) -> ImageAnnotations | None:
        annotations = self._as_stored(name)
        return annotations and self.identified(annotations).named(self.classes)

    def save(self, name: str, annotations: ImageAnnotations) -> None:
        file, place = self._file(name), self.places.get(name)
        if annotations and place:
            annotations = replace(annotations, position=place.position)
            _write(
                file, to_coco([(Path(os.path.relpath(self.root / place.file, file.parent)).as_posix(), annotations)])
            )
        elif annotations:  # its image is not listed now, and keeps the path that it had
            _write(file, to_coco([(read_json(file)["images"][0]["file_name"], annotations)]))
        else:
            file.unlink(missing_ok=True)
        self._note(name, annotations)

    def configure(self, **changes: Any) -> None:
        settings = replace(self.settings, **changes)
        _write(self._inside(self.home / "settings.json"), asdict(settings))
        self.settings = settings

    @property
    def classes(self) -> Classes:
        return Classes(self.settings.classes)

    @staticmethod
    def fresh_ids() -> Iterator[str]:
        return iter(lambda: secrets.token_hex(4), "")

    def identified(self, annotations: ImageAnnotations) -> ImageAnnotations:
        """With a known class for each row. One that has been deleted since the row was made comes back."""
        rows = annotations.objects.values()
        lost = {
            row["class"]: row["name"] for row in rows if row.get("class") and row["class"] not in self.classes.names
        }
        classes = Classes({**self.classes.names, **lost})
        classes = classes.including((row["name"] for row in rows if "class" not in row), self.fresh_ids())
        if classes != self.classes:
            self.configure(classes=classes.names)
        return annotations.identified(classes)

    def set_classes(self, classes: Classes) -> None:
        """The settings decide. The names in the files of outlines follow, for other programs to read."""
        before = self.classes
        used = {id_ for work in self.work.values() for id_ in work.counts}
        used.update(*(ids.values() for ids in list(self.settings.models.values())[-1:]))
        if lost := used & before.names.keys() - classes.names.keys():
            raise InputError(
                f"the class {before.names[min(lost)]} has outlines, or the model knows it; merge it instead"
            )
        changed = {id_ for id_, name in classes.names.items() if before.names.get(id_) != name}
        annotated = {name: self.stored(name) for name, work in self.work.items() if changed & work.counts.keys()}
        try:
            for name, annotations in annotated.items():
                if annotations:
                    self.save(name, annotations.named(classes))
            self.configure(classes=classes.names)
        except BaseException:
            with suppress(InputError, OSError):  # what is left over is mended at the next start
                for name, annotations in annotated.items():
                    if annotations:
                        self.save(name, annotations)
            raise

    def adopt_classes(self, labels: Iterable[str]) -> None:
        """Those of work from elsewhere. They replace the placeholder, if nothing is outlined yet."""
        labels, unused = (
            list(labels),
            self.classes.listed == [DEFAULT_LABEL] and not (self.work or self.settings.models),
        )
        classes = (Classes({}) if unused and labels else self.classes).including(labels, self.fresh_ids())
        if classes != self.classes:
            self.configure(classes=classes.names)

    def adopt_model(self, fingerprint: str, labels: Iterable[str], taught_with: Classes | None = None) -> None:
        """Ties a model's names to classes: as they were when it was taught here, or else by today's names."""
        models = dict(self.settings.models)
        ids = models.pop(fingerprint, None)
        if taught_with:
            ids = {label: taught_with.id_of(label) for label in labels}
        elif ids is None:
            names = {label: self.settings.renamed.get(label, label) for label in labels}
            self.adopt_classes(names.values())
            ids = {label: self.classes.id_of(name) for label, name in names.items()}
        lost = {id_: label for label, id_ in ids.items() if id_ not in self.classes.names}
        models = dict([*models.items(), (fingerprint, ids)][-KNOWN_MODELS:])
        self.configure(models=models, classes={**self.classes.names, **lost}, renamed={})

    def names_for(self, fingerprint: str) -> dict[str, str]:
        """Today's name for each class of a model."""
        settings = self.settings
        return {label: settings.classes.get(id_, label) for label, id_ in settings.models[fingerprint].items()}

    def found(self, name: str, origin: str) -> Results | None:
        with suppress(InputError, KeyError, TypeError):
            if (kept := Results(**read_json(self._found_file(name)))).origin == origin:
                return kept
        return None

    def keep_found(self, name: str, results: Results) -> None:
        _write(self._found_file(name), vars(results))

    def _open_work(self) -> None:
        """Settings from release 0.2.0 list the classes' names, which serve as their ids."""
        file = self._inside(self.home / "settings.json")
        with reading(file, "settings file"):
            stored = read_json(file) if file.exists() else {"classes": {}}
            classes = stored["classes"] if isinstance(stored["classes"], dict) else {n: n for n in stored["classes"]}
            self.settings = Settings(**stored | {"classes": classes})
        for path in walk(self.outlines, {".json"}) if self.outlines.is_dir() else ():
            name = path.relative_to(self.outlines).as_posix().removesuffix(".json")
            with suppress(InputError, OSError):  # a damaged file is reported when its image is opened
                annotations = self._as_stored(name)
                self._note(name, named := annotations and self.identified(annotations).named(self.classes))
                if named and named != annotations:
                    self.save(name, named)
        if not self.settings.classes:
            self.settings = replace(self.settings, classes={DEFAULT_LABEL: DEFAULT_LABEL})

    def _as_stored(self, name: str) -> ImageAnnotations | None:
        file = self._file(name)
        with reading(file, "file of outlines"):
            return ImageAnnotations.from_coco(read_json(file)) if file.exists() else None

    def _note(self, name: str, annotations: ImageAnnotations | None) -> None:
        if annotations:
            unsettled = annotations.finished and any("final" not in row for row in annotations.objects.values())
            self.work = self.work | {
                name: Work(annotations.counts, annotations.finished, unsettled, annotations.position)
            }
        else:
            self.work = {other: work for other, work in self.work.items() if other != name}

    def _file(self, name: str) -> Path:
        return self._inside(self.outlines / f"{name}.json")

    def _found_file(self, name: str) -> Path:
        return self._inside(self.home / ".found" / f"{key_of(name)}.json")

    def _inside(self, path: Path) -> Path:
        if not Path(os.path.realpath(path)).is_relative_to(self.root):
            raise InputError(f"{path.relative_to(self.root)}: a link that leads out of the folder, so it is not opened")
        return path


def key_of(text: str) -> str:
    return hashlib.blake2b(os.fsencode(text), digest_size=8).hexdigest()


def _write(path: Path, data: Any) -> None:
    with atomic(path, "ascii") as file:
        file.write(json.dumps(data))
