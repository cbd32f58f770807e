"""Objects from a picture of masks: binary, labelled, palette or colour-coded, and crisp, smoothed or JPEG."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.examples import DEFAULT_LABEL, Outline
from wholeshape.core.masks import SPECK, Box, Frame, Mask, neighbours
from wholeshape.formats.annotations import Marks
from wholeshape.formats.drawing import affordable
from wholeshape.formats.limits import Refused, check_count
from wholeshape.formats.rasters.planes import INVERTED, Plane
from wholeshape.formats.soft_masks import COLOUR, FEW_VALUES, PHOTO, harden, is_crisp, to_codes, unblended

VOID = 255  # Pascal VOC's border, which is neither object nor background
FIRST_LABELS = 32  # labels that start below this are counted up from 1, so a lone 255 is not one of them
PAPER = 0.9  # the share of the image's edge from which a colour is the background, though it is not black
CRUMB = 0.02  # a piece with less than this share of another's area is no object beside it ...
CRUMB_GAP = 0.05  # ... but a part of it, if it lies within this share of its size
CLASS_PIECES = 4  # values with this many pieces each, on average, are classes or reused colours, not objects
ALIKE = 0.25  # a piece with this share of the largest one's area is an object like it
MOST_CLASSES = 8  # more values than this, each used many times, are a cycle of colours


def to_labels(plane: Plane, lossy: bool = False) -> NDArray[Any]:
    """One integer for each pixel, with 0 for the background."""
    values = np.atleast_3d(plane.values)
    if plane.palette is not None and not np.array_equal(plane.palette, INVERTED):
        used = plane.palette[np.flatnonzero(np.bincount(values.ravel()))]
        if (used == used[:, :1]).all() and len(np.unique(used)) == len(used):  # a grey picture, stored small
            values = plane.palette[:, 0][values]
    if values.shape[2] > 1 and (values == values[..., :1]).all():
        values = values[..., :1]
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0, neginf=0)
    if plane.alpha is not None and plane.alpha.min() < plane.alpha.max():
        opaque = plane.alpha > plane.alpha.max() / 2
        codes = np.where(opaque, to_codes(values) + 1, 0)
        return codes if is_crisp(codes) else opaque.astype(np.uint8)
    codes = to_codes(values)
    if not lossy and values.shape[2] == 1 and values.dtype.kind != "f":
        codes = unblended(codes)
    if lossy and 0 < values.max() < FEW_VALUES:
        raise Refused("lossy compression has mixed up its small values; save the mask as PNG")
    if lossy or (values.dtype.kind == "f" and (values % 1).any()) or not is_crisp(codes):
        codes = harden(values)
    return codes


def class_name(value: int) -> str:
    """For a class that is known only by its value or colour."""
    return f"#{value - COLOUR:06x}" if value >= COLOUR else f"class {value}"


def on_black(labels: NDArray[Any]) -> NDArray[Any]:
    """For pictures drawn on white or on a colour: whatever lines the image's edge becomes 0."""
    edge = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    values, counts = np.unique(edge, return_counts=True)
    paper = values[counts.argmax()]
    share = counts.max() / len(edge)
    is_paper = share > 0.5 if labels.min() > 0 else paper >= VOID and share >= PAPER
    if not is_paper or (labels == paper).all():
        return labels
    return np.where(labels == paper, 0, np.where(labels == 0, paper, labels))


def by_value(labels: NDArray[Any]) -> dict[int, Mask]:
    """The mask of each positive value."""
    from scipy.ndimage import find_objects

    values = np.unique(labels[labels > 0])
    check_count(len(values))
    dense = np.where(labels > 0, np.searchsorted(values, labels) + 1, 0) if labels.max() > 2**20 else labels
    frame: Frame = labels.shape[0], labels.shape[1]
    boxes = [Box.from_slices(slices) for slices in find_objects(dense) if slices]
    masks = (Mask(labels[box.slices] == value, box, frame) for value, box in zip(values, boxes, strict=True))
    return dict(zip(values.tolist(), affordable(masks), strict=True))


