from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wholeshape.core.contract import Part
from wholeshape.core.errors import InputError
from wholeshape.core.image import Image
from wholeshape.core.masks import Belief, Mask
from wholeshape.demonstration import gallery
from wholeshape.layers.arrange import arrange
from wholeshape.layers.order import front_to_back


def picture(*masks):
    pixels = np.random.default_rng(0).normal(60, 4, masks[0].shape)
    for k, mask in enumerate(masks):
        pixels[mask] += 170 - 50 * k
    return Image(pixels.clip(0, 255).astype(np.uint8))


def arranged(model, image, *masks, **traits):
    parts = [mask if isinstance(mask, Part) else Part(Mask.from_array(mask)) for mask in masks]
    return arrange(parts, image, model.prior, replace(model.traits, **traits))


def test_generated_scenes_are_completed_and_ordered(either):
    gains, orders, covered = [], [], []
    for example in gallery.scenes(14, seed=3, style="flat"):
        scene = arranged(either, example.image, *(Part(outline.visible) for outline in example.outlines[::-1]))
        assert [thing.order for thing in scene] == list(range(1, len(example.outlines) + 1))
        found = [next(thing for thing in scene if thing.visible == outline.visible) for outline in example.outlines]
        for k, (outline, thing) in enumerate(zip(example.outlines, found, strict=True)):
            assert not thing.visible - thing.whole and not thing.belief.above(0) & thing.visible
            assert thing.area_interval[0] <= thing.whole.area <= thing.area_interval[1]
            if outline.visible.area < 0.9 * outline.mask.area:
                gains.append((1 - thing.whole.iou(outline.mask)) / (1 - outline.visible.iou(outline.mask)))
                covered.append(thing.area_interval[0] <= outline.mask.area <= thing.area_interval[1])
                orders += [f.order < thing.order for f in found[:k] if f.visible.overlap(outline.mask) > 100]
    assert np.mean(gains) < 0.5
    assert np.mean(orders) > 0.85
    assert np.mean(covered) > 0.7


def test_the_order_of_the_parts_does_not_matter(default, fish):
    front, back = fish(70, 100), fish(84, 130, seed=51)
    image = picture(front, back & ~front)
    one, other = arranged(default, image, front, back & ~front), arranged(default, image, back & ~front, front)
    assert [thing.whole for thing in one] == [thing.whole for thing in other]
    assert one[0].whole == Mask.from_array(front)


def test_an_unoccluded_object_stays_as_it_is_and_keeps_its_score_and_label(either, fish):
    part = Part(Mask.from_array(fish(80, 100)), 0.7, "pike", (3.0, 4.0))
    (thing,) = arranged(either, picture(fish(80, 100)), part, np.zeros((160, 320), bool))
    assert (thing.whole, thing.score, thing.label, thing.center) == (part.visible, 0.7, "pike", (3.0, 4.0))
    assert thing.area_interval == (part.visible.area,) * 2
    assert thing.shape_fit > 0.5


def test_an_unmarked_bar_is_bridged(default, fish):
    whole, bar = fish(80, 100), np.zeros((160, 320), bool)
    bar[:, 94:106] = True
    (thing,) = arranged(default, picture(whole & ~bar, bar), whole & ~bar)
    assert thing.hidden.iou(Mask.from_array(whole & bar)) > 0.7


def test_a_missing_piece_is_filled_only_where_something_is_in_front(default, fish):
    whole = fish(80, 100)
    y, x = np.indices(whole.shape)
    bite = np.hypot(y - 68, x - 100) < 16
    (chipped,) = arranged(default, picture(whole & ~bite), whole & ~bite)
    (intact,) = arranged(default, picture(whole), whole)
    assert not chipped.hidden
    assert chipped.shape_fit < 0.5 < intact.shape_fit
    guess = Belief.from_array(whole)
    for image, filled in (picture(whole & ~bite, bite), True), (picture(whole & ~bite), False):
        (thing,) = arranged(default, image, Part(Mask.from_array(whole & ~bite), guess=guess))
        assert (thing.hidden.area > 0.7 * (whole & bite).sum()) == filled


def test_an_unlikely_part_changes_nothing_about_the_likely_ones(default, fish):
    front, back, ghost = fish(70, 100), fish(84, 130, seed=51), fish(95, 165, seed=52)
    image = picture(front, back & ~front)
    alone = arranged(default, image, front, back & ~front)
    doubtful = Part(Mask.from_array(ghost & ~back & ~front), 0.2, guess=Belief.from_array(ghost))
    *same, last = arranged(default, image, doubtful, front, back & ~front)
    assert [(t.whole, t.order, t.area_interval) for t in same] == [(t.whole, t.order, t.area_interval) for t in alone]
    assert (last.order, last.score, last.whole) == (3, 0.2, Mask.from_array(ghost))


def test_see_through_objects_have_no_order_and_a_finders_masks_stay(default, fish):
    first, second = fish(70, 100), fish(84, 130, seed=51)
    image, cut = picture(first, second), second & ~first
    found = [Part(Mask.from_array(mask), guess=Belief.from_array(mask)) for mask in (first, cut)]
    assert all(t.order is None and not t.hidden for t in arranged(default, image, *found, see_through=True))
    given = arranged(default, image, first, cut, see_through=True)
    assert max(t.whole.iou(Mask.from_array(second)) for t in given) > cut.sum() / second.sum() + 0.03


def test_no_parts_give_no_objects_and_a_wrong_frame_an_error(default):
    image = Image(np.zeros((20, 30), np.uint8), "blank.png")
    assert not arranged(default, image)
    with pytest.raises(InputError, match=r"blank\.png: a mask is 20×30 pixels, but the image is 30×20"):
        arranged(default, image, np.ones((30, 20), bool))


def test_odd_masks_come_back_whole(either):
    dot, everything, line = np.zeros((300, 300), bool), np.ones((300, 300), bool), np.eye(300, dtype=bool)
    dot[0, 299] = True
    scene = arranged(either, picture(dot), dot, everything, line, line)
    assert sorted(thing.visible.area for thing in scene) == [1, 300, 300, 90000]


@given(st.permutations(range(6)), st.lists(st.floats(0, 5), min_size=15, max_size=15))
def test_consistent_leads_are_all_kept(depths, strengths):
    pairs = [(i, j) for j in range(6) for i in range(j)]
    leads = {(i, j): s * np.sign(depths[j] - depths[i]) for (i, j), s in zip(pairs, strengths, strict=True)}
    order = front_to_back(leads, [(0,)] * 6)
    assert all((order.index(j) - order.index(i)) * lead >= 0 for (i, j), lead in leads.items())


def test_a_circle_of_leads_gives_up_its_weakest():
    assert front_to_back({(0, 1): 3.0, (1, 2): 0.5, (0, 2): -2.0}, [(0,)] * 3) == [2, 0, 1]
