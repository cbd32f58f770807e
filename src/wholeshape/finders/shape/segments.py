"""An image's segments, described by their shapes and interpreted as parts of exemplars (Table 1, step 1)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wholeshape.finders.shape import poisson
from wholeshape.finders.shape.boundaries import HARD, Level
from wholeshape.finders.shape.matching import BOUNDARY, CELL, REGION, Points, Tables, match, sample

BATCH = 128  # samples matched at once, which bounds the memory for their candidates


@dataclass(frozen=True, eq=False)
class Segments:
    """The segments of every level, numbered through from the finest level on."""

    levels: tuple[Level, ...]
    orientation: NDArray[np.complex64]
    """Levels × height × width: exp(2iθ), and 0 where a segment does not vote."""
    labels: NDArray[np.int32]
    """Levels × height × width."""
    pixels: NDArray[np.int32]
    """2 × n: the (y, x) of each segment's pixels in turn. Segment s has `starts[s]:starts[s + 1]`."""
    starts: NDArray[np.int64]
    level: NDArray[np.int64]
    sharp_share: NDArray[np.float64]
    voters: NDArray[np.int64]

    @property
    def areas(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    def mean(self, values: NDArray) -> NDArray[np.float64]:
        """The mean of an image over each segment."""
        return np.concatenate([np.bincount(at.labels.ravel(), values.ravel()) / at.areas for at in self.levels])


class Interpretations(NamedTuple):
    """Claims that a segment, seen as `kind`, is part of a posed exemplar whose centre is in cell (y, x)."""

    segment: NDArray[np.int32]
    kind: NDArray[np.int32]
    pose: NDArray[np.int32]
    exemplar: NDArray[np.int32]
    y: NDArray[np.int32]
    x: NDArray[np.int32]
    fit: NDArray[np.float32]

    def select(self, which: NDArray) -> Interpretations:
        return Interpretations(*(column[which] for column in self))

    @property
    def centres(self) -> NDArray[np.int32]:
        """n × (y, x), in working pixels."""
        return CELL * np.column_stack([self.y, self.x])

    @property
    def source(self) -> NDArray[np.int32]:
        """One number for each pair (s, d)."""
        return 2 * self.segment + self.kind


def describe(levels: list[Level]) -> Segments:
    """Number the levels' segments, and solve the Poisson equation on those that vote."""
    counts = [len(level.areas) for level in levels]
    labels = np.array([level.labels + first for level, first in zip(levels, np.cumsum([0, *counts[:-1]]), strict=True)])
    order = np.argsort(labels, axis=None, kind="stable") % labels[0].size
    return Segments(
        levels=tuple(levels),
        orientation=np.stack([poisson.orientation(level, poisson.solve(level, level.voters)) for level in levels]),
        labels=labels.astype(np.int32),
        pixels=np.array(np.divmod(order, labels.shape[2]), np.int32),
        starts=np.r_[0, np.cumsum(np.concatenate([level.areas for level in levels]))],
        level=np.repeat(np.arange(len(levels)), counts),
        sharp_share=np.concatenate([level.sharp_share for level in levels]),
        voters=np.flatnonzero(np.concatenate([level.voters for level in levels])),
    )


def interpret(segments: Segments, tables: Tables, usable: NDArray[np.bool_]) -> Interpretations:
    """Match each voting segment to the usable exemplars, by its boundary and by its region."""
    none: list[NDArray] = [*np.zeros((6, 0), np.int32), np.zeros(0, np.float32)]
    found = [Interpretations(*none)]
    for kind in (BOUNDARY, REGION):
        for first in range(0, len(segments.voters), BATCH):
            batch = segments.voters[first : first + BATCH].astype(np.int32)
            matches = match(tables, [_points(segments, s, kind) for s in batch], segments.areas[batch], usable)
            found.append(Interpretations(batch[matches.sample], np.full_like(matches.sample, kind), *matches[1:]))
    return Interpretations(*map(np.concatenate, zip(*found, strict=True)))


def _points(segments: Segments, segment: int, kind: int) -> Points:
    y, x = segments.pixels[:, segments.starts[segment] : segments.starts[segment + 1]]
    depth = segments.level[segment]
    if kind == REGION:
        return sample(REGION, y, x, segments.orientation[depth, y, x])
    level = segments.levels[depth]
    on = (level.sides[:, y, x] == HARD).any(0)
    return sample(BOUNDARY, y[on], x[on], level.tangents[y[on], x[on]])
