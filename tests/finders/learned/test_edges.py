import numpy as np
import pytest
from scipy.special import expit

from wholeshape.core.masks import Belief
from wholeshape.finders.learned.edges import snapped

COLUMNS = np.tile(np.arange(60), (30, 1))
BLURRED = Belief.from_array(expit((29.5 - COLUMNS) / 2).astype(np.float32))


def image(edge):
    return np.where((edge > COLUMNS)[..., None], (0.8, 0.2, 0.1), (0.1, 0.5, 0.3)).astype(np.float32)


@pytest.mark.parametrize("edge", [29, 30, 31])
def test_an_outline_moves_to_an_edge_close_by(edge):
    assert np.array_equal(snapped(BLURRED, image(edge), 9).above(), edge > COLUMNS)


def test_it_stays_where_the_image_is_flat():
    assert snapped(BLURRED, image(0), 9).above() == BLURRED.above()


@pytest.mark.parametrize("value", [0, 0.6, 1])
def test_a_belief_without_an_outline_is_kept(value):
    belief = Belief.from_array(np.full(COLUMNS.shape, value, np.float32))
    assert np.allclose(snapped(belief, image(30), 3), belief)
