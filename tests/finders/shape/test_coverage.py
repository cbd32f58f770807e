import numpy as np
import pytest

from wholeshape.core.masks import Box
from wholeshape.finders.shape.boundaries import classify
from wholeshape.finders.shape.coverage import MODEL_CELL, compete, cover
from wholeshape.finders.shape.exemplars import Exemplars
from wholeshape.finders.shape.matching import CELL
from wholeshape.finders.shape.outline import log_odds
from wholeshape.finders.shape.poses import Pose
from wholeshape.finders.shape.segments import Interpretations, describe

SIDE = 20 * CELL + 1
BODY = np.zeros((SIDE, SIDE), np.uint8)
BODY[28:52, 8:72] = 1


def covered(labels, claims):
    """`claims` are (segment, kind, the row of the centre that it votes for, weight), all at the middle column."""
    level = classify(labels.astype(np.int32), np.zeros((SIDE, SIDE, 3), np.float32))
    segments = describe([level] * 3)
    rows = [(s + depth * len(level.areas), kind, 0, 0, y, 10) for depth in range(3) for s, kind, y, _ in claims]
    voters = Interpretations(*np.array(rows, np.int32).T.copy(), np.ones(len(rows), np.float32))
    weight = np.tile([float(claim[3]) for claim in claims], 3)
    return cover(voters, weight, segments, Exemplars(BODY[None], 1.0), [Pose(0, 0.0, False)], Box.of(labels.shape))


def test_each_covered_model_pixel_is_shared_out_once(rng):
    claims = rng.random((2, 5, 9, 9)) * (rng.random((2, 5, 9, 9)) < 0.2)
    winner, certainty = compete(claims, claims.max((2, 3)))
    assert np.allclose(winner.sum(0), claims.any((0, 1)))
    assert np.array_equal(certainty > 0, claims.any((0, 1)))
    assert certainty.max() <= 1


def test_back_projection_is_the_plain_weighted_overlap():
    found = covered(BODY, [(1, 0, 10, 3), (1, 0, 12, 1), (1, 1, 9, 50)])
    moved = [np.roll(BODY, CELL * rows, 0) * BODY for rows in (0, 2, -1)]
    assert np.allclose(found.back_projection, (0.75 * moved[0] + 0.25 * moved[1]) / 2 + moved[2] / 2)


def test_of_two_segments_that_claim_one_back_the_stronger_wins():
    """The paper's Fig. 3."""
    labels = np.zeros((SIDE, SIDE), int)
    labels[28:36, 8:72], labels[20:28, 8:72] = 1, 2
    found = covered(labels, [(1, 0, 10, 4), (2, 0, 8, 1)])
    assert found.back_projection[[32, 24], 40] == pytest.approx([1, 1])
    assert found.top_down[[32, 24], 40] == pytest.approx([0.8, 0.2])


def test_a_bar_leaves_a_gap_in_the_model():
    """The paper's Fig. 11."""
    labels = BODY.astype(int)
    labels[:, 48:] *= 2
    labels[:, 32:48] = 3
    found = covered(labels, [(1, 0, 10, 1), (2, 1, 10, 1)])
    assert found.covered[40 // MODEL_CELL, np.array([20, 40, 60]) // MODEL_CELL] == pytest.approx([0.5, 0, 0.5])
    assert not found.top_down[:, 32:48].any()


def test_own_colours_mend_a_hole_and_drop_a_leak():
    colours = np.where(BODY[..., None], [0.3, 0.1, 0.6], [-0.2, 0.2, 0.4]).astype(np.float32)
    top_down = 0.1 * BODY
    top_down[34:46, 30:40], top_down[18:28, 30:40] = 0, 0.05
    assert ((log_odds(top_down, BODY.astype(np.float32), colours) > 0) != BODY).sum() < 10
