"""Whole shapes and their order, from visible parts: the stage that `segment` and `complete` share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from wholeshape.core.contract import ACCEPTED, Part
from wholeshape.core.errors import InputError
from wholeshape.core.image import Image
from wholeshape.core.masks import Belief
from wholeshape.core.scene import Scene, Thing
from wholeshape.core.training import Traits
from wholeshape.layers.completion import hedged, hidden_belief, thing
from wholeshape.layers.crowd import Crowd, expected_size
from wholeshape.layers.order import Leads, border_lead, front_to_back, lead_of, leads
from wholeshape.priors.contract import Prior
from wholeshape.priors.view import Expectation, View

# Views are made and answered this many at a time, so memory does not grow with the crowd.
BATCH = 32
# See-through masks that share this much of the smaller one already go on through each other.
CROSSING = 0.02
# Doubt about which of two objects is in front falls by a factor of e with each lead of this much.
SURE = 3.0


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
    things = _see_through(likely, size, prior) if traits.see_through else ordered(likely, size, prior, image)
    things += _doubtful(likely, parts[len(likely) :], size, prior, traits.see_through)
    if not traits.see_through:
        things = [replace(found, order=place) for place, found in enumerate(things, 1)]
    return Scene(image, tuple(things))


def _precedence(part: Part) -> tuple[float, ...]:
    """The order where nothing else tells: the likelier, then the one that reaches lower, as on a floor."""
    box = part.visible.box
    return part.score < ACCEPTED, -box.bottom, box.left, -part.visible.area, -part.score, box.top


def ordered(
    parts: Sequence[Part], size: float, prior: Prior, image: Image | None = None, known: Leads | None = None
) -> list[Thing]:
    """Let each part go on into all its neighbours, read the order from that, and complete it behind those in front.

    `known` is other evidence on the order. With an image, parts are also completed behind unmarked occluders.
    """
    crowd = Crowd.of([part.visible for part in parts], size)
    beside = {k: near for k, near in enumerate(crowd.near) if near}
    trial = _completed(parts, crowd, beside, prior, in_front=False)
    evidence = leads(crowd.visible, crowd.near, {k: belief for k, (belief, _) in trial.items()})
    for i, j in evidence:
        evidence[i, j] += border_lead(parts[i], parts[j])
    for pair, lead in (known or {}).items():
        evidence[pair] += lead
    place = {k: n for n, k in enumerate(front_to_back(evidence, [_precedence(part) for part in parts]), 1)}
    front = {k: [j for j in crowd.near[k] if place[j] < place[k]] for k in place}
    found = _completed(parts, crowd, front, prior, in_front=True, image=image)
    things = []
    for k, nearer in front.items():
        belief, mismatch = found[k]
        if nearer:
            doubts = [np.exp(-max(lead_of(j, k, evidence), 0) / SURE) for j in nearer]
            belief = hedged(belief, trial[k][0], crowd.masks(nearer), doubts)
        things.append(thing(parts[k], belief, mismatch, place[k], prior.calibration))
    return things


def in_batches(views: Iterator[View], prior: Prior) -> Iterator[Expectation]:
    while batch := list(islice(views, BATCH)):
        yield from prior.expect(batch)


def _completed(
    parts: Sequence[Part],
    crowd: Crowd,
    covers: Mapping[int, Sequence[int]],
    prior: Prior,
    in_front: bool,
    image: Image | None = None,
) -> dict[int, tuple[Belief, float]]:
    """For each key of `covers`, that part's hidden belief and mismatch under the parts that it lists."""
    views = (
        crowd.view(k, near if in_front else (), () if in_front else near, parts[k].label) for k, near in covers.items()
    )
    found = {}
    for k, expectation in zip(covers, in_batches(views, prior), strict=True):
        behind = crowd.masks(set(crowd.near[k]) - set(covers[k]))
        found[k] = hidden_belief(parts[k], expectation, crowd.masks(covers[k]), behind, image), expectation.mismatch
    return found


def _see_through(parts: Sequence[Part], size: float, prior: Prior) -> list[Thing]:
    """A finder that guesses whole shapes has seen all of each. Other masks may stop where they meet a neighbour."""
    asked = [k for k, part in enumerate(parts) if part.guess is None]
    found = {}
    if asked:
        crowd = Crowd.of([part.visible for part in parts], size)
        beside = {k: [j for j in crowd.near[k] if not _crossing(parts[k], parts[j])] for k in asked}
        found = _completed(parts, crowd, beside, prior, in_front=False)
    for k in set(range(len(parts))) - found.keys():
        found[k] = (
            Belief.blank(parts[k].visible.frame),
            prior.match(View.of(parts[k].visible, size, label=parts[k].label)).mismatch,
        )
    return [thing(part, *found[k], None, prior.calibration) for k, part in enumerate(parts)]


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
    asked = {k: covers for k, covers in front.items() if parts[k].guess is None and not see_through}
    found = _completed(parts, crowd, asked, prior, in_front=True)
    for k in front.keys() - asked.keys():
        covers = [] if see_through else front[k]
        found[k] = (
            hidden_belief(parts[k], None, crowd.masks(covers)),
            prior.match(crowd.view(k, covers, label=parts[k].label)).mismatch,
        )
    return [thing(parts[k], *found[k], None, prior.calibration) for k in front]
