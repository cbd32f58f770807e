import numpy as np
import pytest
from scipy import stats

import wholeshape
from wholeshape.analysis.distribution import Distribution, rate
from wholeshape.analysis.field import Field
from wholeshape.core.examples import Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Mask
from wholeshape.interop import to_scene

FRAME = (100, 120)
SIDES = np.arange(6, 46)  # of squares, each as common as any other
DIAMETER = 2 / np.pi**0.5  # of a square of side 1


def square(side, top, left):
    return Mask.from_crop(np.ones((side, side), bool), top, left, FRAME)


def scene(*outlines, name="a.png", **scale):
    return to_scene(Image(np.zeros(FRAME, np.uint8), name, **scale), outlines)


def random_field(rng, density):
    """A window on a plane that is strewn with squares."""
    span = np.add(FRAME, 2 * SIDES[-1])
    corners = rng.integers(0, span, (rng.poisson(density * span.prod()), 2)) - SIDES[-1]
    return scene(*(square(rng.choice(SIDES), *corner) for corner in corners))


@pytest.mark.parametrize("region", [None, np.hypot(*np.ogrid[-50:50, -60:60]) < 48], ids=["image", "well"])
def test_the_edge_biases_neither_sizes_nor_the_count(rng, region):
    field, density = Field(FRAME, None if region is None else Mask.from_array(region)), 0.004
    things = [thing for _ in range(250) for thing in field.select(random_field(rng, density))]
    sides, weights = np.array([(thing.whole.size, field.edge_weight(thing)) for thing in things]).T
    assert sides[weights > 0].mean() < 0.93 * SIDES.mean()  # what merely leaving out the cut ones would give
    sizes = Distribution.of(sides, weights)
    found = sizes.mean(), sizes.deviation(), sizes.percentile(0.5), sizes.percentile(0.9)
    assert [estimate.value for estimate in found] == pytest.approx([25.5, SIDES.std(), 25.5, 41.5], rel=0.025)
    counted = sum(map(field.count_weight, things)) / (250 * field.area)
    assert counted == pytest.approx(density, rel=0.04)


def test_the_summary_of_generated_fields_holds_their_true_distribution(rng):
    run, *images = wholeshape.summary(random_field(rng, 0.003) for _ in range(20))
    assert (run["images"], run["count"]) == (20, sum(image["count"] for image in images))
    assert run["count"] == run["sized"] + run["cut_by_edge"] > 2 * run["sized"] * 0.9
    truth = {"mean": 25.5, "d10": 9.5, "d50": 25.5, "d90": 41.5, "volume_mean": np.average(SIDES, weights=SIDES**3)}
    for name, value in truth.items():
        assert run[f"{name}_low"] <= DIAMETER * value <= run[f"{name}_high"], name
    assert run["count_per_area_low"] < 0.003 < run["count_per_area_high"]


@pytest.mark.parametrize(("count", "power", "least"), [(30, 0, 0.88), (300, 0, 0.91), (300, 3, 0.85)])
def test_intervals_hold_the_truth_about_as_often_as_they_say(rng, count, power, least):
    """Log-normal sizes stay log-normal when they are weighted by volume."""
    truth, held = stats.lognorm(0.3, scale=np.exp(power * 0.3**2)), []
    wanted = truth.mean(), truth.std(), *truth.ppf([0.1, 0.5, 0.9])
    for values in rng.lognormal(0, 0.3, (400, count)):
        sizes = Distribution.of(values, values**power)
        found = sizes.mean(), sizes.deviation(), *map(sizes.percentile, (0.1, 0.5, 0.9))
        held.append([(e.low or 0) <= true <= (e.high or np.inf) for e, true in zip(found, wanted, strict=True)])
    assert (np.mean(held, 0) > least).all(), np.mean(held, 0)
    assert np.mean(held) < 0.98


def test_equal_weights_give_the_textbook_figures(rng):
    values = rng.uniform(5, 9, 12)
    values = np.r_[values, 7, 14 - values]  # with no skew
    sizes = Distribution.of(values, np.ones(25))
    assert sizes.mean() == pytest.approx((values.mean(), *stats.t.interval(0.95, 24, values.mean(), stats.sem(values))))
    assert sizes.deviation().value == pytest.approx(values.std(ddof=1))
    assert sizes.percentile(0.9).value == pytest.approx(np.quantile(values, 0.9, method="hazen"))
    assert sizes.percentile(0.9).high is None
    assert rate(10, 2) == pytest.approx((5, 4.7954 / 2, 18.3904 / 2), abs=1e-3)


def test_classes_and_subfolders_each_get_their_rows():
    egg, worm = Outline(square(10, 20, 20), "egg"), Outline(square(20, 25, 25), "worm")
    rows = wholeshape.summary([scene(egg, worm, name="lab/a/1.png"), scene(egg, name="lab/b/1.png")])
    row = {(row["level"], row["name"], row["class"]): row for row in rows}
    assert len(row) == len(rows) == 3 * 5
    assert [row["run", "", label]["count"] for label in ("(all)", "egg", "worm")] == [3, 2, 1]
    assert [row["folder", "a", label]["covered_area"] for label in ("(all)", "egg", "worm")] == [475, 100, 400]
    assert row["folder", "b", "egg"]["count_per_area"] == 1 / 12000
    assert row["image", "lab/b/1.png", "worm"]["count"] == 0


def test_pixels_are_never_pooled_with_micrometres():
    scales = {}, {"pixel_size": 0.5, "unit": "µm"}, {"pixel_size": 0.25, "unit": "µm"}
    pixels, real, *_ = wholeshape.summary(scene(square(20, 30, 30), **scale) for scale in scales)
    assert (pixels["level"], pixels["unit"], pixels["d50"]) == ("run", "px", pytest.approx(20 * DIAMETER))
    assert (real["level"], real["unit"], real["mean"]) == ("run", "µm", pytest.approx(7.5 * DIAMETER))
    assert (real["area"], real["covered_area"]) == (3750, 125)


@pytest.mark.parametrize("masks", [(), (square(20, 0, 30),), (square(20, 1, 30),)], ids=["none", "cut", "all but cut"])
def test_no_size_is_an_empty_cell(masks):
    row, _ = wholeshape.summary(scene(*masks))
    assert (row["count"], row["cut_by_edge"], row["sized"]) == (len(masks), len(masks), 0)
    assert {row[name] for name in list(row)[list(row).index("mean") :]} == {None}


def test_a_region_counts_objects_by_their_centres_and_measures_them_whole():
    row, _ = wholeshape.summary(scene(square(20, 30, 35), square(20, 60, 45)), region=(0, 0, 50, 100))
    assert (row["count"], row["area"], row["covered_area"]) == (1, 5000, 20 * 15 + 20 * 5)
    assert row["d50"] == pytest.approx(20 * DIAMETER)
