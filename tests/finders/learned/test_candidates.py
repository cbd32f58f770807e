import numpy as np
import pytest

from wholeshape.core.contract import Proposal
from wholeshape.core.masks import Belief
from wholeshape.finders.learned.candidates import Candidate, merged
from wholeshape.finders.learned.competition import compete
from wholeshape.finders.learned.foreground import with_foreground
from wholeshape.finders.learned.levels import joined

FRAME = (20, 80)


def answer(left, right, asked, quality):
    belief = Belief.from_crop(np.ones((10, right - left)), 5, left, FRAME)
    return Candidate((10, asked), belief, belief.above(), belief, quality)


def test_answers_about_one_object_become_one_candidate():
    first, second = merged([answer(0, 20, 5, 0.9), answer(1, 21, 15, 0.8), answer(40, 60, 50, 0.7)])
    assert (first.mask.box.left, first.mask.box.right, second.mask.box.left) == (0, 20, 40)
    assert first.quality > 0.85


def test_two_objects_taken_for_one_are_outvoted():
    both, *apart = merged([answer(0, 40, 20, 0.85), answer(0, 20, 5, 0.8), answer(21, 40, 35, 0.8)])
    assert both.quality < 0.8
    assert [candidate.quality for candidate in apart] == pytest.approx([0.8, 0.8])


def test_a_large_object_replaces_its_pieces_unless_they_are_likelier():
    pieces = [Proposal(answer(left, left + 20, 0, 1).visible, 0.6) for left in (0, 20, 60)]
    for score, areas in (0.9, [400, 200]), (0.3, [200, 200, 200]):
        kept = joined(pieces, [Proposal(answer(0, 40, 0, 1).visible, score)])
        assert [proposal.belief.above().area for proposal in kept] == areas


def test_a_part_is_explained_once():
    whole, ghost, neighbour = (answer(*span, 0, 1).visible for span in [(0, 30), (10, 30), (29, 60)])
    assert compete([ghost, whole, neighbour], [0.8, 0.9, 0.7], see_through=False) == pytest.approx([0, 0.9, 0.7])


def test_see_through_objects_may_overlap_but_not_repeat():
    first, crossing, repeat = (answer(*span, 0, 1).visible for span in [(0, 30), (18, 48), (0, 28)])
    assert compete([first, crossing, repeat], [0.9, 0.8, 0.7], see_through=True) == pytest.approx([0.9, 0.8, 0])


def test_the_foreground_sways_doubtful_pixels_only():
    belief = Belief.from_crop(np.where(np.arange(20) < 10, 1, 0.5) * np.ones((10, 1)), 5, 0, FRAME)
    for foreground, width in (0.9, 20), (0.1, 10):
        (swayed,) = with_foreground([belief], [True], np.full(FRAME, foreground, np.float32))
        assert swayed.above().box.shape == (10, width)


def test_foreground_that_a_neighbour_explains_adds_nothing():
    doubtful, sure = (Belief.from_crop(np.full((10, 20), value), 5, 0, FRAME) for value in (0.45, 1))
    foreground = np.full(FRAME, 0.99, np.float32)
    assert next(with_foreground([doubtful], [True], foreground)).above().area == 200
    assert not next(with_foreground([doubtful, sure], [True, True], foreground)).above()


@pytest.mark.parametrize(("chances", "purity"), [([0.2], 1), ([0.9, 0], 1), ([0.3, 0.1], 0.75), ([0, 0], 0.5)])
def test_evidence_that_is_torn_between_classes_raises_doubt_and_faint_evidence_does_not(chances, purity):
    classes = np.full((*FRAME, len(chances)), chances, np.float32)
    classes[:, 30:, -1] = 1
    assert answer(10, 30, 20, 0.9).purity(classes) == pytest.approx(purity)
