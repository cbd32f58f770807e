import numpy as np

from wholeshape.core.contract import Proposal
from wholeshape.core.masks import Belief
from wholeshape.layers.ownership import settle


def strip(left, width, level, score):
    return Proposal(Belief.from_crop(np.full((1, width), level), 0, left, (1, 20)), score)


def spans(parts):
    return [(part.visible.box.left, part.visible.box.right) for part in parts]


def test_a_pixel_goes_to_the_strongest_belief():
    assert spans(settle([strip(0, 10, 0.6, 0.9), strip(6, 10, 0.8, 0.7)], see_through=False)) == [(0, 6), (6, 16)]


def test_doubtful_proposals_take_nothing_from_accepted_ones():
    proposals = [strip(0, 10, 0.6, 0.9), strip(6, 10, 0.99, 0.4), strip(2, 4, 0.99, 0.3)]
    assert spans(settle(proposals, see_through=False)) == [(0, 10), (10, 16)]


def test_see_through_objects_share_pixels():
    assert spans(settle([strip(0, 10, 0.6, 0.9), strip(6, 10, 0.8, 0.7)], see_through=True)) == [(0, 10), (6, 16)]


def test_no_pixel_is_given_twice_or_dropped(rng):
    for _ in range(50):
        proposals = [strip(*rng.integers(1, 10, 2), rng.choice([0.6, 0.8]), rng.random()) for _ in range(6)]
        given = sum(np.asarray(part.visible, int) for part in settle(proposals, see_through=False))
        assert np.array_equal(given, np.any([proposal.belief.above() for proposal in proposals], 0))
