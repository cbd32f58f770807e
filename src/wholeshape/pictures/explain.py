"""The steps of the paper's finder on one image, as in Gorelick and Basri's Figures 2, 10 and 11."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray
from PIL import Image as Pillow
from PIL import ImageDraw, ImageOps

from wholeshape.core.image import Image
from wholeshape.pictures.canvas import Picture, backdrop, panel_grid

if TYPE_CHECKING:
    from wholeshape.finders.shape.explanation import Explanation

MAP_OPACITY = 0.8  # enough of the image shows through a map to place it
SOFT, SHARP = (70, 140, 255, 255), (255, 214, 0, 255)


def explain(image: Image, steps: Explanation) -> Picture:
    """Seven panels and the input. Boundaries and orientation are those of the hierarchy's middle level."""
    photo = backdrop(image)
    dimmed = photo.convert("L").point(lambda value: 0.6 * value).convert("RGB")
    boundaries = np.array([(0, 0, 0, 0), SOFT, SHARP], np.uint8)[steps.boundaries[1]]
    votes = _over(dimmed, _coloured(steps.votes / (steps.votes.max() or 1), "inferno"))
    if steps.center is not None:
        x, y = np.add(steps.center, 0.5) * photo.size / steps.votes.shape[::-1]
        ImageDraw.Draw(votes).circle((x, y), max(photo.size) / 40, outline="cyan", width=max(photo.size) // 240)
    coverage = Pillow.fromarray(_coloured(steps.coverage, "viridis")).convert("RGB")
    panels = {
        "Input": photo,
        "Hierarchy: coarse colours, finer lines": _over(dimmed, _hierarchy(steps.hierarchy)),
        "Boundaries: sharp (yellow), soft (blue)": _over(dimmed, boundaries),
        "Orientation: red horizontal, cyan vertical": _over(dimmed, _coloured(steps.orientation[1] / np.pi % 1, "hsv")),
        f"Voting map: best score {steps.score:.2f}": votes,
        "Back-projection": _over(dimmed, _coloured(steps.back_projection, "inferno")),
        "Coverage of the model": ImageOps.pad(coverage, photo.size, color="white"),
        "Final map": _over(dimmed, _coloured(steps.final, "inferno")),
    }
    return panel_grid(panels, 4)


def _coloured(values: NDArray[Any], colours: str) -> NDArray[np.uint8]:
    """RGBA for values from 0 to 1. NaN is clear."""
    return colormaps[colours](values, alpha=MAP_OPACITY * np.isfinite(values), bytes=True)


def _hierarchy(levels: NDArray[np.int32]) -> NDArray[np.uint8]:
    """A colour for each coarse segment, with the middle level's edges dark and the fine level's faint."""
    golden = (5**0.5 - 1) / 2  # successive multiples fall far apart
    rgba = _coloured(levels[2] * golden % 1, "turbo")
    for level, brightness in zip(levels[:2], (0.8, 0.2), strict=True):
        edge = (np.diff(level, axis=0, append=level[-1:]) != 0) | (np.diff(level, axis=1, append=level[:, -1:]) != 0)
        rgba[edge, :3] = brightness * rgba[edge, :3]
    return rgba


def _over(base: Picture, rgba: NDArray[np.uint8]) -> Picture:
    layer = Pillow.fromarray(rgba).resize(base.size, Pillow.Resampling.BILINEAR)
    return Pillow.composite(layer.convert("RGB"), base, layer)
