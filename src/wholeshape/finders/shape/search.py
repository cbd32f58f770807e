"""Which resolutions and poses the paper's finder tries. Sizes lie on one ladder: rung n is a span of SPAN · STEPⁿ."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wholeshape.core.masks import Frame
from wholeshape.finders.shape.poses import STEP, Pose, turns
from wholeshape.finders.shape.resolution import SPAN

BEYOND = 1.25  # the examples' sizes are a soft prior: the search goes on by this factor at each end
BAND = 6  # rungs that one hierarchy serves
FINEST = -5  # the smallest rung, at the working resolution, at which segments still show a shape
MOST_PIXELS = 1_200_000  # at the working resolution, which keeps the hierarchy's memory near half a gigabyte
SMALLEST_SHARE, LARGEST_SHARE = 1 / 12, 2 / 3  # of the image's size: the search for objects of unknown size


class Band(NamedTuple):
    """The image shrunk by STEP ** `shrink`, in which a few neighbouring rungs are searched."""

    shrink: int

    @property
    def zoom(self) -> float:
        return STEP**-self.shrink

    def poses(self, rungs: Sequence[int], rotate: bool) -> tuple[Pose, ...]:
        """The poses at the working resolution."""
        return tuple(
            Pose(rung - self.shrink, angle, mirrored)
            for mirrored in (False, True)
            for angle in turns(rotate)
            for rung in rungs
        )


def rung_of(span: float) -> float:
    return math.log(span / SPAN, STEP)


def bands(spans: Sequence[tuple[float, float] | None], frame: Frame) -> list[tuple[Band, dict[int, list[int]]]]:
    """Bands that cover each class's spans, each with the rungs of the classes that it serves.

    A class whose spans are unknown is searched at every span that the image could show well.
    """
    size = math.sqrt(frame[0] * frame[1])
    ranges = [(s[0] / BEYOND, s[1] * BEYOND) if s else (size * SMALLEST_SHARE, size * LARGEST_SHARE) for s in spans]
    ladders = [range(round(rung_of(low)), round(rung_of(min(high, 2 * size))) + 1) for low, high in ranges]
    # A class's small objects are enlarged only if all are small: a few specks among them would slow every image.
    needed = min(min(round(rung_of(high)) - 1 for _, high in ranges), 0)
    least = max(needed, math.ceil(math.log(size / math.sqrt(MOST_PIXELS), STEP)))
    rungs = np.array(sorted({rung for ladder in ladders for rung in ladder if rung >= least + FINEST}), int)
    runs = np.split(rungs, np.flatnonzero(np.diff(rungs) > 1) + 1)
    groups = [group.tolist() for run in runs if len(run) for group in np.array_split(run, math.ceil(len(run) / BAND))]
    return [
        (
            Band(max(sum(group) // len(group), least)),
            {k: shared for k, ladder in enumerate(ladders) if (shared := [rung for rung in group if rung in ladder])},
        )
        for group in groups
    ]
