"""Whole shapes and their order, from visible parts: the stage that `segment` and `complete` share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wholeshape.core.contract import ACCEPTED, Part
from wholeshape.core.errors import InputError
from wholeshape.core.image import Image
from wholeshape.core.lesson import Traits
from wholeshape.core.masks import Belief
from wholeshape.core.scene import Scene, Thing
from wholeshape.layers.completion import hidden_belief, thing
from wholeshape.layers.crowd import Crowd, expected_size
from wholeshape.layers.order import front_to_back, leads
from wholeshape.priors.contract import Prior

# Views are made and answered this many at a time, so memory does not grow with the crowd.
BATCH = 32
# See-through masks that share this much of the smaller one already go on through each other.
CROSSING = 0.02


def arrange(parts: Sequence[Part], image: Image, prior: Prior, traits: Traits) -> Scene:
    """Complete and order the parts. Empty ones are left out, and visible pixels never change.

    Parts scored under `ACCEPTED` come last, and change nothing about the others.
    """
    for part in parts:
        if part.visible.frame != image.frame:
            (height, width), (rows, columns) = part.visible.frame, image.frame
            raise InputError(f"{image.name}: a mask is {width}×{height} pixels, but the image is {columns}×{rows}")
    parts = sorted((part for part in parts if part.visible), key=_precedence)
    likely = [part for part in parts if part.score >= ACCEPTED]
    size = expected_size([part.visible for part in likely], prior, traits)
    if traits.see_through:
        things = [*_see_through(likely, size, prior), *_doubtful(likely, parts[len(likely) :], size, prior, True)]
        return Scene(image, tuple(things))
    things = [*_opaque(likely, size, image, prior), *_doubtful(likely, parts[len(likely) :], size, prior, False)]
    return Scene(image, tuple(replace(found, order=place) for place, found in enumerate(things, 1)))


def _precedence(part: Part) -> tuple[float, ...]:
    """The order where nothing else tells: the likelier, then the one that reaches lower, as on a floor."""
    box = part.visible.box
    return part.score < ACCEPTED, -box.bottom, box.left, -part.visible.area, -part.score, box.top


def _opaque(parts: Sequence[Part], size: float, image: Image, prior: Prior) -> list[Thing]:
    """Let each part go on into all its neighbours, read the order from that, and complete it behind those in front."""
    crowd = Crowd.of([part.visible for part in parts], size)
    beside = {k: near for k, near in enumerate(crowd.near) if near}
    trial = {k: belief for k, belief, _ in complete(parts, crowd, beside, prior, ordered=False)}
    beliefs = [trial.get(k, Belief.blank(image.frame)) for k in range(len(parts))]
    order = front_to_back(leads(crowd.visible, crowd.near, beliefs), [_precedence(part) for part in parts])
    return in_order([parts[k] for k in order], crowd.reordered(order), prior, image)


def in_order(parts: Sequence[Part], crowd: Crowd, prior: Prior, image: Image | None = None) -> list[Thing]:
    """Complete parts that are listed from front to back. With an image, also behind occluders that are not listed."""
    front = {k: [j for j in near if j < k] for k, near in enumerate(crowd.near)}
    return [
        thing(parts[k], belief, mismatch, k + 1, prior.calibration)
        for k, belief, mismatch in complete(parts, crowd, front, prior, ordered=True, image=image)
    ]


def complete(
    parts: Sequence[Part],
    crowd: Crowd,
    covers: dict[int, Sequence[int]],
    prior: Prior,
    ordered: bool,
    image: Image | None = None,
) -> Iterator[tuple[int, Belief, float]]:
    """For each key of `covers`: that part's index, hidden belief and mismatch, under the parts that it lists."""
    indices = list(covers)
    for start in range(0, len(indices), BATCH):
        batch = indices[start : start + BATCH]
        views = [crowd.view(k, front=covers[k]) if ordered else crowd.view(k, beside=covers[k]) for k in batch]
        for k, expectation in zip(batch, prior.expect(views), strict=True):
            behind = crowd.masks(set(crowd.near[k]) - set(covers[k]))
            yield k, hidden_belief(parts[k], expectation, crowd.masks(covers[k]), behind, image), expectation.mismatch


def _see_through(parts: Sequence[Part], size: float, prior: Prior) -> list[Thing]:
    """A finder that guesses whole shapes has seen all of each. Other masks may stop where they meet a neighbour."""
    crowd = Crowd.of([part.visible for part in parts], size, seams=not all(part.guess for part in parts))
    beside = {
        k: [j for j in crowd.near[k] if not _crossing(part, parts[j])] for k, part in enumerate(parts) if not part.guess
    }
    found = {k: rest for k, *rest in complete(parts, crowd, beside, prior, ordered=False)}
    return [
        thing(
            part,
            *(found.get(k) or (Belief.blank(part.visible.frame), prior.mismatch(crowd.view(k)))),
            None,
            prior.calibration,
        )
        for k, part in enumerate(parts)
    ]


def _crossing(first: Part, second: Part) -> bool:
    return first.visible.overlap(second.visible) >= CROSSING * min(first.visible.area, second.visible.area)


def _doubtful(
    likely: Sequence[Part], doubtful: Sequence[Part], size: float, prior: Prior, see_through: bool
) -> list[Thing]:
    """Unlikely parts lie behind the likely ones. One that comes with a guess at its whole shape keeps that guess."""
    if not doubtful:
        return []
    parts = [*likely, *sorted(doubtful, key=lambda part: -part.score)]
    crowd = Crowd.of([part.visible for part in parts], size, seams=False)
    front = {k: [j for j in crowd.near[k] if j < len(likely)] for k in range(len(likely), len(parts))}
    asked = {k: covers for k, covers in front.items() if not parts[k].guess}
    found = {k: rest for k, *rest in complete(parts, crowd, asked, prior, ordered=not see_through)}
    for k in front.keys() - asked.keys():
        covers = [] if see_through else front[k]
        found[k] = [hidden_belief(parts[k], None, crowd.masks(covers)), prior.mismatch(crowd.view(k, covers))]
    return [thing(parts[k], *found[k], None, prior.calibration) for k in front]
