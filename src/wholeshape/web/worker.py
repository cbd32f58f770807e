"""The slow work, on a thread of its own: teaching, then finding the objects in every image."""

import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import wholeshape
from wholeshape.core.errors import InputError, WeightsError
from wholeshape.core.examples import Example
from wholeshape.web.annotations import Row
from wholeshape.web.review import settled
from wholeshape.web.workspace import Workspace, key_of

if TYPE_CHECKING:
    from wholeshape.model import Model

LOWEST_SCORE = 0.1  # where the page's slider ends


class Cancelled(Exception):
    """Raised in `fit`'s progress callback, to stop it."""


class Step(NamedTuple):
    task: str
    done: int
    total: int


@dataclass(frozen=True)
class Taught:
    """A model, with the scores of its results in each image searched so far, and why it could not search others."""

    model: Model
    scores: dict[str, list[float]]
    failures: dict[str, str]


class Worker:
    """`give_way` is called between steps, and returns once no click or edit is waiting for the processor."""

    def __init__(self, workspace: Workspace, give_way: Callable[[], None]) -> None:
        self.workspace, self._give_way = workspace, give_way
        self.taught: Taught | None = None
        self.teaching: Step | None = None
        self.error: str | None = None
        self.loading = workspace.model_file.exists()
        self._wake, self._finding = threading.Event(), threading.Lock()
        self._cancelled = self._closed = False
        self._thread = threading.Thread(target=self._run, name="wholeshape worker", daemon=True)
        self._thread.start()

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

    def results(self, taught: Taught, name: str) -> dict[str, Row]:
        """What a model finds in an image, by keys that no other model's results have. It is worked out only once."""
        workspace, model = self.workspace, taught.model
        if (rows := workspace.found(name, model.fingerprint)) is None:
            with self._finding:
                if (rows := workspace.found(name, model.fingerprint)) is None:
                    stamp = workspace.stamp(name)
                    scene, origin = model.segment(workspace.read(name), LOWEST_SCORE), key_of(model.fingerprint + stamp)
                    rows = {f"{origin}-{n}": settled(t) | {"score": float(t.score)} for n, t in enumerate(scene)}
                    workspace.keep_found(name, model.fingerprint, stamp, rows)
        taught.scores[name] = [row["score"] for row in rows.values()]
        taught.failures.pop(name, None)
        return rows

    def _run(self) -> None:
        if self.loading:
            self._attempt(self._load)
            self.loading = False
        while not self._closed:
            if self.teaching:
                self._attempt(self._teach)
                self.teaching = None
            self._attempt(self._search)
            self._wake.wait()
            self._wake.clear()

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Cancelled:
            pass
        except Exception as error:
            self.error = explained(error)

    def _load(self) -> None:
        workspace, options = self.workspace, self.workspace.options
        model = wholeshape.load(workspace.model_file, options.weights, options.device)
        reading = model.reading.unless(options.channel, options.plane)
        channel, plane = reading.channel, reading.plane
        workspace.options = replace(options, channel=channel, plane=plane)
        workspace.adopt_classes(model.traits.labels)
        self.taught = Taught(model, {}, {})

    def _teach(self) -> None:
        options = self.workspace.options
        model = wholeshape.fit(
            self._examples(),
            preset=options.preset,
            effort=options.effort,
            channel=options.channel,
            plane=options.plane,
            weights=options.weights,
            device=options.device,
            progress=self._progress,
        )
        self._progress("Saving the model", 1, 1)
        model.save(self.workspace.model_file)
        self.taught = Taught(model, {}, {})

    def _examples(self) -> Iterator[Example]:
        names = sorted(self.workspace.work.keys() & self.workspace.names.values())
        for done, name in enumerate(names):
            self._progress("Reading the examples", done, len(names))
            image = self.workspace.read(name)
            example = self.workspace.sheet(name, image.frame).example(image)
            if example.outlines or example.background or not example.partial:
                yield example

    def _progress(self, task: str, done: int, total: int) -> None:
        self._give_way()
        if self._cancelled:
            raise Cancelled
        self.teaching = Step(task, done, total)

    def _search(self) -> None:
        taught = self.taught
        for name in self.workspace.names.values():
            if not taught or self.teaching or self._closed:
                return
            if name not in taught.scores:
                self._give_way()
                try:
                    self.results(taught, name)
                except WeightsError:
                    raise
                except Exception as error:  # one image's failure must not end the search
                    taught.failures[name] = explained(error)


def explained(error: Exception) -> str:
    """One line for the page. A fault of our own also goes to the terminal in full."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    logging.getLogger("wholeshape").error("Unexpected failure", exc_info=error)
    return f"wholeshape failed with {error!r}"
