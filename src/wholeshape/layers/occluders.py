"""Occluders that nobody marked: a bar, a fence, an object of another kind.

The prior says where a piece of the shape seems to be missing. Only the image can say whether something lies in front
of that place, or the piece is really gone.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from wholeshape.core.image import Image
from wholeshape.core.masks import Box
from wholeshape.priors.window import Grid, Pixels

# A missing piece reaches out to where the belief in it falls to this.
FAINT = 0.1
# A smaller piece, as a share of the visible area, is the roughness of the outline.
LEAST_PIECE = 0.02
# The background is sampled this far around the object, in sizes.
SURROUND = 0.15
COLOUR_BINS = 5
# A place shows the background if their colour histograms share this much.
ALIKE = 0.6
EIGHT = np.ones((3, 3), bool)


def behind_unmarked(missing: Grid, seen: Pixels, free: Pixels, box: Box, image: Image) -> Grid:
    """The belief `missing`, kept where something is in front. All arrays fill `box`; `free` is what no mask claims.

    Something is in front of a piece that joins two visible pieces, or that looks unlike the background nearby.
    """
    kept = np.zeros_like(missing)
    area = np.count_nonzero(seen)
    if np.count_nonzero(missing > 0.5) < LEAST_PIECE * area:
        return kept
    pieces, _ = ndimage.label(missing > FAINT)
    islands, _ = ndimage.label(seen, EIGHT)
    sizeable = np.bincount(islands.ravel()) >= LEAST_PIECE * area
    shape = seen | (pieces > 0)
    around = ndimage.maximum_filter(shape, 2 * round(SURROUND * area**0.5) + 3) & free & ~shape
    for label in np.flatnonzero(np.bincount(pieces[missing > 0.5]) >= LEAST_PIECE * area):
        piece = pieces == label
        core = piece & (missing > 0.5)
        touched = np.unique(islands[ndimage.maximum_filter(piece, 3) & seen])
        if sizeable[touched].sum() > 1 or (len(touched) and not _alike(image.pixels[box.slices], core, around, seen)):
            kept[piece] = missing[piece]
    return kept


def _alike(pixels: NDArray, first: Pixels, second: Pixels, seen: Pixels) -> bool:
    """Whether two regions have much the same colours, in bins scaled to the contrast of the object's neighbourhood."""
    if not second.any():
        return True
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    low, high = np.quantile(values[first | second | seen], [0.01, 0.99])
    edges = [np.linspace(low, high + 1e-6 * (1 + abs(high)), 2 * COLOUR_BINS + 1)] * pixels.shape[2]
    histograms = [
        ndimage.gaussian_filter(np.histogramdd(values[region].clip(low, high), edges)[0] / region.sum(), 0.7)
        for region in (first, second)
    ]
    return bool(np.minimum(*histograms).sum() >= ALIKE)
