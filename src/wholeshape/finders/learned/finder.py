"""The default finder: pretrained evidence, learned interpretations, their votes, and competition."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import special

from wholeshape.core.contract import Proposal, State
from wholeshape.core.image import RGB
from wholeshape.core.masks import Belief, Box, Frame, Mask
from wholeshape.finders.learned.backbones.features import (
    CELL,
    PATCH,
    TOKEN,
    Features,
    cut,
    normalised,
    resized,
    see_all,
    see_kinds,
    working_frame,
)
from wholeshape.finders.learned.backbones.source import Pretrained
from wholeshape.finders.learned.backbones.weights import Weights
from wholeshape.finders.learned.competition import compete
from wholeshape.finders.learned.edges import snapped
from wholeshape.finders.learned.merging import Candidate, vote, with_foreground
from wholeshape.finders.learned.networks.mask_decoder import MaskDecoder
from wholeshape.finders.learned.networks.pyramid import EvidenceNetwork
from wholeshape.finders.learned.networks.refiner import Refiner
from wholeshape.finders.learned.patches import with_patches
from wholeshape.finders.learned.prompting import FAINT, prompt_objects
from wholeshape.finders.learned.prototypes import Prototypes
from wholeshape.finders.learned.regions import regions

EDGE = 1.5 * CELL  # working pixels around an outline whose colours say where it runs
VISIBILITY_POWER = (
    3  # the power of the share that shows, in a candidate's doubt: a glimpse of an object is unlike any other
)
PARTS = ("network", "decoder", "refiner")


@dataclass(frozen=True, eq=False)
class LearnedFinder:
    pretrained: Pretrained
    digests: dict[str, str]
    """Of the pretrained weights that it was taught with."""
    network: EvidenceNetwork
    mask_decoder: MaskDecoder
    prototypes: Prototypes
    labels: tuple[str, ...]
    scale: float
    """Working pixels to an image pixel."""
    window: int
    """Patches a side around each question."""
    see_through: bool
    cohesion: float
    """The chance that a patch of foreground is one object."""
    bias: float = 0.0
    """Added to the logit of each score, so that 0.5 means even odds."""

    @torch.no_grad()
    def propose(self, rgb: RGB, min_score: float) -> list[Proposal]:
        self.pretrained.require(self.digests)
        frame = rgb.shape[0], rgb.shape[1]
        pixels = normalised(resized(rgb, working_frame(frame, self.scale)), self.pretrained.device)
        kinds = see_kinds(pixels, self.pretrained)
        cells = pixels.shape[1] // CELL, pixels.shape[2] // CELL
        proposals = []
        for region in regions(self.network.objectness(kinds)[0].cpu().numpy()):
            features = see_all(cut(pixels, region, PATCH), cut(kinds, region, 1), self.pretrained)
            corner = region.top * PATCH // CELL, region.left * PATCH // CELL
            for candidate, score, label in self._judged(features):
                if score >= min_score:
                    visible, whole = (
                        _enlarged(b.moved(*corner, cells), frame) for b in (candidate.visible, candidate.whole)
                    )
                    proposals.append(Proposal(snapped(visible, rgb, EDGE / self.scale), score, label, guess=whole))
        return sorted(proposals, key=lambda proposal: -proposal.score)

    def _judged(self, features: Features) -> Iterator[tuple[Candidate, float, str]]:
        """Each candidate in a region, with its score once all have competed, and its class."""
        evidence = self.network(features)
        candidates = vote(prompt_objects(self.mask_decoder, evidence, self.window * PATCH // TOKEN), self.see_through)
        classes = torch.stack([evidence.classes[0], evidence.kinds[0]], 2).softmax(-1).cpu().numpy()
        foreground, named = 1 - classes[..., 0, 0], classes[..., 1:].sum(2)
        candidates = with_patches(candidates, foreground, self.cohesion, self.window * PATCH // CELL)
        scores = [c.support * _over(c.mask, classes[..., 0, 1:]).max() for c in candidates]
        scores = compete([candidate.visible for candidate in candidates], scores, self.see_through)
        doubts = self.prototypes.doubts(features.kinds[0], [candidate.mask for candidate in candidates])
        shown = np.array([c.mask.area / max(c.whole.above().area, c.mask.area) for c in candidates])
        scores = special.expit(special.logit(scores) - doubts * shown**VISIBILITY_POWER + self.bias).tolist()
        labels = [self.labels[_over(candidate.mask, named).argmax()] for candidate in candidates]
        return zip(with_foreground(candidates, scores, foreground), scores, labels, strict=True)

    def state(self) -> State:
        parts = self.network.state_dict(), self.mask_decoder.weights.tensors, self.mask_decoder.refiner.state_dict()
        return {
            "pretrained": self.digests,
            **{
                part: {name: t.float().numpy(force=True) for name, t in ts.items()}
                for part, ts in zip(PARTS, parts, strict=True)
            },
            "prototypes": self.prototypes.vectors.numpy(),
            "labels": self.labels,
            "settings": {
                "scale": self.scale,
                "window": self.window,
                "see_through": self.see_through,
                "cohesion": self.cohesion,
                "bias": self.bias,
            },
        }

    @classmethod
    def from_state(cls, state: State, pretrained: Pretrained) -> LearnedFinder:
        tensors = {
            part: {
                name: torch.tensor(a, dtype=pretrained.dtype, device=pretrained.device)
                for name, a in state[part].items()
            }
            for part in PARTS
        }
        network, refiner = EvidenceNetwork(len(state["labels"])), Refiner()
        network.load_state_dict(tensors["network"], assign=True)
        refiner.load_state_dict(tensors["refiner"], assign=True)
        mask_decoder = MaskDecoder(Weights(tensors["decoder"]), refiner)
        prototypes, labels = Prototypes(torch.tensor(state["prototypes"])), tuple(state["labels"])
        return cls(pretrained, state["pretrained"], network, mask_decoder, prototypes, labels, **state["settings"])


def _over(mask: Mask, values: NDArray[np.float32]) -> Any:
    return values[mask.box.slices][mask.values].mean(0, dtype=float)


def _enlarged(belief: Belief, frame: Frame) -> Belief:
    """From the grid of cells to the image's pixels. Logits interpolate to straighter edges than probabilities."""
    if not belief:
        return Belief.blank(frame)
    cells = belief.box.grown(1) & Box.of(belief.frame)
    logits = special.logit(np.clip(belief.window(cells), FAINT / 2, 1 - FAINT / 2))
    corner = []
    for axis in (0, 1):
        ratio = frame[axis] / belief.frame[axis]
        pixels = np.arange(int(cells[axis] * ratio), min(int(np.ceil(cells[axis + 2] * ratio)), frame[axis]))
        places = np.clip((pixels + 0.5) / ratio - 0.5 - cells[axis], 0, cells.shape[axis] - 1)
        weights = np.maximum(1 - np.abs(places[:, None] - np.arange(cells.shape[axis])), 0).astype(np.float32)
        logits = (weights @ logits).T
        corner.append(int(pixels[0]))
    values = special.expit(logits)
    return Belief.from_crop(values * (values > FAINT), corner[0], corner[1], frame)
