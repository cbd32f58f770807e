"""One scene from two sources: what the user has marked, and the model's results that this leaves open.

A result that has been shown goes only when the user names it, or draws its object anew. Likeness decides only once for
each model: which of its results the user had ruled on before they were found.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from wholeshape.analysis.measures import OBJECT_COLUMNS, table
from wholeshape.core.contract import ACCEPTED
from wholeshape.core.examples import Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Frame, Mask, neighbours
from wholeshape.core.scene import Scene, Thing, expected_mistakes
from wholeshape.interop import to_thing
from wholeshape.layers.order import front_to_back
from wholeshape.web.annotations import ImageAnnotations, Row, decoded, encoded, without
from wholeshape.web.recent import Recent
from wholeshape.web.rulings import redrawn, superseded

CONTACT = 3  # pixels: objects whose boxes come this close may hide one another
DECODED = 20_000  # objects whose masks are remembered, so that an edit in a crowd pays only for its own
MEASURES = [name for name in OBJECT_COLUMNS if name not in ("image", "object", "class", "order", "edge_weight")]

Complete = Callable[[Sequence[Outline]], Scene]

_decoded = Recent[Thing](DECODED)


@dataclass(frozen=True)
class Results:
    """What one model found in one image. The keys of `rows` start with `origin`, which no other results have."""

    origin: str = ""
    rows: Mapping[str, Row] = field(default_factory=dict)
    novelty: float = 0.0
    doubt: float = 0.0
    """Of the results that are too weak for a row."""


@dataclass(frozen=True)
class Review:
    """`things` are by their keys, from front to back. Those in `annotations` are the user's, and are scored 1."""

    image: Image
    annotations: ImageAnnotations
    things: Mapping[str, Thing]
    results: Results = Results()
    replaced: Mapping[str, str] = field(default_factory=dict)
    """The results that have been drawn anew, each with its outline's key."""

    def kept(self, min_score: float) -> list[str]:
        return [key for key, thing in self.things.items() if thing.score >= min_score]

    def scene(self, min_score: float) -> Scene:
        kept = (self.things[key] for key in self.kept(min_score))
        things = tuple(replace(t, order=t.order and n) for n, t in enumerate(kept, 1))
        results = Results() if self.annotations.finished else self.results
        doubt = results.doubt + expected_mistakes(thing.score for thing in self.things.values())
        return Scene(self.image, things, doubt, results.novelty)

    def final_measures(self, key: str) -> Row:
        """Those stored when the image was finished, unless its scale has been changed since."""
        final = self.annotations.objects.get(key, {}).get("final", {})
        return final["measures"] if final.get("scale") == [self.image.pixel_size, self.image.unit] else {}

    @cached_property
    def overlapping(self) -> dict[str, list[str]]:
        """For each object, those before it that it overlaps."""
        keys, things = list(self.things), list(self.things.values())
        return {
            keys[i]: [keys[j] for j in sorted(near) if j < i and things[i].whole.overlap(things[j].whole)]
            for i, near in enumerate(neighbours([thing.whole.box for thing in things]))
        }

    @cached_property
    def hiders(self) -> dict[str, list[str]]:
        """For each object, those in front of it that show over it."""
        return {
            key: [
                other
                for other in self.overlapping[key]
                if thing.order and thing.whole.overlap(self.things[other].visible)
            ]
            for key, thing in self.things.items()
        }


def compose(
    image: Image, annotations: ImageAnnotations, results: Results, complete: Complete | None, see_through: bool
) -> Review:
    """Outlines that were drawn are completed like any other, so that the table holds whole shapes throughout."""
    if (
        annotations.finished
        and all("final" in row for row in annotations.objects.values())
        and annotations.objects.keys() == {*annotations.order}
    ):
        rows = ((key, annotations.objects[key]) for key in annotations.order)
        things = {
            key: replace(_own(image.frame, row), order=n if row["final"]["opaque"] else None)
            for n, (key, row) in enumerate(rows, 1)
        }
        return Review(image, annotations, things)
    things = {key: _own(image.frame, row) for key, row in annotations.objects.items()}
    replaced = {}
    if results.rows and not annotations.finished:
        found = {key: _thing(image.frame, row) for key, row in results.rows.items()}
        if results.origin not in annotations.superseded:
            annotations = replace(
                annotations, superseded={results.origin: superseded(found, things, annotations.rejected, see_through)}
            )
        ruled, owners = {*things, *annotations.rejected}, annotations.superseded[results.origin]
        open_ = {key: thing for key, thing in found.items() if key not in ruled and owners.get(key) not in ruled}
        fresh = things.keys() - found.keys() - {*owners.values()}
        replaced = redrawn(open_, {key: thing for key, thing in things.items() if key in fresh})
        things |= {key: thing for key, thing in open_.items() if key not in replaced}
    drawn_keys = [key for key, row in annotations.objects.items() if not (row.get("whole") or "final" in row)]
    if complete and drawn_keys:
        things |= _completed(drawn_keys, things, complete)
    # A result keeps its place when it is accepted or repaired, so the numbers on the page stay put.
    keys = dict.fromkeys([*annotations.order, *(key for key in things if key not in results.rows), *results.rows])
    things = {key: things[key] for key in keys if key in things}
    return Review(image, annotations, things if see_through else _stacked(things), results, replaced)


