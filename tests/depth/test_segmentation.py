import io

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage

from wholeshape.core.errors import InputError
from wholeshape.core.examples import Example, Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Mask
from wholeshape.core.training import silent
from wholeshape.demonstration import gallery
from wholeshape.depth.segmentation import find_layers
from wholeshape.priors.boltzmann import prior as boltzmann
from wholeshape.priors.learned import prior as learned
from wholeshape.priors.learned.exemplars import Exemplars
from wholeshape.priors.shapes import ShapeSet
from wholeshape.priors.view import View
from wholeshape.teaching.prepare import prepare


def layers(model, pixels, **options):
    return find_layers(Image(pixels), model.prior, model.traits, **options)


def painted(background, *layers):
    pixels = np.broadcast_to(background, layers[0][0].shape).astype(float)
    for mask, level in reversed(layers):
        pixels = np.where(mask, level, pixels)
    return pixels


def assert_finds(scene, *wholes, iou=0.85):
    assert len(scene) == len(wholes)
    assert min(thing.whole.iou(Mask.from_array(whole)) for thing, whole in zip(scene, wholes, strict=True)) > iou


@pytest.fixture
def pair(fish):
    return fish(70, 100), fish(84, 130, seed=51)


def as_jpeg(pixels):
    PIL.Image.fromarray(pixels.astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=85)
    return np.asarray(PIL.Image.open(file))


SAVED = {
    "clean": lambda u, rng: u.astype(np.uint8),
    "noisy": lambda u, rng: rng.normal(u, 12).clip(0, 255).astype(np.uint8),
    "black": lambda u, rng: rng.normal(u * (u > 50), 8).clip(0, 255).astype(np.uint8),
    "blended": lambda u, rng: ndimage.gaussian_filter(u, 0.7).round().astype(np.uint8),
    "blended and noisy": lambda u, rng: rng.normal(ndimage.gaussian_filter(u, 0.7), 6).astype(np.uint8),
    "jpeg": lambda u, rng: as_jpeg(u),
    "colour": lambda u, rng: np.stack([u, u, u / 2], 2).astype(np.uint8),
    "millimetres": lambda u, rng: (2000 - 3 * u).astype(np.uint16),
    "open space": lambda u, rng: np.where(u > 50, 2000 - 3 * u, 0).astype(np.uint16),
    "metres": lambda u, rng: np.where(u > 50, rng.normal(2 - u / 300, 0.002), np.inf).astype(np.float32),
}


@pytest.mark.parametrize("way", SAVED)
def test_two_flat_shapes_however_they_are_saved(either, pair, rng, way):
    scene = layers(either, SAVED[way](painted(40, (pair[0], 220), (pair[1], 130)), rng))
    assert_finds(scene, *pair)
    assert not scene[0].hidden and [thing.order for thing in scene] == [1, 2]


def test_near_can_be_dark(default, pair):
    assert_finds(layers(default, painted(250, (pair[0], 20), (pair[1], 130)).astype(np.uint8), near="dark"), *pair)
    assert_finds(layers(default, painted(255, (pair[0], 0), (pair[1], 130)).astype(np.uint8), near="dark"), *pair)
    with pytest.raises(InputError, match="near"):
        layers(default, np.zeros((9, 9)), near="far")


@pytest.mark.parametrize("missing", [0, np.nan, np.inf])
@pytest.mark.parametrize("camera", [True, False])
def test_sloping_objects_over_a_sloping_floor_with_holes(default, pair, rng, missing, camera):
    y, x = np.indices(pair[0].shape)
    floor = 1 / (1 / 1500 + y / 400_000) if camera else 1500 - 2.5 * y
    depth = rng.normal(painted(floor, (pair[0], 800 + 0.8 * x), (pair[1], 1100 - 0.7 * y)), 1.5)
    depth[rng.random(depth.shape) < 0.03] = depth[68:73, 95:101] = depth[:15] = missing
    assert_finds(layers(default, depth.astype(np.float32)), *pair)


