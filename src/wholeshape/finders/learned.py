"""The default finder: pretrained evidence, learned interpretations, their votes, and competition."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import special

from wholeshape.competition.explanation import compete
from wholeshape.core.contract import Proposal, State
from wholeshape.core.image import RGB
from wholeshape.core.masks import Belief, Box, Frame
from wholeshape.evidence.features import PATCH, TOKEN, extract, resized, working_frame
from wholeshape.evidence.network import EvidenceNetwork
from wholeshape.interpretations.asking import FAINT, ask
from wholeshape.pretrained.source import Pretrained
from wholeshape.pretrained.weights import Weights
from wholeshape.votes.agreement import Candidate, vote


@dataclass(frozen=True, eq=False)
class LearnedFinder:
    pretrained: Pretrained
    digests: dict[str, str]
    """Of the pretrained weights that it was taught with."""
    network: EvidenceNetwork
    interpreter: Weights
    labels: tuple[str, ...]
    scale: float
    """Working pixels to an image pixel."""
    window: int
    """Patches a side around each question."""
    see_through: bool
    bias: float = 0.0
    """Added to the logit of each score, so that 0.5 means even odds."""

    @torch.no_grad()
    def propose(self, rgb: RGB, min_score: float) -> list[Proposal]:
        self.pretrained.require(self.digests)
        frame = rgb.shape[0], rgb.shape[1]
        evidence = self.network(extract(resized(rgb, working_frame(frame, self.scale)), self.pretrained))
        candidates = vote(ask(self.interpreter, evidence, self.window * PATCH // TOKEN))

        classes = torch.stack([evidence.classes[0], evidence.kinds[0]], 2).softmax(-1).cpu().numpy()
        shares = [classes[c.mask.box.slices][c.mask.values].mean(0) for c in candidates]
        scores = [_score(c, s) for c, s in zip(candidates, shares, strict=True)]
        scores = compete([c.mask for c in candidates], scores, self.see_through)
        scores = special.expit(special.logit(scores) + self.bias).tolist()

        proposals = []
        for candidate, share, score in zip(candidates, shares, scores, strict=True):
            if score >= min_score:
                label = self.labels[share[:, 1:].sum(0).argmax()]
                visible, whole = _enlarged(candidate.visible, frame), _enlarged(candidate.whole, frame)
                proposals.append(Proposal(visible, score, label, guess=whole))
        return sorted(proposals, key=lambda proposal: -proposal.score)

    def state(self) -> State:
        return {
            "pretrained": self.digests,
            "network": {name: tensor.numpy(force=True) for name, tensor in self.network.state_dict().items()},
            "interpreter": {name: tensor.numpy(force=True) for name, tensor in self.interpreter.tensors.items()},
            "labels": self.labels,
            "settings": {
                "scale": self.scale,
                "window": self.window,
                "see_through": self.see_through,
                "bias": self.bias,
            },
        }

    @classmethod
    def from_state(cls, state: State, pretrained: Pretrained) -> LearnedFinder:
        learned, tuned = (
            {name: torch.tensor(array, device=pretrained.device) for name, array in state[part].items()}
            for part in ("network", "interpreter")
        )
        network = EvidenceNetwork(len(state["labels"]))
        network.load_state_dict(learned, assign=True)
        return cls(
            pretrained, state["pretrained"], network, Weights(tuned), tuple(state["labels"]), **state["settings"]
        )


def _score(candidate: Candidate, shares: NDArray[np.float32]) -> float:
    return float(candidate.quality * candidate.agreement**0.3 * (1 - shares[0, 0]) ** 0.5)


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
