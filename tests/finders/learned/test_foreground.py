import numpy as np
import pytest

from wholeshape.core.masks import Mask
from wholeshape.finders.learned.foreground import of_one_class


@pytest.mark.parametrize(
    ("side", "chances", "expected"),
    [(30, [0.9], 0.9), (30, [0.2], 0.2), (30, [0.5, 0.5], 0.5), (4, [0.3], 1), (4, [0.3, 0.1], 0.75)],
)
def test_a_mixed_class_raises_doubt_and_so_does_faint_foreground_in_a_large_object(side, chances, expected):
    classes = np.full((side, side, len(chances)), chances, np.float32)
    classes[0] = 0  # a vague rim
    assert of_one_class(Mask.full((side, side)), classes) == pytest.approx(expected)
