import numpy as np
from scipy import ndimage

from wholeshape.core.contract import Proposal
from wholeshape.core.masks import Belief
from wholeshape.core.training import Traits
from wholeshape.finders.tiling import propose_in_tiles

TRAITS = Traits(("blob",), (10, 30), slenderness=1.5)


class Blobs:
    """Proposes every bright blob, cut or not, and notes what it was shown."""

    def __init__(self):
        self.frames = []

    def propose(self, rgb, min_score):
        frame = rgb.shape[:2]
        self.frames.append(frame)
        labels, _ = ndimage.label(rgb[..., 0])
        beliefs = [Belief.from_crop(labels[y, x] > 0, y.start, x.start, frame) for y, x in ndimage.find_objects(labels)]
        return [Proposal(belief, 0.9, center=belief.above().centroid, guess=belief) for belief in beliefs]


def summary(proposals):
    return sorted((p.belief.box, p.guess.box, p.belief.frame, p.center) for p in proposals)


def test_tiled_equals_untiled(rng):
    image = np.zeros((1500, 2900, 1), np.float32)
    for top in range(0, 1500, 46):
        for left in range(rng.integers(40), 2900, 46):
            image[top : top + rng.integers(10, 31), left : left + rng.integers(10, 31)] = 1
    finder = Blobs()
    tiled = propose_in_tiles(finder, image, 0.5, TRAITS)
    assert len(finder.frames) == 6
    assert summary(tiled) == summary(Blobs().propose(image, 0.5))


def test_a_small_image_is_not_tiled():
    finder = Blobs()
    assert propose_in_tiles(finder, np.zeros((600, 800, 3), np.float32), 0.5, TRAITS) == []
    assert finder.frames == [(600, 800)]
