"""Gorelick and Basri's finder: segments, matched to exemplars, vote for objects and then compete to cover them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from wholeshape.core.contract import LOWEST_SCORE, Findings, Proposal, State
from wholeshape.core.image import RGB, Image
from wholeshape.core.masks import Belief, Frame, Mask, neighbours
from wholeshape.core.training import Traits
from wholeshape.finders.shape.boundaries import classify
from wholeshape.finders.shape.colour import evidence
from wholeshape.finders.shape.exemplars import Exemplars
from wholeshape.finders.shape.explanation import Explanation
from wholeshape.finders.shape.hierarchy import hierarchy
from wholeshape.finders.shape.hypotheses import Hypothesis, examine
from wholeshape.finders.shape.matching import CELL, Tables, tabulate
from wholeshape.finders.shape.poses import Pose
from wholeshape.finders.shape.resolution import SPAN, resized, stretched
from wholeshape.finders.shape.search import Band, bands, rung_of
from wholeshape.finders.shape.segments import Segments, describe, interpret
from wholeshape.finders.shape.thsv import thsv
from wholeshape.finders.shape.voting import Peak, Votes, vote
from wholeshape.finders.tiling import MARGIN, in_tiles

__all__ = ["Explanation", "ShapeFinder"]

FEWEST_PEAKS, PEAKS_PER_OBJECT = 8, 1.5  # examined in a band, for each object that would fit into the image
CLAIMED = 0.5  # a hypothesis whose pixels belong this much to a better one is that one again
FAINT = 0.02  # a belief below this is stored as 0, which keeps its crop small
USUAL_CORE = 1280  # pixels: smaller tiles would save no memory that matters
MOST_SIZES = 48  # of the largest object along a tile's core: specks are enlarged, and their tiles with them
# The weights of `Hypothesis.measures` and of an odd size, from which teaching starts.
USUAL = np.array([-5.5, 1.5, 6, 4, -0.5])


@dataclass(frozen=True, eq=False)
class Taught:
    """One class. `colour` is p(o | c), and `spans` the smallest and largest, or None if objects may be of any size."""

    label: str
    exemplars: Exemplars
    colour: NDArray[np.float32]
    spans: tuple[float, float] | None
    _tables: dict[tuple[Pose, ...], Tables] = field(default_factory=dict, repr=False)

    def tables(self, poses: tuple[Pose, ...]) -> Tables:
        if poses not in self._tables:
            self._tables[poses] = tabulate(self.exemplars, poses)
        return self._tables[poses]


class Candidate(NamedTuple):
    """A hypothesis, with the class, the segments and the votes that it came from."""

    hypothesis: Hypothesis
    measures: NDArray[np.float64]
    label: str
    peak: Peak
    working: Frame

    def belief(self, frame: Frame, threshold: float) -> Belief:
        return self._spread(self.hypothesis.odds - threshold, frame, odds=True)

    def guess(self, frame: Frame) -> Belief:
        return self._spread(self.hypothesis.whole, frame, odds=False)

    def center(self, frame: Frame) -> tuple[float, float]:
        y, x = (CELL * np.array([self.peak.y, self.peak.x]) + 0.5) * np.divide(frame, self.working) - 0.5
        return float(x), float(y)

    def _spread(self, values: NDArray[np.float32], frame: Frame, odds: bool) -> Belief:
        values, box = stretched(values, self.hypothesis.box, self.working, frame)
        values = expit(values) if odds else values
        return Belief.from_crop(values * (values > FAINT), box.top, box.left, frame)


@dataclass(frozen=True, eq=False)
class ShapeFinder:
    """`weights` turn a hypothesis's measures into the log odds that it is real. `threshold` is on a pixel's."""

    classes: tuple[Taught, ...]
    rotate: bool
    see_through: bool
    weights: NDArray[np.float64]
    threshold: float = 0.0

    def search(self, image: Image, traits: Traits) -> Findings:
        """A large image is searched in tiles, whose margins show the longest taught object uncut."""
        rgb, margin = image.rgb(), MARGIN * traits.slenderness * traits.sizes[1]
        core = max(min(USUAL_CORE, MOST_SIZES * traits.sizes[1]), 2 * margin, min(6 * margin, 2 * USUAL_CORE))
        side = np.inf if traits.any_size else core + 2 * margin
        return in_tiles(lambda tile: Findings(self.propose(tile, LOWEST_SCORE)), rgb, side, margin)

    def propose(self, rgb: RGB, min_score: float) -> list[Proposal]:
        candidates = [candidate for *_, found in self.hypothesise(rgb) for candidate in found]
        return self.proposals(candidates, (rgb.shape[0], rgb.shape[1]), min_score)

    def hypothesise(
        self, rgb: RGB, usable: Sequence[NDArray[np.bool_]] | None = None
    ) -> Iterator[tuple[Segments, Votes, list[Candidate]]]:
        """Table 1, for each band of sizes and each class. `usable` says which of a class's exemplars may match."""
        for band, members in bands([taught.spans for taught in self.classes], (rgb.shape[0], rgb.shape[1])):
            colours = thsv(resized(rgb, band.zoom))
            segments = describe([classify(labels, colours) for labels in hierarchy(colours)])
            for k, rungs in members.items():
                taught, poses = self.classes[k], band.poses(rungs, self.rotate)
                allowed = usable[k] if usable else np.ones(len(taught.exemplars.shapes), bool)
                appearance = evidence(taught.colour, colours)
                interpretations = interpret(segments, taught.tables(poses), allowed)
                votes = vote(interpretations, segments, segments.mean(appearance), poses)
                found = []
                for peak in votes.peaks(_most_peaks(appearance.size, taught.exemplars)):
                    hypothesis = examine(peak, votes, segments, taught.exemplars, colours, appearance)
                    measures = np.r_[hypothesis.measures, _oddness(poses[peak.pose], band, taught.spans)]
                    found.append(Candidate(hypothesis, measures, taught.label, peak, colours.shape[:2]))
                yield segments, votes, found

    def proposals(self, candidates: Sequence[Candidate], frame: Frame, min_score: float) -> list[Proposal]:
        return [
            Proposal(found.belief(frame, self.threshold), score, found.label, found.center(frame), found.guess(frame))
            for score, found in self.distinct(candidates, min_score)
        ]

    def distinct(self, candidates: Sequence[Candidate], min_score: float) -> list[tuple[float, Candidate]]:
        """Scored and best first, less those that a better one has explained."""
        scored = [(float(expit(c.measures @ self.weights)), c) for c in candidates]
        scored = sorted((pair for pair in scored if pair[0] >= min_score), key=lambda pair: -pair[0])
        frame = max((c.working for c in candidates), default=(1, 1))
        masks = [c.belief(frame, self.threshold).above() for _, c in scored]
        kept: dict[int, tuple[float, Candidate]] = {}
        for i, near in enumerate(neighbours([mask.box for mask in masks])):
            better = [masks[j] for j in near if j in kept]
            if self.see_through:
                claimed = max(map(masks[i].iou, better), default=0)
            else:
                claimed = masks[i].overlap(Mask.union(better, frame)) / max(masks[i].area, 1)
            if masks[i] and claimed < CLAIMED:
                kept[i] = scored[i]
        return list(kept.values())

    def explain(self, rgb: RGB) -> Explanation:
        """The maps of the band and class that hold the best hypothesis."""
        shown = None
        for segments, votes, found in self.hypothesise(rgb):
            score, best = next(iter(self.distinct(found, 0)), (0.0, None))
            if shown is None or score > shown.score:
                shown = _explanation(segments, votes, best, score, self.threshold)
        return shown or Explanation.blank()

    def state(self) -> State:
        classes = [
            {
                "label": taught.label,
                "shapes": taught.exemplars.shapes,
                "stretch": taught.exemplars.stretch,
                "colour": taught.colour,
                "spans": taught.spans and list(taught.spans),
            }
            for taught in self.classes
        ]
        settings = {"rotate": self.rotate, "see_through": self.see_through, "threshold": self.threshold}
        return {"classes": classes, "weights": self.weights, **settings}

    @classmethod
    def from_state(cls, state: State) -> ShapeFinder:
        classes = tuple(
            Taught(c["label"], Exemplars(c["shapes"], c["stretch"]), c["colour"], c["spans"] and tuple(c["spans"]))
            for c in state["classes"]
        )
        return cls(classes, state["rotate"], state["see_through"], state["weights"], state["threshold"])


