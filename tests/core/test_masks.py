import itertools

import numpy as np
import pytest

from wholeshape.core.masks import Belief, Box, Mask, neighbours

FRAME = (20, 30)


def random_array(rng):
    array = np.zeros(FRAME, bool)
    (top, bottom), (left, right) = (np.sort(rng.integers(0, side + 1, 2)) for side in FRAME)
    array[top:bottom, left:right] = rng.random((bottom - top, right - left)) < 0.6
    return array


def test_set_operators_agree_with_full_arrays(rng):
    for _ in range(200):
        a, b = random_array(rng), random_array(rng)
        p, q = Mask.from_array(a), Mask.from_array(b)
        assert np.array_equal(p, a)
        assert (p & q, p | q, p - q) == tuple(map(Mask.from_array, (a & b, a | b, a & ~b)))
        assert p.overlap(q) == (a & b).sum()
        assert p.touches_edge == (a.sum() > a[1:-1, 1:-1].sum())


@pytest.mark.parametrize(("down", "right"), [(0, 0), (-5, 7), (12, -9), (50, 0), (0, -40)])
def test_moving_clips_to_the_frame(rng, down, right):
    array = rng.random(FRAME) < 0.5
    expected = np.roll(np.pad(array, 60), (down, right), (0, 1))[60:-60, 60:-60]
    assert Mask.from_array(array).moved(down, right, FRAME) == Mask.from_array(expected)


def test_a_mask_picks_what_a_full_array_would(rng):
    colours, pixels = rng.random((20, 30, 3)), np.pad(rng.random((9, 14)) < 0.5, ((4, 7), (13, 3)))
    assert np.array_equal(Mask.from_array(pixels).pick(colours), colours[pixels])


def test_belief_thresholds_in_place():
    belief = Belief.from_crop(np.array([[0.2, 0.9], [0.0, 0.6]]), 3, 4, FRAME)
    assert belief.above().box == Box(3, 5, 5, 6)
    assert belief.above().centroid == (5.0, 3.5)


@pytest.mark.parametrize("margin", [0, 2])
def test_neighbours_agree_with_all_pairs(rng, margin):
    boxes = [Box.of(rng.integers(1, 9, 2), *rng.integers(0, 40, 2)) for _ in range(60)]
    found = neighbours(boxes, margin)
    for i, j in itertools.permutations(range(len(boxes)), 2):
        assert (j in found[i]) == (not (boxes[i].grown(margin) & boxes[j]).empty)
