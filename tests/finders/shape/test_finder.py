from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from wholeshape.core.examples import Example, Outline
from wholeshape.core.masks import Mask
from wholeshape.demonstration import gallery
from wholeshape.finders.shape.calibration import fit_weights
from wholeshape.finders.shape.finder import ShapeFinder
from wholeshape.finders.shape.fitting import fit_shape_finder
from wholeshape.finders.shape.resolution import resized
from wholeshape.finders.shape.search import MOST_PIXELS, bands, rung_of
from wholeshape.formats import model_file
from wholeshape.teaching.prepare import prepare


def scenes(count, seed, objects=(1, 1), **options):
    return gallery.scenes(count, seed=seed, frame=(110, 140), objects=objects, size=40, **options)


def taught(examples, **options):
    return fit_shape_finder(prepare(examples, "quick", **options), np.random.default_rng(0))


def best_iou(finder, rgb, mask, min_score=0.5):
    return max((p.belief.above().iou(mask) for p in finder.propose(rgb, min_score)[:1]), default=0)


@pytest.fixture(scope="module")
def finder():
    return taught(scenes(6, 0), rotate=False)


@pytest.fixture(scope="module")
def scene():
    example = scenes(1, 7)[0]
    return example.image.rgb(), np.asarray(example.outlines[0].mask)


def test_it_finds_an_object_once_and_outlines_it(finder, scene):
    rgb, mask = scene
    (found,) = finder.propose(rgb, 0.5)
    assert found.belief.above().iou(Mask.from_array(mask)) > 0.8
    assert found.guess.above().iou(Mask.from_array(mask)) > 0.6
    assert mask[round(found.center[1]), round(found.center[0])]


def test_it_finds_several(finder):
    example = gallery.scenes(1, seed=3, objects=(3, 3), size=40)[0]
    masks = [p.belief.above() for p in finder.propose(example.image.rgb(), 0.05)]
    assert sum(max(map(o.seen.iou, masks)) > 0.5 for o in example.outlines) >= 2


def test_a_shifted_image_shifts_the_peak(finder, scene):
    before = finder.propose(scene[0], 0.5)[0].center
    after = finder.propose(np.pad(scene[0], ((70, 0), (131, 5), (0, 0)), "edge"), 0.5)[0].center
    assert np.subtract(after, before) == pytest.approx((131, 70), abs=5)


@pytest.mark.parametrize(
    "change",
    [lambda a: a[:, ::-1], lambda a: resized(a, 1.25), lambda a: resized(a, 0.8)],
    ids=["mirrored", "larger", "smaller"],
)
def test_it_searches_mirror_image_and_scale(finder, scene, change):
    assert best_iou(finder, change(scene[0]), Mask.from_array(change(scene[1]) > 0.5)) > 0.7


def test_it_finds_by_shape_alone_in_a_grey_image(finder, scene):
    grey = np.repeat(scene[0][..., :1], 3, -1)
    assert best_iou(finder, grey, Mask.from_array(scene[1]), 0.05) > 0.7


def test_it_searches_rotation_where_objects_turn(scene):
    turning = taught([Example(None, e.outlines) for e in scenes(3, 0)], rotate=True, size=(40, 40))
    assert best_iou(turning, np.rot90(scene[0]), Mask.from_array(np.rot90(scene[1]))) > 0.7


def test_bare_silhouettes_find_objects_of_another_size(scene):
    shapes = [Example(None, (Outline(Mask.from_array(shape)),)) for shape in gallery.silhouettes(4, size=150)]
    assert best_iou(taught(shapes, rotate=False), scene[0], Mask.from_array(scene[1])) > 0.7


def test_one_example_is_enough_to_start():
    """It leaves nothing to calibrate on, so a false alarm may outscore the object."""
    finder = taught(scenes(1, 0), rotate=False)
    ious = [
        max(p.belief.above().iou(example.outlines[0].mask) for p in finder.propose(example.image.rgb(), 0.5))
        for (example,) in (scenes(1, seed) for seed in range(7, 13))
    ]
    assert min(ious) > 0.5
    assert np.median(ious) > 0.7


def test_each_class_gets_its_name():
    both = taught([*scenes(3, 0), *scenes(3, 1, labels=("starfish",))], rotate=False)
    for name in ("fish", "starfish"):
        assert [p.label for p in both.propose(scenes(1, 9, labels=(name,))[0].image.rgb(), 0.5)] == [name]


def test_no_object_gives_no_object(finder):
    blank = [np.full((*frame, 3), 0.5, np.float32) for frame in [(1, 1), (2, 300), (90, 90)]]
    for rgb in [*blank, *(example.image.rgb() for example in scenes(3, 4, objects=(0, 0)))]:
        assert finder.propose(rgb, 0.5) == []
    assert all(finder.explain(rgb).center is None for rgb in blank)


def test_unknown_pixels_are_not_taught_as_background():
    """Half of the objects are unmarked. Taken for background, they would cancel the class's colours."""
    examples = [replace(e, outlines=e.outlines[:1]) for e in scenes(2, 0, objects=(2, 2))]
    rest = [Mask.union([o.mask for o in e.outlines], e.frame) for e in scenes(2, 0, objects=(2, 2))]
    ignoring = [replace(e, ignore=mask) for e, mask in zip(examples, rest, strict=True)]
    sure = [(taught(given, rotate=False).classes[0].colour > 0.9).sum() for given in (examples, ignoring)]
    assert sure[1] > sure[0]


def test_the_model_file_keeps_the_results(finder, scene):
    restored = ShapeFinder.from_state(model_file.loads(model_file.dumps({"finder": finder.state()}), "model")["finder"])
    first, second = ([(p.score, p.belief.above()) for p in f.propose(scene[0], 0)] for f in (finder, restored))
    assert first == second


def test_the_explanation_shows_the_best_proposal(finder, scene):
    shown, best = finder.explain(scene[0]), finder.propose(scene[0], 0)[0]
    frame = shown.votes.shape
    assert shown.score == best.score
    assert shown.hierarchy.shape == shown.boundaries.shape == shown.orientation.shape == (3, *frame)
    assert shown.final.shape == shown.back_projection.shape == frame
    assert (shown.final > 0.5).mean() == pytest.approx(scene[1].mean(), rel=0.2)
    assert shown.votes[round(shown.center[1]), round(shown.center[0])] > 0.5 * shown.votes.max()


@pytest.mark.parametrize("spans", [(6, 9), (40, 50), (60, 900), (2000, 2500)])
def test_the_search_covers_the_taught_sizes(spans):
    frame = (int(8 * spans[0] + spans[1]),) * 2
    found = bands([spans], frame)
    rungs = [rung for _, members in found for rung in members[0]]
    assert rungs == list(range(rungs[0], rungs[-1] + 1))
    assert rungs[0] <= rung_of(spans[0]) and rung_of(spans[1]) <= rungs[-1]
    assert all(np.prod(frame) * band.zoom**2 <= MOST_PIXELS for band, _ in found)


def test_calibration_learns_probabilities_and_keeps_the_usual_weights_without_data(rng):
    measures = np.column_stack([np.ones(4000), rng.normal(size=4000)])
    real, usual = rng.random(4000) < expit(measures @ [-1, 2]), np.array([0.0, 1.0])
    assert fit_weights(measures, real, usual) == pytest.approx([-1, 2], abs=0.15)
    assert fit_weights(measures[:0], real[:0], usual) == pytest.approx(usual)