def _explanation(
    segments: Segments, votes: Votes, best: Candidate | None, score: float, threshold: float
) -> Explanation:
    frame = segments.labels.shape[1], segments.labels.shape[2]
    rows, columns = (np.minimum((np.arange(n) + CELL // 2) // CELL, (n - 1) // CELL) for n in frame)
    z = segments.orientation
    maps = replace(
        Explanation.blank(frame),
        hierarchy=np.stack([level.labels for level in segments.levels]),
        boundaries=np.stack([level.sides.max(0) for level in segments.levels]),
        orientation=np.where(z != 0, np.angle(z) / 2, np.nan).astype(np.float32),
        votes=votes.map.max(0)[np.ix_(rows, columns)],
    )
    if best is None:
        return maps
    coverage = best.hypothesis.coverage
    return replace(
        maps,
        back_projection=np.asarray(
            Belief.from_crop(coverage.back_projection.clip(0, 1), *best.hypothesis.box[:2], frame)
        ),
        coverage=coverage.covered.astype(np.float32),
        final=np.asarray(best.belief(frame, threshold)),
        center=best.center(frame),
        score=score,
    )


def _most_peaks(pixels: int, exemplars: Exemplars) -> int:
    return max(FEWEST_PEAKS, round(PEAKS_PER_OBJECT * pixels / (SPAN / exemplars.stretch) ** 2))


def _oddness(pose: Pose, band: Band, spans: tuple[float, float] | None) -> float:
    """By how many rungs a pose's size lies outside the taught ones."""
    rung = pose.rung + band.shrink
    return max(0, rung_of(spans[0]) - rung, rung - rung_of(spans[1])) if spans else 0
