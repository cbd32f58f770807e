"""One step of teaching the evidence network and the mask decoder together, on windows of composed scenes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from wholeshape.core.masks import Box, Frame
from wholeshape.finders.learned.backbones.features import CELL, PATCH, PATCH_CELLS, TOKEN, Features, cut, joined
from wholeshape.finders.learned.candidates import Place
from wholeshape.finders.learned.losses import dense_loss, mask_losses
from wholeshape.finders.learned.networks.mask_decoder import MaskDecoder
from wholeshape.finders.learned.networks.pyramid import Evidence, EvidenceNetwork
from wholeshape.finders.learned.synthesis.targets import FINE, KNOWN, SEEDS, SHARES, Sample
from wholeshape.neural.optimiser import Rates

# For Muon and for Adam.
NEW_RATES = (0.02, 4e-3)
TUNING_RATES = (0, 1e-4)  # SAM's decoder must not forget
FROZEN = ("positional", ".mlp.")  # half of the decoder's weights, which cost more to tune than they give
CHECK_AT = 0.8  # of the steps
# The share of the highest rates after each share of the steps. It is low by the check, so that the check holds.
SCHEDULE = (0, 0.05, 0.45, CHECK_AT, 1), (0, 1, 1, 0.25, 0)
PATCHES = 400  # in all the windows of one step
MOST_WINDOWS = 4
DROPOUT = 0.3  # of the frozen features' channels
PROMPTS = 4  # in each window
FRINGE_CHANCE = 0.1  # against 1 at an object's core: leftover legs and slivers get asked about too
STRAY_CHANCE = 0.5  # of a window's last question being on background, if the evidence takes some for an object


@dataclass(frozen=True)
class Networks:
    """All of a finder that learns."""

    network: EvidenceNetwork
    mask_decoder: MaskDecoder

    @cached_property
    def groups(self) -> list[Rates]:
        tensors = self.mask_decoder.weights.tensors
        tuned = [tensor for name, tensor in tensors.items() if not any(part in name for part in FROZEN)]
        new = [*self.network.parameters(), *self.mask_decoder.refiner.parameters()]
        return [Rates(new, *NEW_RATES), Rates(tuned, *TUNING_RATES)]

    @property
    def weights(self) -> list[Tensor]:
        return [weight for group in self.groups for weight in group.weights]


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
        dense = torch.cat(
            [cut(e.dense, window, PATCH_CELLS) for e, window in zip(samples, windows, strict=True)]
        ).float()
        evidence = networks.network(features, self._kept(features))
        fooled = (1 - evidence.classes.detach().softmax(-1)[..., 0]) * (dense[..., SHARES][..., 0] == 1)
        fooled *= dense[..., KNOWN]

        views = [
            _View(sample, window, seeds.numpy(), stray.numpy(), self.rng)
            for sample, window, seeds, stray in zip(
                samples, windows, dense[..., SEEDS].cpu(), fooled.cpu(), strict=True
            )
        ]
        return dense_loss(evidence, dense) + self._decoded(networks, evidence, views)

    def _decoded(self, networks: Networks, evidence: Evidence, views: Sequence[_View]) -> Tensor:
        places = [view.places() for view in views]
        points = (np.concatenate(places) + self.rng.uniform(0.01, 0.99, (len(views) * PROMPTS, 2))) * CELL / TOKEN
        maps = [m.repeat_interleave(PROMPTS, 0) for m in evidence.maps]
        masks, quality = networks.mask_decoder(maps, evidence.seeds.new_tensor(points))
        within = self.rng.integers(CELL // FINE, size=2).tolist()
        answers = [
            view.sample.answer(view.owners[place], Box(*(edge * PATCH for edge in view.window)), within)
            for view, some in zip(views, places, strict=True)
            for place in some
        ]
        return mask_losses(masks, quality, torch.stack(answers).to(masks.device), within).mean()

    def _kept(self, features: Features) -> list[Tensor]:
        """Dropout of whole channels: with so few examples, no one feature may be relied on."""
        draws = (self.rng.random((len(m), 1, 1, m.shape[3])) >= DROPOUT for m in features[:4])
        return [features.patch_tokens.new_tensor(draw / (1 - DROPOUT)) for draw in draws]

    def _shape(self, sample: Sample) -> Frame:
        height, width = sample.features.grid
        return min(height, self.side), min(width, self.side)

    def _window(self, sample: Sample) -> Box:
        middle = self.rng.uniform(0, sample.features.grid)
        if sample.instances:
            box = sample.instances[self.rng.integers(len(sample.instances))].visible.box
            middle = self.rng.uniform(box[:2], box[2:]) / PATCH
        return Box.centred(middle, self._shape(sample), sample.features.grid)


@dataclass(frozen=True)
class _View:
    """A window of a sample, in patches, with its seed values and how far background is taken for an object."""

    sample: Sample
    window: Box
    seeds: np.ndarray
    strays: np.ndarray
    rng: np.random.Generator

    @property
    def owners(self) -> np.ndarray:
        return self.sample.owners[Box(*(edge * PATCH_CELLS for edge in self.window)).slices]

    def places(self) -> list[Place]:
        """Cells on different objects, as far as there are enough, which are drawn by their size."""
        owners = self.owners
        present, areas = np.unique(owners[owners >= 0], return_counts=True)
        chosen = present[np.argsort(-(self.rng.random(len(present)) ** (areas**-0.5)))]
        chances = [(owners == owner) * (self.seeds + FRINGE_CHANCE) for owner in np.resize(chosen, PROMPTS)]
        strays = self.strays**4 + 1e-9 * (owners < 0)
        if not len(present):
            chances = [strays] * PROMPTS
        elif self.strays.max() > 0.5 and self.rng.random() < STRAY_CHANCE:
            chances[-1] = strays
        totals = (np.cumsum(chance, dtype=float) for chance in chances)
        return [divmod(int(np.searchsorted(t, t[-1] * self.rng.random())), owners.shape[1]) for t in totals]
