"""The shapes that annotation tools draw, and the rules for them that all the formats share."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from wholeshape.core.errors import InputError
from wholeshape.core.examples import DEFAULT_LABEL, Outline
from wholeshape.core.masks import Box, Frame, Mask, neighbours
from wholeshape.core.words import counted
from wholeshape.formats import polygons
from wholeshape.formats.annotations import Marks
from wholeshape.formats.limits import MAX_PIXELS, Refused, check_count, check_decoded
from wholeshape.formats.polygons import Ring

Paint = Callable[[Frame], Mask]

IGNORE_LABELS = ("__ignore__", "_ignore_")
ERASER = "_background_"  # LabelMe's way to draw a hole
SAME_BOX = 0.7  # IoU of a rectangle with the box of an outline that it was drawn around
BOX, BROKEN = "box", "broken polygon"


def clean_label(label: Any) -> str:
    """Names that look the same are one class, however their accents were typed."""
    text = "" if label is None else unicodedata.normalize("NFC", str(label))
    return text.replace("\N{NO-BREAK SPACE}", " ").strip() or DEFAULT_LABEL


def keyword(value: Any, known: Collection[str], field: str) -> str:
    """One of a format's fixed words. An unknown one is refused, since skipping it could lose an object."""
    word = str(value).strip().lower()
    if word not in known:
        raise Refused(f"its {field} {value!r} is not one of {', '.join(known)}")
    return word


@dataclass
class Tally:
    """What a whole annotation set holds, by class and by kind of shape that is no outline."""

    labels: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    rectangles: int = 0
    """Outlines that may be mere boxes."""

    def notes(self, path: Path) -> tuple[str, ...]:
        """Raises if there are shapes, yet none is an outline."""
        if self.labels.total() <= self.rectangles and (shapes := self.skipped + Counter({BOX: self.rectangles})):
            raise InputError(f"{path}: it holds {_listed(shapes)} but no outlines; polygons or masks are needed")
        notes = []
        if unknown := +Counter({kind: self.skipped[kind] for kind in (BOX, BROKEN)}):
            notes.append(f"No outline in {_listed(unknown)}: the area is neither object nor background.")
        if others := self.skipped - unknown:
            notes.append(f"Left out {_listed(others)}: not outlines.")
        return tuple(notes)


def _listed(shapes: Counter[str]) -> str:
    return ", ".join(counted(count, kind) for kind, count in sorted(shapes.items()))


