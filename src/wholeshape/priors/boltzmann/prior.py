"""The paper's prior: a Shape Boltzmann Machine in a window whose offset, scale and mirroring are searched."""

import itertools
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.contract import State
from wholeshape.core.masks import Box, Frame
from wholeshape.core.training import Progress, TrainingSet
from wholeshape.priors.boltzmann.machine import Machine, sigmoid, train
from wholeshape.priors.calibration import Calibration
from wholeshape.priors.occlusions import ordered_trial
from wholeshape.priors.poses import NORMAL, UNIFORM, changed_box, drawn_box, surprise
from wholeshape.priors.shapes import ShapeSet
from wholeshape.priors.view import EMPTY, SEEN, Expectation, Match, View
from wholeshape.priors.window import Grid, Window, shares, spread

TASK = "Learning the shapes"
STEPS = (1500, 800, 800)
"""Batches for the first layer, the second, and both."""
CELLS = 32 * 32
VARIATIONS = 2000
# The window's margin around the shape's box, as a share of its height and width.
MARGIN = 0.04
# Poses are tried in this many rounds of this many; the first round tries each both ways round.
ROUNDS, POSES = 3, 16
# Rounds of mean field in which the covered cells settle, while poses are compared and once one is chosen.
GLANCE, SETTLE = 2, 6
# The mismatch, as a share of the object's area, that makes a pose e times less likely.
TEMPERATURE = 0.012
LEAST_ASPECT_SPREAD = 0.08
# Log-odds against an occluder that nobody marked, at any one pixel.
UNMARKED = 1.0
CALIBRATION_TRIALS = 200


