import numpy as np
import pytest

from wholeshape.core.masks import Belief
from wholeshape.finders.learned.candidates import Candidate
from wholeshape.finders.learned.patches import with_patches

FRAME = (20, 80)


def span(left, right):
    return Belief.from_crop(np.ones((10, right - left), np.float32), 5, left, FRAME)


def candidate(left, right, support, whole=None):
    return Candidate((10, left), span(left, right), span(left, right).above(), whole or span(left, right), support)


def spans(candidates, cohesion=1.0, longest=40):
    foreground = np.asarray(span(0, 30)) + np.asarray(span(50, 70))
    return [(c.mask.box.left, c.mask.box.right) for c in with_patches(candidates, foreground, cohesion, longest)]


def test_doubtful_pieces_of_one_patch_become_one_object():
    assert spans([candidate(0, 12, 0.55), candidate(12, 25, 0.4), candidate(50, 70, 0.9)]) == [(0, 30), (50, 70)]


@pytest.mark.parametrize(
    ("supports", "cohesion"),
    [((0.9, 0.3), 1.0), ((0.7, 0.65), 1.0), ((0.55, 0.4), 0.3), ((0.55, 0.4), 0.0)],
    ids=["one is sure", "both are likely", "the examples touch", "never"],
)
def test_two_objects_stay_two(supports, cohesion):
    assert spans([candidate(0, 12, supports[0]), candidate(12, 30, supports[1])], cohesion) == [(0, 12), (12, 30)]


def test_a_patch_longer_than_any_object_is_a_crowd():
    assert spans([candidate(0, 12, 0.55), candidate(12, 30, 0.4)], longest=20) == [(0, 12), (12, 30)]


def test_an_object_that_goes_on_behind_a_bar_is_no_lone_patch():
    half = candidate(0, 30, 0.5, whole=span(0, 70))
    assert with_patches([half], np.asarray(span(0, 30)), 1.0, 80)[0] is half
