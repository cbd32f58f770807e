import numpy as np
import pytest

from wholeshape.core.masks import Mask
from wholeshape.demonstration import gallery


@pytest.mark.parametrize("style", ["photo", "flat", "depth"])
def test_what_shows_is_the_whole_shape_less_those_in_front(style):
    hidden = 0
    for example in gallery.scenes(4, style=style, labels=("fish", "starfish"), rotate=True):
        nearer = Mask.blank(example.frame)
        for order, outline in enumerate(example.outlines, 1):
            assert outline.order == order
            assert outline.visible == outline.mask - nearer
            assert outline.visible.area >= gallery.LEAST_VISIBLE * outline.mask.area
            hidden += outline.mask.area - outline.visible.area
            nearer |= outline.mask
    assert hidden > 0


def test_a_seed_fixes_the_scenes():
    first, again, other = (gallery.scenes(1, seed=seed)[0].image.pixels for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(("style", "sign"), [("flat", -1), ("depth", 1)])
def test_levels_follow_the_order(style, sign):
    (example,) = gallery.scenes(1, style=style, objects=(3, 3))
    levels = [np.median(example.image.pixels[np.asarray(outline.visible)]) for outline in example.outlines]
    assert len(levels) == 3
    assert (sign * np.diff(levels) > 0).all()


def test_silhouettes_have_the_size_asked_for():
    sizes = [shape.sum() ** 0.5 for shape in gallery.silhouettes(20, size=30)]
    assert np.mean(sizes) == pytest.approx(30, rel=0.07)
