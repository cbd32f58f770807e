import numpy as np
from scipy import ndimage

from wholeshape.priors.window import Window, shares, spread


def test_shares_are_block_means_and_zero_beyond_the_array(rng):
    codes = rng.integers(4, size=(12, 18)).astype(np.uint8)
    padded = np.pad(codes, ((3, 0), (0, 3)))
    plain = [(padded == code).reshape(5, 3, 7, 3).mean((1, 3)) for code in range(4)]
    assert np.allclose(shares(codes, Window(-3.0, 0.0, 12.0, 21.0), (5, 7), 4), plain, atol=1e-6)


def test_spread_is_bilinear_inside_its_window(rng):
    grid, window = rng.random((5, 7), np.float32), Window(2.3, -4.0, 17.9, 11.2)
    y, x = np.indices((20, 15)) + 0.5
    places = (y - 2.3) / 15.6 * 5 - 0.5, (x + 4) / 15.2 * 7 - 0.5
    plain = np.where(
        (y > 2.3) & (y < 17.9) & (x < 11.2), ndimage.map_coordinates(grid, places, order=1, mode="nearest"), -9
    )
    assert np.allclose(spread(grid, window, (20, 15), -9.0), plain, atol=1e-5)
