"""The size and shape descriptors of ImageJ and ISO 9276-6, in pixels.

The outline runs midway between the pixels inside and those outside, as in scikit-image. The Feret diameters and the
solidity are scikit-image's too, but come from one convex hull, since its own take the square of the outline's length.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist, pdist
from skimage.measure import inertia_tensor, perimeter_crofton

from wholeshape.analysis.centre_line import Pixels, centre_line_length
from wholeshape.core.masks import Mask

Points = NDArray[np.float64]
"""n × 2, as (y, x)."""

# A loose piece or a hole is a flaw of the mask, and no part of the shape, up to this share of it.
SPECK_SHARE = 0.02
ON_ELLIPSE = 0.3  # pixels: an outline that keeps this close to its fitted ellipse differs from it only by its stairs
SHARPEN = 0.25  # of the way from the blurred outline, which blunts a tip, to the stairs, which overshoot a side
STOUT = 2.2  # a shape whose area is under this many squares of its width is too stout to have a centre line
HOLLOW = 1.2  # pixels: a shape that falls short of its convex hull by less, along its length, is straight
# A rod fills this share of its length × width. Or it has a bulge, but is slender (in squares of its width) and smooth
# (in its perimeter over its length).
EVEN, SLENDER, SMOOTH = 0.6, 4.0, 2.3
RAGGED = 1.2  # no rod's perimeter is this many times that of a bar of its length and width
STAIR_BLUR = 0.9  # pixels: enough to tell where a slanting edge runs between the steps of its pixels
_WITHIN_PIXEL = np.mgrid[-0.75:0.75:7j, -0.75:0.75:7j].reshape(2, -1).T


@dataclass(frozen=True)
class Shape:
    length: float
    """Along the centre line of a bent rod. Of any other shape, the extent across the least Feret diameter."""
    width: float
    """The diameter of the largest disc that fits."""
    perimeter: float
    feret_max: float
    feret_min: float
    ellipse_major: float
    ellipse_minor: float
    """The axes of the ellipse that has the shape's second moments."""
    ellipse_angle: float
    """Degrees from 0 to 180, anticlockwise from the x axis, as in ImageJ."""
    circularity: float
    """4π area / perimeter², at most 1."""
    solidity: float
    """The area over that of the convex hull."""


def equivalent_diameter(area: float) -> float:
    """The diameter of the disc of this area."""
    return 2 * (area / np.pi) ** 0.5


def describe(mask: Mask) -> Shape:
    """The descriptors of a mask that is not empty, less its specks and pinholes."""
    pixels = np.pad(mask.without_specks(SPECK_SHARE).values, 1)
    area, (stairs, smooth) = int(np.count_nonzero(pixels)), _outlines(pixels)
    hull, perimeter = stairs[ConvexHull(stairs).vertices], float(perimeter_crofton(pixels))
    (feret_min, axis), convex_area, ellipse = _narrowest(hull), _pixels_inside(hull), _ellipse(pixels)
    if _departure(stairs - np.argwhere(pixels).mean(0), *ellipse) <= ON_ELLIPSE:
        length, width, _ = ellipse  # moments tell them to a tenth of a pixel, and the outline only to one
    else:
        length, width = float(np.ptp((smooth + SHARPEN * (stairs - smooth)) @ axis)), _widest_disc(pixels, smooth)
        if area > STOUT * width**2 and convex_area - area > HOLLOW * length:
            line = centre_line_length(pixels, width)
            if _is_rod(pixels, line, width, perimeter):
                length = max(line, length - width / 2)  # a bent bar's outer corners reach further than its line
    feret_max, circularity = float(pdist(hull).max()), min(1.0, 4 * np.pi * area / perimeter**2)
    return Shape(max(length, width), width, perimeter, feret_max, feret_min, *ellipse, circularity, area / convex_area)


