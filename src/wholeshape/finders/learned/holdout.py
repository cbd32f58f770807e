"""What is kept from the first part of teaching, so that the finder can be tried on objects that it has not seen."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wholeshape.core.examples import Example
from wholeshape.core.image import Image
from wholeshape.core.masks import Box, Mask

SHARE = 0.2  # of the objects
MOST_IMAGES = 8


@dataclass(frozen=True)
class Excerpt:
    """A box of an example. An object belongs to the box that holds its centroid."""

    example: Example
    box: Box

    @classmethod
    def whole(cls, example: Example) -> Excerpt:
        return cls(example, Box.of(example.frame))

    def holds(self, mask: Mask) -> bool:
        x, y = mask.centroid
        return self.box.top <= y < self.box.bottom and self.box.left <= x < self.box.right

    def cropped(self) -> Example:
        """As an example of its own, with the contrast that the whole image has."""
        example, box = self.example, self.box
        if box.shape == example.frame:
            return example
        assert example.image is not None
        return example.cropped(box, Image((255 * example.image.rgb()[box.slices]).round().astype(np.uint8)))


def split(examples: Sequence[Example], rng: np.random.Generator) -> tuple[list[Excerpt], list[Excerpt]]:
    """The excerpts to teach from at first, and those to hold back. Every class keeps two thirds of its outlines."""
    totals = Counter(outline.label for example in examples for outline in example.outlines)
    # If the share is less than one image, each gives a strip, since any one of them may be unlike the others.
    few = SHARE * sum(example.shows_objects for example in examples) < 1
    wanted = len(examples) if few else min(math.ceil(SHARE * len(examples)), MOST_IMAGES)
    kept, held, taken = list[Excerpt](), list[Excerpt](), Counter[str]()
    for example in (examples[index] for index in rng.permutation(len(examples))):
        whole = Excerpt.whole(example)
        offered, *rest = _strips(example, rng) if few and len(example.outlines) * SHARE >= 1 else [whole]
        with_it = taken + Counter(outline.label for outline in example.outlines if offered.holds(outline.seen))
        plenty = all(3 * count <= totals[label] for label, count in with_it.items())
        if len(held) < wanted and plenty and (example.outlines or not few):
            taken = with_it
            held.append(offered)
            kept += rest
        else:
            kept.append(whole)
    return kept, held


def _strips(example: Example, rng: np.random.Generator) -> list[Excerpt]:
    """One end of the image with its share of the objects, and the rest."""
    axis, whole, far = int(np.argmax(example.frame)), Box.of(example.frame), rng.random() < 0.5
    places = [outline.seen.centroid[1 - axis] for outline in example.outlines]
    line = int(np.clip(np.quantile(places, 1 - SHARE if far else SHARE), 1, example.frame[axis] - 1))
    ends = whole._replace(**{Box._fields[axis + 2]: line}), whole._replace(**{Box._fields[axis]: line})
    return [Excerpt(example, box) for box in (ends[::-1] if far else ends)]