class Drawing:
    """One image's shapes, kept as geometry until `marks` is called. Points may be shares of the image's size."""

    def __init__(self, tally: Tally, relative: bool = False) -> None:
        self.tally, self.relative = tally, relative
        self.objects: dict[Hashable, tuple[dict[str, Any], list[Paint]]] = {}
        self.ignored: list[Paint] = []
        self.reach = np.ones(2)
        self.rectangles: set[Hashable] = set()
        self.erased: list[tuple[int, Paint]] = []
        """Each cuts into as many objects as had been drawn before it."""

    @classmethod
    def joined(cls, drawings: Sequence[Drawing]) -> Drawing:
        """Of drawings in pixels, in which nothing is erased."""
        whole = cls(drawings[0].tally)
        for number, drawing in enumerate(drawings):
            whole.objects |= {(number, key): value for key, value in drawing.objects.items()}
            whole.rectangles |= {(number, key) for key in drawing.rectangles}
            whole.ignored += drawing.ignored
            whole.reach = np.maximum(whole.reach, drawing.reach)
        return whole

    def add(self, paint: Paint, label: Any, group: Hashable = None, **fields: Any) -> None:
        """Shapes that share a label and a `group` are one object. `fields` go to its `Outline`."""
        label = clean_label(label)
        if label in IGNORE_LABELS:
            self.ignored.append(paint)
            return
        if label == ERASER:
            self.erased.append((len(self.objects), paint))
            return
        key = len(self.objects) if group is None else (label, group)
        if key not in self.objects:
            self.objects[key] = {"label": label, **fields}, []
            self.tally.labels[label] += 1
            check_count(len(self.objects))
        self.objects[key][1].append(paint)

    def polygon(self, points: Any, label: Any, group: Hashable = None, **fields: Any) -> None:
        ring = polygons.as_ring(points)
        if len(ring) < 3 or not polygons.finite(ring).all():
            self.box(ring, BROKEN)
        else:
            self.add(self._filled(ring), label, group, **fields)

    def rectangle(self, ring: Ring, label: Any, group: Hashable = None, **fields: Any) -> None:
        """For tools in which a rectangle may be an object's true shape."""
        before = len(self.objects)
        self.polygon(ring, label, group, **fields)
        if len(self.objects) > before:
            self.tally.rectangles += 1
            self.rectangles.add(next(reversed(self.objects)))

    def box(self, points: Any, kind: str = BOX) -> None:
        """An object lies among these points, but its outline is unknown: it must not teach as background."""
        ring = polygons.as_ring(points)
        self.skip(kind)
        if (real := polygons.finite(ring)).any():
            self.ignored.append(self._filled(polygons.rectangle(ring[real])))

    def skip(self, kind: str) -> None:
        self.tally.skipped[kind] += 1

    def _filled(self, ring: Ring) -> Paint:
        self.reach = np.maximum(self.reach, ring.max(0))
        return lambda frame: polygons.fill(ring * frame[::-1] if self.relative else ring, frame)

    @property
    def extent(self) -> Frame:
        width, height = np.minimum(np.ceil(self.reach), math.isqrt(MAX_PIXELS))
        return int(height), int(width)

    def marks(self, frame: Frame) -> Marks:
        masks = affordable(_painted(paints, frame) for _, paints in self.objects.values())
        for count, paint in self.erased:
            hole = paint(frame)
            masks[:count] = [mask if (mask.box & hole.box).empty else mask - hole for mask in masks[:count]]
        boxes = _mere_boxes(masks, [key in self.rectangles for key in self.objects]) if self.rectangles else set()
        drawn = enumerate(zip(masks, self.objects.values(), strict=True))
        outlines = (Outline(mask, **fields) for k, (mask, (fields, _)) in drawn if k not in boxes)
        return gather(outlines, (paint(frame) for paint in self.ignored))


def _mere_boxes(masks: Sequence[Mask], rectangles: Sequence[bool]) -> set[int]:
    """The rectangles that only frame another shape, as tools that prompt SAM with a box leave them."""

    def frames(outer: Box, inner: Box) -> bool:
        shared = (outer & inner).area
        return shared > SAME_BOX * (outer.area + inner.area - shared)

    near = neighbours([mask.box for mask in masks])
    return {
        i
        for i, others in enumerate(near)
        if rectangles[i] and any(not rectangles[j] and frames(masks[i].box, masks[j].box) for j in others)
    }


def _painted(paints: Iterable[Paint], frame: Frame) -> Mask:
    return Mask.union(affordable(paint(frame) for paint in paints), frame)


def affordable(masks: Iterable[Mask]) -> list[Mask]:
    """The masks, as long as they stay within the limit on memory: a few bytes of a file can describe a huge one."""
    kept, size = [], 0
    for mask in masks:
        check_decoded(size := size + mask.values.size)
        kept.append(mask)
    return kept


def gather(outlines: Iterable[Outline], ignored: Iterable[Mask], background: Mask | None = None) -> Marks:
    """Runs the decoders, and leaves out objects that cover no pixel."""
    kept, empty, size = [], 0, 0
    for outline in outlines:
        check_decoded(size := size + outline.mask.values.size + outline.seen.values.size)
        if outline.mask:
            kept.append(outline)
        else:
            empty += 1
    regions = [mask for mask in affordable(ignored) if mask]
    return Marks(tuple(kept), Mask.union(regions, regions[0].frame) if regions else None, background, empty)
