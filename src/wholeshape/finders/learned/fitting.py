"""Teaching the learned finder: choose a working scale, compose scenes, practise on them, and check the result."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from skimage.measure import perimeter

from wholeshape.core.contract import Finder
from wholeshape.core.examples import Example
from wholeshape.core.threads import streams
from wholeshape.core.training import Estimate, Progress, TrainingSet
from wholeshape.finders.learned.backbones.features import PATCH, working_frame
from wholeshape.finders.learned.backbones.source import Pretrained
from wholeshape.finders.learned.finder import LearnedFinder
from wholeshape.finders.learned.networks.mask_decoder import MaskDecoder
from wholeshape.finders.learned.networks.pyramid import EvidenceNetwork
from wholeshape.finders.learned.prototypes import Prototypes
from wholeshape.finders.learned.regions import SMALLEST
from wholeshape.finders.learned.synthesis.pseudo_labels import with_pseudo_labels
from wholeshape.finders.learned.synthesis.scenes import CLOSE_SHARE, Composer, Composition, Source
from wholeshape.finders.learned.synthesis.targets import Sample
from wholeshape.finders.learned.training import Networks, Step, pace
from wholeshape.finders.learned.validation import check
from wholeshape.neural.optimiser import Learner
from wholeshape.teaching.traits import share_alone

THICKNESS = 40  # working pixels across the thinner objects: an outline's error counts against this, not the length
LONGEST = 416  # working pixels along the longer objects, so that they fit a scene
LARGEST_SCALE = 2.0  # more would only enlarge the pixels of thin objects
LEAST_LENGTH = 48  # working pixels, to which specks are enlarged all the same
WINDOW = 1.7  # lengths of a longer object: it holds most of them, wherever on them the question is
SCENE = 16  # patches a side
SCENES = 170
STEPS = 680
MOST_SCENES = 360  # their features take 4 MB each
HELD_SHARE, MOST_HELD = 0.12, 6  # of the images
CHECK_AT = 0.75  # of the steps
CHECKED_SIDE = 1024  # working pixels

Recipe = Callable[[], Composition]


def fit_learned_finder(
    training_set: TrainingSet,
    pretrained: Pretrained,
    rng: np.random.Generator,
    progress: Progress,
    start: Finder | None = None,
) -> tuple[LearnedFinder, Estimate | None]:
    """Some images are held back until the finder has been checked on them; the last steps learn from all."""
    traits, cohesion = training_set.traits, share_alone(training_set.examples)
    scale, window = _geometry(training_set)
    kept, held = _split([example for example in training_set.examples if example.image is not None], rng)
    with torch.random.fork_rng([]):
        torch.manual_seed(int(rng.integers(2**63)))
        network = EvidenceNetwork(len(traits.labels)).to(pretrained.device, pretrained.dtype)
        mask_decoder = MaskDecoder.untaught(pretrained.sam_decoder, pretrained.dtype)
    if isinstance(start, LearnedFinder) and start.labels == traits.labels:
        network, mask_decoder = deepcopy(start.network), deepcopy(start.mask_decoder)
    networks = Networks(network, mask_decoder)
    learner, steps = Learner(networks.groups), training_set.steps(STEPS)
    twins, check_at = (networks, deepcopy(networks)), round(CHECK_AT * steps)

    def trained(samples: Sequence[Sample], some: range) -> LearnedFinder:
        work = [(Step(samples, window, *rng.spawn(1)), pace((n + 1) / (steps + 1))) for n in some]
        for done, _ in enumerate(learner.learn_in_turns(twins, work, pool), some.start + 1):
            progress("Teaching the finder", done, steps)
        prototypes = Prototypes.among(torch.cat([sample.looks for sample in samples]), rng)
        settings = traits.labels, scale, window, traits.see_through, cohesion
        return LearnedFinder(pretrained, pretrained.digests, network, mask_decoder, prototypes, *settings)

    with streams(len(twins) if pretrained.device == "cpu" else 1) as pool:
        early, late = _scenes(training_set, kept, held, scale, rng)
        samples = _samples(early + late, len(traits.labels), pretrained, pool, progress)
        samples = with_pseudo_labels(samples, rng)
        finder = trained(samples[: len(early)], range(check_at))
        estimate, bias = check(finder, held, round(CHECKED_SIDE / scale), pool) if held else (None, 0.0)
        finder = trained(samples + samples[len(early) :], range(check_at, steps))
    return replace(finder, bias=bias), estimate


def _samples(
    scenes: Sequence[Recipe], classes: int, pretrained: Pretrained, pool: Executor, progress: Progress
) -> list[Sample]:
    samples = []
    for sample in pool.map(lambda scene: Sample.of(scene(), classes, pretrained), scenes):
        samples.append(sample)
        progress("Composing scenes", len(samples), len(scenes))
    return samples


def _scenes(
    training_set: TrainingSet, kept: Sequence[Example], held: Sequence[Example], scale: float, rng: np.random.Generator
) -> tuple[list[Recipe], list[Recipe]]:
    """The scenes that show nothing that is held back, and the others. Their backdrops take turns."""
    traits, wide = training_set.traits, SCENE * PATCH
    early, late = ([Source.of(example, traits.labels, scale) for example in part] for part in (kept, held))
    usual = working_frame(np.median([source.frame for source in early], 0).tolist(), scale)
    height, width = np.clip(usual, SMALLEST * PATCH, wide).tolist()
    # A smaller close frame costs less, so there are more scenes.
    count = round(min(training_set.steps(SCENES), MOST_SCENES) / (1 - CLOSE_SHARE * (1 - height * width / wide**2)))
    last = round(count * len(held) / (len(kept) + len(held)))

    def scenes(backdrops: Sequence[Source], sources: Sequence[Source], count: int) -> list[Recipe]:
        composer = Composer.of(sources, traits, scale, ((wide, wide), (height, width)))
        order = np.resize(rng.permutation(len(backdrops)), count).tolist()
        return [partial(composer.scene, backdrops[index], *rng.spawn(1)) for index in order]

    return scenes(early, early, count - last), scenes(late, early + late, last)


def _split(examples: Sequence[Example], rng: np.random.Generator) -> tuple[list[Example], list[Example]]:
    """The examples to keep and to hold back. Every class keeps most of its outlines."""
    totals = Counter(outline.label for example in examples for outline in example.outlines)
    taken: Counter[str] = Counter()
    wanted, held = min(math.ceil(HELD_SHARE * len(examples)), MOST_HELD), set[int]()
    for index in rng.permutation(len(examples)).tolist():
        with_it = taken + Counter(outline.label for outline in examples[index].outlines)
        if len(held) < wanted and with_it != taken and all(3 * n <= totals[label] for label, n in with_it.items()):
            taken = with_it
            held.add(index)
    return [e for i, e in enumerate(examples) if i not in held], [examples[i] for i in sorted(held)]


def _geometry(training_set: TrainingSet) -> tuple[float, int]:
    """Working pixels to an image pixel, and the side in patches of a window that holds most objects from within."""
    masks = [shape.mask for shape in training_set.silhouettes]
    thickness = np.quantile([2 * m.area / max(perimeter(np.pad(m.values, 1)), 4) for m in masks], 0.25)
    length = np.quantile([max(m.box.shape) for m in masks], 0.75)
    scale = max(min(THICKNESS / thickness, LONGEST / length, LARGEST_SCALE), LEAST_LENGTH / length)
    return float(scale), int(np.clip(math.ceil(WINDOW * scale * length / PATCH), SMALLEST, SCENE - 2))
