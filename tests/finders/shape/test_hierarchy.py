import numpy as np
import pytest
from scipy import ndimage, sparse
from skimage.color import rgb2hsv
from skimage.measure import label

from wholeshape.core.masks import Box
from wholeshape.finders.shape.hierarchy import _add_seeds, _shares, _snap, _weaken, hierarchy
from wholeshape.finders.shape.resolution import resized, stretched
from wholeshape.finders.shape.thsv import thsv

DISC = np.hypot(*np.mgrid[-60:60, -70:70]) < 34


def best_union_iou(labels, mask):
    chosen = (np.bincount(labels.ravel(), mask.ravel()) > np.bincount(labels.ravel()) / 2)[labels]
    return (chosen & mask).sum() / (chosen | mask).sum()


def test_thsv_is_the_hsv_cone(rng):
    rgb = rng.integers(0, 4, (30, 30, 3)).astype(np.float32) / 3
    h, s, v = np.moveaxis(rgb2hsv(rgb), -1, 0)
    cone = np.stack([v * s * np.cos(2 * np.pi * h), v * s * np.sin(2 * np.pi * h), v], -1)
    assert np.allclose(thsv(rgb), cone, atol=1e-5)


def test_levels_coarsen_and_keep_a_coloured_disc_apart(rng):
    rgb = np.where(DISC[..., None], [0.6, 0.3, 0.2], [0.3, 0.5, 0.2]) + rng.normal(0, 0.03, (*DISC.shape, 3))
    levels = hierarchy(thsv(rgb.astype(np.float32)))
    assert levels[0].max() > levels[1].max() > levels[2].max()
    assert all(best_union_iou(labels, DISC) > 0.97 for labels in levels)
    assert len(np.unique(levels[2][ndimage.binary_erosion(DISC, iterations=2)])) == 1


def test_texture_alone_sets_a_region_apart(rng):
    grey = 0.5 + DISC * rng.normal(0, 0.1, DISC.shape)
    levels = hierarchy(thsv(np.repeat(grey[..., None], 3, -1).astype(np.float32)))
    assert best_union_iou(levels[2], DISC) > 0.8


@pytest.mark.parametrize("frame", [(1, 1), (1, 40), (3, 2), (50, 61)])
@pytest.mark.parametrize("noise", [0, 1])
def test_every_pixel_lies_in_one_connected_segment(frame, noise, rng):
    for labels in hierarchy(thsv(noise * rng.random((*frame, 3), np.float32))):
        assert labels.shape == frame
        assert label(labels + 1, connectivity=1).max() == labels.max() + 1 == len(np.unique(labels))


def test_a_box_stretches_as_its_whole_image_does(rng):
    small = rng.random((20, 30), np.float32)
    values, box = stretched(small[4:15, 7:22].copy(), Box(4, 7, 15, 22), (20, 30), (50, 75))
    assert box == Box(10, 18, 37, 55)
    assert np.allclose(values[2:-2, 2:-2], resized(small, 2.5)[box.slices][2:-2, 2:-2], atol=1e-4)


@pytest.fixture
def couplings(rng):
    upper = np.triu(rng.random((30, 30)) * (rng.random((30, 30)) < 0.3), 1)
    return upper + upper.T


def csr(dense):
    graph = sparse.csr_array(dense)
    return graph, (graph.indptr, graph.indices, graph.data)


def test_couplings_weaken_with_the_distance_between_measures(couplings, rng):
    (graph, arrays), measures = csr(couplings + np.eye(30)), rng.random((30, 3))
    _weaken(*arrays, measures, 2.0)
    assert np.allclose(graph.toarray(), couplings * np.exp(-2 * np.linalg.norm(measures[:, None] - measures, axis=2)))


def test_seeds_and_shares_are_those_of_dense_matrices(couplings, rng):
    arrays, order, (seeds, plain) = csr(couplings)[1], rng.permutation(30), np.zeros((2, 30), bool)
    _add_seeds(*arrays, order, seeds, 0.2)
    for i in order:
        plain[i] = couplings[i, plain].sum() <= 0.2 * couplings[i].sum()
    assert np.array_equal(seeds, plain) and 1 < seeds.sum() < 29

    links = np.where(seeds[:, None], np.eye(30), couplings)[:, seeds]
    links *= links >= 0.3 * links.max(1, keepdims=True)
    shares = sparse.csr_array(_shares(*arrays, seeds, (seeds.cumsum() - 1).astype(np.int32), 0.3), links.shape)
    assert np.allclose(shares.toarray(), links / links.sum(1, keepdims=True))


def test_snapping_drops_small_shares_but_never_the_largest(rng):
    dense = rng.dirichlet(np.ones(6), 40)
    graph, arrays = csr(dense)
    assert np.array_equal(_snap(*arrays, 0.7), dense.argmax(1))
    kept = dense * (dense >= np.minimum(0.3, dense.max(1, keepdims=True)))
    assert np.allclose(graph.toarray(), kept / kept.sum(1, keepdims=True))
