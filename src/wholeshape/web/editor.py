"""What the page can do, apart from HTTP: look at an image, edit it or the classes, and take either back."""

import secrets
import threading
import zlib
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import wholeshape
from wholeshape.core.errors import InputError
from wholeshape.core.examples import Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Mask
from wholeshape.core.scene import Scene
from wholeshape.web.annotations import ImageAnnotations, without
from wholeshape.web.classes import Classes
from wholeshape.web.edits import Edit, EditContext, Finish, Labelled
from wholeshape.web.imports import import_outlines
from wholeshape.web.recent import Recent
from wholeshape.web.review import Results, Review, compose, finalised
from wholeshape.web.tally import Tally
from wholeshape.web.worker import Taught, Worker
from wholeshape.web.workspace import OPEN_IMAGES, Options, Workspace

if TYPE_CHECKING:
    from wholeshape.clicker import Clicker

UNDO_STEPS = 1000
MOST_NAMED = 5


class View(NamedTuple):
    """What the user is looking at: a model's results or not, and those of which model if not of the latest."""

    results: bool = True
    model: str | None = None


class Editor:
    """Each change is applied to what is on disk, one at a time, and is saved before it is answered.

    A change returns the token that takes it back, unless it changed nothing.
    """

    def __init__(self, folder: Path, options: Options) -> None:
        self.workspace = Workspace(folder, options)
        self.changes = 0
        """Counts the changes of every tab, so that each can tell when to look again."""
        self._editing, self._analysing = threading.RLock(), threading.Lock()
        self._history = Recent[Callable[[View], str | None]](UNDO_STEPS)
        self._answers = Recent[tuple[str | None]](UNDO_STEPS)
        self._completions = Recent[Scene](OPEN_IMAGES)
        self._clickers = lru_cache(OPEN_IMAGES)(lambda im: wholeshape.Clicker(im, options.weights, options.device))
        try:
            self.notes = import_outlines(self.workspace, options.outlines) if options.outlines else []
            self.notes += _unplaced(self.workspace)
            self.worker = Worker(self.workspace, self._editing, self._give_way, self._survey, self._finalise_earlier)
        except BaseException:
            self.workspace.close()
            raise
        self.worker.start()

    def close(self) -> None:
        self.worker.close()
        self.workspace.close()

    def rescan(self) -> None:
        """Take in the images that have been added or removed."""
        if self.workspace.rescan():
            self.changes += 1
            self.worker.wake()

    def clicker(self, name: str) -> Clicker:
        with self._analysing:
            return self._clickers(self.workspace.image(name))

    def review(self, name: str, view: View, image: Image | None = None) -> Review:
        """The user's objects in an image and, if the view has them and there is a model, those that it finds."""
        image = image or self.workspace.image(name)
        taught = self.worker.model(view.model) if view.results else None
        return self._composed(name, image, self.workspace.annotations(name, image.frame), taught)

    def _composed(self, name: str, image: Image, annotations: ImageAnnotations, taught: Taught | None) -> Review:
        if taught is None:
            return compose(image, annotations, Results(), None, see_through=True)
        model, workspace = taught.model, self.workspace
        names = workspace.names_for(model.fingerprint)

        def complete(outlines: Sequence[Outline]) -> Scene:
            known = {name: label for label, name in reversed(names.items())}
            outlines = [replace(outline, label=known.get(outline.label, "")) for outline in outlines]
            key = model.fingerprint, workspace.stamp(name), *((o.label, signature(o.mask)) for o in outlines)
            # Most edits leave the drawn outlines and their neighbours alone. The scene kept holds no pixels.
            return self._completions.get(key, lambda: replace(model.complete(image, outlines), image=_NO_IMAGE))

        results = Results() if annotations.finished else self.worker.results(taught, name)
        rows = {key: row | {"name": names[row["name"]]} for key, row in results.rows.items()}
        return compose(image, annotations, replace(results, rows=rows), complete, model.traits.see_through)

    def once(self, request: str | None, change: Callable[[], str | None]) -> str | None:
        """A request that is sent again, because its answer was lost, is answered again and not done again."""
        with self._editing:
            return self._answers.get(request, lambda: (change(),))[0] if request else change()

    def edit(self, name: str, edit: Edit, view: View) -> str | None:
        with self._editing:
            if isinstance(edit, Labelled) and edit.class_id:
                edit = edit.model_copy(update={"label": self.workspace.classes.name_of(edit.class_id)})
            if (
                isinstance(edit, Finish)
                and edit.accept is not None
                and view.model
                and not self.worker.knows(view.model)
            ):
                raise InputError("there are newer results for this image; look at them before you finish it")
            shown = cache(lambda: self.review(name, view))
            return self._change(
                name, view, lambda annotations: edit.apply(EditContext(annotations, shown, lambda: self.clicker(name)))
            )

    def revert(self, token: str, view: View) -> str | None:
        with self._editing:
            if (undo := self._history.find(token)) is None:
                raise InputError("that step is too long ago to be taken back")
            return undo(view)

    def _change(self, name: str, view: View, change: Callable[[ImageAnnotations], ImageAnnotations]) -> str | None:
        workspace = self.workspace
        image, taught = workspace.image(name), self.worker.model(view.model)
        before = workspace.annotations(name, image.frame)
        if taught and view.results and not before.finished:  # which fixes the results that stay out of sight
            before = self._composed(name, image, before, taught).annotations
        if (after := change(before)) == before:
            return None
        after = workspace.identified(after)
        if after.finished and taught and taught.completes:
            # It is stored as it was shown, among the results that may have had a say in its hidden parts.
            shown = after if before.finished or not view.results else replace(after, finished=False)
            review = self._composed(name, image, shown, taught)
            after = finalised(replace(review, annotations=after), after.order)
        elif before.finished and not after.finished:
            after = replace(after, objects={k: without(row, "final") for k, row in after.objects.items()}, order=())
        workspace.save(name, after)
        self.worker.edited(name)
        edited = [
            key for key in {**before.objects, **after.objects} if before.objects.get(key) != after.objects.get(key)
        ]
        step = before.only(edited), after.only(edited)

        def undone(annotations: ImageAnnotations) -> ImageAnnotations:
            return annotations.reverted(*(one.named(workspace.classes) for one in step))

        return self._remember(lambda view: self._change(name, view, undone))

    def name_class(self, name: str, id_: str | None) -> str | None:
        """Adds a class, or renames the one with this id."""
        if id_ is None:
            return self._change_classes(lambda classes: classes.including([name], self.workspace.fresh_ids()))
        return self._change_classes(lambda classes: classes.renamed(id_, name))

    def delete_class(self, id_: str) -> str | None:
        return self._change_classes(lambda classes: classes.without(id_))

    def _change_classes(self, change: Callable[[Classes], Classes]) -> str | None:
        with self._editing:
            before = self.workspace.classes
            if (after := change(before)) == before:
                return None
            self.workspace.set_classes(after)
            return self._remember(lambda _: self._change_classes(lambda classes: classes.reverted(before, after)))

    def configure(self, **settings: object) -> None:
        with self._editing:
            self.workspace.configure(**settings)
            self.changes += 1
            self.worker.wake()

    def _remember(self, undo: Callable[[View], str | None]) -> str:
        self.changes += 1
        self._history.get(token := secrets.token_hex(8), lambda: undo)
        return token

    def _survey(self, taught: Taught, name: str) -> Tally:
        image = self.workspace.read(name)
        review = self._composed(name, image, self.workspace.annotations(name, image.frame), taught)
        return Tally.of(review, taught.model.traits)

    def _finalise_earlier(self) -> None:
        """Images that were finished with no model to complete them, or by release 0.2.0, get their final shapes."""
        workspace = self.workspace
        for name in [name for name, work in workspace.work.items() if work.unsettled and name in workspace.places]:
            with self._editing, suppress(InputError, OSError):  # it is reported when the image is opened
                if (review := self.review(name, View(), workspace.read(name))).annotations.finished:
                    workspace.save(name, finalised(review, review.annotations.order))

    def _give_way(self) -> None:
        for lock in (self._editing, self._analysing):
            with lock:
                pass


def _unplaced(workspace: Workspace) -> list[str]:
    """Release 0.2.0 recorded no plane with an outline. A stored model says which it was, or else the user must."""
    stacks = {place.file for place in workspace.places.values() if place.position} - workspace.places.keys()
    names = [name for name, work in workspace.work.items() if name in stacks and work.position is None]
    advice = "are not shown: start once with the --plane that you drew them on"
    return [f"The outlines of {name} {advice}." for name in names[:MOST_NAMED] if not workspace.model_file.exists()]


_NO_IMAGE = Image([[0]])  # type: ignore[arg-type]


def signature(mask: Mask) -> Hashable:
    """Stands for a mask in a cache's key."""
    return mask.box, mask.frame, mask.area, zlib.crc32(mask.values.tobytes())
