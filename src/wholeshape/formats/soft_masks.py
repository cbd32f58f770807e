"""Masks that smoothing or JPEG has blurred: telling them from label images and photos, and restoring them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wholeshape.formats.limits import Refused

CRISP = 0.3  # the share of a value's pixels that lie on no slope: about 0 in a blur, 0.44 or more in a 3×3 object
FEW_VALUES = 64  # a picture whose values stay below this is too dark to be anything but labels
# Differences of colour, on a scale where the picture's brightest value is 255:
RIPPLE = 12  # what JPEG leaves within a flat area
APART = 40  # the least between two colours that a user meant to differ
FEWEST_FLAT = 6  # pixels: less of a colour is an accident of blurring
# The least shares that make a picture a mask: of all pixels, and of those deep in objects, that have one of its
# colours; and of the objects' pixels that have one or lie by a steep edge.
FLAT, FLAT_INSIDE, EXPLAINED = 0.5, 0.4, 0.85
THIN = 0.2  # objects with less than this share of their pixels deep inside are all edge
EDGE_WIDTH = 7  # pixels, across an edge's blur
JPEG_BLOCK = 8
GRAINY = 0.25  # the share of uneven pixels, away from edges, that makes a picture a photo
BLENDED = 0.15  # the share of the pixels along edges that lie on a slope, in a label image that was resized
MOST_COLOURS = 64
COLOUR = 1 << 48  # keeps the codes of colours apart from labels, so that pure blue is not 255
PHOTO = "it looks like a photo, not a mask"


def to_codes(values: NDArray[Any]) -> NDArray[Any]:
    """One integer for each pixel of ... × channels: its value if it is grey, 0 if black, else COLOUR + 0xRRGGBB."""
    if values.shape[-1] == 1:
        return values[..., 0].astype(np.int64 if values.dtype.itemsize > 2 else np.int32)
    if values.shape[-1] > 3:
        raise Refused(f"a mask cannot have {values.shape[-1]} channels")
    bits = 16 if values.max() > 255 else 8
    codes = values.astype(np.int64) @ (1 << bits * np.arange(values.shape[-1])[::-1])
    return np.where(codes > 0, codes + COLOUR, 0)


def is_crisp(codes: NDArray[Any]) -> bool:
    """Whether most values lie in flat areas or ridges, as labels do. The lowest and the highest always do."""
    from scipy.ndimage import maximum_filter

    between = (codes > codes.min()) & (codes < codes.max())
    if codes.max() < FEW_VALUES or not between.any():
        return True
    settled = codes == maximum_filter(codes, 3)
    settled[:-1, :-1] |= (codes[:-1, :-1] == codes[1:, :-1]) & (codes[:-1, :-1] == codes[:-1, 1:])
    _, which = np.unique(codes[between], return_inverse=True)
    return bool(np.median(np.bincount(which, settled[between]) / np.bincount(which)) >= CRISP)


def unblended(labels: NDArray[Any]) -> NDArray[Any]:
    """A label image that was resized like a photo has rims of in-between values. Each goes to the nearer side.

    Any other image is returned as it is.
    """
    from scipy import ndimage

    low, high = ndimage.minimum_filter(labels, 3), ndimage.maximum_filter(labels, 3)
    flat = low == high
    if flat.mean() < FLAT or not len(np.unique(labels[flat])) > 2:
        return labels
    solid = ndimage.maximum_filter(flat, 3)
    sloping = (low < labels) & (labels < high) & ~solid
    if sloping.sum() < BLENDED * np.count_nonzero(high - low > 1):
        return labels
    lowest = ndimage.minimum_filter(np.where(solid, labels, labels.max()), 2 * EDGE_WIDTH - 1)
    highest = ndimage.maximum_filter(np.where(solid, labels, 0), 2 * EDGE_WIDTH - 1)
    rim = (lowest < labels) & (labels < highest) & ~solid
    return np.where(rim, np.where(2 * labels >= lowest + highest, highest, lowest), labels)


def check_drawn(values: NDArray[Any]) -> None:
    """Away from its edges a drawing is exactly even, as no photo is, and it has some black, white or colour."""
    from scipy.ndimage import maximum_filter, morphological_gradient

    ripple = morphological_gradient(values.astype(np.float32), size=(3, 3, 1)).max(2)
    far = ~maximum_filter(ripple > ripple.max() / 3, 2 * JPEG_BLOCK + 1)
    greys = (
        values.shape[2] == 1
        and values.min() > RIPPLE
        and not 0 <= 2 ** (8 * values.itemsize) - values.max().item() <= APART
    )
    if greys or np.count_nonzero(ripple[far]) > GRAINY * far.sum():
        raise Refused(PHOTO)


def harden(values: NDArray[Any]) -> NDArray[Any]:
    """Labels from height × width × channels: 0 for black, and a code for each other flat colour."""
    from scipy import ndimage

    scaled = (np.maximum(values, 0) * np.float32(255 / max(float(values.max()), 1e-9))).round().astype(np.int16)
    ripple = ndimage.morphological_gradient(scaled, size=(3, 3, 1)).max(2)
    colours = _main_colours(scaled[ripple <= RIPPLE])
    if len(colours) < 2:  # thin objects have no flat inside
        pixels, brightness = scaled.reshape(ripple.size, -1), scaled.sum(2)
        colours = pixels[[brightness.argmin(), brightness.argmax()]]
    nearest, distance = np.zeros(ripple.shape, np.uint8), np.full(ripple.shape, np.inf, np.float32)
    for index, colour in enumerate(colours):
        away = np.linalg.norm((scaled - colour).astype(np.float32), axis=2)
        nearest[away < distance] = index
        np.minimum(distance, away, out=distance)
    pure = distance <= 2 * RIPPLE
    _check_flat(nearest, distance, ripple)
    if len(colours) > 2:  # a blend of two colours may look like a third
        sure = pure & (ndimage.morphological_gradient(nearest, size=3) == 0)
        nearest = nearest[tuple(ndimage.distance_transform_edt(~sure, return_distances=False, return_indices=True))]
    # Rounded, so that one colour has one code in every file.
    rounded = np.minimum((colours / 64).round() * 64, 255).astype(np.int64)
    codes = np.where(colours.max(1) < APART, 0, to_codes(rounded))
    if len(set(codes.tolist())) < len(codes):
        codes = np.where(codes > 0, codes + np.arange(len(codes)), 0)
    return codes[nearest]


def _main_colours(flat: NDArray[Any]) -> NDArray[Any]:
    """The commonest colours that lie well apart."""
    channels = flat.shape[1]
    codes, counts = np.unique(flat.astype(np.int64) @ 256 ** np.arange(channels), return_counts=True)
    colours = codes[:, None] // 256 ** np.arange(channels) % 256
    found: list[NDArray[Any]] = []
    while len(counts) and len(found) < MOST_COLOURS:
        colour = colours[counts.argmax()]
        alike = np.abs(colours - colour).max(1) < APART
        if counts[alike].sum() < FEWEST_FLAT:
            break
        found.append(colour)
        colours, counts = colours[~alike], counts[~alike]
    return np.array(found, np.int16).reshape(-1, channels)


def _check_flat(nearest: NDArray[Any], distance: NDArray[Any], ripple: NDArray[Any]) -> None:
    """A photo has shading and texture, which are neither a flat colour nor an edge."""
    from scipy.ndimage import maximum_filter, morphological_gradient

    flat = distance <= RIPPLE / 2
    by_edge = maximum_filter((morphological_gradient(nearest, size=3) > 0) & (ripple >= APART), EDGE_WIDTH)
    objects = nearest != np.bincount(nearest.ravel()).argmax()
    inside = ~maximum_filter(~objects, EDGE_WIDTH)
    if (
        flat.mean() < FLAT
        or (flat | by_edge)[objects].sum() < EXPLAINED * objects.sum()
        or (inside.sum() > THIN * objects.sum() and flat[inside].mean() < FLAT_INSIDE)
    ):
        raise Refused(PHOTO)
