"""From a user's examples to the `TrainingSet` that the stages learn from."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from wholeshape.core.errors import InputError
from wholeshape.core.examples import Example, Outline
from wholeshape.core.masks import Mask
from wholeshape.core.training import Effort, Silhouette, TrainingSet, Traits
from wholeshape.teaching import traits

MaskKind = Literal["whole", "visible"]


def prepare(
    examples: Sequence[Example],
    effort: Effort = "normal",
    *,
    masks: MaskKind | None = None,
    see_through: bool | None = None,
    rotate: bool | None = None,
    size: tuple[float, float] | None = None,
    partial: bool = False,
) -> TrainingSet:
    """Work out each trait that is not given, and which sides of each shape may be cut short."""
    if size is not None and not 0 < size[0] <= size[1] < np.inf:
        raise InputError(f"size: expected 0 < MIN ≤ MAX, not {size[0]} and {size[1]}")
    examples = sorted(
        (_tidied(example.without_bar(), partial) for example in examples if _teaches(example)), key=_content
    )
    outlines = [outline for example in examples for outline in example.outlines]
    if not outlines:
        raise InputError("the examples hold no outlines to teach from")

    whole = traits.masks_are_whole(examples) if masks is None else masks == "whole"
    examples = [_with_mask_kind(example, whole, overrule=masks is not None) for example in examples]
    whole = any(outline.whole for example in examples for outline in example.outlines)
    if see_through is None:
        see_through = whole and traits.are_see_through(examples)
    photos = any(example.shows_objects for example in examples)
    shapes = tuple(replace(s, scaled=e.image is not None or not photos) for e in examples for s in silhouettes(e))
    concluded = Traits(
        labels=tuple(sorted({outline.label for outline in outlines})),
        sizes=(float(size[0]), float(size[1])) if size else _size_range([shape for shape in shapes if shape.scaled]),
        any_size=size is None and not photos,
        whole_masks=whole,
        see_through=see_through,
        rotate=traits.turn_freely(outlines) if rotate is None else rotate,
        slenderness=max(float(np.hypot(*shape.mask.box.shape)) / shape.mask.size for shape in shapes),
    )
    return TrainingSet(tuple(examples), shapes, concluded, effort)


def silhouettes(example: Example) -> Iterator[Silhouette]:
    """One for each outline. A mask that is not whole may go on behind whatever touches it and may be in front."""
    covers = defaultdict(list)
    for outline, other in traits.touching(example.outlines):
        behind = outline.order is not None and other.order is not None and other.order > outline.order
        if not outline.whole and not behind:
            covers[id(outline)].append(other.mask)
    for outline in example.outlines:
        unseen = Mask.union(covers[id(outline)], example.frame) - outline.mask
        # A bare silhouette is often cropped tight, and then the edge of its file cuts nothing off.
        margin = int(example.image is None and outline.mask.touches_edge)
        frame = (example.frame[0] + 2 * margin, example.frame[1] + 2 * margin)
        yield Silhouette(outline.mask.moved(margin, margin, frame), unseen.moved(margin, margin, frame), outline.label)


def _size_range(shapes: Sequence[Silhouette]) -> tuple[float, float]:
    """The smallest masks that may be cut short say nothing of size, but in a crowd few masks are known to be intact."""
    sizes = [shape.mask.size for shape in shapes]
    return min([float(np.quantile(sizes, 0.25)), *(shape.mask.size for shape in shapes if shape.intact)]), max(sizes)


def _teaches(example: Example) -> bool:
    return example.image is not None or any(outline.mask for outline in example.outlines)


def _tidied(example: Example, partial: bool) -> Example:
    outlines = sorted((outline for outline in example.outlines if outline.mask), key=_place)
    return replace(example, outlines=tuple(outlines), partial=example.partial or (partial and bool(outlines)))


def _with_mask_kind(example: Example, whole: bool, overrule: bool) -> Example:
    outlines = (replace(o, whole=whole) if overrule or o.whole is None else o for o in example.outlines)
    return replace(example, outlines=tuple(outlines))


def _place(outline: Outline) -> tuple[object, ...]:
    return outline.mask.box, outline.label, zlib.crc32(outline.mask.values.tobytes())


def _content(example: Example) -> tuple[object, ...]:
    """A sort key that owes nothing to file names or to the order of the annotations."""
    return zlib.crc32(example.image.pixels.tobytes()) if example.image else 0, [*map(_place, example.outlines)]
