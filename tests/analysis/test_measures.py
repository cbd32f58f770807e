from dataclasses import replace

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial import KDTree

from wholeshape.analysis import measures
from wholeshape.core.image import Image
from wholeshape.core.masks import Belief, Mask
from wholeshape.core.scene import Scene, Thing

Y, X = np.mgrid[-150:150, -150:150]


def tube(line, width):
    """All pixels within half a width of a line of complex points, and that line's length from tip to tip."""
    distance, _ = KDTree(np.c_[line.real, line.imag]).query(np.c_[X.ravel(), Y.ravel()], distance_upper_bound=width)
    return Mask.from_array(distance.reshape(X.shape) <= width / 2), np.abs(np.diff(line)).sum() + width


def turned(degrees):
    at = (X + 0.3 + 1j * (Y + 0.2)) * np.exp(1j * np.radians(degrees))
    return at.real, at.imag


@pytest.mark.parametrize("radius", [6, 25, 140])
def test_disc(radius):
    length, width, perimeter = measures.dimensions(Mask.from_array(np.hypot(*turned(0)) <= radius))
    assert length == pytest.approx(2 * radius, rel=0.03, abs=1)
    assert width == pytest.approx(2 * radius, abs=1.5)
    assert perimeter == pytest.approx(2 * np.pi * radius, rel=0.02)


@pytest.mark.parametrize("degrees", [0, 22, 45, 70])
def test_ellipse_and_bar_at_any_angle(degrees):
    u, v = turned(degrees)
    for shape in np.hypot(u / 100, v / 30) <= 1, (abs(u) <= 100) & (abs(v) <= 30):
        length, width, _ = measures.dimensions(Mask.from_array(shape))
        assert length == pytest.approx(200, rel=0.03)
        assert width == pytest.approx(60, abs=1.5)


T = np.linspace(-1, 1, 600)
WORMS = {
    "straight": 100 * T * np.exp(0.4j),
    "C": 50 * np.exp(2.4j * T),
    "S": 90 * T + 25j * np.sin(2 * np.pi * T),
    "coil": (45 + 25 * T) * np.exp(5j * T),
}


@pytest.mark.parametrize("name", WORMS)
@pytest.mark.parametrize("width", [4, 12])
def test_a_bent_worm_is_measured_along_its_body(name, width):
    mask, length = tube(WORMS[name], width)
    found = measures.dimensions(mask)
    assert found.length == pytest.approx(length, rel=0.03)
    assert found.width == pytest.approx(width, abs=1)
    assert found.perimeter == pytest.approx(2 * (length - width) + np.pi * width, rel=0.03)


def test_a_worm_that_bites_its_tail_is_followed_all_the_way_round():
    mask, _ = tube(40 * np.exp(1j * np.pi * T), 8)
    assert measures.dimensions(mask).length == pytest.approx(2 * np.pi * 40, rel=0.05)


@pytest.mark.parametrize("turn", [1, 1j, -1, -1j])
def test_a_worm_curled_like_a_six(turn):
    mask, length = tube(turn * np.r_[np.linspace(-90, 0, 200), 30j - 30j * np.exp(2.8j * (T + 1))], 8)
    assert measures.dimensions(mask).length == pytest.approx(length, rel=0.05)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(arrays(bool, st.tuples(st.integers(1, 9), st.integers(1, 9))).filter(np.any))
def test_any_speck_has_positive_dimensions(pixels):
    assert all(0 < value < np.inf for value in measures.dimensions(Mask.from_array(pixels)))


@pytest.fixture
def scene():
    """A bar of 10 × 40 pixels at the left edge, of which 30 columns show."""
    whole, visible = (Mask.from_crop(np.ones((10, width), bool), 5, 0, (20, 50)) for width in (40, 30))
    pixels = np.where(np.asarray(visible)[..., None], [10, 20, 60], 200).astype(np.uint8)
    thing = Thing(whole, visible, "bar", 0.9, 1, (19.5, 9.5), Belief.blank((20, 50)), (380, 440), 0.8)
    return Scene(Image(pixels, "a.png"), (thing,))


def test_the_row_of_a_partly_hidden_object(scene):
    (row,) = measures.table(scene)
    assert (row["visible_area"], row["whole_area"], row["hidden_share"]) == (300, 400, 0.25)
    assert (row["mean_red"], row["mean_green"], row["mean_blue"], row["mean_intensity"]) == (10, 20, 60, 30)
    assert (row["length"], row["touches_edge"], row["unit"]) == (pytest.approx(40, abs=1), True, "px")


def test_real_units_scale_lengths_once_and_areas_twice(scene):
    plain, real = measures.table([scene, replace(scene, image=replace(scene.image, pixel_size=0.5, unit="µm"))])
    assert (real["whole_area"], real["whole_area_low"], real["whole_area_high"], real["unit"]) == (100, 95, 110, "µm")
    assert all(real[name] == plain[name] / 2 for name in ("length", "width", "perimeter"))
    assert real["center_x"] == plain["center_x"]


def test_missing_readings_stay_out_of_the_mean(scene):
    pixels = np.full((20, 50), 700, np.float32)
    pixels[5, :3] = 0, np.nan, np.inf
    (row,) = measures.table(replace(scene, image=Image(pixels)), depth=True)
    assert (row["mean_intensity"], row["mean_red"]) == (700, None)


def test_pandas_takes_the_table(scene):
    frame = pandas.DataFrame(measures.table([scene, scene[:0], scene]))
    assert tuple(frame.columns) == measures.OBJECT_COLUMNS
    assert frame.whole_area.sum() == 800


def test_counts_include_zeros(scene):
    row = measures.counts(scene, ["bar", "disc"])
    assert (row["objects"], row["objects_bar"], row["objects_disc"], row["partly_hidden"]) == (1, 1, 0, 1)
