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
    """The strips are so tall that none of their columns is a speck."""
    for _ in range(50):
        strips = [(*rng.integers(1, 10, 2), rng.choice([0.6, 0.8]), rng.random()) for _ in range(6)]
        proposals = [Proposal(Belief.from_crop(np.full((5, w), p), 0, x, (5, 20)), score) for x, w, p, score in strips]
        given = sum(np.asarray(part.visible, int) for part in settle(proposals, see_through=False))
        assert np.array_equal(given, np.any([proposal.belief.above() for proposal in proposals], 0))


def test_specks_and_pinholes_go_and_real_holes_and_pieces_stay():
    clean = np.zeros((60, 100), bool)
    clean[5:55, 5:50] = clean[5:55, 60:70] = True
    clean[20:30, 20:30] = clean[40:42, 40:42] = False
    flawed, inset = clean.copy(), np.zeros_like(clean)
    flawed[10, 10], flawed[2, 90], inset[40:42, 40:42] = False, True, True
    large, small = settle([Proposal(Belief.from_array(flawed), 0.9), Proposal(Belief.from_array(inset), 0.8)], False)
    assert np.array_equal(large.visible, clean)
    assert np.array_equal(small.visible, inset)
