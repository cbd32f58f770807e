from dataclasses import replace

import numpy as np
import pandas
import pytest

from wholeshape.analysis import measures
from wholeshape.core.image import Image
from wholeshape.core.masks import Belief, Mask
from wholeshape.core.scene import Scene, Thing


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
    assert (row["equivalent_diameter"], row["visible_equivalent_diameter"]) == pytest.approx((22.568, 19.544), abs=1e-3)
    assert (row["aspect_ratio"], row["feret_ratio"]) == pytest.approx((4, 10 / 41), abs=1e-3)


def test_real_units_scale_lengths_once_and_areas_twice(scene):
    plain, real = measures.table([scene, replace(scene, image=replace(scene.image, pixel_size=0.5, unit="µm"))])
    assert (real["whole_area"], real["whole_area_low"], real["whole_area_high"], real["unit"]) == (100, 95, 110, "µm")
    lengths = ["length", "width", "perimeter", "equivalent_diameter", "visible_equivalent_diameter"]
    for name in *lengths, "feret_max", "feret_min", "ellipse_major", "ellipse_minor":
        assert real[name] == pytest.approx(plain[name] / 2)
    for name in "center_x", "ellipse_angle", "aspect_ratio", "feret_ratio", "circularity", "solidity":
        assert real[name] == plain[name]


def test_missing_readings_stay_out_of_the_mean(scene):
    pixels = np.full((20, 50), 700, np.float32)
    pixels[5, :3] = 0, np.nan, np.inf
    (row,) = measures.table(replace(scene, image=Image(pixels)), depth=True)
    assert (row["mean_intensity"], row["mean_red"]) == (700, None)


def test_pandas_takes_the_table(scene):
    frame = pandas.DataFrame(measures.table([scene, scene[:0], scene]))
    more = [f"{statistic}_{colour}" for colour in ("red", "green", "blue") for statistic in ("sum", "min", "max")]
    assert tuple(frame.columns) == (*measures.OBJECT_COLUMNS, *more)
    assert frame.whole_area.sum() == 800


def test_counts_include_zeros(scene):
    row = measures.counts(scene, ["bar", "disc"])
    assert (row["objects"], row["objects_bar"], row["objects_disc"], row["partly_hidden"]) == (1, 1, 0, 1)
