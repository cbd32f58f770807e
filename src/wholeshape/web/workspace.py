"""The user's folder of images, and the one subfolder in which their work is kept.

wholeshape-work/outlines/NAME.json   one COCO file an image, so an edit costs the same in any folder
wholeshape-work/model.wsm            the model last taught
wholeshape-work/settings.json        the classes and the score
wholeshape-work/.found/              the model's results, which can always be found again
"""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from wholeshape.core.contract import ACCEPTED
from wholeshape.core.errors import InputError
from wholeshape.core.examples import DEFAULT_LABEL
from wholeshape.core.image import ChannelChoice, Image, check_scale
from wholeshape.core.masks import Frame
from wholeshape.formats.atomic import atomic
from wholeshape.formats.images import PlaneChoice, read_image
from wholeshape.formats.limits import read_json, reading
from wholeshape.formats.paths import IMAGE_SUFFIXES, walk
from wholeshape.web.annotations import ImageAnnotations, Row, to_coco

HOME = "wholeshape-work"
OPEN_IMAGES = 3  # kept decoded: the one in hand, the one before it, and another tab's


@dataclass(frozen=True)
class Options:
    """What `serve` was told, for reading images and for teaching."""

    preset: Any = "default"
    effort: Any = "normal"
    channel: ChannelChoice = None
    plane: PlaneChoice = None
    pixel_size: float | None = None
    unit: str = "µm"
    weights: Path | None = None
    device: str | None = None

    def __post_init__(self) -> None:
        check_scale(self.pixel_size, self.unit)


@dataclass(frozen=True)
class Settings:
    """`renamed` gives today's name for each class that a model may know by an older one."""

    classes: list[str] = field(default_factory=lambda: [DEFAULT_LABEL])
    min_score: float = ACCEPTED
    renamed: dict[str, str] = field(default_factory=dict)


class Work(NamedTuple):
    """What the list of images shows of a sheet."""

    counts: Counter[str]
    finished: bool


