import numpy as np
import pytest
from scipy import ndimage

from wholeshape.core.masks import Mask
from wholeshape.priors.view import BESIDE, FRONT, SEEN, View
from wholeshape.priors.window import Window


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
