"""Objects, whole shapes and order from a depth image or a flat-shaded one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from wholeshape.core.contract import Part
from wholeshape.core.image import Image
from wholeshape.core.masks import Belief, Box, Mask
from wholeshape.core.scene import Scene, Thing
from wholeshape.core.training import Traits
from wholeshape.depth.energy import Field, Region, minimise
from wholeshape.depth.grouping import Nearer, group
from wholeshape.depth.levels import Levels, find_levels, pieces
from wholeshape.depth.nearness import Near, filled, nearness
from wholeshape.depth.surfaces import comparison, steps, surfaces
from wholeshape.layers.arrange import in_batches, ordered
from wholeshape.layers.completion import hidden_belief, thing
from wholeshape.layers.crowd import Crowd, expected_size
from wholeshape.priors.contract import Prior
from wholeshape.priors.view import Expectation, View
from wholeshape.priors.window import Grid

Setting = Literal["no SP", "SP (single)", "SP (multi)", "poses only"]
"""The paper's method; its two baselines, with no shape prior and with each object alone against the rest of the image;
and the method without Algorithm 1."""

# Compression makes the edges of an 8-bit picture ring by about this share of its range, though the rest is clean.
RINGING = 0.015
# Pieces under this share of the largest one's area say nothing about the size of a whole object.
TELLING = 0.2
# A step in measured depth of this many times the noise is worth one unit of log-odds about the order.
STEP = 4.0


def find_layers(
    image: Image, prior: Prior, traits: Traits, near: Near | None = None, setting: Setting = "SP (multi)"
) -> Scene:
    """An image that a few levels explain goes by the paper's method, and any other as measured depth."""
    values, noise = nearness(image, near)
    values = filled(values, prior.size)
    ringing = RINGING * float(np.ptp(image.pixels)) if image.pixels.dtype == np.uint8 else 0.0
    levels = find_levels(values / np.float32(max(noise, ringing)), prior.size)
    things = _measured(values, noise, prior, traits) if levels is None else _flat(levels, prior, traits, setting)
    if len(traits.labels) > 1:
        things = [replace(one, label=prior.match(View.of(one.whole, one.whole.size)).label) for one in things]
    return Scene(image, tuple(things))


def _objects(
    masks: Sequence[Mask], nearer: Nearer, prior: Prior, traits: Traits
) -> tuple[list[Part], list[int], float]:
    """The parts that the pieces make; the largest piece of each; and the size of a whole object."""
    largest = max((mask.area for mask in masks), default=0)
    size = expected_size([mask for mask in masks if mask.area >= TELLING * largest], prior, traits)
    objects = group(masks, nearer, size, prior)
    visible = [Mask.union([masks[k] for k in members], masks[0].frame) for members in objects]
    parts = [Part(mask, label=traits.labels[0] if len(traits.labels) == 1 else "") for mask in visible]
    return parts, [members[0] for members in objects], expected_size(visible, prior, traits)


def _measured(values: Grid, noise: float, prior: Prior, traits: Traits) -> list[Thing]:
    masks = surfaces(values, noise, prior.size)
    parts, _, size = _objects(masks, comparison(masks, values, noise), prior, traits)
    leads = {pair: step / STEP for pair, step in steps([part.visible for part in parts], values, noise).items()}
    return ordered(parts, size, prior, known=leads)


def _flat(levels: Levels, prior: Prior, traits: Traits, setting: Setting) -> list[Thing]:
    masks, intensities = pieces(levels)
    parts, seeds, size = _objects(masks, lambda j, k: intensities[j] - intensities[k], prior, traits)
    order = sorted(range(len(parts)), key=lambda k: -intensities[seeds[k]])
    parts, own = [parts[k] for k in order], [intensities[seeds[k]] for k in order]
    crowd = Crowd.of([part.visible for part in parts], size, seams=False)
    front = [[j for j in near if own[j] > own[k]] for k, near in enumerate(crowd.near)]
    # With two phases nothing is known of depth. All the rest is background to the pose, and the shape may go anywhere.
    covers = [[] for _ in parts] if setting == "no SP" else crowd.near if setting == "SP (single)" else front
    views = (crowd.view(k, () if setting == "SP (single)" else some) for k, some in enumerate(covers))
    expectations = list(in_batches(views, prior))
    shapes: Sequence[Mask | None] = [None] * len(parts)
    if setting in ("SP (single)", "SP (multi)") and any(expectation.revise for expectation in expectations):
        shapes, expectations = _solved(levels.field, parts, own, expectations, together=setting == "SP (multi)")
    things = []
    for k, (part, shape, expectation) in enumerate(zip(parts, shapes, expectations, strict=True)):
        belief = hidden_belief(part, expectation, crowd.masks(covers[k]))
        hidden = None if shape is None else shape & belief.above(0)
        things.append(thing(part, belief, expectation.mismatch, k + 1, prior.calibration, hidden))
    return things


def _solved(
    field: Field, parts: Sequence[Part], levels: Sequence[float], expectations: Sequence[Expectation], together: bool
) -> tuple[list[Mask], list[Expectation]]:
    """Algorithm 1, from the visible parts and from what the prior expects behind the nearer ones."""
    frame, regions = parts[0].visible.frame, []
    for part, level, expectation in zip(parts, levels, expectations, strict=True):
        box = Box.around([part.visible.box, expectation.window.box]) & Box.of(frame)
        regions.append(Region(part.visible.window(box).astype(np.float32), box, level, expectation))
    regions = minimise(field, regions) if together else [minimise(field, [region])[0] for region in regions]
    shapes = [Belief(region.q, region.box, frame).above() for region in regions]
    return shapes, [region.expectation for region in regions if region.expectation]
