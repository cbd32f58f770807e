"""Each fast kernel beside its plain twin."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage.morphology import convex_hull_image

from wholeshape.core.masks import Mask
from wholeshape.priors.learned.exemplars import BITS, contradictions
from wholeshape.priors.poses import NORMAL, UNIFORM, changed_box, drawn_box
from wholeshape.priors.shapes import FILL, SIDE, draw, hull_of
from wholeshape.priors.view import BESIDE, EMPTY, FRONT, SEEN, View
from wholeshape.priors.window import Window, shares, spread

masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)).filter(np.any)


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


def test_contradictions_count_seen_cells_outside_and_empty_cells_inside(rng):
    codes, shapes = rng.integers(4, size=(BITS, BITS)).astype(np.uint8), rng.random((9, BITS, BITS)) < 0.5
    bits = np.packbits(shapes.reshape(9, -1), axis=1, bitorder="little").view("<u8").T.copy()
    plain = ((codes == SEEN) & ~shapes | (codes == EMPTY) & shapes).sum((1, 2))
    assert np.array_equal(contradictions(codes, np.array([0.0, 0, BITS, BITS]), bits), plain)


def test_draw_in_the_plain_pose_copies_turns_and_mirrors(rng):
    shape = np.zeros((SIDE, SIDE), np.float32)
    shape[30:-30, 30:-30] = rng.random((SIDE - 60, SIDE - 60)) < 0.5
    plain, turned = (np.array([*matrix, 0, 0, 0, 0]) / (SIDE * FILL) for matrix in [(1, 0, 0, 1), (0, 1, -1, 0)])
    assert np.array_equal(draw(shape, plain, SIDE / 2, SIDE / 2, SIDE, False), shape)
    assert np.array_equal(draw(shape, plain, SIDE / 2, SIDE / 2, SIDE, True), shape[:, ::-1])
    assert np.array_equal(draw(shape, turned, SIDE / 2, SIDE / 2, SIDE, False), np.rot90(shape))


@settings(deadline=None, max_examples=60)
@given(masks)
def test_hull_holds_the_mask_and_lies_within_the_library_hull(values):
    hull = np.asarray(hull_of(Mask.from_array(values)))
    assert (hull >= values).all()
    assert (hull <= convex_hull_image(values)).all()
    assert (hull >= ndimage.binary_erosion(convex_hull_image(values), np.ones((3, 3)))).all()


@settings(deadline=None, max_examples=40)
@given(st.floats(1, 200), st.floats(1, 200), st.integers(0, len(UNIFORM) - 1))
def test_every_pose_holds_what_is_seen(height, width, t):
    seen, room = np.array([20.0, 30, 50, 45]), np.array([20.0, 5, 90, 60])
    drawn = drawn_box(seen, room, height, width, UNIFORM[t])
    assert (drawn[:2] >= room[:2] - 1e-9).all() and (drawn[2:] <= room[2:] + 1e-9).all()
    for box in drawn, changed_box(drawn, seen, room, NORMAL[t], 0.3):
        assert (box[:2] <= seen[:2] + 1e-9).all() and (box[2:] >= seen[2:] - 1e-9).all()


@pytest.mark.parametrize("scale", [1, 9])
def test_a_view_is_the_image_sampled_where_it_says(scale):
    codes = np.zeros((40, 50), np.uint8)
    codes[5:30, 8:20], codes[10:25, 20:33], codes[30:38, 3:15] = SEEN, FRONT, BESIDE
    codes = codes.repeat(scale, 0).repeat(scale, 1)
    seen, front, beside = (Mask.from_array(codes == code) for code in (SEEN, FRONT, BESIDE))
    view = View.of(seen, seen.size, [front], [beside])
    centres = [
        origin + (np.arange(n) + 0.5) * view.step - 0.5 for origin, n in zip(view.origin, view.codes.shape, strict=True)
    ]
    plain = ndimage.map_coordinates(codes, np.meshgrid(*centres, indexing="ij"), order=0, cval=FRONT)
    assert (view.step > 1) == (scale > 1)
    assert np.count_nonzero(view.codes != plain) <= 1
    assert np.allclose(view.in_image(Window.of(view.seen)), seen.box, atol=view.step)
