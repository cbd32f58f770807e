import numpy as np
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage.morphology import convex_hull_image

from wholeshape.core.masks import Mask
from wholeshape.priors.shapes import FILL, SIDE, draw, hull_of

masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)).filter(np.any)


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
