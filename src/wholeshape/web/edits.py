"""The edits that the page can ask for. Each names its object by key, so those of two tabs add up."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw
from pydantic import AfterValidator, BaseModel, Field, StringConstraints
from scipy import ndimage

from wholeshape.core.contract import ACCEPTED
from wholeshape.core.errors import InputError
from wholeshape.core.examples import Outline
from wholeshape.core.masks import Box, Frame, Mask
from wholeshape.core.scene import Thing
from wholeshape.formats import rle
from wholeshape.formats.drawing import IGNORE_LABELS, clean_label
from wholeshape.formats.limits import MAX_OBJECTS
from wholeshape.web.annotations import ImageAnnotations, Row, encoded, without
from wholeshape.web.display import Share
from wholeshape.web.review import Review, innermost, settled, uncovered

if TYPE_CHECKING:
    from wholeshape.clicker import Clicker

FARTHEST = 1e6  # pixels: beyond any image, and safe to draw with
MOST_POINTS = 20_000  # in one stroke
FOUND = re.compile(r"[0-9a-f]{16}-\d+")  # the key of a model's result: its origin and its number
GONE = "that object is no longer there; it may have been changed in another tab"


def _class_name(name: str) -> str:
    if name in IGNORE_LABELS:
        raise ValueError("that name is kept for regions to ignore")
    return clean_label(name)


Key = Annotated[str, StringConstraints(pattern=r"^[\w-]{1,64}$")]
Label = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), AfterValidator(_class_name)
]
Place = Annotated[float, Field(ge=-FARTHEST, le=FARTHEST)]


@dataclass(frozen=True)
class EditContext:
    """What an edit works on. `shown` gives the objects as the page has them, which takes time and so is on demand."""

    annotations: ImageAnnotations
    shown: Callable[[], Review]
    clicker: Callable[[], Clicker]

    def thing(self, key: str) -> Thing:
        if key not in (things := self.shown().things):
            raise InputError(GONE)
        return things[key]

    def row(self, key: str) -> Row:
        """An object as the user's own."""
        return self.annotations.objects.get(key) or settled(self.thing(key))

    def is_drawn(self, key: str) -> bool:
        """Whether the user made it, and not a model."""
        return key in self.annotations.objects and not FOUND.fullmatch(key)

    def outline(self, key: str) -> Outline:
        """An object to change. What the model found or completed becomes the user's own by being changed."""
        thing = self.thing(key)
        if key in self.annotations.objects and not thing.hidden:
            return self.annotations.outline(key)
        return Outline(thing.whole, thing.label, True, thing.visible)

    def remade(self, key: str, whole: Mask, visible: Mask | None) -> Row | None:
        """An object with other masks, or None if nothing shows. What is still hidden keeps its uncertainty."""
        thing = self.thing(key)
        if not (whole if visible is None else visible):
            return None
        row = encoded(whole, thing.label, visible)
        if visible is not None and visible.area < whole.area:
            low, high = (bound + whole.area - thing.whole.area for bound in thing.area_interval)
            row["area_interval"] = [float(min(max(low, visible.area), whole.area)), float(max(high, whole.area))]
        return row | ({"class": self.annotations.objects[key]["class"]} if key in self.annotations.objects else {})

    def reshaped(
        self, key: str, outline: Outline, added: Mask | None = None, removed: Mask | None = None
    ) -> ImageAnnotations:
        blank = Mask.blank(self.annotations.frame)

        def changed(mask: Mask) -> Mask:
            return (mask | (added or blank)) - (removed or blank)

        mask, visible = changed(outline.mask), None if outline.visible is None else changed(outline.visible)
        row = self.remade(key, mask, visible)
        return self.annotations.with_objects({key: row}) if row else self.removed([key])

    def handed_on(self, annotations: ImageAnnotations, keys: Sequence[str]) -> ImageAnnotations:
        """After a merge or a split, the first of these objects accounts for the results that any of them did."""
        review = self.shown()
        owners = {**annotations.superseded.get(review.results.origin, {}), **review.replaced}
        handed = {result: keys[0] if owner in keys else owner for result, owner in owners.items()}
        return replace(annotations, superseded={review.results.origin: handed}) if handed else annotations

    def removed(self, keys: Sequence[str], background: Callable[[Thing], Mask] | None = None) -> ImageAnnotations:
        """Without these objects. A result is remembered, so that it stays away, with any `background` it leaves."""
        verdicts = {
            key: {
                "mask": rle.encode(self.thing(key).visible),
                "background": rle.encode(
                    background(self.thing(key)) if background else Mask.blank(self.annotations.frame)
                ),
            }
            for key in keys
            if not self.is_drawn(key)
        }
        return replace(
            self.annotations.with_objects(dict.fromkeys(keys)), rejected={**self.annotations.rejected, **verdicts}
        )


