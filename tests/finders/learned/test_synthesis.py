from dataclasses import replace

import numpy as np
import pytest
import torch

from wholeshape.core.examples import Example, Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Box, Mask
from wholeshape.finders.learned.synthesis.canvas import Placement, painted_out
from wholeshape.finders.learned.synthesis.scenes import Composer, Source
from wholeshape.teaching.prepare import prepare

FRAME = (90, 120)


def dark_bar(rng):
    """A flat object on a flat field, so that a scene's pixels show where its objects are."""
    mask = Mask.from_crop(np.ones((14, 40), bool), *rng.integers(20, 50, 2), FRAME)
    return Example(Image(np.where(mask, 80, 230).astype(np.uint8)), (Outline(mask),))


def scenes(rng, count, examples=None, **traits):
    training_set = prepare(examples or [dark_bar(rng) for _ in range(3)], rotate=True, **traits)
    sources = [Source.of(example, training_set.traits.labels, 1.5) for example in training_set.examples]
    composer = Composer.of(sources, training_set.traits, 1.5, ((160, 160), (128, 192)))
    return [composer.scene(sources[n % len(sources)], rng) for n in range(count)]


def test_pixels_and_masks_land_together(rng):
    for _ in range(20):
        mask = dark_bar(rng).outlines[0].mask
        origin, target = np.array(mask.centroid[::-1]) + 0.5, rng.uniform(70, 90, 2)
        place = Placement(origin, target, rng.uniform(0.6, 2), rng.uniform(-3, 3), rng.random() < 0.5, (160, 160))
        pixels = place.sample(torch.from_numpy(np.asarray(mask))[None], Box.of(FRAME), Box.of((160, 160)))[0]
        landed = place.coverage(mask)
        assert np.allclose(landed, pixels, atol=1e-3)
        assert landed.values.sum() == pytest.approx(mask.area * place.scale**2, rel=0.03)
        assert landed.above().centroid[::-1] == pytest.approx(target - 0.5, abs=0.5)


def test_painting_out_continues_the_shading_and_touches_nothing_else(rng):
    shading = torch.linspace(0.4, 0.6, 64).expand(3, 64, 64)
    hole = torch.zeros(1, 64, 64)
    hole[:, 20:30, 20:40] = 1
    painted = painted_out(shading * (1 - hole), hole, hole, rng)
    assert (painted - shading).abs().max() < 0.05
    assert torch.equal(painted * (1 - hole), shading * (1 - hole))


def test_opaque_objects_hide_one_another_and_every_dark_pixel_is_labelled(rng, monkeypatch):
    monkeypatch.setattr("wholeshape.finders.learned.synthesis.scenes.OCCLUDED_SHARE", 0)
    hidden = 0
    for scene in scenes(rng, 12):
        shown = Mask.union([instance.visible for instance in scene.instances], (160, 160))
        assert shown.area == sum(instance.visible.area for instance in scene.instances)
        assert shown.iou(Mask.from_array(scene.pixels[0] < 0.65 * scene.pixels.max())) > 0.85
        hidden += sum((instance.whole - instance.visible).area for instance in scene.instances)
    assert hidden > 1000


def test_see_through_objects_darken_where_they_cross(rng):
    crossings = []
    for scene in scenes(rng, 6, see_through=True):
        assert all(instance.visible == instance.whole for instance in scene.instances)
        layers, grey = sum(np.asarray(instance.whole, int) for instance in scene.instances), scene.pixels[0].numpy()
        if (layers == 2).sum() > 50:
            crossings.append(np.median(grey[layers == 2]) / np.median(grey[layers == 1]))
    assert crossings
    assert max(crossings) < 0.6


def test_a_partly_outlined_image_teaches_no_background_until_it_is_presumed(rng, monkeypatch):
    monkeypatch.setattr("wholeshape.finders.learned.synthesis.scenes.OCCLUDED_SHARE", 0)
    for scene in scenes(rng, 4, [replace(dark_bar(rng), partial=True)]):
        assert scene.unmarked.overlap(scene.instances[-1].visible) < 0.05 * scene.instances[-1].visible.area
        assert scene.unmarked.area > 0.5 * 160 * 160


def test_objects_are_painted_out_exactly_once(rng, monkeypatch):
    """Resampling a mask can give a hair over 1. Rounded up, that once made a scene of NaN, and a dead model."""
    holes = []

    def spy(pixels, hole, objects, rng):
        holes.append(objects)
        return pixels

    monkeypatch.setattr("wholeshape.finders.learned.synthesis.scenes.painted_out", spy)
    scenes(rng, 30)
    assert torch.cat([hole.flatten() for hole in holes]).unique().tolist() == [0, 1]
