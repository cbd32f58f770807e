"""Label Studio's brush strokes: an RGBA picture, run-length coded in a stream of bits."""

from collections.abc import Sequence

import numpy as np

from wholeshape.core.masks import Frame, Mask
from wholeshape.formats.limits import Refused

SAMPLES = 4  # to a pixel, of which alpha is the last


def decode(code: Sequence[int], frame: Frame) -> Mask:
    """The header gives the number of samples, their width, and four widths that a run's length may have.

    A run starts with a bit that says whether one sample is repeated or each is listed, then picks a width.
    """
    data, at = bytes(code), 0

    def take(bits: int) -> int:
        nonlocal at
        first, at = at // 8, at + bits
        if at > 8 * len(data):
            raise Refused("a brush stroke is cut short")
        return int.from_bytes(data[first : -(-at // 8)]) >> (-at % 8) & ((1 << bits) - 1)

    total, width = take(32), take(5) + 1
    widths = [take(4) + 1 for _ in range(4)]
    if total != SAMPLES * frame[0] * frame[1]:
        raise Refused(f"a brush stroke does not have its image's size, {frame[1]}×{frame[0]} pixels")
    alpha, done = np.zeros(frame[0] * frame[1], np.uint8), 0
    while done < total:
        repeated, length = take(1), take(widths[take(2)]) + 1
        for count in [length] if repeated else [1] * length:
            alpha[done // SAMPLES : (done + count) // SAMPLES] = min(take(width), 255)
            done += count
    return Mask.from_array(alpha.reshape(frame) > alpha.max() / 2)