def pieces(mask: Mask) -> list[Mask]:
    """The separate objects in a binary mask. Crumbs join the piece that they lie by, and stray clicks are dropped."""
    from scipy.ndimage import distance_transform_edt

    if not mask:
        return []
    labelled = _connected(mask.values)
    if labelled.max() == 1:
        return [mask]
    found = [piece.moved(mask.box.top, mask.box.left, mask.frame) for piece in by_value(labelled).values()]
    gaps = [max(2, round(CRUMB_GAP * piece.size)) for piece in found]
    near = neighbours([piece.box.grown(gap) for piece, gap in zip(found, gaps, strict=True)])

    def beside(crumb: Mask, host: int) -> bool:
        box = crumb.box.grown(gaps[host])
        around = found[host].window(box)
        return bool(around.any() and distance_transform_edt(~around)[crumb.window(box)].min() <= gaps[host])

    largest = max(piece.area for piece in found)
    groups: dict[int, list[Mask]] = {}
    for i in sorted(range(len(found)), key=lambda i: -found[i].area):
        piece = found[i]
        hosts = (j for j in near[i] if j in groups and piece.area < CRUMB * found[j].area and beside(piece, j))
        if (host := next(hosts, None)) is not None:
            groups[host].append(piece)
        elif piece.area > SPECK or piece.area >= CRUMB * largest:
            groups[i] = [piece]
    return [Mask.union(groups[i], mask.frame) for i in sorted(groups)]


def _connected(values: NDArray[np.bool_]) -> NDArray[Any]:
    """Labels of pieces. A corner joins the pixels of a thin part, but not two thick pieces that a thin line parts."""
    from scipy import ndimage
    from skimage.segmentation import watershed

    square = np.ones((3, 3))
    by_corners, count = ndimage.label(values, square)
    by_sides, more = ndimage.label(values)
    if more == count:
        return by_corners
    thick = np.zeros(more + 1, bool)
    thick[by_sides[ndimage.binary_erosion(values, square)]] = True
    cores = by_sides * thick[by_sides]
    touching = (ndimage.maximum_filter(cores, 3) > cores) & (cores > 0)
    parted = np.isin(by_corners, by_corners[touching])
    grown = watershed(np.zeros(values.shape), cores * parted, 2, mask=parted) if parted.any() else cores
    return np.where(parted, grown + count, by_corners)


def are_classes(images: Iterable[NDArray[Any]]) -> bool:
    """Whether a set's few values each mark several objects. The pieces of one that another cuts hang together by it."""
    from scipy.ndimage import label

    values, groups = set[int](), []
    for labels in images:
        masks = split_void(by_value(labels))[0]
        values |= masks.keys()
        if len(values) > MOST_CLASSES:
            return False
        clumps = label(labels > 0, np.ones((3, 3)))[0]
        for mask in masks.values():
            areas = np.bincount(mask.pick(clumps))
            groups.append(np.count_nonzero(areas >= ALIKE * areas.max()))
    return len(values) > 1 and len(groups) > 0 and bool(np.median(groups) >= 2)


def check_silhouettes(labels: NDArray[Any]) -> None:
    """With no image to vouch for it, many values that each recur all over are a photo's or a depth map's levels."""
    from skimage.measure import label

    values = len(np.unique(labels[labels > 0]))
    if values > MOST_CLASSES and label(labels).max() >= CLASS_PIECES * values:
        raise Refused(PHOTO)


def split_void(masks: Mapping[int, Mask]) -> tuple[dict[int, Mask], Mask | None]:
    """The labels, and the void if 255 stands apart from labels that count up from 1."""
    if masks and max(masks) == VOID and VOID - 1 not in masks and min(masks) < FIRST_LABELS:
        return {value: mask for value, mask in masks.items() if value != VOID}, masks[VOID]
    return dict(masks), None


def objects(labels: NDArray[Any], single: bool = False, label: str = DEFAULT_LABEL, by_class: bool = False) -> Marks:
    """Each value is an object. In a binary or a class mask each piece is, unless values are known to be `single`.

    `by_class` says that it is one of a set of class masks.
    """
    masks, void = split_void(by_value(labels))
    apart = {} if single else {value: pieces(mask) for value, mask in masks.items()}
    binary = len(masks) == 1 and void is None
    if single or (not (binary or by_class) and sum(map(len, apart.values())) < CLASS_PIECES * len(masks)):
        return Marks(tuple(Outline(mask, label) for mask in masks.values()), void)
    classes = by_class or 1 < len(masks) <= MOST_CLASSES
    outlines = [Outline(piece, class_name(value) if classes else label) for value in apart for piece in apart[value]]
    return Marks(tuple(outlines), void)


def paint(masks: Mapping[int, Mask], frame: Frame, highest: int) -> NDArray[Any]:
    """A label image with room for values up to `highest`. Where masks overlap, the first wins."""
    labels = np.zeros(frame, np.uint16 if highest < 2**16 else np.uint32)
    for value, mask in reversed(list(masks.items())):
        labels[mask.box.slices][mask.values] = value
    return labels
