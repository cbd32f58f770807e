import numpy as np
from scipy import ndimage

from wholeshape.core.contract import Findings, Proposal
from wholeshape.core.masks import Belief
from wholeshape.finders.tiling import in_tiles

SIDE, MARGIN = 1200, 27


class Blobs:
    """Proposes every bright blob, cut or not, and notes what it was shown."""

    def __init__(self):
        self.frames = []

    def look(self, rgb):
        frame = rgb.shape[:2]
        self.frames.append(frame)
        labels, _ = ndimage.label(rgb[..., 0])
        beliefs = [Belief.from_crop(labels[y, x] > 0, y.start, x.start, frame) for y, x in ndimage.find_objects(labels)]
        return Findings([Proposal(b, 0.9, center=b.above().centroid, guess=b, over=b) for b in beliefs])


def summary(findings):
    return sorted((p.belief.box, p.guess.box, p.over.box, p.belief.frame, p.center) for p in findings.proposals)


def test_tiled_equals_untiled(rng):
    image = np.zeros((1500, 2900, 1), np.float32)
    for top in range(0, 1500, 46):
        for left in range(rng.integers(40), 2900, 46):
            image[top : top + rng.integers(10, 31), left : left + rng.integers(10, 31)] = 1
    finder = Blobs()
    tiled = in_tiles(finder.look, image, SIDE, MARGIN)
    assert len(finder.frames) == 6
    assert summary(tiled) == summary(Blobs().look(image))


def test_a_small_image_is_not_tiled():
    finder = Blobs()
    assert in_tiles(finder.look, np.zeros((600, 800, 3), np.float32), SIDE, MARGIN).proposals == []
    assert finder.frames == [(600, 800)]
