"""COCO's run-length encoding, to and from crops, at a cost that follows the object and not the image.

Runs go down the columns and start with background. Text is parsed here because pycocotools trusts it, and can be
made to write outside its buffers.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as cocomask

from wholeshape.core.masks import Box, Frame, Mask
from wholeshape.formats.limits import Refused, checked_frame

# A character less ZERO holds five bits of a number. MORE says that another follows; SIGN, in the last, is the sign.
ZERO, MORE, SIGN = 48, 0x20, 0x10
LONGEST_NUMBER = 7  # characters: enough for 32 bits


def decode(rle: dict[str, Any]) -> Mask:
    """From {"size": [height, width], "counts": text or a list of runs}."""
    frame = height, width = checked_frame(*rle["size"])
    counts = rle["counts"]
    runs = _parse(counts) if isinstance(counts, str | bytes) else np.array(counts, np.int64)
    edges = _edges(runs, height * width)
    starts, ends = edges[: len(edges) // 2 * 2].reshape(-1, 2).T
    starts, lengths = starts[ends > starts], (ends - starts)[ends > starts]
    if not len(starts):
        return Mask.blank(frame)
    columns, rows = np.divmod(starts, height)
    top, bottom = int(rows.min()), int((rows + lengths).max())
    if bottom > height:  # a run goes on at the top of the next column
        top, bottom = 0, height
    box = Box(top, int(columns[0]), bottom, int(starts[-1] + lengths[-1] - 1) // height + 1)
    starts = (columns - box.left) * (bottom - top) + rows - top
    edges = np.concatenate([[0], np.column_stack([starts, starts + lengths]).ravel(), [box.shape[0] * box.shape[1]]])
    return Mask(np.ascontiguousarray(expand(np.diff(edges), box.shape[::-1]).T), box, frame)


def encode(mask: Mask) -> dict[str, Any]:
    height, width = mask.frame
    columns, rows = np.nonzero(np.diff(mask.values.T, axis=1, prepend=False, append=False))
    edges, times = np.unique((columns + mask.box.left) * height + rows + mask.box.top, return_counts=True)
    edges = edges[(times == 1) & (edges < height * width)]  # a run that ends where the next starts is one run
    runs = np.diff(edges, prepend=0, append=height * width).tolist()
    packed = cocomask.frPyObjects({"size": [height, width], "counts": runs}, height, width)
    return {"size": [height, width], "counts": packed["counts"].decode()}


def expand(runs: NDArray[np.int64], shape: Frame) -> NDArray[np.bool_]:
    """The array that alternating runs of False and True fill, row by row."""
    _edges(runs, shape[0] * shape[1])
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(shape)


def _edges(runs: NDArray[np.int64], pixels: int) -> NDArray[np.int64]:
    if runs.ndim != 1 or not len(runs) or runs.min() < 0 or runs.max() > pixels or runs.sum() != pixels:
        raise Refused("a mask's run lengths do not add up to its size")
    return np.cumsum(runs)


def _parse(text: str | bytes) -> NDArray[np.int64]:
    codes = np.frombuffer(text.encode() if isinstance(text, str) else text, np.uint8).astype(np.int64) - ZERO
    last = np.flatnonzero(codes & MORE == 0)
    lengths = np.diff(last, prepend=-1)
    if not len(last) or last[-1] != len(codes) - 1 or (codes >> 6).any() or lengths.max() > LONGEST_NUMBER:
        raise Refused("a mask's run-length text is damaged")
    first = last - lengths + 1
    runs = np.add.reduceat((codes & 0x1F) << 5 * (np.arange(len(codes)) - np.repeat(first, lengths)), first)
    runs -= (codes[last] & SIGN != 0).astype(np.int64) << 5 * lengths
    for start in (1, 2):  # from the fourth on, each is stored as its difference from the one before last
        runs[start::2] = np.cumsum(runs[start::2])
    return runs
