"""Which finder and which shape prior fill the pipeline.

The default's stages are imported only where they are used, so the paper preset never loads torch.
"""

import os
from typing import Literal

import numpy as np

from wholeshape.core.contract import Finder, State
from wholeshape.core.training import Estimate, Progress, TrainingSet
from wholeshape.finders.shape.finder import ShapeFinder
from wholeshape.finders.shape.fitting import fit_shape_finder
from wholeshape.priors.boltzmann.prior import BoltzmannPrior
from wholeshape.priors.contract import Prior

Preset = Literal["default", "paper"]
Folder = str | os.PathLike[str] | None


def teach_stages(
    preset: Preset,
    training_set: TrainingSet,
    seed: int,
    weights: Folder,
    device: str | None,
    progress: Progress,
    start: tuple[Finder, Prior] | None = None,
) -> tuple[Finder, Prior, Estimate | None]:
    """Bare silhouettes show nothing of appearance, so either preset finds them by shape alone."""
    finding, completing = np.random.default_rng(seed).spawn(2)
    if preset == "paper":
        return (
            fit_shape_finder(training_set, finding, progress),
            BoltzmannPrior.fit(training_set, completing, progress),
            None,
        )

    from wholeshape.neural.devices import choose_device
    from wholeshape.priors.learned.prior import LearnedPrior

    device, (last_finder, last_prior) = choose_device(device), start or (None, None)
    finder: Finder
    if any(example.shows_objects for example in training_set.examples):
        from wholeshape.finders.learned.backbones.source import Pretrained
        from wholeshape.finders.learned.fitting import fit_learned_finder

        finder, estimate = fit_learned_finder(training_set, Pretrained(weights, device), finding, progress, last_finder)
    else:
        finder, estimate = fit_shape_finder(training_set, finding, progress), None
    if training_set.effort == "draft" and isinstance(last_prior, LearnedPrior):
        return finder, last_prior.with_shapes(training_set, completing).to(device), estimate
    return finder, LearnedPrior.fit(training_set, completing, progress, device), estimate


def restore_stages(state: State, weights: Folder, device: str | None) -> tuple[Finder, Prior]:
    if state["preset"] == "paper":
        return ShapeFinder.from_state(state["finder"]), BoltzmannPrior.from_state(state["prior"])

    from wholeshape.neural.devices import choose_device
    from wholeshape.priors.learned.prior import LearnedPrior

    device = choose_device(device)
    prior = LearnedPrior.from_state(state["prior"]).to(device)
    if "pretrained" not in state["finder"]:
        return ShapeFinder.from_state(state["finder"]), prior

    from wholeshape.finders.learned.backbones.source import Pretrained
    from wholeshape.finders.learned.finder import LearnedFinder

    return LearnedFinder.from_state(state["finder"], Pretrained(weights, device)), prior
