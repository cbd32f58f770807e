"""The files that the page offers for download. They are those of `segment` and `fit`, with the user's corrections."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

from wholeshape.analysis.study import Entry
from wholeshape.batch.results import REPORT, SUMMARY, entry_of, methods_of, write_results
from wholeshape.core.errors import InputError, WeightsError
from wholeshape.formats.outputs import IMAGES, OBJECTS, RESULTS
from wholeshape.formats.records import to_record, write_coco
from wholeshape.model import Model
from wholeshape.pictures.overlay import overlay
from wholeshape.pictures.report import thumbnail
from wholeshape.web.annotations import to_coco
from wholeshape.web.editor import Editor, View
from wholeshape.web.review import Review
from wholeshape.web.worker import explained


def export(editor: Editor, name: str) -> bytes:
    """The content of the file of this name, one of `EXPORTS`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        EXPORTS[name](editor, path)
        return path.read_bytes()


def _view(editor: Editor) -> View:
    """One model for a whole export, though another may be learned meanwhile."""
    return View(True, editor.worker.taught.model.fingerprint) if editor.worker.taught else View(False)


def _reviews(editor: Editor, view: View) -> Iterator[tuple[str, Review | str]]:
    """Each image's objects as the page shows them, or why it has none. Without a model, only the outlined images."""
    workspace = editor.workspace
    for name in workspace.places:
        if view.results or name in workspace.work:
            try:
                yield name, editor.review(name, view, workspace.read(name))
            except Exception as error:
                if isinstance(error, WeightsError) or name in workspace.work:  # the user's work is never dropped
                    raise
                yield name, explained(error)


def _results(editor: Editor, path: Path) -> None:
    workspace, view, taught = editor.workspace, _view(editor), editor.worker.taught
    min_score, model = (
        workspace.settings.min_score,
        taught.model if taught and isinstance(taught.model, Model) else None,
    )

    def entry(name: str, review: Review | str) -> Entry:
        if isinstance(review, str):
            file = workspace.places[name].file
            return Entry(file, PurePath(file), error=review.replace(f"{workspace.root / file}", file))
        made = entry_of(review.scene(min_score), model=model)
        for row, key in zip(
            made.measurement["objects"] if made.measurement else (), review.kept(min_score), strict=True
        ):
            row |= review.final_measures(key)
        return replace(made, cells={"finished": review.annotations.finished})

    entries = {name: entry(name, review) for name, review in _reviews(editor, view)}
    if not any(one.measurement for one in entries.values()):
        raise InputError("there is nothing to export yet; outline some objects first")

    def small_overlay(at: int) -> bytes | None:
        name = list(entries)[at]
        return (
            thumbnail(overlay(editor.review(name, view, workspace.read(name)).scene(min_score)))
            if path.name == REPORT
            else None
        )

    @contextmanager
    def writing(name: str) -> Iterator[Path]:
        (path.parent / name).parent.mkdir(exist_ok=True)
        yield path.parent / name

    corrected = f"{len(workspace.work.keys() & entries.keys())} images, in the browser"
    methods = methods_of(model, None, {"minimum score": model and min_score, "corrected by hand": corrected})
    write_results(entries.values, writing, workspace.classes.listed, methods, small_overlay)


def _annotations(editor: Editor, path: Path) -> None:
    reviews = (review for _, review in _reviews(editor, _view(editor)) if isinstance(review, Review))
    scenes = map(partial(Review.scene, min_score=editor.workspace.settings.min_score), reviews)
    write_coco(path, map(to_record, scenes), editor.workspace.classes.listed)


def _examples(editor: Editor, path: Path) -> None:
    workspace = editor.workspace
    annotated = (
        (place.file, workspace.stored(name)) for name, place in workspace.places.items() if name in workspace.work
    )
    path.write_text(json.dumps(to_coco((file, annotations) for file, annotations in annotated if annotations)), "ascii")


def _model(editor: Editor, path: Path) -> None:
    if not (taught := editor.worker.taught):
        raise InputError("there is no model yet; teach one first")
    taught.model.save(path)


EXPORTS: dict[str, Callable[[Editor, Path], None]] = {
    **dict.fromkeys((REPORT, SUMMARY, OBJECTS, IMAGES), _results),
    RESULTS: _annotations,
    "examples.json": _examples,
    "model.wsm": _model,
}