def _departure(outline: Points, major: float, minor: float, angle: float) -> float:
    """The root mean square distance of an outline from an ellipse around the origin, to first order."""
    turned = outline @ np.array([1j, 1]) * np.exp(1j * np.radians(angle))
    along, across = 2 * turned.real / major, 2 * turned.imag / minor
    reach, slope = np.hypot(along, across), 2 * np.hypot(along / major, across / minor)
    return float(np.mean(((reach - 1) * reach / slope.clip(1e-9)) ** 2) ** 0.5)


def _is_rod(pixels: Pixels, line: float, width: float, perimeter: float) -> bool:
    """Whether the centre line stands for the shape. Through a ragged or branched one it only wanders."""
    area, curled = np.count_nonzero(pixels), ndimage.label(~pixels)[1] > 1
    if perimeter > (2 * line + width if curled else RAGGED * 2 * (line + width)):  # a curl hides an end
        return False
    return bool(area >= EVEN * line * width or (area >= SLENDER * width**2 and perimeter <= SMOOTH * line))


def _outlines(pixels: Pixels) -> tuple[Points, Points]:
    """A point between each pixel inside and its neighbours outside, in no order: midway, and on the blurred edge."""
    blurred = ndimage.gaussian_filter(pixels, STAIR_BLUR, output=np.float32, mode="constant")
    stairs, smooth = [], []
    for step, differs in ((1, 0), pixels[1:] != pixels[:-1]), ((0, 1), pixels[:, 1:] != pixels[:, :-1]):
        first = np.argwhere(differs)
        here, there = blurred[*first.T], blurred[*(first + step).T]
        sharp = (here - 0.5) * (there - 0.5) < 0  # blurring wipes out thin lines and tips, which keep their stairs
        share = np.divide(here - 0.5, here - there, out=np.full(len(first), 0.5), where=sharp)
        stairs.append(first + np.multiply(step, 0.5))
        smooth.append(first + np.outer(share, step))
    return np.vstack(stairs), np.vstack(smooth)


def _narrowest(hull: Points) -> tuple[float, Points]:
    """The least Feret diameter, which lies across one of the hull's sides, and the direction of that side."""
    corners = hull @ np.array([1j, 1])
    sides = corners - np.roll(corners, 1)
    sides /= np.abs(sides)
    turned = corners * sides.conj()[:, None]
    across, along = np.ptp(turned.imag, axis=1), np.ptp(turned.real, axis=1)
    side = sides[np.argmin(2 * across + along)]  # by its width alone, stairs can tilt the box around a square
    return float(across.min()), np.array([side.imag, side.real])


def _pixels_inside(hull: Points) -> int:
    """How many pixel centres the hull holds, counted row by row. Its corners run anticlockwise."""
    hull = np.roll(hull, -hull[:, 0].argmin(), 0)
    turn = hull[:, 0].argmax()
    rows = np.arange(np.ceil(hull[0, 0]), hull[turn, 0])
    left, right = (np.interp(rows, *side.T) for side in (hull[: turn + 1], np.vstack([hull[turn:], hull[:1]])[::-1]))
    return int((np.floor(right.round(6)) - np.ceil(left.round(6)) + 1).sum())


def _widest_disc(pixels: Pixels, outline: Points) -> float:
    """The distance transform finds its centre to a pixel, and a finer grid the rest. A few stairs may poke into it."""
    radii = ndimage.distance_transform_edt(pixels)
    ties, poking = np.argwhere(radii == radii.max()), int(radii.max() / 3)
    return 2 * float(np.partition(cdist(_WITHIN_PIXEL + ties[len(ties) // 2], outline), poking)[:, poking].max())


def _ellipse(pixels: Pixels) -> tuple[float, float, float]:
    """As in ImageJ, a pixel is a square with a moment of its own, so that a line has a width."""
    (xx, xy), (_, yy) = inertia_tensor(pixels.view(np.uint8)) + np.eye(2) / 12  # xy has the sign of y pointing up
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    angle = np.degrees(np.arctan2(2 * xy, xx - yy) / 2).round(6) % 180
    return 4 * float(mean + spread) ** 0.5, 4 * float(mean - spread) ** 0.5, float(angle)
