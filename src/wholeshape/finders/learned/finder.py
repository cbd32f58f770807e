"""The default finder: evidence says where to prompt SAM's decoder, its answers vote, and the candidates compete."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import special
from torch import Tensor

from wholeshape.core.contract import LOWEST_SCORE, Findings, Proposal, State
from wholeshape.core.image import RGB, Image
from wholeshape.core.masks import Belief, Box, Frame
from wholeshape.core.training import Traits
from wholeshape.finders.learned.backbones.features import (
    CELL,
    PATCH,
    PATCH_CELLS,
    TOKEN,
    Features,
    cut,
    encode_image,
    encode_patches,
    normalised,
    resized,
    working_frame,
)
from wholeshape.finders.learned.backbones.source import Pretrained
from wholeshape.finders.learned.backbones.weights import Weights
from wholeshape.finders.learned.candidates import FAINT, Candidate, merged
from wholeshape.finders.learned.competition import compete
from wholeshape.finders.learned.edges import snapped
from wholeshape.finders.learned.foreground import with_foreground
from wholeshape.finders.learned.geometry import LIKELY, STEP, Geometry, confidence
from wholeshape.finders.learned.levels import joined
from wholeshape.finders.learned.networks.mask_decoder import MaskDecoder
from wholeshape.finders.learned.networks.pyramid import EvidenceNetwork
from wholeshape.finders.learned.networks.refiner import Refiner
from wholeshape.finders.learned.novelty import Memory
from wholeshape.finders.learned.patches import with_patches
from wholeshape.finders.learned.prompting import prompted
from wholeshape.finders.learned.prototypes import Prototypes
from wholeshape.finders.learned.regions import regions
from wholeshape.finders.tiling import MARGIN, in_tiles

TILE = 2048  # working pixels a side at most, which bounds the memory
RIM = 0.15  # of a mask's size: what is believed further from its box is not worth its memory
SLOPE = 2.5  # the log-odds of being real rise this much faster than those of the IoU that is expected
VISIBILITY_POWER = 3  # of the share that shows, in a candidate's doubt: a glimpse of an object is unlike any other
SUREST = 0.99  # so that no score rounds to 1
PARTS = ("network", "decoder", "refiner")


@dataclass(frozen=True, eq=False)
class LearnedFinder:
    pretrained: Pretrained
    digests: dict[str, str]
    """Of the pretrained weights that it was taught with."""
    network: EvidenceNetwork
    mask_decoder: MaskDecoder
    prototypes: Prototypes
    memory: Memory
    labels: tuple[str, ...]
    see_through: bool
    geometry: Geometry
    cohesion: float
    """The chance that a lone patch of foreground is one object."""
    bias: float = 0.0
    """Added to each score's log-odds, if the held-back examples show that they are far off."""

    def search(self, image: Image, traits: Traits) -> Findings:
        """At the taught scale and, if the objects turn out larger or smaller, at theirs."""
        rgb, zoom = image.rgb(), self.geometry.stated_zoom(image)
        found = self.at_zoom(rgb, zoom)
        if (better := self.geometry.found_zoom(found.proposals, zoom)) != zoom:
            return max(found, self.at_zoom(rgb, better), key=lambda findings: confidence(findings.proposals))
        return found

    def at_zoom(self, rgb: RGB, zoom: float) -> Findings:
        """Each coarser level adds the objects that were too long for the one before."""
        found = self._in_tiles(rgb, zoom)
        proposals = found.proposals
        for level in self.geometry.levels:
            coarse = self._in_tiles(rgb, zoom * level, self.geometry.window * PATCH / STEP)
            proposals = joined(proposals, coarse.proposals)
        return replace(found, proposals=proposals)

    def _in_tiles(self, rgb: RGB, zoom: float, shortest: float = 0) -> Findings:
        scale = self.geometry.scale * zoom
        look = partial(self.look, scale=scale, shortest=shortest)
        return in_tiles(look, rgb, TILE / scale, MARGIN * self.geometry.window * PATCH / scale)

    @torch.no_grad()
    def look(self, rgb: RGB, scale: float, shortest: float = 0) -> Findings:
        """Search pixels that fit in memory, enlarged by `scale`, for objects longer than `shortest` working pixels."""
        self.pretrained.require(self.digests)
        frame = rgb.shape[0], rgb.shape[1]
        pixels = normalised(resized(rgb, working_frame(frame, scale)), self.pretrained.device)
        patch_tokens = encode_patches(pixels, self.pretrained)
        cells = pixels.shape[1] // CELL, pixels.shape[2] // CELL
        proposals = []
        for box, own in regions(self.network.objectness(patch_tokens)[0].cpu().numpy()):
            features = encode_image(cut(pixels, box, PATCH), cut(patch_tokens, box, 1), self.pretrained)
            corner = box.top * PATCH_CELLS, box.left * PATCH_CELLS
            for found in self.propose(features, own):
                if CELL * max(found.belief.above().box.shape) < shortest:
                    continue
                visible, guess, over = (
                    b and _enlarged(b.moved(*corner, cells), frame) for b in (found.belief, found.guess, found.over)
                )
                if visible and visible.above():
                    guess = visible if self.see_through else guess
                    visible = snapped(visible, rgb, CELL / scale)
                    proposals.append(replace(found, belief=visible, guess=guess, over=over))
        return Findings(sorted(proposals, key=lambda proposal: -proposal.score), self.memory.novelty(patch_tokens))

    def propose(self, features: Features, own: NDArray[np.bool_]) -> Iterator[Proposal]:
        """The objects that lie mostly on a region's `own` patches, on its grid of cells."""
        evidence = self.network(features)
        own = own.repeat(PATCH_CELLS, 0).repeat(PATCH_CELLS, 1)
        foreground, covered = own * evidence.foreground[0].cpu().numpy(), evidence.covered[0].sigmoid().cpu().numpy()
        candidates = merged(prompted(self.mask_decoder, evidence, foreground, self.geometry.window * PATCH // TOKEN))
        candidates = [c for c in candidates if c.mask.pick(own).mean() > 0.5]
        candidates = with_patches(candidates, foreground, self.cohesion, self.geometry.window * PATCH_CELLS)
        classes, coarse = (
            logits[0].softmax(-1)[..., 1:].cpu().numpy() for logits in (evidence.classes, evidence.dino_logits)
        )
        scores, named = self._scores(candidates, classes, features.patch_tokens[0]), classes + coarse
        beliefs = with_foreground([c.visible for c in candidates], [score >= LIKELY for score in scores], foreground)
        for c, voted, score in zip(candidates, beliefs, scores, strict=True):
            if score >= LOWEST_SCORE:
                label = self.labels[c.mask.pick(named).mean(0).argmax()]
                belief = _trimmed(voted)
                found = Proposal(belief, score, label, quality=c.quality)
                if not self.see_through:
                    over = replace(belief, values=belief.values * covered[belief.box.slices])
                    found = replace(found, guess=_trimmed(c.whole), over=over)
                yield found

    def _scores(
        self, candidates: Sequence[Candidate], classes: NDArray[np.float32], patch_tokens: Tensor
    ) -> list[float]:
        """The chance that each is real: a good mask, of one class, not explained by another, and like the examples."""
        qualities = [c.quality * c.purity(classes) for c in candidates]
        qualities = compete([c.visible for c in candidates], qualities, self.see_through)
        doubts = self.prototypes.doubts(patch_tokens, [c.mask for c in candidates])
        shown = np.array([c.mask.area / max(c.whole.above().area, c.mask.area) for c in candidates])
        odds = special.logit(np.minimum(qualities, SUREST)) - doubts * shown**VISIBILITY_POWER
        return special.expit(SLOPE * odds + self.bias).tolist()

    def state(self) -> State:
        parts = self.network.state_dict(), self.mask_decoder.weights.tensors, self.mask_decoder.refiner.state_dict()
        return {
            "pretrained": self.digests,
            **{
                part: {name: t.float().numpy(force=True) for name, t in ts.items()}
                for part, ts in zip(PARTS, parts, strict=True)
            },
            "prototypes": self.prototypes.vectors.numpy(),
            "memory": {"patches": self.memory.patches.numpy(), "furthest": self.memory.furthest},
            "labels": self.labels,
            "see_through": self.see_through,
            "geometry": asdict(self.geometry),
            "cohesion": self.cohesion,
            "bias": self.bias,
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
        return cls(
            pretrained,
            state["pretrained"],
            network,
            MaskDecoder(Weights(tensors["decoder"]), refiner),
            Prototypes(torch.tensor(state["prototypes"])),
            Memory(torch.tensor(state["memory"]["patches"]), state["memory"]["furthest"]),
            tuple(state["labels"]),
            state["see_through"],
            Geometry(**state["geometry"]),
            state["cohesion"],
            state["bias"],
        )


def _trimmed(belief: Belief) -> Belief:
    """Less the faint halo, which may fill the decoder's window."""
    mask = belief.above()
    box = mask.box.grown(2 + round(RIM * mask.size)) if mask else belief.box
    return Belief.from_crop(belief.window(box), box.top, box.left, belief.frame)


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
