"""One step of teaching the evidence network and the mask_decoder together, on windows of composed scenes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from wholeshape.core.masks import Box, Frame
from wholeshape.finders.learned.backbones.features import CELL, PATCH, TOKEN, Features, cut, joined
from wholeshape.finders.learned.networks.mask_decoder import Answers, MaskDecoder
from wholeshape.finders.learned.networks.pyramid import Evidence, EvidenceNetwork
from wholeshape.finders.learned.synthesis.targets import FINE, KNOWN, SEEDS, SHARES, Sample
from wholeshape.neural.optimiser import Rates

# For Muon and for Adam.
NEW_RATES = (0.02, 4e-3)
TUNING_RATES = (0, 1e-4)  # SAM's decoder must not forget
WARM_UP = 0.05  # of the steps
PATCHES = 400  # in all the windows of one step
MOST_WINDOWS = 4
DROPOUT = 0.3  # of the frozen features' channels
QUESTIONS = 4  # for each window
CELLS = PATCH // CELL
FRINGE_CHANCE = 0.1  # against 1 at an object's core: leftover legs and slivers get asked about too
STRAY_CHANCE = 0.5  # of a window's last question being on background, if the evidence takes some for an object


@dataclass(frozen=True)
class Networks:
    """All of a finder that learns."""

    network: EvidenceNetwork
    mask_decoder: MaskDecoder

    @cached_property
    def groups(self) -> list[Rates]:
        tuned = [tensor for name, tensor in self.mask_decoder.weights.tensors.items() if "positional" not in name]
        new = [*self.network.parameters(), *self.mask_decoder.refiner.parameters()]
        return [Rates(new, *NEW_RATES), Rates(tuned, *TUNING_RATES)]

    @property
    def weights(self) -> list[Tensor]:
        return [weight for group in self.groups for weight in group.weights]


def pace(done: float) -> float:
    """The share of the highest rates when this share of the steps is over. They fall to zero in the second half."""
    return min(done / WARM_UP, 1, 2 * (1 - done))


@dataclass(frozen=True)
class Step:
    """Called with the networks, it gives their loss on windows of a few of the samples."""

    samples: Sequence[Sample]
    side: int
    """Of a window, in patches."""
    rng: np.random.Generator

    def __call__(self, networks: Networks) -> Tensor:
        shape = self._shape(self.samples[int(self.rng.integers(len(self.samples)))])
        alike = [sample for sample in self.samples if self._shape(sample) == shape]
        chosen = self.rng.integers(len(alike), size=min(round(PATCHES / math.prod(shape)), MOST_WINDOWS))
        return self._loss(networks, [alike[i] for i in chosen])

    def _loss(self, networks: Networks, samples: Sequence[Sample]) -> Tensor:
        windows = [self._window(sample) for sample in samples]
        features = joined([e.features.crop(window) for e, window in zip(samples, windows, strict=True)])
        dense = torch.cat([cut(e.dense, window, CELLS) for e, window in zip(samples, windows, strict=True)]).float()
        evidence = networks.network(features, self._kept(features))
        fooled = (1 - evidence.classes.detach().softmax(-1)[..., 0]) * (dense[..., SHARES][..., 0] == 1)
        fooled *= dense[..., KNOWN]

        points, answers, within = [], [], self.rng.integers(CELL // FINE, size=2).tolist()
        for sample, window, seeds, stray in zip(samples, windows, dense[..., SEEDS].cpu(), fooled.cpu(), strict=True):
            owners = sample.owners[Box(*(edge * CELLS for edge in window)).slices]
            for place in self._questions(owners, seeds.numpy(), stray.numpy()):
                points.append((np.array(place) + self.rng.random(2)) * CELL / TOKEN)
                answers.append(sample.answer(owners[place], Box(*(edge * PATCH for edge in window)), within))
        maps = [m.repeat_interleave(QUESTIONS, 0) for m in evidence.maps]
        guesses = networks.mask_decoder(maps, dense.new_tensor(np.array(points)))
        answered = _answer_loss(guesses, torch.stack(answers).to(dense.device), within)
        return _evidence_loss(evidence, dense) + answered

    def _kept(self, features: Features) -> list[Tensor]:
        """Dropout of whole channels: with so few examples, no one feature may be relied on."""
        draws = (self.rng.random((len(m), 1, 1, m.shape[3])) >= DROPOUT for m in features[:4])
        return [features.kinds.new_tensor(draw / (1 - DROPOUT)) for draw in draws]

    def _shape(self, sample: Sample) -> Frame:
        height, width = sample.features.grid
        return min(height, self.side), min(width, self.side)

    def _window(self, sample: Sample) -> Box:
        middle = self.rng.uniform(0, sample.features.grid)
        if sample.instances:
            box = sample.instances[self.rng.integers(len(sample.instances))].visible.box
            middle = self.rng.uniform(box[:2], box[2:]) / PATCH
        return Box.centred(middle, self._shape(sample), sample.features.grid)

    def _questions(self, owners: np.ndarray, seeds: np.ndarray, stray: np.ndarray) -> list[tuple[int, int]]:
        """Places on different objects, as far as there are enough, with the better seen ones more often."""
        present, areas = np.unique(owners[owners >= 0], return_counts=True)
        chosen = present[np.argsort(-(self.rng.random(len(present)) ** (1 / np.sqrt(areas))))]
        chances = [(owners == owner) * (seeds + FRINGE_CHANCE) for owner in np.resize(chosen, QUESTIONS)]
        strays = stray**4 + 1e-9 * (owners < 0)
        if not len(present):
            chances = [strays] * QUESTIONS
        elif stray.max() > 0.5 and self.rng.random() < STRAY_CHANCE:
            chances[-1] = strays
        totals = (np.cumsum(chance, dtype=float) for chance in chances)
        return [divmod(int(np.searchsorted(t, t[-1] * self.rng.random())), owners.shape[1]) for t in totals]


def _evidence_loss(evidence: Evidence, dense: Tensor) -> Tensor:
    known, seeds, shares = dense[..., KNOWN], dense[..., SEEDS], dense[..., SHARES]
    surprise = -(shares * (evidence.classes.log_softmax(-1) + evidence.kinds.log_softmax(-1))).sum(-1)
    misplaced = F.binary_cross_entropy_with_logits(evidence.seeds[..., 0], seeds, reduction="none")
    # Relative to the objects' area, so that sparse objects teach as much as large ones.
    return (known * (surprise + misplaced)).sum() / ((1 - shares[..., 0]).sum() + 0.05 * known.numel())


def _answer_loss(guesses: Answers, answers: Tensor, within: Sequence[int]) -> Tensor:
    truth, weight = answers.unbind(1)
    fine = F.interpolate(guesses.masks, scale_factor=CELL / FINE, mode="bilinear")
    logits = fine[..., within[0] :: CELL // FINE, within[1] :: CELL // FINE].contiguous()
    belief, area = logits.sigmoid() * weight, (truth * weight).sum((2, 3))
    shared, claimed = (belief * truth).sum((2, 3)), belief.sum((2, 3))
    wrong = F.binary_cross_entropy_with_logits(logits, truth, weight, reduction="none").sum((2, 3))
    masks = (wrong / (area + claimed.detach() + 1) + 1 - (shared + 1) / (area + claimed - shared + 1)).mean()
    with torch.no_grad():
        hard = (logits > 0) * weight
        shared = (hard * truth).sum((2, 3))
        iou = (shared / (area + hard.sum((2, 3)) - shared + 1)).mean(1)
    return 2 * masks + F.binary_cross_entropy_with_logits(guesses.quality, iou) / 2
