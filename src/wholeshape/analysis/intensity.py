"""The stored values in what shows of an object, in every channel."""

import numpy as np

from wholeshape.core.image import COLOURS, GREY, Image
from wholeshape.core.masks import Mask

STATISTICS = ("mean", "sum", "min", "max")


def intensities(image: Image, visible: Mask, depth: bool) -> dict[str, float | None]:
    """Each statistic of each channel by its name, and `mean_intensity` over the channels that were searched.

    Values that are not finite stay out, and so does a `depth` of zero, which is a missing reading.
    """
    cells: dict[str, float | None] = {}
    means = {}
    for name, channel in image.channels.items():
        values = visible.pick(channel)
        values = values[np.isfinite(values) & ((values != 0) | (not depth))]
        column = name.lower() if name.lower() in (*GREY, *COLOURS) else name
        cells |= dict.fromkeys(f"{statistic}_{column}" for statistic in STATISTICS)
        if len(values):
            values = values.astype(np.float64 if values.dtype.kind == "f" else np.int64)
            means[name] = values.mean().item()
            numbers = means[name], values.sum().item(), values.min().item(), values.max().item()
            cells |= zip((f"{statistic}_{column}" for statistic in STATISTICS), numbers, strict=True)
    searched = [means[name] for name in image.chosen or image.channels if name in means]
    # Two or three channels are searched as red, green and blue, unless they have colours for names themselves.
    if len(searched) > 1 and not any(name.lower() in COLOURS for name in image.channels):
        cells |= zip((f"mean_{colour}" for colour in COLOURS), searched, strict=False)
    return {"mean_intensity": float(np.mean(searched)) if searched else None, **cells}
