"""Asking the mask_decoder about an image, only where the evidence shows something that is not yet explained."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from wholeshape.core.masks import Belief, Box, Mask
from wholeshape.finders.learned.backbones.features import CELL, TOKEN, cut
from wholeshape.finders.learned.networks.mask_decoder import MaskDecoder
from wholeshape.finders.learned.networks.pyramid import Evidence

CELLS = TOKEN // CELL
ROUNDS = 6
FOREGROUND = 0.3  # evidence below a half still earns a question: the answer's score decides
VOTES = 3  # answers that must claim a place before it counts as explained
BATCH = 4096  # tokens decoded at once, which keeps the maps in the processor's cache
LARGEST_WINDOW = 96  # tokens a side
FAINT = 0.01  # a belief below this is stored as 0


@dataclass(frozen=True)
class Interpretation:
    """An answer, with beliefs on the grid of cells."""

    place: tuple[int, int]
    visible: Belief
    whole: Belief
    mask: Mask
    quality: float


def prompt_objects(mask_decoder: MaskDecoder, evidence: Evidence, window: int) -> list[Interpretation]:
    """Interpret the peaks of the seed map, then in further rounds what too few answers claim. `window` is in tokens."""
    foreground = (1 - evidence.classes[0].softmax(-1)[..., 0]).cpu().numpy()
    seeds = evidence.seeds[0, ..., 0].sigmoid().cpu().numpy()
    spacing = max(2, window * CELLS // 10)
    open_ = foreground > FOREGROUND
    claims = np.zeros(seeds.shape, np.int16)
    found: list[Interpretation] = []
    for round_ in range(ROUNDS):
        wanted = open_ & (claims < (VOTES if round_ < VOTES else 1))
        if round_:
            wanted &= ndimage.uniform_filter(wanted.astype(np.float32), spacing + 1) > 0.35
        places = _peaks(np.where(wanted, seeds + 1 / (1 + claims), 0), 2 * spacing if round_ else spacing)
        if not places:
            break
        for y, x in places:
            open_[(Box(y, x, y + 1, x + 1).grown(spacing // 2) & Box.of(open_.shape)).slices] = False
        for answer in _answers(mask_decoder, evidence, places, window):
            found.append(answer)
            claims[answer.mask.box.slices] += answer.mask.values
    return found


def _peaks(values: NDArray[np.floating], spacing: int) -> list[tuple[int, int]]:
    """Local maxima, highest first, and `spacing` apart even on a plateau."""
    rows, columns = np.nonzero((values > 0) & (values == ndimage.maximum_filter(values, spacing + 1)))
    taken, places = np.zeros(values.shape, bool), []
    for index in np.argsort(-values[rows, columns], kind="stable"):
        y, x = int(rows[index]), int(columns[index])
        if not taken[y, x]:
            places.append((y, x))
            taken[(Box(y, x, y + 1, x + 1).grown(spacing) & Box.of(taken.shape)).slices] = True
    return places


def _answers(
    mask_decoder: MaskDecoder, evidence: Evidence, places: list[tuple[int, int]], window: int
) -> Iterator[Interpretation]:
    """An answer that runs into its window's edge is asked for again, in a larger window."""
    grid = np.array(evidence.maps[0].shape[1:3])
    frame, shape = (int(grid[0] * CELLS), int(grid[1] * CELLS)), np.minimum(grid, window)
    batch, again = max(1, BATCH // int(shape.prod())), []
    for start in range(0, len(places), batch):
        points = (np.array(places[start : start + batch]) + 0.5) / CELLS
        boxes = [Box.centred(point, shape, grid) for point in points]
        corners = np.array(boxes)[:, :2]
        maps = [torch.cat([cut(m, box, m.shape[1] // grid[0]) for box in boxes]) for m in evidence.maps]
        answers = mask_decoder(maps, evidence.seeds.new_tensor(points - corners))
        beliefs = torch.threshold(answers.masks.sigmoid(), FAINT, 0).cpu().numpy()
        qualities = answers.quality.sigmoid().tolist()
        for place, corner, pair, quality in zip(
            places[start : start + batch], corners, beliefs, qualities, strict=True
        ):
            top, left = corner * CELLS
            visible, whole = (Belief.from_crop(belief, top, left, frame) for belief in pair)
            mask, view = visible.above(), Box.of(shape * CELLS, top, left)
            reach = (mask | whole.above()).box.grown(1) & Box.of(frame)
            if mask and reach & view != reach and window < LARGEST_WINDOW:
                again.append(place)
            elif mask:
                yield Interpretation(place, visible, whole, mask, quality)
    if again:
        yield from _answers(mask_decoder, evidence, again, min(window * 3 // 4 * 2, LARGEST_WINDOW))
