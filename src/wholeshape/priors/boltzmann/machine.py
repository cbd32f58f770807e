"""The Shape Boltzmann Machine (Eslami et al. 2012), as §4.1 of Kihara et al. uses it.

The visible units v are a grid, cut into four patches that overlap by d cells. Each patch has its own quarter of the
first hidden layer h¹, and all four share W¹. The second layer h² sees all of h¹. Arrays have the batch first.
"""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

import numpy as np

from wholeshape.core.masks import Frame
from wholeshape.priors.window import Grid

OVERLAP = 4
"""d"""
PATCHES = 4
BATCH = 64
MEAN_FIELD_STEPS = 3
# The root mean square of a step, in the three phases: the paper gives no rates.
RATES = (0.004, 0.004, 0.0004)


def sigmoid(x: Grid) -> Grid:
    return np.tanh(x * np.float32(0.5)) * np.float32(0.5) + np.float32(0.5)


def bernoulli(probabilities: Grid, rng: np.random.Generator) -> Grid:
    return (rng.random(probabilities.shape, np.float32) < probabilities).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Machine:
    """θ. `w1` is patch cells × h¹/4, `w2` is h¹ × h², and `b` has the grid's shape, whose sides are even."""

    w1: Grid
    w2: Grid
    b: Grid
    c1: Grid
    c2: Grid

    @classmethod
    def untaught(cls, mean: Grid, first: int, second: int, rng: np.random.Generator) -> Machine:
        """Small random weights, and the biases that give this mean shape. `first` counts h¹ for one patch."""
        rows, columns = _patch(mean.shape)
        w1 = 0.01 * rng.standard_normal((rows * columns, first), np.float32)
        w2 = 0.01 * rng.standard_normal((PATCHES * first, second), np.float32)
        mean = mean.clip(0.01, 0.99)
        return cls(w1, w2, np.log(mean / (1 - mean)), np.zeros(len(w2), np.float32), np.zeros(second, np.float32))

    def patches(self, v: Grid) -> Grid:
        """(batch · 4) × patch cells: the v_k."""
        return np.stack([v[:, rows, columns] for rows, columns in self._places()], 1).reshape(-1, len(self.w1))

    def up(self, v: Grid) -> Grid:
        """vᵀW̃¹ (eq. 3)."""
        return (self.patches(v) @ self.w1).reshape(len(v), -1)

    def field(self, h1: Grid) -> Grid:
        """W̃¹h¹ + b: the log-odds of v given h¹ (eq. 7)."""
        parts = (h1.reshape(-1, self.w1.shape[1]) @ self.w1.T).reshape(len(h1), PATCHES, *_patch(self.b.shape))
        total = np.repeat(self.b[None], len(h1), 0)
        for k, (rows, columns) in enumerate(self._places()):
            total[:, rows, columns] += parts[:, k]
        return total

    def first(self, up: Grid, h2: Grid) -> Grid:
        """p(h¹ | v, h²) (eq. 5), from `up(v)`."""
        return sigmoid(up + h2 @ self.w2.T + self.c1)

    def second(self, h1: Grid) -> Grid:
        """p(h² | h¹) (eq. 6)."""
        return sigmoid(h1 @ self.w2 + self.c2)

    def energy(self, v: Grid, h1: Grid, h2: Grid) -> Grid:
        """Eq. 2."""
        return -((self.up(v) + self.c1 + h2 @ self.w2.T) * h1).sum(1) - (v * self.b).sum((1, 2)) - h2 @ self.c2

    def mean_field(self, v: Grid, h2: Grid | None = None, steps: int = MEAN_FIELD_STEPS) -> tuple[Grid, Grid]:
        """The means of h¹ and h² given v (lines 3 and 4 of Algorithm 1), starting from `h2` if there is one."""
        up = self.up(v)
        h2 = self.second(sigmoid(up + self.c1)) if h2 is None else h2
        for _ in range(steps):
            h1 = self.first(up, h2)
            h2 = self.second(h1)
        return h1, h2

    def gibbs(self, v: Grid, h2: Grid, rng: np.random.Generator) -> tuple[Grid, Grid, Grid]:
        """The next v, h¹ and h² of a chain."""
        h1 = bernoulli(self.first(self.up(v), h2), rng)
        return bernoulli(sigmoid(self.field(h1)), rng), h1, bernoulli(self.second(h1), rng)

    def sample(self, count: int, rng: np.random.Generator, steps: int = 500) -> Grid:
        """`count` shapes from eq. 4, each the end of its own chain."""
        v = bernoulli(np.repeat(sigmoid(self.b)[None], count, 0), rng)
        h2 = bernoulli(self.mean_field(v)[1], rng)
        for _ in range(steps):
            v, _, h2 = self.gibbs(v, h2, rng)
        return v

    def statistics(self, v: Grid, h1: Grid, h2: Grid) -> list[Grid]:
        """The mean of −∂E/∂θ, in the order of the fields. Data's less the model's is the likelihood's gradient."""
        w1 = self.patches(v).T @ h1.reshape(-1, self.w1.shape[1])
        return [w1 / len(v), h1.T @ h2 / len(v), v.mean(0), h1.mean(0), h2.mean(0)]

    def _places(self) -> Iterator[tuple[slice, slice]]:
        rows, columns = _patch(self.b.shape)
        for vertical in slice(rows), slice(-rows, None):
            for horizontal in slice(columns), slice(-columns, None):
                yield vertical, horizontal


