import numpy as np
import pytest

import wholeshape
from wholeshape import Clicker, Image, InputError
from wholeshape.core.masks import Box
from wholeshape.demonstration import gallery
from wholeshape.web.review import innermost


@pytest.fixture(scope="module")
def scene():
    return gallery.scenes(1, seed=3, objects=(2, 2))[0]


@pytest.fixture(scope="module")
def clicker(scene):
    return wholeshape.Clicker(scene.image)


def test_a_few_clicks_outline_a_fish(scene, clicker):
    truth = scene.outlines[0].visible
    clicks = [innermost(truth)]
    while (mask := clicker.mask(clicks)).iou(truth) < 0.8 and len(clicks) < 4:
        missed, extra = truth - mask, mask - truth
        clicks.append((*innermost(missed), True) if missed.area > extra.area else (*innermost(extra), False))
    assert mask.iou(truth) >= 0.8


def test_every_click_is_obeyed_even_against_the_picture(scene, clicker):
    x, y = innermost(scene.outlines[0].visible)
    clicks = [(x, y, True), (x + 7, y, False), (2, 2, True)]
    mask = np.asarray(clicker.mask(clicks))
    assert [mask[y, x] for x, y, _ in clicks] == [True, False, True]


def test_the_answer_owes_nothing_to_earlier_calls(scene, clicker):
    clicks = [innermost(scene.outlines[1].visible)]
    clicker.mask([*clicks, (5, 5, False)])
    assert clicker.mask(clicks) == Clicker(scene.image).mask(clicks)


def test_a_faint_speck_in_a_large_deep_image_is_found_from_the_view(rng):
    pixels = rng.normal(30_000, 10, (2000, 3000)).astype(np.uint16)
    pixels[:, :500] = 100  # the image's own contrast is spent on this
    rows, columns = np.ogrid[:2000, :3000]
    speck = np.hypot(rows - 1200, (columns - 2100) / 2) < 7
    pixels[speck] += 200
    mask = Clicker(Image(pixels)).mask([(2100, 1200)], view=Box(1100, 1950, 1300, 2250))
    assert mask.iou(wholeshape.Mask.from_array(speck)) > 0.8


@pytest.mark.parametrize("clicks", [[], [(5, 5, False)], [(224, 5)], [(5, float("nan"))], [(5, 5)] * 65])
def test_clicks_that_mean_nothing_are_refused(clicker, clicks):
    with pytest.raises(InputError, match="clicks: "):
        clicker.mask(clicks)
