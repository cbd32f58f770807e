import numpy as np
import pytest
from skimage.transform import rotate

from wholeshape.core.masks import Mask
from wholeshape.core.training import Silhouette
from wholeshape.demonstration import gallery
from wholeshape.finders.shape import matching
from wholeshape.finders.shape.exemplars import choose
from wholeshape.finders.shape.matching import BOUNDARY, CAP, CELL, DIRECTIONS, REGION, match, sample, tabulate
from wholeshape.finders.shape.poses import Pose
from wholeshape.finders.shape.resolution import SPAN

POSES = [Pose(0, 0.0, False), Pose(1, 0.7, True)]


def exemplars_of(shapes, most=8, turning=False, unseen=None):
    masks = [Mask.from_array(np.pad(shape, 3)) for shape in shapes]
    hidden = Mask.blank(masks[0].frame) if unseen is None else Mask.from_array(np.pad(unseen, 3))
    return choose([Silhouette(mask, hidden, "fish") for mask in masks], most, turning, np.random.default_rng(0))


@pytest.fixture(scope="module")
def exemplars():
    return exemplars_of([*gallery.silhouettes(2), *gallery.silhouettes(1, label="starfish")])[0]


def part(exemplars, kind, pose, centre):
    """The upper part of exemplar 1, as it would lie in an image."""
    offsets = np.mgrid[:200, :200] - np.reshape(centre, (2, 1, 1))
    distance, tangent = exemplars.contour
    on, z = (exemplars.inside, exemplars.orientation) if kind == REGION else (distance == 0, tangent)
    y, x = np.nonzero(pose.sample(on[1], offsets) & (offsets[0] < 8))
    return sample(kind, y, x, pose.direct(pose.sample(z[1], offsets))[y, x])


def plain_fit(exemplars, kind, points, pose, k, y, x):
    offsets = CELL * (points[:, :2] - (y, x)).T
    distance, tangent = exemplars.contour
    field = exemplars.orientation if kind == REGION else tangent
    theirs = np.angle(pose.direct(pose.sample(field[k], offsets))) / 2
    d = (1 - np.cos(2 * (points[:, 2] % DIRECTIONS * np.pi / DIRECTIONS - theirs))) / 2
    if kind == REGION:
        return np.mean((1 - d) * pose.sample(exemplars.inside[k], offsets))
    return np.mean((1 - d) * (1 - np.minimum(pose.sample(distance[k], offsets) * pose.scale, CAP) / CAP))


@pytest.mark.parametrize("kind", [BOUNDARY, REGION])
@pytest.mark.parametrize("pose", [0, 1])
def test_a_part_finds_its_whole_and_fits_equal_the_plain_sums(exemplars, kind, pose):
    points = part(exemplars, kind, POSES[pose], (24 * CELL, 26 * CELL))
    found = match(tabulate(exemplars, POSES), [points], np.array([2000]), np.array([False, True, True]))
    best = found.fit.argmax()
    assert (found.pose[best], found.exemplar[best]) == (pose, 1)
    assert max(abs(found.y[best] - 24), abs(found.x[best] - 26)) <= 1
    assert 0 not in found.exemplar
    rows = zip(found.pose, found.exemplar, found.y, found.x, strict=True)
    assert np.allclose(found.fit, [plain_fit(exemplars, kind, points, POSES[p], *rest) for p, *rest in rows], atol=0.03)


def test_the_correlation_is_the_sum_of_moved_tables(rng):
    table = rng.integers(-matching.FULL, matching.FULL + 1, (3, 6, 70), np.int8)
    table[0] = matching.FULL  # the most that a byte has to hold
    ys, xs, channels = rng.integers(0, 3, 60), rng.integers(0, 9, 60), rng.choice([0, 0, 0, 1, 2], 60)
    expected = np.zeros((8, 78), int)
    for y, x, channel in zip(ys, xs, channels, strict=True):
        expected[y : y + 6, x : x + 70] += table[channel]
    assert np.array_equal(matching._correlate(table.ravel(), 6, 70, ys, xs, channels), expected)


def test_only_the_best_interpretations_are_kept(exemplars, monkeypatch):
    given = (
        tabulate(exemplars, POSES),
        [part(exemplars, BOUNDARY, POSES[0], (90, 90))[:6]],
        np.array([64]),
        np.ones(3, bool),
    )
    every = np.sort(match(*given).fit)
    monkeypatch.setattr(matching, "KEPT", 5)
    assert len(every) > 20
    assert np.array_equal(np.sort(match(*given).fit), every[-5:])


def test_exemplars_share_a_size_a_centre_and_a_heading():
    fish = gallery.silhouettes(1, size=50)[0]
    views = [fish, fish[:, ::-1].repeat(2, 0).repeat(2, 1), rotate(fish, 130, resize=True)]
    inside = exemplars_of(views, turning=True)[0].inside
    assert np.allclose(inside.sum((1, 2)) ** 0.5, SPAN, rtol=0.03)
    assert inside.all(0).sum() / inside.any(0).sum() > 0.8


def test_the_chosen_exemplars_cover_each_kind():
    _, chosen = exemplars_of([*gallery.silhouettes(4), *gallery.silhouettes(2, label="starfish")], most=2)
    assert sorted(index >= 4 for index in chosen) == [False, True]


def test_a_side_that_may_be_hidden_is_no_contour():
    y, x = np.mgrid[-40:41, -40:41]
    half = (np.hypot(y, x) < 35) & (x < 0)
    free, cut = (exemplars_of([half], unseen=unseen)[0].perimeters[0] for unseen in (None, x >= 0))
    assert cut == pytest.approx(0.58 * free, rel=0.1)