class Labelled(BaseModel):
    """An edit that gives an object a class: by its id, which no rename changes, or else by its name."""

    label: Label | None = None
    class_id: Label | None = None


class Several(BaseModel):
    """An edit of one object, or of `more` beside it."""

    key: Key
    more: Annotated[list[Key], Field(max_length=MAX_OBJECTS)] = []

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys([self.key, *self.more]))


class Click(Labelled):
    """With a `label` it starts an object. Without, it adds a part to one or removes a part."""

    kind: Literal["click"]
    key: Key
    x: Place
    y: Place
    on: bool = True
    view: tuple[int, int, int, int] | None = None

    def apply(self, context: EditContext) -> ImageAnnotations:
        click = [self.x, self.y, self.on]
        row = context.annotations.objects.get(self.key, {})
        if row.get("clicks") or (self.label and not row):
            clicks, view = [*row.get("clicks", []), click], row["view"] if row else list(self.view or ())
            mask = context.clicker().mask(clicks, Box(*view) if view else None)
            label = row.get("name") or str(self.label)
            kept = {"class": row["class"]} if row else {}
            return context.annotations.with_objects(
                {self.key: encoded(mask, label, clicks=clicks, view=view, **kept) if mask else None}
            )
        # The object owes its shape to the brush or the model, so only the part under the click may change.
        outline = context.outline(self.key)
        proposed = context.clicker().mask(
            [innermost(outline.seen), click], outline.mask.box.grown(int(outline.mask.size))
        )
        if self.on:
            return context.reshaped(self.key, outline, added=self._piece(proposed - outline.seen))
        return context.reshaped(self.key, outline, removed=self._piece(outline.mask - proposed))

    def _piece(self, mask: Mask) -> Mask:
        pieces, _ = ndimage.label(mask.values)
        pixel = Box.of((1, 1), int(self.y + 0.5), int(self.x + 0.5))
        if not mask.window(pixel).any():
            return Mask.blank(mask.frame)
        return Mask.from_crop(pieces == pieces[pixel.within(mask.box)], mask.box.top, mask.box.left, mask.frame)


class Line(BaseModel):
    key: Key
    points: Annotated[list[tuple[Place, Place]], Field(min_length=1, max_length=MOST_POINTS)]
    radius: Annotated[float, Field(gt=0, le=FARTHEST)]

    def painted(self, frame: Frame) -> Mask:
        points, radius = np.round(self.points).astype(int), int(self.radius)
        box = Box(*points.min(0)[::-1].tolist(), *(points.max(0)[::-1] + 1).tolist()).grown(radius) & Box.of(frame)
        if box.empty:
            return Mask.blank(frame)
        canvas = Pillow.new("1", box.shape[::-1])
        pen, line = ImageDraw.Draw(canvas), [tuple(point) for point in (points - (box.left, box.top)).tolist()]
        pen.line(line, 1, 2 * radius + 1)
        pen.point(line, 1)
        for point in line:
            pen.circle(point, radius, 1)
        return Mask.from_crop(np.asarray(canvas), box.top, box.left, frame)


class Stroke(Line, Labelled):
    """A line of the brush: of pixels that show, that are hidden, or that are no part of the object."""

    kind: Literal["stroke"]
    mode: Literal["brush", "hidden", "erase"]

    def apply(self, context: EditContext) -> ImageAnnotations:
        painted = self.painted(context.annotations.frame)
        if self.label and self.key not in context.annotations.objects:
            return context.annotations.with_objects({self.key: encoded(painted, self.label) if painted else None})
        outline = context.outline(self.key)
        if self.mode == "hidden":
            return context.annotations.with_objects(
                {self.key: context.remade(self.key, outline.mask | painted, outline.seen)}
            )
        return context.reshaped(self.key, outline, *((painted, None) if self.mode == "brush" else (None, painted)))


