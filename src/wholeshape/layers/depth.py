"""Objects, whole shapes and order from a depth image or a flat-shaded one."""

from __future__ import annotations

from typing import Literal

import numpy as np

from wholeshape.core.contract import Part
from wholeshape.core.image import Image
from wholeshape.core.lesson import Traits
from wholeshape.core.masks import Mask
from wholeshape.core.scene import Scene
from wholeshape.layers.arrange import in_order
from wholeshape.layers.crowd import Crowd, expected_size
from wholeshape.layers.grouping import group
from wholeshape.layers.levels import find_levels, pieces
from wholeshape.priors.contract import Prior

Near = Literal["bright", "dark"]


def find_layers(image: Image, prior: Prior, traits: Traits, near: Near | None = None) -> Scene:
    values = image.pixels.mean(2, dtype=np.float32)
    levels = find_levels(values / max(np.median(abs(np.diff(values))) * 1.05, 1))
    if levels is None:
        return Scene(image, ())
    found = pieces(levels)
    masks, depths = [mask for _, mask in found], [-index for index, _ in found]
    label = traits.labels[0]
    size = expected_size([m for m in masks if m.area > 0.2 * max(m.area for m in masks)], prior, traits)
    objects = sorted(group(masks, depths, 0, size, prior), key=lambda members: depths[members[0]])
    parts = [Part(Mask.union([masks[k] for k in members], image.frame), 1.0, label) for members in objects]
    return Scene(image, tuple(in_order(parts, Crowd.of([p.visible for p in parts], size, False), prior)))