def test_a_floor_and_a_wall_are_both_backdrop(default, pair, rng):
    room = np.minimum(2000, 2600 - 8.0 * np.indices(pair[0].shape)[0])
    assert_finds(
        layers(default, rng.normal(painted(room, (pair[0], 900), (pair[1], 1200)), 2).astype(np.uint16)), *pair
    )


def test_the_prior_groups_pieces_at_one_depth(either, fish):
    bar = np.zeros((160, 320), bool)
    bar[10:150, 154:166] = True
    one = fish(80, 160)
    assert_finds(layers(either, painted(30, (bar, 220), (one, 120)).astype(np.uint8)), bar, one)
    half = Mask.from_array(one).box.shape[1] // 2
    for two in (
        (fish(50, 160), fish(112, 160, seed=51)),
        (fish(80, 158 - half), fish(80, 163 + half)),
        (fish(80, 60), fish(80, 250)),
    ):
        scene = layers(either, painted(30, (bar, 220), (two[0] | two[1], 120)).astype(np.uint8))
        assert len(scene) == 3
        assert all(max(thing.whole.iou(Mask.from_array(whole)) for thing in scene) > 0.85 for whole in two)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (2, 2), (60, 80)])
def test_blank_images_give_no_objects(default, rng, shape):
    ramp = 900.0 + np.indices(shape)[0] * 5
    blanks = [np.zeros(shape, np.uint8), np.full(shape, 200, np.uint8), np.zeros(shape, np.uint16), ramp]
    for pixels in [*blanks, np.full(shape, np.nan), rng.normal(100, 15, shape).astype(np.uint8), rng.normal(ramp, 2)]:
        assert not layers(default, pixels)


def test_occlusion_awareness_beats_the_papers_baselines(paper):
    scores = {}
    for setting in "no SP", "SP (single)", "SP (multi)":
        ious = []
        for example in gallery.scenes(6, seed=4, style="flat"):
            scene = find_layers(example.image, paper.prior, paper.traits, setting=setting)
            ious += [max(thing.whole.iou(outline.mask) for thing in scene) for outline in example.outlines[1:]]
        scores[setting] = np.mean(ious)
    assert scores["no SP"] + 0.05 < scores["SP (single)"] < scores["SP (multi)"]


@pytest.mark.parametrize("kind", [boltzmann.BoltzmannPrior, learned.LearnedPrior])
def test_one_prior_names_several_classes(kind, training_set, fish, rng, monkeypatch):
    monkeypatch.setattr(learned, "STEPS_WITHOUT_PHOTOS", 2)
    monkeypatch.setattr(boltzmann, "STEPS", (30, 10, 10))
    monkeypatch.setattr(boltzmann, "CALIBRATION_TRIALS", 4)
    stars = [Mask.from_array(shape) for shape in gallery.silhouettes(9, label="starfish")]
    both = prepare([*training_set.examples[:8], *(Example(None, (Outline(star, "starfish"),)) for star in stars[1:])])
    star = np.asarray(stars[0].moved(30, 200, (160, 320)))
    image = Image(painted(30, (star, 220), (fish(80, 80), 120)).astype(np.uint8))
    scene = find_layers(image, kind.fit(both, rng, silent), both.traits)
    assert [thing.label for thing in scene] == ["starfish", "fish"]


def test_a_part_of_a_known_class_is_completed_from_that_class_s_shapes(training_set, rng):
    stars = [Mask.from_array(shape) for shape in gallery.silhouettes(8, label="starfish")]
    both = prepare([*training_set.examples[:8], *(Example(None, (Outline(star, "starfish"),)) for star in stars)])
    exemplars = Exemplars.of(ShapeSet.of(both), rng)
    glimpse = Mask.from_crop(np.ones((12, 12), bool), 90, 90, (200, 200))
    for label in "fish", "starfish":
        matches = exemplars.search(View.of(glimpse, 50, [Mask.full((200, 200)) - glimpse], label=label), 16)
        assert {exemplars.labels[index // 2] for index in matches.indices} == {label}
