from dataclasses import replace

import numpy as np
import pytest

from wholeshape.core.errors import InputError
from wholeshape.core.examples import Example, Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Mask
from wholeshape.demonstration import gallery
from wholeshape.formats.read import read_examples
from wholeshape.priors.shapes import ShapeSet
from wholeshape.teaching.prepare import prepare
from wholeshape.teaching.report import report
from wholeshape.teaching.traits import share_alone

FRAME = (40, 60)


def block(top, left, height=12, width=12):
    return Mask.from_crop(np.ones((height, width), bool), top, left, FRAME)


def crossing_bars(rng, see_through):
    pixels, masks = np.full(FRAME, 0.9), [block(15, 10, 8, 40), block(4, 25, 30, 8)]
    for mask in masks:
        shade = rng.uniform(0.3, 0.8)
        pixels = np.where(mask, pixels * shade if see_through else shade, pixels)
    return Example(Image(pixels), tuple(map(Outline, masks)))


def unlabelled(examples, field):
    return [replace(e, outlines=tuple(Outline(getattr(o, field)) for o in e.outlines)) for e in examples]


def test_masks_that_share_area_are_whole_and_those_that_abut_are_not():
    examples = gallery.scenes(8)
    assert prepare(unlabelled(examples, "mask")).traits.whole_masks
    assert not prepare(unlabelled(examples, "seen")).traits.whole_masks
    assert prepare(unlabelled(examples, "seen"), masks="whole").traits.whole_masks


@pytest.mark.parametrize(
    ("masks", "whole"),
    [
        ((block(5, 5), block(5, 15)), False),  # each a pixel too wide
        ((block(5, 5), block(5, 11)), True),
        ((block(10, 5, 2, 14), block(4, 10, 14, 2)), True),  # fibres that are no thicker than such an error
    ],
)
def test_generous_lines_around_small_objects_do_not_make_them_whole(masks, whole):
    assert prepare([Example(Image(np.zeros(FRAME)), tuple(map(Outline, masks)))]).traits.whole_masks == whole


def test_only_a_side_that_may_be_covered_is_unseen():
    masks = block(5, 5), block(5, 17), block(25, 40), block(28, 0)
    shapes = prepare([Example(Image(np.zeros(FRAME)), tuple(map(Outline, masks)))]).silhouettes
    assert [shape.intact for shape in shapes] == [False, False, True, False]
    assert shapes[0].unseen == masks[1]
    ordered = Example(Image(np.zeros(FRAME)), (Outline(masks[0], order=1), Outline(masks[1], order=2)))
    assert [shape.intact for shape in prepare([ordered]).silhouettes] == [True, False]


def test_a_tightly_cropped_silhouette_is_intact():
    training_set = prepare([Example(None, (Outline(Mask.full((8, 20))),))])
    assert training_set.silhouettes[0].intact
    assert training_set.traits.any_size


@pytest.mark.parametrize("see_through", [False, True])
def test_overlaps_tell_whether_objects_are_see_through(rng, see_through):
    assert prepare([crossing_bars(rng, see_through) for _ in range(5)]).traits.see_through == see_through


@pytest.mark.parametrize("rotate", [False, True])
def test_axes_tell_whether_objects_turn(rotate):
    assert prepare(gallery.scenes(8, rotate=rotate)).traits.rotate == rotate


def test_the_order_of_the_annotations_does_not_matter():
    examples = gallery.scenes(4)
    backwards = [replace(example, outlines=example.outlines[::-1]) for example in examples[::-1]]
    assert prepare(backwards).silhouettes == prepare(examples).silhouettes


def test_nothing_to_teach_from_is_refused():
    with pytest.raises(InputError, match="no outlines"):
        prepare([Example(Image(np.zeros(FRAME)), (Outline(Mask.blank(FRAME)),))])


def test_the_report_counts_what_was_read_and_asks_for_more():
    examples = gallery.scenes(1, objects=(3, 3)) + gallery.scenes(2, objects=(0, 0))
    text = str(report(prepare(examples), [], None))
    assert "3 objects (fish: 3) in 3 images, 2 with no object" in text
    assert "more examples are needed" in text


@pytest.mark.parametrize(
    ("suite", "see_through", "rotate"), [("horses", False, False), ("worms", True, True), ("cells", True, True)]
)
def test_conclusions_on_real_data(shared, suite, see_through, rotate):
    traits = prepare(read_examples(shared / "data" / suite / "train.json")[0]).traits
    assert (traits.see_through, traits.rotate) == (see_through, rotate)


def test_negatives_give_bare_silhouettes_no_scale():
    shapes = [Example(None, (Outline(Mask.from_array(shape)),)) for shape in gallery.silhouettes(3)]
    assert prepare([*shapes, *gallery.scenes(1, objects=(0, 0))]).traits.any_size


def test_only_a_fully_outlined_image_shows_that_objects_stand_alone():
    outlines = tuple(Outline(block(2, left)) for left in (0, 12, 30, 46))
    example = Example(Image(np.zeros(FRAME)), outlines)
    assert share_alone([example]) == 0.5
    assert share_alone([example, replace(example, partial=True)]) == 0.25


def test_bare_silhouettes_among_photos_set_no_size():
    photos = gallery.scenes(2, objects=(1, 1))
    giants = [Example(None, (Outline(Mask.from_array(shape), "fish"),)) for shape in gallery.silhouettes(5, size=300)]
    alone, mixed = prepare(photos), prepare([*photos, *giants])
    assert mixed.traits.sizes == alone.traits.sizes
    assert ShapeSet.of(mixed).size == pytest.approx(ShapeSet.of(alone).size)
