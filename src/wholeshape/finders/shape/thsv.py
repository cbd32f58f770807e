"""The colour space in which segments are formed and compared."""

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.image import RGB

Colours = NDArray[np.float32]
"""Height × width × 3: (v·s·cos h, v·s·sin h, v). The first two lie in -1 to 1, and are 0 for grey."""


def thsv(rgb: RGB) -> Colours:
    """The HSV cone in Cartesian coordinates (section 3), where hue has no seam and counts for little in the dark."""
    red, green, blue = np.moveaxis(rgb, -1, 0)
    value = np.maximum(np.maximum(red, green), blue)
    chroma = value - np.minimum(np.minimum(red, green), blue)
    step = 1 / np.maximum(chroma, np.float32(1e-9))
    sixths = np.select(
        [value == red, value == green], [(green - blue) * step, 2 + (blue - red) * step], 4 + (red - green) * step
    )
    hue = sixths * np.float32(np.pi / 3)
    return np.stack([chroma * np.cos(hue), chroma * np.sin(hue), value], -1)
