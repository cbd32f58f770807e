"""Masks that smoothing or JPEG has blurred: telling them from label images and photos, and restoring them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wholeshape.formats.limits import Refused

CRISP = 0.3  # the share of in-between pixels that equal their neighbours: about 0 on a ramp, 0.44 in a 3×3 object
FEW_VALUES = 64  # a picture whose values stay below this is too dark to be anything but labels
# Differences of colour, on a scale where the picture's brightest value is 255:
RIPPLE = 12  # what JPEG leaves within a flat area
APART = 40  # the least between two colours that a user meant to differ
FEWEST_FLAT = 6  # pixels: less of a colour is an accident of blurring
FLAT_SHARE = 0.8  # of a mask's pixels, at least this share are one of its colours or on the way between two
MOST_COLOURS = 64


def is_crisp(codes: NDArray[Any], everywhere: bool = False) -> bool:
    """Whether values lie in flat areas, as labels do. The lowest and highest prove nothing, unless `everywhere`."""
    low, high = codes.min(), codes.max()
    here = codes[:-1, :-1]
    between = (here > low) & (everywhere | (here < high))
    flat = between & (here == codes[1:, :-1]) & (here == codes[:-1, 1:])
    return bool(high < FEW_VALUES or np.count_nonzero(flat) >= CRISP * np.count_nonzero(between))


def harden(values: NDArray[Any]) -> NDArray[Any]:
    """Labels from height × width × channels: 0 for black, and a code for each other flat colour."""
    from scipy import ndimage

    if values.dtype == np.uint8 and 1 < values.max() <= RIPPLE:
        raise Refused("JPEG has blurred its small label values beyond repair; save the mask as PNG")
    scaled = (np.maximum(values, 0) * np.float32(255 / max(float(values.max()), 1e-9))).round().astype(np.int16)
    ripple = ndimage.morphological_gradient(scaled, size=(3, 3, 1)).max(2)
    colours = _main_colours(scaled[ripple <= RIPPLE])
    if len(colours) < 2:  # thin objects have no flat inside
        colours = np.array([scaled[np.unravel_index(pick(scaled.sum(2)), ripple.shape)] for pick in _EXTREMES])
    nearest, distance = np.zeros(ripple.shape, np.uint8), np.full(ripple.shape, np.inf, np.float32)
    for index, colour in enumerate(colours):
        away = np.linalg.norm((scaled - colour).astype(np.float32), axis=2)
        nearest[away < distance] = index
        np.minimum(distance, away, out=distance)
    pure = distance <= 2 * RIPPLE
    _check_flat(pure, nearest != np.bincount(nearest.ravel()).argmax())
    if len(colours) > 2:  # a blend of two colours may look like a third
        sure = pure & (ndimage.morphological_gradient(nearest, size=3) == 0)
        nearest = nearest[tuple(ndimage.distance_transform_edt(~sure, return_distances=False, return_indices=True))]
    # Rounded, so that one colour has one code in every file.
    rounded = np.minimum((colours / 64).round() * 64, 255).astype(np.int64)
    codes = np.where(colours.max(1) < APART, 0, rounded @ 256 ** np.arange(colours.shape[1]))
    if len(set(codes.tolist())) < len(codes):
        codes = np.where(codes > 0, codes + np.arange(len(codes)), 0)
    return codes[nearest]


_EXTREMES = (np.argmin, np.argmax)


def _main_colours(flat: NDArray[Any]) -> NDArray[Any]:
    """The commonest colours that lie well apart."""
    channels = flat.shape[1]
    codes, counts = np.unique(flat.astype(np.int64) @ 256 ** np.arange(channels), return_counts=True)
    colours = codes[:, None] // 256 ** np.arange(channels) % 256
    found = []
    while len(counts) and len(found) < MOST_COLOURS:
        colour = colours[counts.argmax()]
        alike = np.abs(colours - colour).max(1) < APART
        if counts[alike].sum() < FEWEST_FLAT:
            break
        found.append(colour)
        colours, counts = colours[~alike], counts[~alike]
    return np.array(found, np.int16).reshape(-1, channels)


def _check_flat(pure: NDArray[np.bool_], objects: NDArray[np.bool_]) -> None:
    if pure.mean() < FLAT_SHARE or (objects.any() and pure[objects].mean() < CRISP):
        raise Refused("it looks like a photo, not a mask")
