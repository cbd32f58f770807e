"""How the networks learn: Muon for their filters and Adam for the rest, on float32 copies of their weights."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from itertools import cycle
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from wholeshape.neural.devices import fast_dtype

MOMENTUM = 0.9
BETAS = (0.9, 0.98)
NARROWEST = 16  # rows and columns of a filter bank that is worth making orthogonal
ROUNDS = 4
QUINTIC = (3.4445, -4.775, 2.0315)  # the Newton–Schulz step that raises small singular values fastest


class Rates(NamedTuple):
    """A group of weights and its highest learning rates. Without a rate for `filters`, Adam takes them too."""

    weights: Sequence[Tensor]
    filters: float
    others: float


class Trainable(Protocol):
    @property
    def weights(self) -> Sequence[Tensor]:
        """In the order of the learner's groups."""


class Learner:
    """The weights may be in bfloat16, in which a small step would be rounded away."""

    def __init__(self, groups: Sequence[Rates]) -> None:
        self._weights = [weight.requires_grad_() for group in groups for weight in group.weights]
        self._groups = [[weight.detach().to(torch.float32, copy=True) for weight in group.weights] for group in groups]
        self._exact = [exact for group in self._groups for exact in group]
        self._filters: list[tuple[Tensor, Tensor, float]] = []
        others: list[dict[str, Any]] = []
        for group, exacts in zip(groups, self._groups, strict=True):
            others.append({"params": [], "highest": group.others})
            for exact in exacts:
                if group.filters and _is_filter_bank(exact):
                    self._filters.append((exact, torch.zeros_like(exact), group.filters))
                else:
                    others[-1]["params"].append(exact)
        self._adam = torch.optim.Adam(others, betas=BETAS, fused=True)

    def learn(self, loss: Tensor, pace: float) -> None:
        """One step down the loss, at this share of the highest rates."""
        loss.backward()
        self._update(self._weights, pace)

    def learn_in_turns[P: Trainable](
        self, twins: Sequence[P], steps: Iterable[tuple[Callable[[P], Tensor], float]], pool: Executor
    ) -> Iterator[None]:
        """Take each (loss, pace) step on the next of several copies of the networks, and yield as each ends.

        The operations of one step are too small to keep several cores busy, so the steps overlap. Updates keep their
        order, and a gradient always lacks those of the other twins' last steps, however many threads there are.
        """

        def take(twin: P, loss: Callable[[P], Tensor], pace: float, before: Future[None] | None) -> None:
            with torch.enable_grad():
                loss(twin).backward()
            if before:
                before.result()
            self._update(twin.weights, pace)

        running: deque[Future[None]] = deque()
        for twin, step in zip(cycle(twins), steps, strict=False):
            if len(running) == len(twins):
                yield running.popleft().result()
            running.append(pool.submit(take, twin, *step, running[-1] if running else None))
        yield from (step.result() for step in running)
        for twin in twins:
            self._hand_to(twin.weights)

    @torch.no_grad()
    def _update(self, weights: Sequence[Tensor], pace: float) -> None:
        for weight, exact in zip(weights, self._exact, strict=True):
            exact.grad, weight.grad = None if weight.grad is None else weight.grad.float(), None
        for group in self._groups:
            torch.nn.utils.clip_grad_norm_(group, 1, error_if_nonfinite=True)
        for settings in self._adam.param_groups:
            settings["lr"] = pace * settings["highest"]
        self._adam.step()
        for exact, velocity, rate in self._filters:
            if exact.grad is not None:
                ahead = exact.grad.add(velocity.mul_(MOMENTUM).add_(exact.grad), alpha=MOMENTUM)
                exact.sub_(_orthogonalised(ahead.flatten(1)).reshape(exact.shape), alpha=pace * rate)
        self._hand_to(weights)

    @torch.no_grad()
    def _hand_to(self, weights: Sequence[Tensor]) -> None:
        for weight, exact in zip(weights, self._exact, strict=True):
            weight.copy_(exact)


def _is_filter_bank(weight: Tensor) -> bool:
    return weight.ndim > 1 and min(weight.flatten(1).shape) >= NARROWEST


def _orthogonalised(update: Tensor) -> Tensor:
    """Muon's update (Jordan et al. 2024), which in a few hundred steps gets much further than Adam's.

    Torch's own takes only matrices, and always computes in bfloat16, which many CPUs lack.
    """
    if update.shape[0] > update.shape[1]:
        return _orthogonalised(update.T).T
    update = (update / (update.norm() + 1e-12)).to(fast_dtype(update.device.type))
    for _ in range(ROUNDS):
        gram = update @ update.T
        update = torch.addmm(
            update, torch.addmm(gram, gram, gram, beta=QUINTIC[1], alpha=QUINTIC[2]), update, beta=QUINTIC[0]
        )
    return update
