"""Work from elsewhere: outlines that become the user's own, and the results of a run to review."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from wholeshape.core.errors import InputError
from wholeshape.core.examples import Example, Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Mask
from wholeshape.core.scene import Scene
from wholeshape.core.training import Traits
from wholeshape.core.words import counted
from wholeshape.formats import rle
from wholeshape.formats.annotations import Annotations, Entry
from wholeshape.formats.outputs import RESULTS
from wholeshape.formats.read import read_annotations
from wholeshape.formats.stacks import on_planes
from wholeshape.interop import to_scene
from wholeshape.teaching.report import Report
from wholeshape.web.annotations import ImageAnnotations, Row, encoded
from wholeshape.web.workspace import Workspace


def import_outlines(workspace: Workspace, path: Path) -> list[str]:
    """Saves them for each image that has no work yet, and says what it did. All are read before any is saved."""
    source, entries = _matched(workspace, path)
    new = {name: _as_own(_example(workspace, source, entries[name])) for name in entries if name not in workspace.work}
    new = {name: annotations for name, annotations in new.items() if annotations.objects or entries[name].negative}
    workspace.adopt_classes(row["name"] for annotations in new.values() for row in annotations.objects.values())
    for name, annotations in new.items():
        workspace.save(name, workspace.identified(annotations))
    taken = sum(len(annotations.objects) for annotations in new.values())
    notes = [f"Took in {counted(taken, 'outline')} on {counted(len(new), 'image')}."]
    if kept := entries.keys() & workspace.work.keys() - new.keys():
        notes.append(f"Left {counted(len(kept), 'image')} as they were, since you have worked on them here.")
    if strangers := len(source.entries) - len(entries):
        notes.append(f"Left out {counted(strangers, 'image')} that are not in this folder.")
    return [*notes, *source.notes]


def _as_own(example: Example) -> ImageAnnotations:
    """An image with a region to ignore stays unfinished, so that the region does not teach as background."""

    def shown(outline: Outline) -> Mask:
        if outline.visible is not None or not outline.order:
            return outline.seen
        box = outline.mask.box
        front = [
            o.mask for o in example.outlines if o.order and o.order < outline.order and not (o.mask.box & box).empty
        ]
        return outline.mask - Mask.union(front, example.frame) or outline.mask

    def row(outline: Outline) -> Row:
        interval = {"area_interval": list(outline.area_interval)} if outline.area_interval else {}
        return encoded(outline.mask, outline.label, shown(outline) if outline.whole else None, **interval)

    empty = example.background and rle.encode(example.background)
    annotations = ImageAnnotations(
        example.frame,
        rejected={"imported": {"mask": empty, "background": empty}} if empty else {},
        finished=not (example.partial or example.ignore),
    )
    return annotations.with_objects({f"imported-{n}": row(outline) for n, outline in enumerate(example.outlines)})


class EarlierRun:
    """Stands in for the model whose results these are. It has no shape prior, so what is drawn stays as it is."""

    def __init__(self, workspace: Workspace, path: Path) -> None:
        self._workspace, self._path = workspace, path / RESULTS if (path / RESULTS).is_file() else path
        self._annotations, self._entries = _matched(workspace, self._path)
        self.report = Report((("Read", f"the results of {counted(len(self._entries), 'image')}, from {path.name}"),))
        outlines = next(filter(None, (entry.outlines() for entry in self._entries.values())), ())
        labels = self._annotations.labels or tuple(dict.fromkeys(outline.label for outline in outlines))
        self.traits = Traits(labels, (1, 1), any_size=True, see_through=not any(o.order for o in outlines))

    @cached_property
    def fingerprint(self) -> str:
        sources = sorted({entry.source for entry in self._entries.values()})
        return hashlib.sha256(ascii([(source, source.stat().st_mtime_ns) for source in sources]).encode()).hexdigest()

    def segment(self, image: Image, min_score: float) -> Scene:
        if (entry := self._entries.get(self._workspace.name_at(image.name, image.position) or "")) is None:
            raise InputError(f"{image.label}: {self._path.name} has no results for it")
        outlines = _example(self._workspace, self._annotations, entry).outlines
        return to_scene(image, [outline for outline in outlines if outline.score >= min_score])

    def complete(self, image: Image, masks: Sequence[Outline]) -> Scene:
        return to_scene(image, masks)

    def save(self, path: Path) -> None:
        raise InputError("these results came without their model; teach one first")


def _example(workspace: Workspace, annotations: Annotations, entry: Entry) -> Example:
    return annotations.example(entry, channel=workspace.options.channel, plane=workspace.options.plane)


def _matched(workspace: Workspace, path: Path) -> tuple[Annotations, dict[str, Entry]]:
    """Each entry by the name of its image in the folder: the very file, or else its only namesake."""
    annotations, entries = on_planes(read_annotations(path), workspace.options.plane), {}
    files = {place.file for place in workspace.places.values()}
    namesakes: dict[str, list[str]] = {}
    for file in files:
        namesakes.setdefault(Path(file).name, []).append(file)
    paths = [entry.image_path.resolve() if entry.image_path else Path(entry.name) for entry in annotations.entries]
    uses = Counter(path.name for path in set(paths))
    for entry, path in zip(annotations.entries, paths, strict=True):
        inside = path.relative_to(workspace.root).as_posix() if path.is_relative_to(workspace.root) else None
        options = [str(inside)] if inside in files else namesakes.get(path.name, []) * uses[path.name]
        if len(options) == 1 and (name := workspace.name_at(options[0], entry.position)):
            entries[name] = replace(entry, locate=partial(Path, workspace.root, options[0]))
    if not entries:
        raise InputError(f"{path}: none of its images is in {workspace.root.name}")
    return annotations, entries
