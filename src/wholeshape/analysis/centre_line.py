"""The length of a bent shape, along its skeleton."""

from typing import Any

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray
from scipy import ndimage
from scipy.sparse import csgraph, csr_array
from skimage.morphology import skeletonize

Pixels = NDArray[np.bool_]

EIGHT = np.ones((3, 3), bool)
# Thinning costs area × thickness, so a shape is shrunk until it is about this many pixels thick.
THINNED_THICKNESS = 16
# The line is averaged over this many pixels of the skeleton. Single steps would overstate a slanting one by up to 8%.
SMOOTHING = 5
# Where the radius falls faster than this along the skeleton, it has left the centre line for a corner of a blunt end.
STEEPEST_TAPER = 0.45
RAY_STEP = 0.1  # pixels


def centre_line_length(pixels: Pixels, width: float) -> float:
    """The longest path through the skeleton, carried on to the outline at both ends, summed over separate pieces.

    `pixels` has a blank margin. A hole that is smaller than the body is wide is no curl, and is not walked round.
    """
    gaps, _ = ndimage.label(~pixels)
    solid = np.bincount(gaps.ravel()) < (width / 2) ** 2
    solid[:2] = True, False
    pixels = solid[gaps]
    radius = ndimage.distance_transform_edt(pixels)
    step = max(1, int(width / THINNED_THICKNESS))
    starts = [np.arange(0, side, step) for side in pixels.shape]
    coarse = np.maximum.reduceat(np.maximum.reduceat(radius, starts[0], 0), starts[1], 1)
    skeleton = np.pad(skeletonize(coarse > 0), 1)
    points = np.argwhere(skeleton)
    graph = _neighbour_graph(skeleton, points)
    _, piece = csgraph.connected_components(graph, directed=False)
    length = 0.0
    for root in np.unique(piece, return_index=True)[1].tolist():
        path = points[_longest_path(graph, root)] - 1
        along, bonus = step * np.arange(len(path)), coarse[*path.T] / STEEPEST_TAPER
        first, last = sorted((np.argmax(bonus - along), np.argmax(bonus + along)))
        line = _smoothed(path[first : last + 1] * step + (step - 1) / 2)
        length += np.hypot(*np.diff(line, axis=0).T).sum()
        length += _to_tip(line, coarse[*path[last]], pixels) + _to_tip(line[::-1], coarse[*path[first]], pixels)
    return float(length)


def _smoothed(path: NDArray[Any]) -> NDArray[Any]:
    """A running mean, which leaves out the ends, where a skeleton tends to hook."""
    return np.lib.stride_tricks.sliding_window_view(path, min(SMOOTHING, len(path)), axis=0).mean(-1)


def _to_tip(line: NDArray[Any], radius: float, pixels: Pixels) -> float:
    """How far the shape goes on beyond the line's last point, on the curve that the line ends in."""
    back = np.append(0, np.hypot(*np.diff(line[::-1], axis=0).T).cumsum())
    span = radius / STEEPEST_TAPER + 2 * SMOOTHING
    if back[-1] < radius:  # too short to have a heading
        return radius
    near = back <= span
    degree = 2 if back[-1] > span / 2 and near.sum() > 2 else 1
    curve = polynomial.polyfit(-back[near], line[::-1][near], degree)
    curve[0] = line[-1]
    ray = polynomial.polyval(np.arange(0, span, RAY_STEP), curve)
    outside = ndimage.map_coordinates(pixels.view(np.uint8), ray, float, order=1) < 0.5
    if not outside.any():  # a curl that meets itself has no tip
        return radius
    return float(np.hypot(*np.diff(ray[:, : outside.argmax() + 1])).sum())


def _neighbour_graph(skeleton: NDArray[np.bool_], points: NDArray[np.intp]) -> csr_array:
    """Links each pixel of a padded skeleton to its eight neighbours."""
    index = np.cumsum(skeleton).reshape(skeleton.shape) - 1
    around = points[:, None] + np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x])
    source, side = np.nonzero(skeleton[around[..., 0], around[..., 1]])
    target = index[*around[source, side].T]
    return csr_array((np.ones(len(source)), (source, target)), shape=(len(points), len(points)))


def _longest_path(graph: csr_array, root: int) -> list[int]:
    """The deepest path from either far end. Searching depth first follows a closed curl all the way round."""
    paths = []
    for _ in range(2):
        root = csgraph.breadth_first_order(graph, root, return_predecessors=False)[-1]
        reached, parent = (array.tolist() for array in csgraph.depth_first_order(graph, root))
        depth = {root: 0}
        for node in reached[1:]:
            depth[node] = depth[parent[node]] + 1
        path = [max(depth, key=depth.__getitem__)]
        while path[-1] != root:
            path.append(parent[path[-1]])
        paths.append(path)
    return max(paths, key=len)
