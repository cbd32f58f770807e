import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import regionprops

from wholeshape.analysis.shape import describe
from wholeshape.core.masks import Mask
from wholeshape.demonstration import gallery

Y, X = np.mgrid[-150:150, -150:150]
T = np.linspace(-1, 1, 600)
WORMS = {
    "straight": 100 * T * np.exp(0.4j),
    "C": 50 * np.exp(2.4j * T),
    "S": 90 * T + 25j * np.sin(2 * np.pi * T),
    "coil": (45 + 25 * T) * np.exp(5j * T),
}
# The least and the greatest ratio of length to width.
KINDS = {"disc": (1, 1), "ellipse": (1, 4), "square": (1, 1), "rectangle": (1, 6), "rod": (4, 10), "bent bar": (4, 10)}


def tube(line, width):
    """All pixels within half a width of a line of complex points, and that line's length from tip to tip."""
    distance, _ = KDTree(np.c_[line.real, line.imag]).query(np.c_[X.ravel(), Y.ravel()], distance_upper_bound=width)
    return Mask.from_array(distance.reshape(X.shape) <= width / 2), np.abs(np.diff(line)).sum() + width


def drawn(kind, length, width, degrees, rng):
    reach = int(length / 2 + width) + 8
    rows, columns = np.ogrid[-reach:reach, -reach:reach]
    at = (columns + rng.random() + 1j * (rows + rng.random())) * np.exp(1j * np.radians(degrees))
    if kind in ("disc", "ellipse"):
        return np.hypot(at.real / length, at.imag / width) <= 0.5
    if kind in ("square", "rectangle"):
        return (abs(at.real) <= length / 2) & (abs(at.imag) <= width / 2)
    radius = length / rng.uniform(0.1, min(4, length / width / 2))
    at = at + radius
    if kind == "bent bar":
        return (abs(np.angle(at)) * radius <= length / 2) & (abs(abs(at) - radius) <= width / 2)
    turn = (length - width) / 2 / radius
    return abs(at - radius * np.exp(1j * np.angle(at).clip(-turn, turn))) <= width / 2


def speckled(pixels, rng):
    """With three stray pixels and three pinholes."""
    pixels, square = pixels.copy(), np.ones((3, 3))
    for places in ~ndimage.binary_dilation(pixels, square), ndimage.binary_erosion(pixels, square):
        pixels[*rng.choice(np.argwhere(places), 3).T] ^= True
    return pixels


@pytest.mark.parametrize("kind", KINDS)
def test_known_sizes_come_out_at_any_angle_and_scale_with_or_without_specks(kind, rng):
    """The grid itself can move a side by a pixel, so one shape in twenty may be out by a little more."""
    errors = []
    for degrees in 0, 45, 90, *rng.uniform(0, 180, 37):
        width = np.exp(rng.uniform(np.log(6), np.log(200 / KINDS[kind][1] ** 0.8)))
        length = width * rng.uniform(*KINDS[kind])
        pixels = drawn(kind, length, width, degrees, rng)
        shape = describe(Mask.from_array(pixels))
        assert describe(Mask.from_array(speckled(pixels, rng))) == shape
        pairs = [(shape.length, length), (shape.width, width)]
        if kind in ("disc", "ellipse"):
            pairs += [(shape.feret_max, length), (shape.ellipse_major, length), (shape.ellipse_minor, width)]
        if kind not in ("rod", "bent bar"):
            pairs.append((shape.feret_min, width))
        errors.append(max(abs(found - true) / max(1, 0.02 * true) for found, true in pairs))
    assert np.mean(np.array(errors) <= 1) >= 0.95
    assert max(errors) < 1.3


@pytest.mark.parametrize("radius", [6, 25, 500])
def test_a_disc_is_round(radius, rng):
    shape = describe(Mask.from_array(drawn("disc", 2 * radius, 2 * radius, 0, rng)))
    assert shape.length == pytest.approx(2 * radius, abs=1)
    assert shape.perimeter == pytest.approx(2 * np.pi * radius, rel=0.02)
    assert 0.97 < shape.circularity <= 1


@pytest.mark.parametrize("degrees", [5, 30, 90, 150])
def test_the_angle_runs_anticlockwise_from_the_x_axis(degrees, rng):
    shape = describe(Mask.from_array(drawn("ellipse", 90, 30, degrees, rng)))
    assert shape.ellipse_angle == pytest.approx(degrees, abs=0.5)


@pytest.mark.parametrize("label", ["fish", "starfish", "particle"])
def test_descriptors_are_those_of_scikit_image(label):
    for pixels in gallery.silhouettes(6, label=label):
        shape, (theirs,) = describe(Mask.from_array(pixels)), regionprops(pixels.astype(int))
        assert (shape.solidity, shape.perimeter) == pytest.approx((theirs.solidity, theirs.perimeter_crofton))
        assert shape.feret_max == pytest.approx(theirs.feret_diameter_max, abs=0.6)
        axes = theirs.axis_major_length, theirs.axis_minor_length
        assert (shape.ellipse_major, shape.ellipse_minor) == pytest.approx(axes, abs=0.05)


def test_a_ragged_outline_does_not_lengthen_a_fish(rng):
    for pixels in gallery.silhouettes(30, size=36):
        noise = ndimage.gaussian_filter(rng.standard_normal(pixels.shape), 1.5)
        ragged = pixels & (noise < 0.8 * noise.std())
        assert describe(Mask.from_array(ragged)).length < 1.1 * np.hypot(*pixels.shape)


@pytest.mark.parametrize("name", WORMS)
@pytest.mark.parametrize("width", [4, 12])
def test_a_bent_worm_is_measured_along_its_body(name, width):
    mask, length = tube(WORMS[name], width)
    found = describe(mask)
    assert found.length == pytest.approx(length, rel=0.02)
    assert found.width == pytest.approx(width, abs=1)
    assert found.perimeter == pytest.approx(2 * (length - width) + np.pi * width, rel=0.03)


def test_a_bulge_or_a_gap_leaves_a_worm_its_length():
    mask, length = tube(WORMS["C"], 8)
    spot = Mask.from_array(np.hypot(X - 50, Y) < 8)
    assert describe(mask | spot).length == pytest.approx(length, rel=0.02)
    assert describe(mask - spot).length == pytest.approx(length - 16, rel=0.02)


def test_a_worm_that_bites_its_tail_is_followed_all_the_way_round():
    mask, _ = tube(40 * np.exp(1j * np.pi * T), 8)
    assert describe(mask).length == pytest.approx(2 * np.pi * 40, rel=0.05)


@pytest.mark.parametrize("turn", [1, 1j, -1, -1j])
def test_a_worm_curled_like_a_six(turn):
    mask, length = tube(turn * np.r_[np.linspace(-90, 0, 200), 30j - 30j * np.exp(2.8j * (T + 1))], 8)
    assert describe(mask).length == pytest.approx(length, rel=0.05)


@pytest.mark.filterwarnings("error")
@settings(max_examples=200, deadline=None, derandomize=True)
@given(arrays(bool, st.tuples(st.integers(1, 12), st.integers(1, 12))).filter(np.any))
def test_any_speck_has_a_size(pixels):
    shape = vars(describe(Mask.from_array(pixels)))
    assert 0 <= shape.pop("ellipse_angle") < 180
    assert all(0 < value < np.inf for value in shape.values())
    assert shape["solidity"] <= 1
