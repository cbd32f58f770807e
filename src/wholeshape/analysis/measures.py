"""Measures of whole shapes: the rows of `objects.csv` and `images.csv`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.sparse import csgraph, csr_array
from skimage.measure import perimeter_crofton
from skimage.morphology import skeletonize

from wholeshape.core.image import Image
from wholeshape.core.masks import Mask
from wholeshape.core.scene import Scene

Row = dict[str, Any]

OBJECT_COLUMNS = (
    *("image", "object", "class", "score", "order", "center_x", "center_y"),
    *("visible_area", "whole_area", "whole_area_low", "whole_area_high", "hidden_share", "touches_edge"),
    *("length", "width", "perimeter", "unit", "mean_intensity", "mean_red", "mean_green", "mean_blue", "shape_fit"),
)

# Thinning costs area × thickness, so a shape is shrunk until it is about this many pixels thick.
THINNED_THICKNESS = 16
# The centre line is measured in chords of this many pixels. Single steps would overstate a slanting line by up to 8%.
CHORD = 5
# Where the radius falls faster than this along the skeleton, it has left the centre line for a corner of a blunt end.
STEEPEST_TAPER = 0.5


class Dimensions(NamedTuple):
    """In pixels. `length` follows the centre line from tip to tip; `width` is that of the widest disc that fits."""

    length: float
    width: float
    perimeter: float


def table(scenes: Scene | Iterable[Scene], *, depth: bool = False) -> list[Row]:
    """A row for each object, with the keys `OBJECT_COLUMNS`. `pandas.DataFrame` takes the list as it is.

    Lengths are in the image's unit and areas in its square; centres stay in pixels. If the images hold `depth`, a
    zero is a missing reading and stays out of the mean.
    """
    rows = []
    for scene in [scenes] if isinstance(scenes, Scene) else scenes:
        image, side = scene.image, scene.image.pixel_size or 1
        for number, thing in enumerate(scene, 1):
            areas = [side**2 * area for area in (thing.visible.area, thing.whole.area, *thing.area_interval)]
            values = (
                *(image.name, number, thing.label, float(thing.score), thing.order, *map(float, thing.center)),
                *(*areas, thing.hidden_share, thing.whole.touches_edge),
                *(side * length for length in dimensions(thing.whole)),
                *(image.unit if image.pixel_size else "px", *_means(image, thing.visible, depth)),
                float(thing.shape_fit),
            )
            rows.append(dict(zip(OBJECT_COLUMNS, values, strict=True)))
    return rows


def image_columns(labels: Sequence[str]) -> list[str]:
    """The keys of `counts`. A model of several classes gets a count for each."""
    by_class = [f"objects_{label}" for label in labels] if len(labels) > 1 else []
    return ["image", "objects", *by_class, "partly_hidden", "touching_edge", "width", "height", "pixel_size", "unit"]


def counts(scene: Scene, labels: Sequence[str]) -> Row:
    """The row of one image, for a model of these classes."""
    found, image = Counter(thing.label for thing in scene), scene.image
    values = (
        *(image.name, len(scene), *([found[label] for label in labels] if len(labels) > 1 else [])),
        sum(thing.visible.area < thing.whole.area for thing in scene),
        sum(thing.whole.touches_edge for thing in scene),
        *(*image.frame[::-1], image.pixel_size or 1, image.unit if image.pixel_size else "px"),
    )
    return dict(zip(image_columns(labels), values, strict=True))


def dimensions(mask: Mask) -> Dimensions:
    """The length, width and perimeter of a shape, which may bend."""
    shape = mask.window(mask.box.grown(1))
    # The distance to the nearest background pixel's centre overshoots the edge by a quarter pixel on average.
    radius = ndimage.distance_transform_edt(shape) - 0.25
    length = max(_centre_line_length(shape, radius), _span(shape))
    return Dimensions(length, 2 * float(radius.max()), float(perimeter_crofton(shape)))


def _means(image: Image, visible: Mask, depth: bool) -> list[float | None]:
    """The mean stored value over all channels, then over red, green and blue where the image has them."""
    values = image.pixels[visible.box.slices][visible.values]
    values = values[(np.isfinite(values) & ((values != 0) | (not depth))).all(1)]
    if not len(values):
        return [None] * 4
    means = values.mean(0, dtype=float)[: 2 if image.padded else 3]
    return [float(means.mean()), *[*(means.tolist() if len(means) > 1 else []), None, None, None][:3]]


def _span(shape: NDArray[np.bool_]) -> float:
    """The extent along the main axis: the length of a shape too round to have a centre line."""
    points = np.argwhere(shape).astype(float)
    points -= points.mean(0)
    return float(np.ptp(points @ np.linalg.eigh(points.T @ points)[1][:, -1])) + 1


def _centre_line_length(shape: NDArray[np.bool_], radius: NDArray[Any]) -> float:
    """The longest path through the skeleton, carried on to the edge at both ends, summed over separate pieces."""
    step = max(1, int(2 * radius.max() / THINNED_THICKNESS))
    starts = [np.arange(0, side, step) for side in shape.shape]
    coarse = np.maximum.reduceat(np.maximum.reduceat(radius, starts[0], 0), starts[1], 1)
    skeleton = np.pad(skeletonize(coarse > 0), 1)
    points = np.argwhere(skeleton)
    graph = _neighbour_graph(skeleton, points)
    count, piece = csgraph.connected_components(graph, directed=False)
    length = 0.0
    for root in (int(np.argmax(piece == number)) for number in range(count)):
        path = points[_longest_path(graph, root)] - 1
        along, bonus = step * np.arange(len(path)), coarse[*path.T] / STEEPEST_TAPER
        first, last = sorted((np.argmax(bonus - along), np.argmax(bonus + along)))
        path = path[first : last + 1]
        corners = path[np.linspace(0, len(path) - 1, len(path) // CHORD + 2).round().astype(int)]
        length += step * np.hypot(*np.diff(corners, axis=0).T).sum() + coarse[*path[0]] + coarse[*path[-1]]
    return float(length)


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
