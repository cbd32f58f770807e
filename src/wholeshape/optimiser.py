"""How the networks learn: Muon for their filters and Adam for the rest, on float32 copies of their weights."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from wholeshape.devices import fast_dtype

MOMENTUM = 0.9
BETAS = (0.9, 0.98)
NARROWEST = 16  # rows and columns of a filter bank that is worth making orthogonal
ROUNDS = 4
QUINTIC = (3.4445, -4.775, 2.0315)  # the Newton–Schulz step that raises small singular values fastest


class Rates(NamedTuple):
    """A group of weights and its highest learning rates. Without a rate for `filters`, Adam takes them too."""

    weights: Iterable[Tensor]
    filters: float
    others: float


class Learner:
    """The weights may be in bfloat16, in which a small step would be rounded away."""

    def __init__(self, groups: Sequence[Rates]) -> None:
        self._groups = [[(weight, weight.detach().float()) for weight in group.weights] for group in groups]
        self._filters: list[tuple[Tensor, Tensor, float]] = []
        others: list[dict[str, Any]] = []
        for group, pairs in zip(groups, self._groups, strict=True):
            others.append({"params": [], "highest": group.others})
            for weight, exact in pairs:
                weight.requires_grad_()
                if group.filters and _is_filter_bank(exact):
                    self._filters.append((exact, torch.zeros_like(exact), group.filters))
                else:
                    others[-1]["params"].append(exact)
        self._adam = torch.optim.Adam(others, betas=BETAS, fused=True)

    def learn(self, loss: Tensor, pace: float) -> None:
        """One step down the loss, at this share of the highest rates."""
        loss.backward()
        with torch.no_grad():
            for pairs in self._groups:
                for weight, exact in pairs:
                    exact.grad, weight.grad = None if weight.grad is None else weight.grad.float(), None
                torch.nn.utils.clip_grad_norm_([exact for _, exact in pairs], 1, foreach=True)
            for group in self._adam.param_groups:
                group["lr"] = pace * group["highest"]
            self._adam.step()
            for exact, velocity, rate in self._filters:
                if exact.grad is not None:
                    ahead = exact.grad.add(velocity.mul_(MOMENTUM).add_(exact.grad), alpha=MOMENTUM)
                    exact.sub_(_orthogonalised(ahead.flatten(1)).reshape(exact.shape), alpha=pace * rate)
            for pairs in self._groups:
                for weight, exact in pairs:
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
