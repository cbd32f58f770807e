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


def test_a_heap_has_the_sizes_asked_for_and_hides_part_of_them():
    (heap,) = gallery.heaps(1, size=20, objects=250)
    uncut = [outline for outline in heap.outlines if not outline.mask.touches_edge]
    assert len(uncut) < len(heap.outlines) == 250
    assert np.median([outline.mask.size for outline in uncut]) == pytest.approx(20, rel=0.07)
    shown = [outline.visible.area / outline.mask.area for outline in uncut]
    assert gallery.LEAST_VISIBLE_IN_HEAP <= min(shown) < np.mean(shown) < 0.9


def test_silhouettes_have_the_size_asked_for():
    sizes = [shape.sum() ** 0.5 for shape in gallery.silhouettes(20, size=30)]
    assert np.mean(sizes) == pytest.approx(30, rel=0.07)
