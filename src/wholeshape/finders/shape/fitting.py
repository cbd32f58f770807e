"""Teaching the paper's finder: its exemplars and colours, and then its scores, by finding the examples again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.contract import SAME_OBJECT
from wholeshape.core.examples import Example
from wholeshape.core.masks import Box, Mask
from wholeshape.core.training import Progress, TrainingSet, silent
from wholeshape.finders.shape.calibration import fit_weights
from wholeshape.finders.shape.colour import BINS, histogram, posterior
from wholeshape.finders.shape.exemplars import choose
from wholeshape.finders.shape.finder import USUAL, Candidate, ShapeFinder, Taught
from wholeshape.finders.shape.resolution import resized
from wholeshape.finders.shape.thsv import thsv

MOST_EXEMPLARS, FEWEST_EXEMPLARS = 32, 8  # for each class; matching takes time in proportion
COLOUR_IMAGES, COLOUR_PIXELS = 64, 250_000  # at most, and in each: plenty for a smoothed histogram
TRIALS = 24  # windows of the examples that are searched, at normal effort
WINDOW = 4.5  # spans across one of them
THRESHOLDS = np.linspace(-2, 2, 9)  # tried on a pixel's log odds
STIFFNESS = 0.05  # the summed IoU that a threshold must gain for each squared unit away from 0


class Trial(NamedTuple):
    """A hypothesis on an example. `ious` has its best IoU with an outline of its class, at each threshold."""

    measures: NDArray[np.float64]
    ious: NDArray[np.float64]


def fit_shape_finder(training_set: TrainingSet, rng: np.random.Generator, progress: Progress = silent) -> ShapeFinder:
    """Each example is searched without its own shapes and colours, as a new image would be."""
    traits = training_set.traits
    photos = [i for i in rng.permutation(len(training_set.examples)).tolist() if training_set.examples[i].image][
        :COLOUR_IMAGES
    ]
    counts = {i: _colour_counts(training_set.examples[i], traits.labels) for i in photos}
    total = sum(counts.values(), np.zeros((len(traits.labels), 2, BINS, BINS), np.float32))
    taught = [_teach_class(training_set, label, total[k], rng) for k, label in enumerate(traits.labels)]
    finder = ShapeFinder(tuple(kind for kind, _ in taught), traits.rotate, traits.see_through, USUAL)

    source = np.repeat(
        np.arange(len(training_set.examples)), [len(example.outlines) for example in training_set.examples]
    )
    windows = _windows(training_set, photos, finder, rng)
    trials: list[Trial] = []
    for done, (i, box) in enumerate(windows):
        progress("Calibrating the finder", done, len(windows))
        usable = [
            np.array([source[j] != i or (training_set.silhouettes[j].mask.box & box).empty for j in chosen])
            for _, chosen in taught
        ]
        if all(allowed.any() for allowed in usable):
            others = np.maximum(total - counts[i], 0) if len(photos) > 1 else total
            classes = tuple(replace(kind, colour=posterior(*others[k])) for k, kind in enumerate(finder.classes))
            trials.extend(_try(replace(finder, classes=classes), training_set.examples[i], box, usable))
    if windows:
        progress("Calibrating the finder", len(windows), len(windows))
    return _calibrated(finder, trials)


def _teach_class(
    training_set: TrainingSet, label: str, counts: NDArray, rng: np.random.Generator
) -> tuple[Taught, list[int]]:
    """The class, and which of the training set's silhouettes are its exemplars."""
    traits = training_set.traits
    own = [j for j, silhouette in enumerate(training_set.silhouettes) if silhouette.label == label]
    most = FEWEST_EXEMPLARS if traits.rotate else max(FEWEST_EXEMPLARS, MOST_EXEMPLARS // len(traits.labels))
    exemplars, chosen = choose([training_set.silhouettes[j] for j in own], most, traits.rotate, rng)
    scaled = [silhouette for silhouette in training_set.silhouettes if silhouette.scaled]
    sizes, own_sizes = [s.mask.size for s in scaled], [s.mask.size for s in scaled if s.label == label]
    low, high = traits.sizes
    if len(traits.labels) > 1 and own_sizes and min(sizes) <= low and high <= max(sizes):  # else the user gave others
        low, high = np.clip([min(own_sizes), max(own_sizes)], low, high).tolist()
    spans = None if traits.any_size else (low * exemplars.stretch, high * exemplars.stretch)
    return Taught(label, exemplars, posterior(*counts), spans), [own[j] for j in chosen]


def _colour_counts(example: Example, labels: Sequence[str]) -> NDArray[np.float32]:
    """Labels × (class, everything else that is known) × BINS × BINS. A grey image adds nothing."""
    assert example.image is not None
    zoom = min(1, (COLOUR_PIXELS / np.prod(example.frame)) ** 0.5)
    colours = thsv(resized(example.image.rgb(), zoom))
    known = (resized(np.asarray(example.unknown), zoom) < 0.5) & colours[..., :2].any()
    seen = (Mask.union([o.seen for o in example.outlines if o.label == label], example.frame) for label in labels)
    insides = (resized(np.asarray(mask), zoom) >= 0.5 for mask in seen)
    return np.array([[histogram(colours, known & side) for side in (m, ~m)] for m in insides], np.float32)


def _windows(
    training_set: TrainingSet, photos: list[int], finder: ShapeFinder, rng: np.random.Generator
) -> list[tuple[int, Box]]:
    """Boxes around outlines, and anywhere in negatives, from each example in turn, and never of one place twice."""
    stretch = {kind.label: kind.exemplars.stretch for kind in finder.classes}
    rounds: list[tuple[int, int, Box]] = []
    for i in photos:
        example, boxes = training_set.examples[i], list[Box]()
        places = [(o.mask.centroid, o.mask.size * stretch[o.label]) for o in example.outlines[: 20 * TRIALS]]
        places = places or [(tuple(rng.random(2) * example.frame[::-1]), training_set.traits.sizes[1])]
        for (x, y), span in (places[j] for j in rng.permutation(len(places))):
            point = Box.of((1, 1), int(y), int(x))
            if all((point & box).empty for box in boxes):
                boxes.append(point.grown(round(WINDOW * span / 2)) & Box.of(example.frame))
        rounds.extend((turn, i, box) for turn, box in enumerate(boxes))
    return [(i, box) for _, i, box in sorted(rounds, key=lambda entry: entry[0])[: training_set.steps(TRIALS)]]


def _try(finder: ShapeFinder, example: Example, box: Box, usable: list[NDArray[np.bool_]]) -> Iterator[Trial]:
    """The hypotheses in a window, but for wrong ones that lie mostly on unknown pixels."""
    assert example.image is not None
    candidates: list[Candidate] = [
        c for *_, found in finder.hypothesise(example.image.rgb()[box.slices], usable) for c in found
    ]
    unknown = example.unknown.moved(-box.top, -box.left, box.shape)
    truth = [
        (o.label, mask.moved(-box.top, -box.left, box.shape)) for o in example.outlines for mask in (o.mask, o.seen)
    ]
    for _, candidate in finder.distinct(candidates, 0):
        masks = [candidate.belief(box.shape, threshold).above() for threshold in THRESHOLDS]
        own = [true for label, true in truth if true and label == candidate.label]
        ious = np.array([max(map(mask.iou, own), default=0) for mask in masks])
        usual = len(THRESHOLDS) // 2
        if ious[usual] >= SAME_OBJECT or masks[usual].overlap(unknown) <= masks[usual].area / 2:
            yield Trial(candidate.measures, ious)


def _calibrated(finder: ShapeFinder, trials: list[Trial]) -> ShapeFinder:
    if not trials:
        return finder
    measures, ious = (np.array(column) for column in zip(*trials, strict=True))
    best = int((ious[ious.max(1) >= SAME_OBJECT].sum(0) - STIFFNESS * THRESHOLDS**2).argmax())
    return replace(
        finder, weights=fit_weights(measures, ious[:, best] >= SAME_OBJECT, USUAL), threshold=float(THRESHOLDS[best])
    )
