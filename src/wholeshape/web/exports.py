"""The files that the page offers for download. They are those of `segment` and `fit`, with the user's corrections."""

import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from wholeshape.analysis import measures
from wholeshape.batch.tables import write_csv
from wholeshape.core.errors import InputError, WeightsError
from wholeshape.core.scene import Scene
from wholeshape.formats.records import to_record, write_coco
from wholeshape.web.annotations import to_coco
from wholeshape.web.editor import Editor
from wholeshape.web.worker import explained


def export(editor: Editor, name: str) -> bytes:
    """The content of the file of this name, one of `EXPORTS`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        EXPORTS[name](editor, path)
        return path.read_bytes()


def _scenes(editor: Editor) -> Iterator[tuple[str, Scene | str]]:
    """Each image's objects as the page shows them, or why it has none. Without a model, only the outlined images."""
    workspace = editor.workspace
    for name in workspace.names.values():
        if editor.worker.taught or name in workspace.work:
            try:
                yield name, editor.review(name, True, workspace.read(name)).scene(workspace.settings.min_score)
            except Exception as error:
                if isinstance(error, WeightsError) or name in workspace.work:  # the user's work is never dropped
                    raise
                yield name, explained(error)


def _readable(editor: Editor) -> Iterator[Scene]:
    return (scene for _, scene in _scenes(editor) if isinstance(scene, Scene))


def _objects(editor: Editor, path: Path) -> None:
    rows = (row for scene in _readable(editor) for row in measures.table(scene))
    write_csv(path, measures.OBJECT_COLUMNS, rows)


def _images(editor: Editor, path: Path) -> None:
    labels, work = editor.workspace.settings.classes, editor.workspace.work
    rows = (
        measures.counts(scene, labels) | {"finished": name in work and work[name].finished}
        if isinstance(scene, Scene)
        else {"image": name, "error": scene}
        for name, scene in _scenes(editor)
    )
    write_csv(path, [*measures.image_columns(labels), "error", "finished"], rows)


def _annotations(editor: Editor, path: Path) -> None:
    write_coco(path, map(to_record, _readable(editor)), editor.workspace.settings.classes)


def _examples(editor: Editor, path: Path) -> None:
    workspace = editor.workspace
    sheets = {name: workspace.stored(name) for name in workspace.names.values() if name in workspace.work}
    path.write_text(json.dumps(to_coco({name: sheet for name, sheet in sheets.items() if sheet})), "ascii")


def _model(editor: Editor, path: Path) -> None:
    if not (taught := editor.worker.taught):
        raise InputError("there is no model yet; teach one first")
    taught.model.save(path)


EXPORTS: dict[str, Callable[[Editor, Path], None]] = {
    "objects.csv": _objects,
    "images.csv": _images,
    "annotations.json": _annotations,
    "examples.json": _examples,
    "model.wsm": _model,
}
