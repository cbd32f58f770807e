"""Teaching the learned finder: choose a working scale, compose scenes, practise on them, and check the result."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from wholeshape.core.contract import Finder
from wholeshape.core.threads import streams
from wholeshape.core.training import Estimate, Progress, TrainingSet
from wholeshape.finders.learned.backbones.features import PATCH, working_frame
from wholeshape.finders.learned.backbones.source import Pretrained
from wholeshape.finders.learned.finder import LearnedFinder
from wholeshape.finders.learned.geometry import Geometry
from wholeshape.finders.learned.holdout import Excerpt, split
from wholeshape.finders.learned.networks.mask_decoder import MaskDecoder
from wholeshape.finders.learned.networks.pyramid import EvidenceNetwork
from wholeshape.finders.learned.novelty import Memory
from wholeshape.finders.learned.prototypes import Prototypes
from wholeshape.finders.learned.regions import SMALLEST
from wholeshape.finders.learned.synthesis.pseudo_labels import with_pseudo_labels
from wholeshape.finders.learned.synthesis.scenes import CLOSE_SHARE, Composer, Composition, Source
from wholeshape.finders.learned.synthesis.targets import Sample
from wholeshape.finders.learned.training import CHECK_AT, SCHEDULE, Networks, Step
from wholeshape.finders.learned.validation import check
from wholeshape.neural.optimiser import Learner
from wholeshape.teaching.traits import share_alone

SCENE = 16  # patches a side
DRAFT_ROOM = 4  # patches by which a draft's scenes exceed the window, which spares it encoding where objects are small
SCENES = 150
STEPS = 680
FEW_SCENES = 60  # a teaching with no more has enough to do with clean ones
CARRYING_ON = 0.3  # of the usual learning rates, so that a few steps do not undo many
MOST_SCENES = 360  # their features take 4 MB each

Recipe = Callable[[], Composition]


def fit_learned_finder(
    training_set: TrainingSet,
    pretrained: Pretrained,
    rng: np.random.Generator,
    progress: Progress,
    start: Finder | None = None,
) -> tuple[LearnedFinder, Estimate | None]:
    """Some excerpts are held back until the finder has been checked on them; the last steps learn from all."""
    traits, geometry = training_set.traits, Geometry.of(training_set.examples)
    cohesion = share_alone(training_set.examples)
    photos = [example for example in training_set.examples if example.image is not None]
    if training_set.effort == "draft":  # its few outlines cannot be spared, nor tell which sizes are usual
        kept, held, geometry = [*map(Excerpt.whole, photos)], list[Excerpt](), geometry.searching_once()
    else:
        kept, held = split(photos, rng)
    with torch.random.fork_rng([]):
        torch.manual_seed(int(rng.integers(2**63)))
        network = EvidenceNetwork(len(traits.labels)).to(pretrained.device, pretrained.dtype)
        mask_decoder = MaskDecoder.untaught(pretrained.sam_decoder, pretrained.dtype)
    pace = 1.0
    if isinstance(start, LearnedFinder) and start.labels == traits.labels:
        network, mask_decoder, pace = deepcopy(start.network), deepcopy(start.mask_decoder), CARRYING_ON
    networks = Networks(network, mask_decoder)
    learner, steps = Learner(networks.groups), training_set.steps(STEPS)
    twins, check_at = (networks, deepcopy(networks)), round(CHECK_AT * steps)

    def trained(samples: Sequence[Sample], some: range) -> LearnedFinder:
        work = [
            (Step(samples, geometry.window, *rng.spawn(1)), pace * float(np.interp((n + 1) / (steps + 1), *SCHEDULE)))
            for n in some
        ]
        for done, _ in enumerate(learner.learn_in_turns(twins, work, pool), some.start + 1):
            progress("Teaching the finder", done, steps)
        prototypes = Prototypes.among(torch.cat([sample.mask_embeddings for sample in samples]), rng)
        memory = Memory.of([sample.features.patch_tokens for sample in samples], rng)
        settings = memory, traits.labels, traits.see_through, geometry, cohesion
        return LearnedFinder(pretrained, pretrained.digests, network, mask_decoder, prototypes, *settings)

    with streams(len(twins) if pretrained.device == "cpu" else 1) as pool:
        early, late = _scenes(training_set, kept, held, geometry, rng)
        samples = _samples(early + late, len(traits.labels), pretrained, pool, progress)
        samples = with_pseudo_labels(samples, rng)
        finder = trained(samples[: len(early)], range(check_at))
        estimate, bias = check(finder, held, pool) if held else (None, 0.0)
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
    training_set: TrainingSet,
    kept: Sequence[Excerpt],
    held: Sequence[Excerpt],
    geometry: Geometry,
    rng: np.random.Generator,
) -> tuple[list[Recipe], list[Recipe]]:
    """The scenes that show nothing that is held back, and the others. Their backdrops take turns."""
    traits, scale = training_set.traits, geometry.scale
    wide = PATCH * (min(SCENE, geometry.window + DRAFT_ROOM) if training_set.effort == "draft" else SCENE)
    early, late = ([Source.of(excerpt.cropped(), traits.labels, scale) for excerpt in part] for part in (kept, held))
    usual = working_frame(np.median([source.frame for source in early], 0).tolist(), scale)
    height, width = np.clip(usual, SMALLEST * PATCH, wide).tolist()
    # A smaller close frame costs less, so there are more scenes.
    count = round(min(training_set.steps(SCENES), MOST_SCENES) / (1 - CLOSE_SHARE * (1 - height * width / wide**2)))
    faults = count > FEW_SCENES
    areas = [sum(math.prod(source.frame) for source in part) for part in (early, late)]
    last = round(count * areas[1] / sum(areas))

    def scenes(backdrops: Sequence[Source], sources: Sequence[Source], count: int) -> list[Recipe]:
        composer = Composer.of(sources, traits, scale, ((wide, wide), (height, width)))
        order = np.resize(rng.permutation(len(backdrops)), count).tolist()
        return [partial(composer.scene, backdrops[index], rng.spawn(1)[0], faults) for index in order]

    return scenes(early, early, count - last), scenes(late, early + late, last)
