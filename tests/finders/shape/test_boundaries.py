import numpy as np

from wholeshape.finders.shape.boundaries import DISC, HARD, RIDGE, SOFT, classify, contrast, tangents


def plain_contrast(colours, labels, down, y, x):
    rows, columns = np.indices(labels.shape)
    disc = np.hypot(rows - y - down / 2, columns - x - (1 - down) / 2) <= DISC
    sets = [colours[disc & (labels == own)].astype(float) for own in (labels[y, x], labels[y + down, x + 1 - down])]
    step = sets[0].mean(0) - sets[1].mean(0)
    return np.mean([np.sqrt(step @ np.linalg.solve(np.cov(s.T, bias=True) + RIDGE * np.eye(3), step)) for s in sets])


def test_contrast_is_the_symmetric_mahalanobis_distance(rng):
    labels = rng.integers(0, 3, (4, 4)).repeat(4, 0).repeat(4, 1).astype(np.int32)
    colours = rng.random((16, 16, 3), np.float32)
    down, y, x = np.nonzero([labels[:-1, :-1] != labels[:-1, 1:], labels[:-1, :-1] != labels[1:, :-1]])
    expected = [plain_contrast(colours, labels, *place) for place in zip(down, y, x, strict=True)]
    assert np.allclose(contrast(colours, labels, down, y, x, DISC, RIDGE), expected, rtol=1e-3)


def test_a_step_is_sharp_but_a_cut_through_one_colour_and_the_edge_are_soft():
    labels = np.zeros((40, 40), np.int32)
    labels[10:30, 10:20], labels[10:30, 20:30] = 1, 2
    level = classify(labels, np.where(labels[..., None] > 0, [0, 0, 0.8], [0, 0, 0.3]).astype(np.float32))
    assert level.sides[0, 20, 9] == level.sides[2, 20, 10] == level.sides[3, 10, 15] == HARD
    assert level.sides[0, 20, 19] == level.sides[2, 20, 20] == level.sides[3, 0, 5] == SOFT
    assert np.allclose(level.sharp_share, [1 / 3, 2 / 3, 2 / 3])
    assert level.voters.tolist() == [False, True, True]


def test_tangents_run_along_a_disc():
    y, x = np.mgrid[-30:31, -30:31]
    labels = (np.hypot(y, x) < 25).astype(np.int32)
    level = classify(labels, np.repeat(labels[..., None], 3, -1).astype(np.float32))
    z = tangents(labels, level.sides == HARD)
    on = z != 0
    assert on.sum() > 200
    assert (z[on] * -np.exp(-2j * np.arctan2(y, x))[on]).real.mean() > 0.95
