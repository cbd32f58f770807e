from dataclasses import replace

import numpy as np
import pytest

from wholeshape.core.masks import Belief
from wholeshape.finders.learned.competition import compete
from wholeshape.finders.learned.merging import vote, with_foreground
from wholeshape.finders.learned.prompting import Interpretation

FRAME = (20, 80)


def answer(left, right, asked, quality):
    belief = Belief.from_crop(np.ones((10, right - left)), 5, left, FRAME)
    return Interpretation((10, asked), belief, belief, belief.above(), quality)


def test_answers_about_one_object_become_one_candidate():
    first, second = vote([answer(0, 20, 5, 0.9), answer(1, 21, 15, 0.8), answer(40, 60, 50, 0.7)])
    assert (first.mask.box.left, first.mask.box.right, second.mask.box.left) == (0, 20, 40)
    assert first.agreement > 0.9


def test_two_objects_taken_for_one_are_outvoted():
    merged, *apart = vote([answer(0, 40, 20, 0.9), answer(0, 20, 5, 0.8), answer(21, 40, 35, 0.8)])
    assert merged.agreement < 0.7
    assert [candidate.agreement for candidate in apart] == [1, 1]


def test_a_part_is_explained_once():
    whole, ghost, neighbour = (answer(*span, 0, 1).visible for span in [(0, 30), (10, 30), (29, 60)])
    assert compete([ghost, whole, neighbour], [0.8, 0.9, 0.7], see_through=False) == pytest.approx([0, 0.9, 0.7])


def test_see_through_objects_may_overlap_but_not_repeat():
    first, crossing, repeat = (answer(*span, 0, 1).visible for span in [(0, 30), (18, 48), (0, 28)])
    assert compete([first, crossing, repeat], [0.9, 0.8, 0.7], see_through=True) == pytest.approx([0.9, 0.8, 0])


def test_the_foreground_sways_doubtful_pixels_only():
    sure = answer(0, 20, 5, 0.9)
    values = np.where(np.arange(20) < 10, 1, 0.5) * sure.visible.values
    candidates = vote([replace(sure, visible=Belief.from_crop(values, 5, 0, FRAME))])
    for foreground, width in (0.9, 20), (0.1, 10):
        (swayed,) = with_foreground(candidates, [0.9], np.full(FRAME, foreground, np.float32))
        assert swayed.visible.above().box.shape == (10, width)