def _patch(shape: Frame) -> Frame:
    return (shape[0] + OVERLAP) // 2, (shape[1] + OVERLAP) // 2


def train(
    shapes: Grid,
    first: int,
    second: int,
    steps: tuple[int, int, int],
    rng: np.random.Generator,
    tick: Callable[[], None],
) -> Machine:
    """Pre-train each layer as a restricted machine, then both together (Salakhutdinov and Hinton 2009).

    `shapes` is count × rows × columns, and `steps` counts the batches of the three phases. The steps are taken in
    centred coordinates (Montavon and Müller 2012), which changes the path but not the model.
    """
    machine = Machine.untaught(shapes.mean(0), first, second, rng)
    machine.c1[:] -= machine.up(shapes.mean(0, keepdims=True))[0] + 1
    phases = _first_layer, _second_layer, _both_layers
    for phase, count, rate in zip(phases, steps, RATES, strict=True):
        _ascend(machine, phase(machine, shapes, rng), count, rate, tick)
    return machine


States = Generator[tuple[tuple[Grid, Grid, Grid], tuple[Grid, Grid, Grid]]]
"""For each step, (v, h¹, h²) under the data and under the model."""


def _first_layer(machine: Machine, shapes: Grid, rng: np.random.Generator) -> States:
    """Contrastive divergence between v and h¹, with h² switched off."""
    off = np.zeros((BATCH, len(machine.c2)), np.float32)
    while True:
        v = shapes[rng.integers(len(shapes), size=BATCH)]
        h1 = sigmoid(machine.up(v) + machine.c1)
        dream = sigmoid(machine.field(bernoulli(h1, rng)))
        yield (v, h1, off), (dream, sigmoid(machine.up(dream) + machine.c1), off)


def _second_layer(machine: Machine, shapes: Grid, rng: np.random.Generator) -> States:
    """Contrastive divergence between h¹ and h², with the first layer held."""
    codes = sigmoid(machine.up(shapes) + machine.c1)
    mean = codes.mean(0).clip(0.01, 0.99)
    off = np.zeros((BATCH, *machine.b.shape), np.float32)
    # This machine has biases for h¹ of its own, which stand in for the input from below.
    below = machine.c1.copy()
    machine.c1[:] = np.log(mean / (1 - mean))
    try:
        while True:
            h1 = codes[rng.integers(len(codes), size=BATCH)]
            h2 = machine.second(h1)
            dream = sigmoid(bernoulli(h2, rng) @ machine.w2.T + machine.c1)
            yield (off, h1, h2), (off, dream, machine.second(dream))
    finally:
        # Each machine has given h¹ its whole input, so joined they would count it twice: each gives half.
        machine.w2[:] *= 0.5
        machine.c2[:] += mean @ machine.w2
        machine.c1[:] = below - machine.second(codes).mean(0) @ machine.w2.T


def _both_layers(machine: Machine, shapes: Grid, rng: np.random.Generator) -> States:
    """Mean field for the data, and persistent chains for the model."""
    chain = shapes[rng.integers(len(shapes), size=BATCH)]
    top = machine.mean_field(chain)[1]
    while True:
        v = shapes[rng.integers(len(shapes), size=BATCH)]
        chain, _, top = machine.gibbs(chain, top, rng)
        yield (v, *machine.mean_field(v)), (chain, machine.first(machine.up(chain), top), top)


def _ascend(machine: Machine, states: States, steps: int, rate: float, tick: Callable[[], None]) -> None:
    """Climb the likelihood by steps scaled as in RMSProp, at a rate that falls to zero."""
    parameters = machine.w1, machine.w2, machine.b, machine.c1, machine.c2
    scales = [0.0] * len(parameters)
    for step in range(steps):
        data, model = next(states)
        means = [layer.mean(0, keepdims=True) for layer in data]
        positive, negative = (
            machine.statistics(*(a - m for a, m in zip(s, means, strict=True))) for s in (data, model)
        )
        changes = []
        for k, (toward, away) in enumerate(zip(positive, negative, strict=True)):
            gradient = toward - away
            scales[k] += (float(np.vdot(gradient, gradient)) / gradient.size - scales[k]) / min(step + 1, 100)
            changes.append(gradient * np.float32(rate * (1 - step / steps) / (scales[k] ** 0.5 + 1e-12)))
        # From centred coordinates back to those of eq. 2.
        change = Machine(*changes)
        v, h1, h2 = means
        change.c1[:] -= change.up(v)[0] + h2[0] @ change.w2.T
        change.c2[:] -= h1[0] @ change.w2
        change.b[:] = 2 * change.b - change.field(h1)[0]
        for parameter, delta in zip(parameters, changes, strict=True):
            parameter += delta
        tick()
    states.close()
