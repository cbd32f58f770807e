"""Prompting SAM's decoder, only where the evidence shows something that is not explained yet."""

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from wholeshape.core.masks import Belief, Box, Frame
from wholeshape.finders.learned.backbones.features import CELL, TOKEN, cut
from wholeshape.finders.learned.candidates import FAINT, Candidate, Place
from wholeshape.finders.learned.networks.mask_decoder import MaskDecoder
from wholeshape.finders.learned.networks.pyramid import Evidence

TOKEN_CELLS = TOKEN // CELL
CLAIMS = (2, 1, 1)  # in each round, the answers that must claim a place before it counts as explained
FOREGROUND = 0.3  # evidence below a half still earns a prompt: the answer's score decides
BATCH = 4096  # tokens decoded at once, which keeps the maps in the processor's cache
LARGEST_WINDOW = 64  # tokens a side


def prompted(decoder: MaskDecoder, evidence: Evidence, foreground: NDArray[np.float32], window: int) -> list[Candidate]:
    """The decoder's answers at the peaks of the seed map, and then at what too few answers claim.

    `window` is in tokens.
    """
    seeds, spacing = evidence.seeds[0].sigmoid().cpu().numpy(), max(2, window * TOKEN_CELLS // 10)
    open_, found = foreground > FOREGROUND, list[Candidate]()
    claims = np.zeros(seeds.shape, np.int16)
    for round_, enough in enumerate(CLAIMS):
        wanted = open_ & (claims < enough)
        wanted &= ndimage.uniform_filter(wanted.astype(np.float32), spacing + 1) > FOREGROUND
        places = _peaks(np.where(wanted, seeds + 1 / (1 + claims), 0), 2 * spacing if round_ else spacing)
        if not places:
            break
        for place in places:
            open_[(Box.of((1, 1), *place).grown(spacing // 2) & Box.of(open_.shape)).slices] = False
        found += _claiming(decoder, evidence, places, window, claims, enough)
    return found


def _claiming(
    decoder: MaskDecoder,
    evidence: Evidence,
    places: Sequence[Place],
    window: int,
    claims: NDArray[np.int16],
    enough: int,
) -> Iterator[Candidate]:
    """Each answer adds to `claims`, and a place with enough is spared. A cut answer is sought in a larger window."""
    waiting = (place for place in places if claims[place] < enough)
    for some in batched(waiting, max(1, BATCH // window**2), strict=False):
        again = []
        for answer, is_cut in _answers(decoder, evidence, some, window):
            if is_cut and window < LARGEST_WINDOW:
                again.append(answer.place)
            else:
                claims[answer.mask.box.slices] += answer.mask.values
                yield answer
        yield from _claiming(decoder, evidence, again, min(window * 3 // 4 * 2, LARGEST_WINDOW), claims, enough)


def _answers(
    decoder: MaskDecoder, evidence: Evidence, places: Sequence[Place], window: int
) -> Iterator[tuple[Candidate, bool]]:
    """Each answer that is not blank, and whether it runs into its window's edge."""
    grid = np.array(evidence.maps[0].shape[1:3])
    frame, shape = (int(grid[0] * TOKEN_CELLS), int(grid[1] * TOKEN_CELLS)), np.minimum(grid, window)
    points = (np.array(places) + 0.5) / TOKEN_CELLS
    boxes = [Box.centred(point, shape, grid) for point in points]
    corners = np.array(boxes)[:, :2]
    maps = [torch.cat([cut(m, box, m.shape[1] // grid[0]) for box in boxes]) for m in evidence.maps]
    answers = decoder(maps, evidence.seeds.new_tensor(points - corners))
    beliefs = torch.threshold(answers.masks.sigmoid(), FAINT, 0).cpu().numpy()
    qualities = answers.quality.sigmoid().tolist()
    for place, (top, left), pair, quality in zip(places, corners * TOKEN_CELLS, beliefs, qualities, strict=True):
        visible, whole = (Belief.from_crop(belief, top, left, frame) for belief in pair)
        if mask := visible.above():
            holds = _holds(Box.of(shape * TOKEN_CELLS, top, left), (mask | whole.above()).box, frame)
            yield Candidate(place, visible, mask, whole, quality), not holds


def _holds(view: Box, box: Box, frame: Frame) -> bool:
    """Whether a mask in this box ends within the view, or at the image's edge."""
    reach = box.grown(1) & Box.of(frame)
    return reach & view == reach


def _peaks(values: NDArray[np.floating], spacing: int) -> list[Place]:
    """Local maxima above 0, highest first, and `spacing` apart even on a plateau."""
    rows, columns = np.nonzero((values > 0) & (values == ndimage.maximum_filter(values, spacing + 1)))
    taken, places = np.zeros(values.shape, bool), []
    for index in np.argsort(-values[rows, columns], kind="stable"):
        y, x = int(rows[index]), int(columns[index])
        if not taken[y, x]:
            places.append((y, x))
            taken[max(y - spacing, 0) : y + spacing + 1, max(x - spacing, 0) : x + spacing + 1] = True
    return places