class Split(Line):
    """A line across an object makes two of it. The larger part keeps the key, and the other gets `new`."""

    kind: Literal["split"]
    new: Key

    def apply(self, context: EditContext) -> ImageAnnotations:
        thing = context.thing(self.key)
        visible = thing.visible
        pieces, count = ndimage.label((visible - self.painted(visible.frame)).window(visible.box))
        if count <= ndimage.label(visible.values)[1] or self.new in context.annotations.objects:
            raise InputError("the line must cross the object from one side to the other")
        larger, smaller = np.argsort(-np.bincount(pieces.ravel())[1:])[:2] + 1
        to_larger, to_smaller = (ndimage.distance_transform_edt(pieces != piece) for piece in (larger, smaller))
        first = Mask.from_crop(visible.values & (to_larger <= to_smaller), *visible.box[:2], visible.frame)
        parts = {self.key: first, self.new: visible - first}
        annotations = context.annotations.with_objects({key: encoded(part, thing.label) for key, part in parts.items()})
        return context.handed_on(annotations, [self.key])


class Merge(Several):
    """What shows of them all becomes one object, which has the first one's key and class."""

    kind: Literal["merge"]

    def apply(self, context: EditContext) -> ImageAnnotations:
        visible = Mask.union([context.thing(key).visible for key in self.keys], context.annotations.frame)
        annotations = context.removed(self.keys[1:]).with_objects(
            {self.key: encoded(visible, context.thing(self.key).label)}
        )
        return context.handed_on(annotations, self.keys)


class Accept(Several):
    kind: Literal["accept"]

    def apply(self, context: EditContext) -> ImageAnnotations:
        return context.annotations.with_objects({key: context.row(key) for key in self.keys})


class Relabel(Several, Labelled):
    kind: Literal["relabel"]

    def apply(self, context: EditContext) -> ImageAnnotations:
        if self.label is None:
            raise InputError("label: a class is needed")
        rows = {key: context.row(key) for key in self.keys}
        return context.annotations.with_objects(
            {
                key: row if row["name"] == self.label else without(row, "class") | {"name": self.label}
                for key, row in rows.items()
            }
        )


class Delete(Several):
    """A deleted result says that no such object is there. A deleted outline is only withdrawn."""

    kind: Literal["delete"]

    def apply(self, context: EditContext) -> ImageAnnotations:
        def background(thing: Thing) -> Mask:
            things = context.shown().things
            return uncovered(thing, [things[key] for key in things.keys() - self.keys if things[key].score >= ACCEPTED])

        return context.removed(self.keys, background)


class Swap(BaseModel):
    """Two objects change places in depth: where both lie, the other one now shows."""

    kind: Literal["swap"]
    keys: tuple[Key, Key]

    def apply(self, context: EditContext) -> ImageAnnotations:
        hiders = context.shown().hiders
        back_key, front_key = self.keys if self.keys[1] in hiders.get(self.keys[0], ()) else self.keys[::-1]
        back, front = context.thing(back_key), context.thing(front_key)
        if front_key not in hiders[back_key]:
            raise InputError("those two objects do not overlap, so neither is in front")
        shared = front.visible & back.whole
        if shared == front.visible:
            raise InputError("nothing of the object in front would show any more; delete it instead")
        rows = {
            back_key: context.remade(back_key, back.whole, back.visible | shared),
            front_key: context.remade(front_key, front.whole, front.visible - shared),
        }
        # A guessed shape is still a guess, though it now counts as seen.
        for key, thing in (back_key, back), (front_key, front):
            rows[key] = (rows[key] or {}) | {"area_interval": [*map(float, thing.area_interval)]}
        return context.annotations.with_objects(rows)


class Finish(BaseModel):
    """Says that every object is marked, or takes that back. With `accept`, results scored that much are kept first."""

    kind: Literal["finish"]
    finished: bool = True
    accept: Share | None = None

    def apply(self, context: EditContext) -> ImageAnnotations:
        if self.accept is None or not self.finished:
            return replace(context.annotations, finished=self.finished)
        keys = context.shown().kept(self.accept)
        return replace(
            context.annotations.with_objects({key: context.row(key) for key in keys}), finished=True, order=keys
        )


Edit = Annotated[
    Click | Stroke | Split | Merge | Accept | Relabel | Delete | Swap | Finish, Field(discriminator="kind")
]
