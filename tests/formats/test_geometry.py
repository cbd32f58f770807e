"""Run lengths and polygons, against pycocotools and plain twins."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as cocomask

from wholeshape.core.masks import Mask
from wholeshape.formats import polygons, rle
from wholeshape.formats.limits import Refused
from wholeshape.formats.rasters.planes import upright, upright_mask

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
pictures = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12), fill=st.nothing())


@seeded
@given(pictures)
def test_run_lengths_are_those_of_pycocotools(values):
    theirs = cocomask.encode(np.asfortranarray(values, np.uint8))
    mask = Mask.from_array(values)
    assert rle.encode(mask) == {"size": list(values.shape), "counts": theirs["counts"].decode()}
    assert rle.decode(theirs) == mask


def test_plain_runs_may_start_at_the_top_left_pixel():
    assert np.asarray(rle.decode({"size": [2, 3], "counts": [0, 3, 3]})).tolist() == [[1, 1, 0], [1, 0, 0]]


def test_a_small_object_in_a_huge_image_stays_small(block):
    mask = block(14_000, 14_000, 14_003, 14_002, frame=(15_000, 15_000))
    assert rle.decode(rle.encode(mask)) == mask


@pytest.mark.parametrize(
    "counts", ["", "5", "o", "~~", "é", "oooooooooo0", [3, -1, 4], [2, 2], [2**62] * 4 + [6], [[6]]]
)
def test_damaged_runs_are_refused(counts):
    with pytest.raises(Refused):
        rle.decode({"size": [2, 3], "counts": counts})


@seeded
@given(arrays(float, st.tuples(st.integers(3, 8), st.just(2)), elements=st.floats(-20, 50), fill=st.nothing()))
def test_polygons_fill_as_in_pycocotools(ring):
    theirs = cocomask.decode(cocomask.frPyObjects([ring.ravel().tolist()], 24, 30))[..., 0]
    assert polygons.fill(ring, (24, 30)) == Mask.from_array(theirs)


def test_far_points_keep_the_direction_of_their_edges():
    wedge = np.array([[0, 0], [1e12, 0], [1e12, 0.5e12]])
    rows, columns = np.indices((100, 100)) + 0.5
    assert polygons.fill(wedge, (100, 100)).iou(Mask.from_array(rows < columns / 2)) > 0.99


@pytest.mark.parametrize(
    "points", [[], [1, 1, 8, 8], [1, 1, 8, 1, np.nan, 8], [1, 1, 8, 1, 8, np.inf], [-90, 0, -80, 0, -80, 9]]
)
def test_rings_that_enclose_nothing_are_blank(points):
    assert not polygons.fill(polygons.as_ring(points), (10, 10))


def test_a_scribble_too_long_to_fill_is_refused():
    with pytest.raises(Refused, match="perimeter"):
        polygons.fill(np.tile([[0.0, 0.0], [9000, 9000]], (1000, 1)), (9000, 9000))


@seeded
@given(pictures.filter(np.any))
def test_tracing_and_filling_give_the_mask_back(values):
    mask = Mask.from_array(values)
    pieces = polygons.trace(mask)
    assert Mask.union([polygons.fill(polygons.join(piece), mask.frame) for piece in pieces], mask.frame) == mask
    assert polygons.fill(polygons.join([ring for piece in pieces for ring in piece]), mask.frame) == mask


@seeded
@given(pictures, st.integers(1, 8))
def test_a_crop_turns_as_its_image_does(values, orientation):
    assert upright_mask(Mask.from_array(values), orientation) == Mask.from_array(upright(values, orientation))
