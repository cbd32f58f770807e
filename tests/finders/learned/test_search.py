import numpy as np
import pytest

from wholeshape.core.contract import Findings, Proposal
from wholeshape.core.image import Image
from wholeshape.core.masks import Belief
from wholeshape.finders.learned.finder import LearnedFinder
from wholeshape.finders.learned.geometry import Geometry


@pytest.mark.parametrize(("side", "zoom"), [(15, 2), (60, 0.5)])
@pytest.mark.parametrize(("second", "kept"), [(0.87, 0.87), (0.83, 0.85)])
def test_objects_of_another_size_are_sought_again_and_the_surer_search_is_kept(side, zoom, second, kept):
    class Finder:
        geometry = Geometry(1, 6, (30, 30, 30), 40)

        def at_zoom(self, rgb, asked):
            return Findings([Proposal(Belief.from_array(np.ones((side, side))), {1: 0.85, zoom: second}[asked])])

    found = LearnedFinder.search(Finder(), Image(np.zeros((side, side), np.uint8)), None)
    assert [proposal.score for proposal in found.proposals] == [kept]