class Workspace:
    """Images are named by their paths in the folder. The page knows them by keys, so it never sends a path."""

    def __init__(self, folder: Path, options: Options) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        self.root, self.options = folder.resolve(), options
        self.home = self.root / HOME
        self.outlines, self.model_file = self.home / "outlines", self.home / "model.wsm"
        self.names = self.scan()
        if not self.names:
            raise InputError(f"{folder}: no images in this folder or below it")
        self._lock = FileLock(self._inside(self.home) / ".lock", blocking=False, thread_local=False)
        try:
            self.home.mkdir(exist_ok=True)
            self._lock.acquire()
        except Timeout as error:
            raise InputError(f"{folder}: another `wholeshape serve` has this folder open") from error
        self._decoded = lru_cache(OPEN_IMAGES)(lambda name, stamp: self.read(name))
        self.work: dict[str, Work] = {}
        for file in walk(self.outlines, {".json"}) if self.outlines.is_dir() else ():
            name = file.relative_to(self.outlines).as_posix().removesuffix(".json")
            with suppress(InputError):  # a damaged file is reported when its image is opened
                self._note(name, self.stored(name))
        self.settings = self._read_settings()

    def close(self) -> None:
        self._lock.release()

    def scan(self) -> dict[str, str]:
        """Each image's name by its key, in the order of the names."""
        inside = cache(lambda folder: (self.root / folder).resolve().is_relative_to(self.root))
        names = (path.relative_to(self.root).as_posix() for path in walk(self.root, IMAGE_SUFFIXES))
        return {key_of(name): name for name in sorted(names, key=_naturally) if inside(name.rpartition("/")[0])}

    def stamp(self, name: str) -> str:
        """Changes whenever the image's pixels may have."""
        with reading(name, "image"):
            status = self._inside(self.root / name).stat()
        return key_of(repr((name, status.st_size, status.st_mtime_ns, self.options.channel, self.options.plane)))

    def read(self, name: str) -> Image:
        options = self.options
        image = read_image(self._inside(self.root / name), name=name, channel=options.channel, plane=options.plane)
        return image.with_scale(options.pixel_size, options.unit)

    def image(self, name: str) -> Image:
        """`read`, remembered for the few images that are being worked on."""
        return self._decoded(name, self.stamp(name))

    def sheet(self, name: str, frame: Frame) -> ImageAnnotations:
        sheet = self.stored(name) or ImageAnnotations(frame)
        if sheet.frame != frame:
            raise InputError(
                f"{name}: its outlines were drawn at {sheet.frame[1]}×{sheet.frame[0]} pixels, but it is now "
                f"{frame[1]}×{frame[0]}; restore the image, or remove {self._file(name)}"
            )
        return sheet

    def save(self, name: str, sheet: ImageAnnotations) -> None:
        file = self._file(name)
        if sheet:
            _write(file, to_coco({Path(os.path.relpath(self.root / name, file.parent)).as_posix(): sheet}))
        else:
            file.unlink(missing_ok=True)
        self._note(name, sheet)

    def configure(self, **changes: Any) -> None:
        settings = replace(self.settings, **changes)
        _write(self._inside(self.home / "settings.json"), asdict(settings))
        self.settings = settings

    def rename_class(self, old: str, new: str) -> None:
        """A name that is taken already merges the two classes."""
        for name in [name for name, work in self.work.items() if old in work.counts]:
            if sheet := self.stored(name):
                rows = {key: row | {"name": new} for key, row in sheet.objects.items() if row["name"] == old}
                self.save(name, sheet.with_objects(rows))
        renamed = {older: new if now == old else now for older, now in self.settings.renamed.items()} | {old: new}
        classes = dict.fromkeys(new if label == old else label for label in self.settings.classes)
        self.configure(classes=list(classes), renamed={k: v for k, v in renamed.items() if k not in classes})

    def adopt_classes(self, labels: Iterable[str]) -> None:
        """Those of a model that was taught elsewhere. They replace the placeholder, if nothing is outlined yet."""
        own = [] if self.settings.classes == [DEFAULT_LABEL] and not self.work else self.settings.classes
        classes = list(dict.fromkeys([*own, *(self.settings.renamed.get(label, label) for label in labels)]))
        if classes != self.settings.classes:
            self.configure(classes=classes)

    def found(self, name: str, model: str) -> dict[str, Row] | None:
        """The results that the model with this fingerprint gave, if the image has not changed since."""
        with suppress(InputError):
            kept = read_json(self._found_file(name))
            if (kept["model"], kept["image"]) == (model, self.stamp(name)):
                return kept["objects"]
        return None

    def keep_found(self, name: str, model: str, stamp: str, objects: dict[str, Row]) -> None:
        _write(self._found_file(name), {"model": model, "image": stamp, "objects": objects})

    def _read_settings(self) -> Settings:
        file, used = self._inside(self.home / "settings.json"), [c for w in self.work.values() for c in w.counts]
        if not file.exists():
            return Settings(list(dict.fromkeys(used))) if used else Settings()
        with reading(file, "settings file"):
            settings = Settings(**read_json(file))
            return replace(settings, classes=list(dict.fromkeys([*settings.classes, *used])))

    def stored(self, name: str) -> ImageAnnotations | None:
        file = self._file(name)
        with reading(file, "file of outlines"):
            return ImageAnnotations.from_coco(read_json(file)) if file.exists() else None

    def _note(self, name: str, sheet: ImageAnnotations | None) -> None:
        if sheet:
            self.work[name] = Work(sheet.counts, sheet.finished)
        else:
            self.work.pop(name, None)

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


def _naturally(name: str) -> str:
    """A sort key by which 9 comes before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())


def _write(path: Path, data: Any) -> None:
    with atomic(path, "ascii") as file:
        file.write(json.dumps(data))
