import numpy as np
from scipy import ndimage

from wholeshape.core.masks import Box
from wholeshape.finders.learned.regions import regions


def test_each_glimpse_and_its_context_is_searched_once(rng):
    for _ in range(100):
        chances = (rng.random(rng.integers(1, 65, 2)) < 0.02).astype(np.float32)
        cover = np.zeros(chances.shape)
        for box, own in regions(chances):
            assert box & Box.of(chances.shape) == box
            cover[box.slices] += own
        assert cover.max() <= 1
        assert cover[ndimage.maximum_filter(chances, 3) > 0].all()


def test_only_the_surroundings_of_a_glimpse_are_looked_at():
    chances = np.zeros((30, 30), np.float32)
    assert regions(chances) == []
    chances[10:20, 0] = 0.3
    assert [region.box for region in regions(chances)] == [Box(9, 0, 21, 6)]


def test_neighbours_are_seen_together():
    chances = np.zeros((30, 30), np.float32)
    chances[5, 5] = chances[9, 9] = 1
    assert len(regions(chances)) == 1


def test_a_chain_of_clumps_does_not_make_a_region_of_the_whole_image():
    chances = np.zeros((64, 64), np.float32)
    chances[*np.diag_indices(64)] = np.arange(64) % 4 == 0
    assert sum(region.own.size for region in regions(chances)) < 0.55 * chances.size
