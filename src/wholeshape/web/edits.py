"""The edits that the page can ask for. Each names its object by key, so those of two tabs add up."""

from collections.abc import Callable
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
from wholeshape.formats.drawing import IGNORE_LABELS
from wholeshape.web.annotations import ImageAnnotations, Row, encoded
from wholeshape.web.review import Review, innermost, settled, uncovered

if TYPE_CHECKING:
    from wholeshape.web.clicks import Clicker

FARTHEST = 1e6  # pixels: beyond any image, and safe to draw with
MOST_POINTS = 20_000  # in one stroke
GONE = "that object is no longer there; it may have been changed in another tab"


def _class_name(name: str) -> str:
    if name in IGNORE_LABELS:
        raise ValueError("that name is kept for regions to ignore")
    return name


Key = Annotated[str, StringConstraints(pattern=r"^[\w-]{1,64}$")]
Label = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), AfterValidator(_class_name)
]
Place = Annotated[float, Field(ge=-FARTHEST, le=FARTHEST)]
Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class EditContext:
    """What an edit works on. `shown` gives the objects as the page has them, which takes time and so is on demand."""

    sheet: ImageAnnotations
    shown: Callable[[], Review]
    clicker: Callable[[], Clicker]

    def thing(self, key: str) -> Thing:
        if key not in (things := self.shown().things):
            raise InputError(GONE)
        return things[key]

    def outline(self, key: str) -> Outline:
        """An object to change. What the model found or completed becomes the user's own by being changed."""
        thing = self.thing(key)
        if key in self.sheet.objects and not thing.hidden:
            return self.sheet.outline(key)
        return Outline(thing.whole, thing.label, True, thing.visible)

    def reshaped(
        self, key: str, outline: Outline, added: Mask | None = None, removed: Mask | None = None
    ) -> ImageAnnotations:
        blank = Mask.blank(self.sheet.frame)

        def changed(mask: Mask) -> Mask:
            return (mask | (added or blank)) - (removed or blank)

        mask, visible = changed(outline.mask), None if outline.visible is None else changed(outline.visible)
        return self.sheet.with_objects({key: _row(mask, outline.label, visible)})


class Click(BaseModel):
    """With a `label` it starts an object. Without, it adds a part to one or removes a part."""

    kind: Literal["click"]
    key: Key
    x: Place
    y: Place
    on: bool = True
    label: Label | None = None
    view: tuple[int, int, int, int] | None = None

    def apply(self, context: EditContext) -> ImageAnnotations:
        click = [self.x, self.y, self.on]
        row = context.sheet.objects.get(self.key, {})
        if row.get("clicks") or (self.label and not row):
            clicks, view = [*row.get("clicks", []), click], row["view"] if row else list(self.view or ())
            mask = context.clicker().mask(clicks, Box(*view) if view else None)
            label = row.get("name") or str(self.label)
            return context.sheet.with_objects(
                {self.key: encoded(mask, label, clicks=clicks, view=view) if mask else None}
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


class Stroke(BaseModel):
    """A line of the brush: of pixels that show, that are hidden, or that are no part of the object."""

    kind: Literal["stroke"]
    key: Key
    mode: Literal["brush", "hidden", "erase"]
    points: Annotated[list[tuple[Place, Place]], Field(min_length=1, max_length=MOST_POINTS)]
    radius: Annotated[float, Field(gt=0, le=FARTHEST)]
    label: Label | None = None

    def apply(self, context: EditContext) -> ImageAnnotations:
        painted = self._painted(context.sheet.frame)
        if self.label and self.key not in context.sheet.objects:
            return context.sheet.with_objects({self.key: _row(painted, self.label)})
        outline = context.outline(self.key)
        if self.mode == "hidden":
            return context.sheet.with_objects({self.key: _row(outline.mask | painted, outline.label, outline.seen)})
        return context.reshaped(self.key, outline, *((painted, None) if self.mode == "brush" else (None, painted)))

    def _painted(self, frame: Frame) -> Mask:
        points, radius = np.round(self.points).astype(int), int(self.radius)
        box = Box(*points.min(0)[::-1].tolist(), *(points.max(0)[::-1] + 1).tolist()).grown(radius) & Box.of(frame)
        if box.empty:
            return Mask.blank(frame)
        canvas = Pillow.new("1", box.shape[::-1])
        pen, line = ImageDraw.Draw(canvas), [tuple(point) for point in (points - (box.left, box.top)).tolist()]
        pen.line(line, 1, 2 * radius + 1)
        for point in line:
            pen.circle(point, radius, 1)
        return Mask.from_crop(np.asarray(canvas), box.top, box.left, frame)


class Accept(BaseModel):
    kind: Literal["accept"]
    key: Key

    def apply(self, context: EditContext) -> ImageAnnotations:
        row = context.sheet.objects.get(self.key) or settled(context.thing(self.key))
        return context.sheet.with_objects({self.key: row})


class Relabel(BaseModel):
    kind: Literal["relabel"]
    key: Key
    label: Label

    def apply(self, context: EditContext) -> ImageAnnotations:
        row = context.sheet.objects.get(self.key) or settled(context.thing(self.key))
        return context.sheet.with_objects({self.key: row | {"name": self.label}})


class Delete(BaseModel):
    """With `reject`, the user says that no such object is there. Without, they only withdraw their outline."""

    kind: Literal["delete"]
    key: Key
    reject: bool = False

    def apply(self, context: EditContext) -> ImageAnnotations:
        sheet = context.sheet.with_objects({self.key: None})
        if not self.reject:
            return sheet
        thing = context.thing(self.key)
        others = [other for other in context.shown().things.values() if other is not thing and other.score >= ACCEPTED]
        verdict = {"mask": rle.encode(thing.visible), "background": rle.encode(uncovered(thing, others))}
        return replace(sheet, rejected={**sheet.rejected, self.key: verdict})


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
            back_key: encoded(back.whole, back.label, back.visible | shared),
            front_key: encoded(front.whole, front.label, front.visible - shared),
        }
        return context.sheet.with_objects(rows)


class Finish(BaseModel):
    """Says that every object is marked, or takes that back. With `accept`, results scored that much are kept first."""

    kind: Literal["finish"]
    finished: bool = True
    accept: Share | None = None

    def apply(self, context: EditContext) -> ImageAnnotations:
        sheet = context.sheet
        if self.accept is not None:
            things = context.shown().things.items()
            rows = {key: settled(t) for key, t in things if key not in sheet.objects and t.score >= self.accept}
            sheet = sheet.with_objects(rows)
        return replace(sheet, finished=self.finished)


class Revert(BaseModel):
    """Undo, and redo too: the token comes from the answer to the edit that is to be taken back."""

    kind: Literal["revert"]
    token: Key


Edit = Annotated[Click | Stroke | Accept | Relabel | Delete | Swap | Finish | Revert, Field(discriminator="kind")]


def _row(mask: Mask, label: str, visible: Mask | None = None) -> Row | None:
    """An object of which nothing shows is gone."""
    return encoded(mask, label, visible) if (mask if visible is None else visible) else None
