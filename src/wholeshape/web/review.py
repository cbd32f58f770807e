"""One scene from two sources: what the user has marked, and the model's results that this leaves open."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from wholeshape.core.contract import ACCEPTED, SAME_OBJECT
from wholeshape.core.examples import Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Mask, neighbours
from wholeshape.core.scene import Scene, Thing
from wholeshape.formats import rle
from wholeshape.interop import to_scene
from wholeshape.layers.order import front_to_back
from wholeshape.web.annotations import ImageAnnotations, Row, decoded, encoded

EXPLAINED = 0.7  # an opaque result is no object of its own if marked objects show over this share of it
CONTACT = 3  # pixels: objects whose boxes come this close may hide one another

Complete = Callable[[Sequence[Outline]], Scene]


@dataclass(frozen=True)
class Review:
    """`things` are by their keys, from front to back. Those in `sheet` are the user's, and are scored 1."""

    image: Image
    sheet: ImageAnnotations
    things: Mapping[str, Thing]

    def scene(self, min_score: float) -> Scene:
        kept = [thing for thing in self.things.values() if thing.score >= min_score]
        return Scene(self.image, tuple(replace(t, order=t.order and n) for n, t in enumerate(kept, 1)))

    @cached_property
    def hiders(self) -> dict[str, list[str]]:
        """For each object, those in front of it that it overlaps."""
        keys, things = list(self.things), list(self.things.values())
        return {
            keys[i]: [keys[j] for j in sorted(near) if j < i and things[i].order and _meet(things[i], things[j])]
            for i, near in enumerate(neighbours([thing.whole.box for thing in things]))
        }


def as_drawn(image: Image, sheet: ImageAnnotations) -> Review:
    """The user's outlines alone, with nothing completed or ordered."""
    return Review(image, sheet, {key: _thing(image, row) for key, row in sheet.objects.items()})


def compose(
    image: Image, sheet: ImageAnnotations, found: Mapping[str, Row], complete: Complete, see_through: bool
) -> Review:
    """Outlines that were drawn are completed like any other, so that the table holds whole shapes throughout."""
    things = dict(as_drawn(image, sheet).things)
    if not sheet.finished:
        results = {key: _thing(image, row) for key, row in found.items() if key not in {*things, *sheet.rejected}}
        things |= _open(results, list(things.values()), sheet, see_through)
    things |= _completed([key for key, row in sheet.objects.items() if not row.get("whole")], things, complete)
    # A result keeps its place when it is accepted or repaired, so the numbers on the page stay put.
    things = {key: things[key] for key in [*(key for key in things if key not in found), *found] if key in things}
    return Review(image, sheet, things if see_through else _stacked(things))


def settled(thing: Thing) -> Row:
    """An object as the user's own, with the measures that the model gave it."""
    fit = {} if math.isnan(thing.shape_fit) else {"shape_fit": float(thing.shape_fit)}
    interval, center = [*map(float, thing.area_interval)], [*map(float, thing.center)]
    return encoded(thing.whole, thing.label, thing.visible, area_interval=interval, center=center, **fit)


def _thing(image: Image, row: Row) -> Thing:
    (thing,) = to_scene(image, [decoded(row, image.frame)])
    return replace(thing, shape_fit=row.get("shape_fit", math.nan))


def _open(
    results: Mapping[str, Thing], own: Sequence[Thing], sheet: ImageAnnotations, see_through: bool
) -> dict[str, Thing]:
    """The results on which the user has not yet ruled, even under an earlier model."""
    ruled = [(thing.visible, thing.whole) for thing in own]
    ruled += [(mask, mask) for mask in (rle.decode(row["mask"]) for row in sheet.rejected.values())]
    near = neighbours([whole.box for _, whole in ruled] + [thing.whole.box for thing in results.values()])
    kept = {}
    for (key, thing), others in zip(results.items(), near[len(ruled) :], strict=True):
        rivals = [ruled[j] for j in others if j < len(ruled)]
        same = any(max(thing.visible.iou(seen), thing.whole.iou(whole)) >= SAME_OBJECT for seen, whole in rivals)
        covered = sum(thing.visible.overlap(own[j].visible) for j in others if j < len(own))
        if not same and (see_through or covered < EXPLAINED * thing.visible.area):
            kept[key] = thing
    return kept


def _completed(drawn: Sequence[str], things: Mapping[str, Thing], complete: Complete) -> dict[str, Thing]:
    if not drawn:
        return {}
    likely = [key for key, thing in things.items() if thing.score >= ACCEPTED]
    near = dict(zip(likely, neighbours([things[key].visible.box for key in likely], CONTACT), strict=True))
    asked = sorted({*drawn, *(likely[j] for key in drawn for j in near[key])})
    # Each outline's centre comes back unchanged, which says whose it is.
    scene = complete([Outline(things[key].visible, things[key].label, center=(n, 0)) for n, key in enumerate(asked)])
    answers = {asked[int(thing.center[0])]: thing for thing in scene}
    return {key: replace(answers[key], center=answers[key].whole.centroid, order=None) for key in drawn}


def _stacked(things: Mapping[str, Thing]) -> dict[str, Thing]:
    """In the order that the masks tell: an object is behind whatever shows where it is hidden."""
    keys, found = list(things), list(things.values())
    near = neighbours([thing.whole.box for thing in found])
    sure = [thing.score >= ACCEPTED for thing in found]
    leads = {
        (i, j): float(found[i].visible.overlap(found[j].whole) - found[j].visible.overlap(found[i].whole))
        for i, others in enumerate(near)
        for j in others
        if i < j and sure[i] == sure[j]
    }
    order = sorted(front_to_back(leads, [(i,) for i in range(len(found))]), key=lambda i: not sure[i])
    place = {i: n for n, i in enumerate(order, 1)}
    stacked = {}
    for i in order:
        visible = found[i].visible
        for j in near[i]:
            if place[j] < place[i] and visible.overlap(found[j].visible):
                visible -= found[j].visible
        stacked[keys[i]] = replace(found[i], visible=visible, order=place[i])
    return stacked


def _meet(back: Thing, front: Thing) -> bool:
    return bool(back.whole.overlap(front.visible))


def uncovered(thing: Thing, others: Sequence[Thing]) -> Mask:
    """What shows of an object, less all that may belong to another."""
    near = [other.whole for other in others if not (other.whole.box & thing.visible.box).empty]
    return thing.visible - Mask.union(near, thing.visible.frame)


def innermost(mask: Mask) -> tuple[int, int]:
    """The (x, y) of the pixel farthest from a mask's edge."""
    box = mask.box.grown(1)
    depth = ndimage.distance_transform_cdt(mask.window(box))
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    return int(x) + box.left, int(y) + box.top