@dataclass(frozen=True, eq=False)
class BoltzmannPrior:
    """`mean` is the mean shape in the window. The aspect is a box's height over its width."""

    machine: Machine
    mean: Grid
    labels: Sequence[str]
    class_means: Grid
    size: float
    size_spread: float
    log_aspect: float
    aspect_spread: float
    calibration: Calibration

    @classmethod
    def fit(cls, training_set: TrainingSet, rng: np.random.Generator, progress: Progress) -> BoltzmannPrior:
        """The grid follows the examples' aspect, and the hidden layers their number."""
        shape_set = ShapeSet.of(training_set)
        _, held = shape_set.split(rng)
        sources = [k for k in shape_set.models if k not in held] or held
        variety = float(np.clip((50 / len(sources)) ** 0.5, 0.3, 1.5))
        shapes = [shape_set.variation(k, rng, variety) for k in np.resize(sources, VARIATIONS)]
        aspects = np.log([shape.box.shape[0] / shape.box.shape[1] for shape in shapes])
        tall = np.exp(np.clip(aspects.mean(), -1.5, 1.5) / 2)
        grid = 2 * round(CELLS**0.5 * tall / 2), 2 * round(CELLS**0.5 / tall / 2)
        windows = [Window(0.0, 0.0, *map(float, shape.box.shape)).padded(MARGIN) for shape in shapes]
        data = np.array([shares(s.values.view(np.uint8), w, grid, 2)[1] for s, w in zip(shapes, windows, strict=True)])

        steps, done = (
            (training_set.steps(STEPS[0]), training_set.steps(STEPS[1]), training_set.steps(STEPS[2])),
            itertools.count(1),
        )
        first, second = min(96 + len(sources) // 4, 192), min(32 + len(sources) // 4, 100)
        machine = train(data, first, second, steps, rng, lambda: progress(TASK, next(done), sum(steps)))
        aspect = float(aspects.mean()), max(float(aspects.std()), LEAST_ASPECT_SPREAD)
        names = np.resize([shape_set.shapes[k].label for k in sources], VARIATIONS)
        labels = np.unique(names).tolist()
        means = data.mean(0), labels, np.array([data[names == label].mean(0) for label in labels])
        prior = cls(machine, *means, shape_set.size, shape_set.spread, *aspect, Calibration())
        count = min(CALIBRATION_TRIALS, training_set.steps(CALIBRATION_TRIALS))
        trials = [ordered_trial(shape_set, k, rng) for k in np.resize(held, count)]
        return replace(prior, calibration=Calibration.measure(trials, prior.expect([trial.view for trial in trials])))

    def expect(self, views: Sequence[View]) -> list[Expectation]:
        return [self._expect(view) for view in views]

    def match(self, view: View) -> Match:
        """The machine knows no classes, so the label is that of the nearest class mean."""
        box, mirrored, mismatch = self._search(view)
        (seen,), (free,) = self._observe(view, box[None], [mirrored])
        distances = (((1 - free) * self.class_means - seen) ** 2).sum((1, 2))
        return Match(mismatch, self.labels[int(distances.argmin())])

    def _expect(self, view: View) -> Expectation:
        box, mirrored, mismatch = self._search(view)
        seen, free = self._observe(view, box[None], [mirrored])
        field, h2 = self._settle(seen, free, SETTLE, view.label)
        return self._answer(view.in_image(Window.of(box).padded(MARGIN)), mirrored, mismatch, field[0], h2)

    def _answer(self, window: Window, mirrored: bool, mismatch: float, field: Grid, h2: Grid) -> Expectation:
        odds = np.ascontiguousarray(_turned(field, mirrored)) * np.float32(self.calibration.sharpness)
        return Expectation(
            window, odds, odds - UNMARKED, mismatch, partial(self._revise, window, mirrored, mismatch, h2)
        )

    def _revise(self, window: Window, mirrored: bool, mismatch: float, h2: Grid, q: Grid, box: Box) -> Expectation:
        """Lines 3 and 4 of Algorithm 1."""
        v = _turned(_in_window(q, box, window, self.mean.shape), mirrored)
        h1, h2 = self.machine.mean_field(v[None], h2, steps=1)
        return self._answer(window, mirrored, mismatch, self.machine.field(h1)[0], h2)

    def _search(self, view: View) -> tuple[NDArray[np.float64], bool, float]:
        """The best box, whether the shape is mirrored in it, and its mismatch."""
        seen, room = np.array(view.seen, float), np.array(view.room, float)
        free = view.seen != view.room
        sides = view.size / self._fill**0.5 * np.exp(self.size_spread * NORMAL[:POSES, 0])
        talls = np.exp((self.log_aspect + self.aspect_spread * NORMAL[:POSES, 1]) / 2)
        drawn = [
            drawn_box(seen, room, sides[t] * talls[t], sides[t] / talls[t], UNIFORM[t]) for t in range(POSES * free)
        ]
        boxes = np.repeat([seen, *drawn], 2, 0)
        tried = self._judge(view, boxes, [False, True] * (len(boxes) // 2))
        for turn in range(1, ROUNDS if free else 1):
            parents = sorted(tried, key=lambda pose: pose[0])[: POSES // 4] * 4
            moves = (NORMAL * (UNIFORM[:, :4] < 0.6))[turn * POSES :]
            changed = [changed_box(p[1], seen, room, m, turn / ROUNDS) for p, m in zip(parents, moves, strict=False)]
            tried += self._judge(view, np.array(changed), [parent[2] for parent in parents])
        return min(tried, key=lambda pose: pose[0])[1:]

    def _judge(self, view: View, boxes: NDArray, mirrored: list[bool]) -> list[tuple[float, NDArray, bool, float]]:
        """Each pose's energy, box, mirroring and mismatch.

        Energies of the machine in different windows don't compare, so a pose is judged in the image: by the area in
        which the shape that h² stands for contradicts what is seen, and by the class's size and aspect.
        """
        seen, free = self._observe(view, boxes, mirrored)
        _, h2 = self._settle(seen, free, GLANCE, view.label)
        shape = np.repeat(self._mean_of(view.label)[None], len(boxes), 0)
        for _ in range(GLANCE):
            shape = sigmoid(self.machine.field(self.machine.first(self.machine.up(shape), h2)))
        heights, widths = (boxes[:, 2:] - boxes[:, :2]).T
        areas = heights * widths * (1 + 2 * MARGIN) ** 2
        misses = (seen * (1 - shape) + (1 - seen - free) * shape).mean((1, 2)) * areas / view.evidence
        sizes = np.sqrt((seen + free * shape).mean((1, 2)) * areas + 1)
        stretches = abs(np.log(heights / widths) - self.log_aspect)
        energies = misses / TEMPERATURE + surprise(stretches / self.aspect_spread)
        energies += surprise(np.log(sizes / view.size) / self.size_spread)
        misses += np.maximum(stretches - 2 * self.aspect_spread, 0) / 2
        return list(zip(energies.tolist(), boxes, mirrored, misses.tolist(), strict=True))

    def _observe(self, view: View, boxes: NDArray, mirrored: list[bool]) -> tuple[Grid, Grid]:
        """For each pose, the share of each cell of the grid that shows the object, and the share that is covered."""
        windows = (Window.of(box).padded(MARGIN) for box in boxes)
        grids = np.array(
            [*map(_turned, (shares(view.codes, w, self.mean.shape, 4) for w in windows), mirrored, strict=True)]
        )
        return grids[:, SEEN], 1 - grids[:, SEEN] - grids[:, EMPTY]

    def _settle(self, seen: Grid, free: Grid, rounds: int, label: str | None) -> tuple[Grid, Grid]:
        """Mean field over h¹, h² and the covered cells: the log-odds of v, and h²."""
        shape, h2 = self._mean_of(label), None
        for _ in range(rounds):
            h1, h2 = self.machine.mean_field(seen + free * shape, h2, steps=1)
            field = self.machine.field(h1)
            shape = sigmoid(field)
        assert h2 is not None
        return field, h2

    def _mean_of(self, label: str | None) -> Grid:
        """The machine knows no classes, but it settles in the basin that it starts in."""
        return self.class_means[list(self.labels).index(label)] if label and label in self.labels else self.mean

    @property
    def _fill(self) -> float:
        """The share of its box that a shape fills."""
        return float(self.mean.mean()) * (1 + 2 * MARGIN) ** 2 + 1e-3

    def state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> BoltzmannPrior:
        parts: State = {"machine": Machine(**state["machine"]), "calibration": Calibration(**state["calibration"])}
        return cls(**state | parts)


def _turned(grids: Grid, mirrored: bool) -> Grid:
    return grids[..., ::-1] if mirrored else grids


def _in_window(q: Grid, box: Box, window: Window, grid: Frame) -> Grid:
    """A membership over `box`, averaged over the cells of a grid that fills `window`."""
    origin, extent = np.tile(window[:2], 2), np.tile(np.subtract(window[2:], window[:2]), 2)
    fine = spread(
        q, Window.of((np.array(box) - origin) / extent * np.tile(grid, 2) * 2), (2 * grid[0], 2 * grid[1]), 0.0
    )
    return fine.reshape(grid[0], 2, grid[1], 2).mean((1, 3))
