"""Outlines that know their plane of a stack, and what a choice of plane makes of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from wholeshape.core.examples import Outline
from wholeshape.core.masks import Frame, neighbours
from wholeshape.core.words import counted
from wholeshape.formats.annotations import Annotations, Entry, Marks
from wholeshape.formats.drawing import gather
from wholeshape.formats.rasters.series import PlaneChoice


def on_planes(annotations: Annotations, plane: PlaneChoice) -> Annotations:
    """A number keeps that plane's outlines, if it has any. "max" puts those of each z stack on its projection."""
    placed = [entry for entry in annotations.entries if entry.position]
    if not placed or plane in (None, "all"):
        return annotations
    if plane == "max":
        return replace(annotations, entries=_projected(annotations.entries))
    kept = [entry for entry in annotations.entries if not entry.position or entry.position.plane == plane]
    if any(entry.position for entry in kept):
        left = len(annotations.entries) - len(kept)
        notes = [f"Left out {counted(left, 'plane')} other than plane {plane}."] * bool(left)
        return replace(annotations, entries=kept, notes=(*annotations.notes, *notes))
    return replace(annotations, notes=(*annotations.notes, f"No outline is on plane {plane}, so each keeps its own."))


def _projected(entries: Sequence[Entry]) -> list[Entry]:
    groups = defaultdict(list)
    for number, entry in enumerate(entries):
        at = entry.header.position(entry.position.plane, True) if entry.position and entry.has_image else None
        groups[entry.name if at else number, at].append(entry)
    return [
        replace(group[0], position=at, decode=partial(_merged, group)) if at else group[0]
        for (_, at), group in groups.items()
    ]


def _merged(entries: Sequence[Entry], frame: Frame) -> Marks:
    """An outline that lies mostly within one of another plane, or the other way round, is the same object's."""
    planes = [entry.decode(frame) for entry in entries]
    objects: list[Outline] = []
    for marks in planes:
        known = len(objects)
        near = neighbours([outline.mask.box for outline in (*objects, *marks.outlines)])
        for outline, others in zip(marks.outlines, near[known:], strict=True):
            shares = {k: _nested(outline, objects[k]) for k in others if k < known}
            if max(shares.values(), default=0) > 0.5:
                same = max(shares, key=shares.__getitem__)
                objects[same] = replace(objects[same], mask=objects[same].mask | outline.mask, visible=None)
            else:
                objects.append(outline)
    return gather(objects, [marks.ignore for marks in planes if marks.ignore])


def _nested(a: Outline, b: Outline) -> float:
    return (a.label == b.label) * a.mask.overlap(b.mask) / min(a.mask.area, b.mask.area)
