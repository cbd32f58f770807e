import numpy as np
import pytest

from wholeshape.core.errors import InputError
from wholeshape.core.image import Image


def test_contrast_ignores_bit_depth_byte_order_and_hot_pixels(rng):
    clean = rng.integers(0, 4096, (100, 100)).astype(np.uint16)
    hot = clean.astype(">u2")
    hot[0, :5] = 65535
    for variant in (hot, clean * 16, clean / 4095):
        assert np.abs(Image(variant).rgb() - Image(clean).rgb())[1:].max() < 0.01


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_blank_and_missing_pixels_are_black(value):
    assert not Image(np.full((4, 4), value, np.float32)).rgb().any()


@pytest.mark.parametrize("shape", [(5,), (0, 4), (4, 4, 2), (3, 8, 8, 3)])
def test_other_shapes_are_refused(shape):
    with pytest.raises(InputError, match="height × width"):
        Image(np.zeros(shape))