def finalised(review: Review, order: Sequence[str]) -> ImageAnnotations:
    """Finished annotations, with each object as the review has it, which no later model or release will change.

    The objects stay in `order`, unless an edit calls for another.
    """
    annotations, image = review.annotations, review.image

    def final(thing: Thing) -> Row:
        (row,) = table(Scene(image, (thing,)))
        measures = {"measures": {name: row[name] for name in MEASURES}, "scale": [image.pixel_size, image.unit]}
        return without(settled(thing), "name") | measures | {"opaque": thing.order is not None}

    rows = {
        key: row | {"final": final(review.things[key])}
        for key, row in annotations.objects.items()
        if "final" not in row
    }
    keys = [key for key in dict.fromkeys([*order, *review.things]) if key in annotations.objects]
    for key in rows:
        if review.things[key].order:
            _move_into_place(key, keys, review.things)
    return replace(annotations.with_objects(rows), order=keys)


def _move_into_place(key: str, keys: list[str], things: Mapping[str, Thing]) -> None:
    """As little as puts it behind all that show over it, and before all that it shows over."""
    place, thing = keys.index(key), things[key]
    keys.remove(key)
    leads = {
        k: _lead(thing, things[other])
        for k, other in enumerate(keys)
        if not (things[other].whole.box & thing.whole.box).empty
    }
    first = max((k + 1 for k, lead in leads.items() if lead < 0), default=0)
    last = min((k for k, lead in leads.items() if lead > 0), default=len(keys))
    keys.insert(min(max(place, first), last) if first <= last else place, key)


def _lead(a: Thing, b: Thing) -> float:
    return float(a.visible.overlap(b.whole) - b.visible.overlap(a.whole))


def settled(thing: Thing) -> Row:
    """An object as the user's own, with the measures that the model gave it."""
    fit = {} if math.isnan(thing.shape_fit) else {"shape_fit": float(thing.shape_fit)}
    interval, center = [*map(float, thing.area_interval)], [*map(float, thing.center)]
    return encoded(thing.whole, thing.label, thing.visible, area_interval=interval, center=center, **fit)


def _own(frame: Frame, row: Row) -> Thing:
    return _thing(frame, row["final"] | {"name": row["name"]} if "final" in row else row)


def _thing(frame: Frame, row: Row) -> Thing:
    key = frame, repr([row.get(name) for name in ("segmentation", "visible_mask", "area_interval", "center")])
    thing = _decoded.get(key, lambda: to_thing(decoded(row, frame)))
    return replace(thing, label=row["name"], score=row.get("score", 1.0), shape_fit=row.get("shape_fit", math.nan))


def _completed(drawn: Sequence[str], things: Mapping[str, Thing], complete: Complete) -> dict[str, Thing]:
    likely = [key for key, thing in things.items() if thing.score >= ACCEPTED]
    near = dict(zip(likely, neighbours([things[key].visible.box for key in likely], CONTACT), strict=True))
    asked = sorted({*drawn, *(likely[j] for key in drawn for j in near[key])})
    # Each outline's centre comes back unchanged, which says whose it is.
    scene = complete([Outline(things[key].visible, things[key].label, center=(n, 0)) for n, key in enumerate(asked)])
    answers = {asked[int(thing.center[0])]: thing for thing in scene}
    # What was drawn stays as it was drawn, even where it spills over a neighbour.
    return {
        key: replace(
            answer, whole=whole, visible=things[key].visible, label=things[key].label, center=whole.centroid, order=None
        )
        for key in drawn
        if (answer := answers.get(key)) and (whole := answer.whole | things[key].visible)
    }


def _stacked(things: Mapping[str, Thing]) -> dict[str, Thing]:
    """In the order that the masks tell: an object is behind whatever shows where it is hidden."""
    keys, found = list(things), list(things.values())
    near = neighbours([thing.whole.box for thing in found])
    leads = {(i, j): _lead(found[i], found[j]) for i, others in enumerate(near) for j in others if i < j}
    order = front_to_back(leads, [(i,) for i in range(len(found))])
    return {keys[i]: replace(found[i], order=place) for place, i in enumerate(order, 1)}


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
