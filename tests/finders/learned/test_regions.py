import numpy as np

from wholeshape.core.masks import Box
from wholeshape.finders.learned.regions import regions


def test_regions_hold_every_glimpse_once(rng):
    for _ in range(100):
        chances = (rng.random(rng.integers(1, 40, 2)) < 0.01).astype(np.float32)
        cover = np.zeros(chances.shape)
        for box in regions(chances):
            assert box & Box.of(chances.shape) == box
            cover[box.slices] += 1
        assert cover.max() <= 1
        assert cover[chances > 0].all()


def test_only_the_surroundings_of_a_glimpse_are_looked_at():
    chances = np.zeros((30, 30), np.float32)
    assert regions(chances) == []
    chances[10:20, 0] = 0.3
    assert regions(chances) == [Box(9, 0, 21, 6)]
