from dataclasses import replace

import numpy as np
import pytest

from wholeshape.analysis.checks import reasons, signs
from wholeshape.core.image import Image
from wholeshape.core.masks import Mask
from wholeshape.core.training import Traits
from wholeshape.interop import to_scene

TAUGHT = Traits(("cell",), (10, 20))


def image(side=15, count=10, traits=TAUGHT, **more):
    masks = [Mask.from_crop(np.ones((side, side), bool), 5, 5 + n, (80, 300)) for n in range(count)]
    return signs(replace(to_scene(np.zeros((80, 300)), masks), **more), traits)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"doubt": 8}, "doubtful"),
        ({"count": 0, "doubt": 8}, "doubtful"),
        ({"side": 4}, "smaller"),
        ({"side": 50}, "larger"),
        ({"novelty": 5}, "unlike"),
    ],
)
def test_each_sign_gives_its_reason(given, words):
    ((reason,),) = reasons([image(**given)])
    assert words in reason


@pytest.mark.parametrize(
    "given",
    [
        {"doubt": 0.5, "novelty": 0.5},
        {"count": 1, "doubt": 0.5},
        {"count": 0},
        {"side": 50, "traits": None},
        {"side": 50, "traits": replace(TAUGHT, any_size=True)},
    ],
)
def test_an_ordinary_image_is_not_marked(given):
    assert reasons([image(**given)]) == [[]]


@pytest.mark.parametrize(("bar", "expected"), [(0, ["objects smaller than the taught ones"]), (20, [])])
def test_objects_that_a_data_bar_cuts_are_not_taken_for_small_ones(bar, expected):
    slivers = [Mask.from_crop(np.ones((2, 12), bool), 58, 20 * n, (80, 300)) for n in range(1, 6)]
    assert reasons([signs(to_scene(Image(np.zeros((80, 300)), bar=bar), slivers), TAUGHT)]) == [expected]


@pytest.mark.parametrize(
    ("counts", "marked"),
    [([50, 60, 4, 55, 48, 200], [2, 5]), ([1, 0, 5, 1, 2], []), ([5, 10, 20, 35, 60, 90], []), ([3, 90], [])],
)
def test_a_count_far_from_its_neighbours(counts, marked):
    assert [at for at, found in enumerate(reasons([image(count=count) for count in counts])) if found] == marked
