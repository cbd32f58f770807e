import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image as Pillow

from wholeshape.core.examples import Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Belief, Mask
from wholeshape.demonstration import gallery
from wholeshape.interop import to_scene
from wholeshape.pictures.canvas import backdrop
from wholeshape.pictures.figure import figure
from wholeshape.pictures.overlay import overlay

FRAME = (300, 500)


def half_hidden(probability):
    """A bar on black, whose right half is hidden with this probability."""
    whole, visible = (Mask.from_crop(np.ones((100, width), bool), 100, 50, FRAME) for width in (400, 200))
    scene = to_scene(np.zeros(FRAME, np.uint8), [Outline(whole, visible=visible, order=1)])
    belief = Belief.from_array(probability * np.asarray(scene[0].hidden))
    return np.asarray(overlay(replace(scene, things=(replace(scene[0], belief=belief),))).convert("L"))


def test_what_shows_is_tinted_and_what_is_hidden_is_hatched_by_its_probability():
    sure, unsure = half_hidden(1.0), half_hidden(0.5)
    seen, hidden = np.s_[110:130, 60:240], np.s_[110:190, 260:440]
    assert 0 < sure[seen].min() == sure[seen].max()
    assert 0.1 < (sure[hidden] > 0).mean() < 0.3
    assert unsure[hidden].max() == pytest.approx(sure[hidden].max() / 2, abs=2)
    assert not sure[:99].any()


@pytest.mark.parametrize(("dtype", "missing"), [(np.uint16, 0), (np.float32, np.nan), (np.float32, np.inf)])
def test_depth_fills_the_grey_scale_despite_holes_and_hot_pixels(dtype, missing):
    pixels = np.tile(np.linspace(1000, 1200, FRAME[1]), (FRAME[0], 1)).astype(dtype)
    pixels[:100], pixels[200, 200] = missing, 60000
    grey = np.asarray(backdrop(Image(pixels)).convert("L"))
    assert (grey[0, 0], grey[-1, -1]) == (0, 255)
    assert 10 < grey[-1, 0] < 40


@pytest.mark.parametrize("pixels", [np.zeros((1, 1)), np.full((3, 900), 7, np.uint16), np.eye(9, dtype=bool)])
def test_odd_images_with_no_object_are_drawn(pixels):
    scene = to_scene(pixels, [])
    assert overlay(scene).tobytes() == backdrop(scene.image).tobytes()
    assert figure(scene).width > 0


def crowd(side, count=100):
    """Squares in rows on grey, in an image too large to be enlarged."""
    corners = ((10 + (side + 4) * (n // 10), 10 + (side + 4) * (n % 10)) for n in range(count))
    masks = [Mask.from_crop(np.ones((side, side), bool), *corner, (900, 900)) for corner in corners]
    return to_scene(np.full((900, 900), 128, np.uint8), masks)


@pytest.mark.parametrize(("side", "tagged"), [(14, 0), (50, 100)])
def test_a_crowd_is_numbered_only_where_there_is_room(side, tagged):
    scene = crowd(side)
    dark = np.asarray(overlay(scene)).max(2) < 60
    shares = np.array([dark[thing.whole.box.slices].mean() for thing in scene])
    assert (np.count_nonzero(shares), shares.max() < 0.2) == (tagged, True)


@pytest.mark.parametrize(("side", "pixel_size", "bar"), [(900, 0.3, 50), (900, 7.344, 1000), (120, 0.001, 0.02)])
def test_the_scale_bar_is_as_long_as_it_says(side, pixel_size, bar):
    picture = overlay(to_scene(Image(np.zeros((side, side), np.uint8), pixel_size=pixel_size, unit="nm"), []))
    longest = (np.asarray(picture.convert("L")) == 255).sum(1).max()
    assert longest == pytest.approx(bar / pixel_size * picture.width / side, abs=1)


def test_what_lies_outside_the_region_is_dimmed():
    grey = np.asarray(overlay(crowd(14, 0), Mask.from_crop(np.ones((400, 400), bool), 0, 0, (900, 900))).convert("L"))
    assert (grey[200, 200], grey[600, 600]) == (128, 64)


def test_a_scene_shows_itself_in_a_notebook():
    (example,) = gallery.scenes(1)
    scene = to_scene(example.image, [replace(outline, label="two\nlines 魚") for outline in example.outlines])
    assert Pillow.open(io.BytesIO(scene._repr_png_())).tobytes() == overlay(scene).tobytes()
