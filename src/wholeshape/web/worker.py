"""The slow work, on a thread of its own: teaching, learning as the user goes, and finding objects in every image."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import wholeshape
from wholeshape.core.errors import InputError, WeightsError
from wholeshape.core.examples import Example
from wholeshape.core.scene import expected_mistakes
from wholeshape.web.classes import Classes
from wholeshape.web.imports import EarlierRun
from wholeshape.web.recent import Recent
from wholeshape.web.review import Results, settled
from wholeshape.web.tally import Tally
from wholeshape.web.workspace import KNOWN_MODELS, OPEN_IMAGES, Workspace, key_of

if TYPE_CHECKING:
    from wholeshape.model import Model

LOWEST_SHOWN = 0.1  # the score at which the page's slider ends
FIRST_DRAFT = 5  # outlines
PAUSE = 1.0  # seconds without an edit, before a round of learning starts
NICENESS = 19  # the lowest priority
SWITCH_INTERVAL = 0.0003  # seconds: a click waits for Python's lock after each of its thousands of torch calls


class Cancelled(Exception):
    """Raised in `fit`'s progress callback, to stop it."""


class Step(NamedTuple):
    task: str
    done: int
    total: int


@dataclass(frozen=True)
class Taught:
    """A model, with the tally of each image searched so far, and why it could not search others."""

    model: Model | EarlierRun
    draft: bool = False
    tallies: dict[str, Tally] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def completes(self) -> bool:
        return not isinstance(self.model, EarlierRun)


