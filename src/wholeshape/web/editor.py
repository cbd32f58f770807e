"""What the page can do, apart from HTTP: look at an image, edit it, and take an edit back."""

import secrets
import threading
import zlib
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import wholeshape
from wholeshape.core.errors import InputError
from wholeshape.core.examples import Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Mask
from wholeshape.core.scene import Scene
from wholeshape.web.annotations import ImageAnnotations
from wholeshape.web.edits import Edit, EditContext, Revert
from wholeshape.web.review import Review, as_drawn, compose
from wholeshape.web.worker import Worker
from wholeshape.web.workspace import OPEN_IMAGES, Options, Workspace

if TYPE_CHECKING:
    from wholeshape.web.clicks import Clicker

UNDO_STEPS = 200


class Recent[T]:
    """The values last asked for. Unlike `lru_cache`, it takes a key that is made apart from the arguments."""

    def __init__(self, size: int) -> None:
        self._size, self._values, self._lock = size, OrderedDict[Hashable, T](), threading.Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        value = self._values.get(key)
        value = make() if value is None else value
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > self._size:
                self._values.popitem(last=False)
        return value


class Editor:
    """Each edit is applied to what is on disk, one at a time, and is saved before it is answered."""

    def __init__(self, folder: Path, options: Options) -> None:
        self.workspace = Workspace(folder, options)
        self.changes = 0
        """Counts the edits of every tab, so that each can tell when to look again."""
        self._editing, self._analysing = threading.RLock(), threading.Lock()
        self._history = Recent[tuple[str, ImageAnnotations, ImageAnnotations]](UNDO_STEPS)
        self._completions = Recent[Scene](OPEN_IMAGES)
        self._clickers = lru_cache(OPEN_IMAGES)(lambda im: wholeshape.Clicker(im, options.weights, options.device))
        self.worker = Worker(self.workspace, self._give_way)

    def close(self) -> None:
        self.worker.close()
        self.workspace.close()

    def rescan(self) -> None:
        """Take in the images that have been added or removed."""
        if (names := self.workspace.scan()) != self.workspace.names:
            self.workspace.names = names
            self.changes += 1
            self.worker.wake()

    def clicker(self, name: str) -> Clicker:
        with self._analysing:
            return self._clickers(self.workspace.image(name))

    def review(self, name: str, results: bool, image: Image | None = None) -> Review:
        """The user's objects in an image and, if `results` are wanted and there is a model, those that it finds."""
        image = image or self.workspace.image(name)
        sheet, taught = self.workspace.sheet(name, image.frame), self.worker.taught
        if not (results and taught):
            return as_drawn(image, sheet)
        model, renamed = taught.model, self.workspace.settings.renamed

        def complete(outlines: Sequence[Outline]) -> Scene:
            masks = [(outline.label, signature(outline.mask)) for outline in outlines]
            key = model.fingerprint, self.workspace.stamp(name), *masks
            # Most edits leave the drawn outlines and their neighbours alone. The scene kept holds no pixels.
            return self._completions.get(key, lambda: replace(model.complete(image, outlines), image=_NO_IMAGE))

        found = self.worker.results(taught, name)
        found = {key: row | {"name": renamed.get(row["name"], row["name"])} for key, row in found.items()}
        return compose(image, sheet, found, complete, model.traits.see_through)

    def edit(self, name: str, edit: Edit, results: bool) -> str | None:
        """Returns the token that takes the edit back, unless it changed nothing."""
        with self._editing:
            before = self.workspace.sheet(name, self.workspace.image(name).frame)
            if isinstance(edit, Revert):
                edited, *step = self._history.get(edit.token, _forgotten)
                after = before.reverted(*step) if edited == name else _forgotten()[1]
            else:
                after = edit.apply(
                    EditContext(before, cache(lambda: self.review(name, results)), lambda: self.clicker(name))
                )
            if after == before:
                return None
            self.workspace.save(name, after)
            for label in after.counts.keys() - set(self.workspace.settings.classes):
                self.add_class(label)
            self.changes += 1
            token = secrets.token_hex(8)
            self._history.get(token, lambda: (name, *_difference(before, after)))
            return token

    def add_class(self, label: str) -> None:
        with self._editing:
            settings = self.workspace.settings
            renamed = {old: new for old, new in settings.renamed.items() if old != label}
            self.workspace.configure(classes=list(dict.fromkeys([*settings.classes, label])), renamed=renamed)
            self.changes += 1

    def rename_class(self, old: str, new: str) -> None:
        with self._editing:
            self.workspace.rename_class(old, new)
            self.changes += 1

    def set_min_score(self, min_score: float) -> None:
        with self._editing:
            self.workspace.configure(min_score=min_score)
            self.changes += 1

    def _give_way(self) -> None:
        for lock in (self._editing, self._analysing):
            with lock:
                pass


_NO_IMAGE = Image([[0]])  # type: ignore[arg-type]


def signature(mask: Mask) -> Hashable:
    """Stands for a mask in a cache's key."""
    return mask.box, mask.frame, mask.area, zlib.crc32(mask.values.tobytes())


def _difference(before: ImageAnnotations, after: ImageAnnotations) -> tuple[ImageAnnotations, ImageAnnotations]:
    """Both sheets without the objects that they share, which is all that undoing needs."""
    same = {key: None for key, row in before.objects.items() if after.objects.get(key) == row}
    return before.with_objects(same), after.with_objects(same)


def _forgotten() -> tuple[str, ImageAnnotations, ImageAnnotations]:
    raise InputError("that step is too long ago to be taken back")
