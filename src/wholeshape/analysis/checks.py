"""Signs that an image's count cannot be trusted, and the rules that turn them into reasons to look at it."""

from collections.abc import Sequence
from statistics import median
from typing import TypedDict

import numpy as np

from wholeshape.analysis.field import Field
from wholeshape.core.contract import ACCEPTED
from wholeshape.core.scene import Scene
from wholeshape.core.training import Traits

# The finder expects to be wrong about more than this many objects, and more than this share of the count.
DOUBTFUL_OBJECTS, DOUBTFUL_SHARE = 1.5, 0.1
# A quarter of the objects are this many times smaller or larger than any that was taught, so others may be missed.
SIZE_MARGIN = 1.5
FEWEST_SIZES = 3
NOVELTY = 1.5  # times that of the scene which was least like the others, among those that the model practised on
# The count is this many times above or below the median of this many images on either side, and chance cannot explain
# the difference: it is more than this many deviations of a Poisson count.
COUNT_RATIO, NEIGHBOURS, DEVIATIONS = 3.0, 3, 4.0


class Signs(TypedDict):
    """What the rules read, of the whole image. Sizes are square roots of areas, in pixels."""

    count: int
    doubt: float
    novelty: float
    sizes: list[float] | None
    """The three quartiles, of the objects that the edge does not cut."""
    taught: list[float] | None
    """The smallest and the largest taught size, if the model knows any."""


def signs(scene: Scene, traits: Traits | None) -> Signs:
    accepted, field = [thing for thing in scene if thing.score >= ACCEPTED], Field.of(scene.image)
    sizes = [thing.whole.size for thing in accepted if not field.touches_edge(thing)]
    return {
        "count": len(accepted),
        "doubt": float(scene.doubt),
        "novelty": float(scene.novelty),
        "sizes": np.quantile(sizes, [0.25, 0.5, 0.75]).tolist() if len(sizes) >= FEWEST_SIZES else None,
        "taught": list(map(float, traits.sizes)) if traits and not traits.any_size else None,
    }


def reasons(images: Sequence[Signs]) -> list[list[str]]:
    """For each image of one folder, in order, why it should be looked at."""
    counts, found = [image["count"] for image in images], []
    for at, image in enumerate(images):
        around = counts[max(at - NEIGHBOURS, 0) : at] + counts[at + 1 : at + 1 + NEIGHBOURS]
        verdicts = (
            "many doubtful objects" if _doubtful(image) else None,
            _odd_size(image),
            "unlike the taught images" if image["novelty"] > NOVELTY else None,
            _odd_count(image["count"], around),
        )
        found.append([reason for reason in verdicts if reason])
    return found


def doubt_share(image: Signs) -> float:
    return image["doubt"] / max(image["count"], 1)


def _doubtful(image: Signs) -> bool:
    return image["doubt"] > DOUBTFUL_OBJECTS and doubt_share(image) > DOUBTFUL_SHARE


def _odd_size(image: Signs) -> str | None:
    sizes, taught = image["sizes"], image["taught"]
    if sizes and taught and sizes[0] < taught[0] / SIZE_MARGIN:
        return "objects smaller than the taught ones"
    if sizes and taught and sizes[-1] > taught[1] * SIZE_MARGIN:
        return "objects larger than the taught ones"
    return None


def _odd_count(count: int, around: Sequence[int]) -> str | None:
    if len(around) < NEIGHBOURS:
        return None
    usual = median(around)
    fewer, more = sorted((count, usual))
    if more > COUNT_RATIO * fewer and more - fewer > DEVIATIONS * more**0.5:
        return f"a count of {count}, where its neighbours have about {usual:.0f}"
    return None