class Worker:
    """It holds `editing` to change the workspace. `give_way` returns once no click or edit waits for the processor.

    `survey` tallies one image, and `ready` is called whenever a full model has been loaded or taught.
    """

    def __init__(
        self,
        workspace: Workspace,
        editing: AbstractContextManager[Any],
        give_way: Callable[[], None],
        survey: Callable[[Taught, str], Tally],
        ready: Callable[[], None],
    ) -> None:
        self.workspace, self._editing = workspace, editing
        self._give_way, self._survey, self._ready = give_way, survey, ready
        self.taught: Taught | None = None
        self.teaching: Step | None = None
        self.error: str | None = None
        self.loading, self.drafting = True, False
        self.surveys = 0
        """Counts the tallies, so that a page can tell when its list is out of date."""
        self._models, self._results = Recent[Taught](KNOWN_MODELS - 1), Recent[Results](KNOWN_MODELS * OPEN_IMAGES)
        self._edited: set[str] = set()
        self._last_edited: str | None = None
        self._unlearned: float | None = None
        """When the last edit was made, if no teaching has taken it in."""
        self._wake, self._finding = threading.Event(), threading.Lock()
        self._cancelled = self._closed = False
        self._thread = threading.Thread(target=self._run, name="wholeshape worker", daemon=True)
        options = workspace.options
        if options.results or options.model:  # a fault in what was asked for is told before the page opens
            self._load()

    def start(self) -> None:
        self._thread.start()

    @property
    def learns(self) -> bool:
        chosen = self.workspace.settings.learn
        return (self.taught is None or self.taught.draft) if chosen is None else chosen

    def model(self, fingerprint: str | None) -> Taught | None:
        """The one with this fingerprint, if it is a recent one, or else the latest."""
        return self._models.find(fingerprint) or self.taught

    def knows(self, fingerprint: str) -> bool:
        return self._models.find(fingerprint) is not None

    @property
    def _full_model(self) -> Path | None:
        return self.workspace.options.model or (
            self.workspace.model_file if self.workspace.model_file.exists() else None
        )

    def edited(self, name: str) -> None:
        self._edited.add(name)
        self._last_edited, self._unlearned = name, time.monotonic()
        self.wake()

    def teach(self) -> None:
        if not self.teaching:
            self._cancelled, self.error, self.teaching = False, None, Step("Starting", 0, 0)
            self.wake()

    def cancel(self) -> None:
        """Teaching stops at its next step, and the model before it stays."""
        self._cancelled = True

    def wake(self) -> None:
        self._wake.set()

    def close(self) -> None:
        self._cancelled = self._closed = True
        self.wake()
        self._thread.join()

    def results(self, taught: Taught, name: str) -> Results:
        """What a model finds in an image. It is worked out only once."""
        workspace, model = self.workspace, taught.model
        origin = key_of(model.fingerprint + workspace.stamp(name))

        def find() -> Results:
            with self._finding:
                if (results := workspace.found(name, origin)) is None:
                    scene = model.segment(workspace.read(name), LOWEST_SHOWN)
                    rows = {f"{origin}-{n}": settled(t) | {"score": float(t.score)} for n, t in enumerate(scene)}
                    doubt = max(scene.doubt - expected_mistakes(thing.score for thing in scene), 0)
                    workspace.keep_found(name, results := Results(origin, rows, scene.novelty, doubt))
            return results

        return self._results.get(origin, lambda: workspace.found(name, origin) or find())

    def _run(self) -> None:
        _run_behind_requests()
        if self.taught is None:
            self._attempt(self._load)
        if self.taught and self.taught.completes and not self.taught.draft:
            self._attempt(self._ready)
        self.loading = False
        while not self._closed:
            self._wake.clear()
            if self.teaching:
                self._attempt(self._teach)
                self.teaching = None
            elif self._round_is_due():
                self.drafting = True
                self._attempt(self._draft)
                self.drafting = False
            elif self.taught and self.taught.draft and not self.learns and self._full_model:
                self._attempt(self._load)
            self._attempt(self._search)
            self._wake.wait(PAUSE / 4 if self._unlearned and self.learns else None)

    def _round_is_due(self) -> bool:
        paused = self._unlearned is not None and time.monotonic() - self._unlearned >= PAUSE
        return paused and self.learns and sum(w.counts.total() for w in self.workspace.work.values()) >= FIRST_DRAFT

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Cancelled:
            pass
        except Exception as error:
            self.error = explained(error)

    def _load(self) -> None:
        workspace, options = self.workspace, self.workspace.options
        if options.results:
            self._use(Taught(EarlierRun(workspace, options.results)))
            return
        file = self._full_model
        if workspace.draft_file.exists() and not options.model and (workspace.settings.learn or not file):
            file = workspace.draft_file
        if file:
            model = wholeshape.load(file, options.weights, options.device)
            reading = model.reading.unless(options.channel, options.plane)
            workspace.options = replace(
                options, channel=reading.channel, plane=reading.plane, channel_files=reading.channel_files
            )
            workspace.rescan()
            self._use(Taught(model, file == workspace.draft_file))

    def _use(self, taught: Taught, taught_with: Classes | None = None) -> None:
        with self._editing:
            self.workspace.adopt_model(taught.model.fingerprint, taught.model.traits.labels, taught_with)
            self._models.get(taught.model.fingerprint, lambda: taught)
            self.taught = taught

    def _teach(self) -> None:
        def progress(task: str, done: int, total: int) -> None:
            self._step(self._cancelled)
            self.teaching = Step(task, done, total)

        model, classes = self._fit(progress, self.workspace.options.effort)
        progress("Saving the model", 1, 1)
        model.save(self.workspace.model_file)
        with self._editing:
            self.workspace.options = replace(self.workspace.options, model=None, results=None)
            self.workspace.configure(learn=False if self.workspace.settings.learn is False else None)
            self._use(Taught(model), classes)
        self.workspace.draft_file.unlink(missing_ok=True)
        self._ready()

    def _draft(self) -> None:
        """A round of learning. It gives way to a full teaching, and never replaces the full model's file."""
        start = self.taught.model if self.taught and not isinstance(self.taught.model, EarlierRun) else None
        model, classes = self._fit(lambda *_: self._step(bool(self.teaching) or not self.learns), "draft", start)
        model.save(self.workspace.draft_file)
        self.error = None
        self._use(Taught(model, draft=True), classes)

    def _fit(
        self, progress: Callable[[str, int, int], None], effort: Any, start: Model | None = None
    ) -> tuple[Model, Classes]:
        """The model, and the classes as they were called when it began. The user may rename them meanwhile."""
        options = self.workspace.options
        with self._editing:
            self._unlearned, classes = None, self.workspace.classes
        reading: dict[str, Any] = {
            "channel": options.channel,
            "plane": options.plane,
            "weights": options.weights,
            "device": options.device,
        }
        examples = self._examples(classes, progress)
        model = wholeshape.fit(
            examples, preset=options.preset, effort=effort, start=start, progress=progress, **reading
        )
        return model, classes

    def _examples(self, classes: Classes, progress: Callable[[str, int, int], None]) -> Iterator[Example]:
        names = sorted(self.workspace.work.keys() & self.workspace.places.keys())
        for done, name in enumerate(names):
            progress("Reading the examples", done, len(names))
            image = self.workspace.read(name)
            annotations = self.workspace.annotations(name, image.frame)
            known = [key for key, row in annotations.objects.items() if row["class"] in classes.names]
            example = annotations.only(known).named(classes).example(image)
            example = replace(example, partial=example.partial or len(known) < len(annotations.objects))
            if example.outlines or example.background or not example.partial:
                yield example

    def _step(self, stop: bool) -> None:
        self._give_way()
        if stop or self._closed:
            raise Cancelled

    def _search(self) -> None:
        """Each image that has no tally yet, from the one last worked on, and before each, any that has been edited."""
        if not (taught := self.taught):
            return
        done = {*taught.tallies, *taught.failures}
        waiting = [name for name in reversed(self.workspace.places) if name not in done]
        waiting.sort(key=lambda name: name == self._last_edited)
        while (self._edited or waiting) and not (self.teaching or self._closed or self._round_is_due()):
            name = self._edited.pop() if self._edited else waiting.pop()
            self._give_way()
            try:
                taught.tallies[name] = self._survey(taught, name)
                taught.failures.pop(name, None)
            except WeightsError:
                raise
            except Exception as error:  # one image's failure must not end the search
                taught.failures[name] = explained(error)
            self.surveys += 1


def _run_behind_requests() -> None:
    """So that a click is as quick during a step of teaching as without one."""
    sys.setswitchinterval(SWITCH_INTERVAL)
    if sys.platform == "linux":  # where a priority is a thread's own, and passes to the threads that it starts
        os.nice(NICENESS)


def explained(error: Exception) -> str:
    """One line for the page. A fault of our own also goes to the terminal in full."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    logging.getLogger("wholeshape").error("Unexpected failure", exc_info=error)
    return f"wholeshape failed with {error!r}"
