"""Polygons to masks and back. As in COCO, points are (x, y) and the top-left pixel spans 0 to 1 each way."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as cocomask

from wholeshape.core.masks import Frame, Mask
from wholeshape.formats import rle
from wholeshape.formats.limits import MAX_PERIMETER, Refused

Ring = NDArray[np.float64]
"""Points × 2. The last point joins the first."""

FARTHEST = 1e15  # beyond this a coordinate has no fraction left, and counts as not finite
ELLIPSE_POINTS = 360  # stays within a pixel of the true curve up to a radius of 25,000

# An outline passes 0.3 pixels outside the centres of its edge pixels. It then fills to the same pixels whether a tool
# tests their centres (pycocotools, ImageJ) or truncates the points and paints the line too (LabelMe, Ultralytics).
TRACE_LEVEL = 0.7
CURVE_POINTS = 16  # to each piece of a curve


def as_ring(points: Any) -> Ring:
    """From pairs, or from x and y in turn."""
    values = np.asarray(points, float)
    if values.size % 2:
        raise Refused("a polygon has an odd number of coordinates")
    return values.reshape(-1, 2)


def finite(ring: Ring) -> NDArray[np.bool_]:
    """Which points are real places."""
    return np.all(np.abs(ring) < FARTHEST, axis=1)


def rectangle(corners: Ring) -> Ring:
    """The upright box around these points."""
    (left, top), (right, bottom) = corners.min(0), corners.max(0)
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def is_box(ring: Ring) -> bool:
    """Whether it is an upright rectangle, as programs write a box that they pass off as a polygon."""
    return len(np.unique(ring, axis=0)) == 4 and len(set(ring[:, 0])) == len(set(ring[:, 1])) == 2


def ellipse(x: float, y: float, across: float, down: float, turn: float = 0.0) -> Ring:
    """From its centre and radii, turned clockwise by `turn` radians."""
    angle = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS, endpoint=False)
    points = complex(x, y) + (across * np.cos(angle) + 1j * down * np.sin(angle)) * np.exp(1j * turn)
    return np.column_stack([points.real, points.imag])


def bezier(controls: Ring) -> Ring:
    """Points along a curve, after its start, by de Casteljau's construction."""
    curve, share = controls[None], np.linspace(0, 1, CURVE_POINTS + 1)[1:, None, None]
    for _ in controls[1:]:
        curve = (1 - share) * curve[:, :-1] + share * curve[:, 1:]
    return curve[:, 0]


def fill(ring: Ring, frame: Frame) -> Mask:
    """The pixels that pycocotools gives, by the even-odd rule. A ring that encloses nothing gives a blank mask."""
    if len(ring) < 3 or not finite(ring).all():
        return Mask.blank(frame)
    margin = max(frame) + 1  # nearer points are left alone, since cutting an edge changes how it rounds
    for axis, length in enumerate(frame[::-1]):
        ring = _cut(_cut(ring, axis, -margin, 1), axis, length + margin, -1)
    if len(ring) < 3:
        return Mask.blank(frame)
    if np.abs(ring - np.roll(ring, 1, 0)).max(1).sum() > MAX_PERIMETER:
        raise Refused(f"a polygon's perimeter is over the limit of {MAX_PERIMETER:,} pixels")
    return rle.decode(cocomask.frPyObjects([ring.ravel().tolist()], *frame)[0])


def fill_contour(ring: Ring, frame: Frame) -> Mask:
    """For a contour as OpenCV traces it, through the centres of an object's outermost pixels."""
    from skimage.draw import line

    inside, corners = fill(ring + 0.5, frame), np.clip(ring.round()[:, ::-1], 0, np.subtract(frame, 1)).astype(int)
    if len(ring) < 2:
        return inside
    origin = corners.min(0)
    rim = np.zeros(corners.max(0) - origin + 1, bool)
    for start, end in zip(corners - origin, np.roll(corners, -1, 0) - origin, strict=True):
        rim[line(*start, *end)] = True
    return inside | Mask.from_crop(rim, int(origin[0]), int(origin[1]), frame)


def _cut(ring: Ring, axis: int, bound: float, side: int) -> Ring:
    """The part of a ring on one side of a line (Sutherland and Hodgman)."""
    depth = side * (ring[:, axis] - bound)
    inside = depth >= 0
    if inside.all():
        return ring
    crosses = inside != np.roll(inside, -1)
    share = np.divide(depth, depth - np.roll(depth, -1), out=np.zeros(len(ring)), where=crosses)
    crossing = ring + share[:, None] * (np.roll(ring, -1, 0) - ring)
    return np.stack([ring, crossing], 1)[np.column_stack([inside, crosses])]


def trace(mask: Mask) -> list[list[Ring]]:
    """For each piece of a mask, its outer ring and then its holes. Filling them gives the mask back exactly."""
    from contourpy import contour_generator

    if not mask:
        return []
    contours = contour_generator(z=np.pad(mask.values, 1).astype(float), fill_type="OuterOffset")
    pieces: Any = contours.filled(TRACE_LEVEL, 2)
    corner = np.array([mask.box.left, mask.box.top]) - 0.5
    return [
        [_corners(ring[:-1] + corner) for ring in np.split(points, offsets[1:-1])]
        for points, offsets in zip(*pieces, strict=True)
    ]


def _corners(ring: Ring) -> Ring:
    """Without the points that lie along a straight edge."""
    before, after = ring - np.roll(ring, 1, 0), np.roll(ring, -1, 0) - ring
    return ring[np.abs(before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]) > 1e-6].round(1)


def join(rings: Sequence[Ring]) -> Ring:
    """One ring that visits the others over bridges of no width, for formats that know no holes or pieces."""
    joined = rings[0]
    for ring in rings[1:]:
        start = np.square(joined - ring[0]).sum(1).argmin()
        end = np.square(ring - joined[start]).sum(1).argmin()
        start = np.square(joined - ring[end]).sum(1).argmin()
        joined = np.concatenate([joined[: start + 1], ring[end:], ring[: end + 1], joined[start:]])
    return joined
