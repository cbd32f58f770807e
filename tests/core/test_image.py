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


def spots(rng, height):
    y, x = np.mgrid[:200, :200]
    lit = (np.hypot(y % 100 - 50, x % 100 - 50) < 6) * height * rng.uniform(0.9, 1, (200, 200))
    return (lit + rng.normal(300, 10, (200, 200))).astype(np.uint16)


@pytest.mark.parametrize("mark", [np.s_[:8, :8], np.s_[190:195, 100:190]])
@pytest.mark.parametrize("value", [65535, 4095, 0])
def test_a_speck_or_a_scale_bar_does_not_set_the_contrast(rng, mark, value):
    clean = spots(rng, 1000) + 10_000 * (value == 0)
    marked = clean.astype(np.uint16)
    marked[mark] = value
    assert np.abs(Image(marked).rgb() - Image(clean).rgb())[20:180].max() < 0.02


def test_saturated_objects_on_bare_noise_are_the_picture(rng):
    rgb = Image(np.minimum(spots(rng, 9000), 4095)).rgb()
    assert rgb[50, 50, 0] == 1
    assert rgb[:20].max() < 0.1


def test_an_offset_takes_no_contrast(rng):
    rgb = Image(spots(rng, 1000) + 32768).rgb()
    assert rgb[50, 50, 0] > 0.85
    assert rgb[:20].max() < 0.1
