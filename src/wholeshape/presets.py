"""Which finder and which shape prior fill the pipeline.

The default's stages are imported only where they are used, so the paper preset never loads torch.
"""

from __future__ import annotations

import os
from typing import Literal

import numpy as np

from wholeshape.core.contract import Finder, State
from wholeshape.core.lesson import Estimate, Lesson, Progress
from wholeshape.finders.paper import PaperFinder
from wholeshape.priors.boltzmann import BoltzmannPrior
from wholeshape.priors.contract import Prior

Preset = Literal["default", "paper"]
Folder = str | os.PathLike[str] | None


def teach_stages(
    preset: Preset, lesson: Lesson, seed: int, weights: Folder, device: str | None, progress: Progress
) -> tuple[Finder, Prior, Estimate | None]:
    """Bare silhouettes show nothing of appearance, so either preset finds them by shape alone."""
    finding, completing = np.random.default_rng(seed).spawn(2)
    if preset == "paper":
        return PaperFinder.fit(lesson, finding, progress), BoltzmannPrior.fit(lesson, completing, progress), None

    from wholeshape.devices import choose_device
    from wholeshape.priors.learned import LearnedPrior

    device = choose_device(device)
    finder: Finder
    if any(example.shows_objects for example in lesson.examples):
        from wholeshape.finders.learned_teaching import teach_finder
        from wholeshape.pretrained.source import Pretrained

        finder, estimate = teach_finder(lesson, Pretrained(weights, device), finding, progress)
    else:
        finder, estimate = PaperFinder.fit(lesson, finding, progress), None
    return finder, LearnedPrior.fit(lesson, completing, progress, device), estimate


def restore_stages(state: State, weights: Folder, device: str | None) -> tuple[Finder, Prior]:
    if state["preset"] == "paper":
        return PaperFinder.from_state(state["finder"]), BoltzmannPrior.from_state(state["prior"])

    from wholeshape.devices import choose_device
    from wholeshape.priors.learned import LearnedPrior

    device = choose_device(device)
    prior = LearnedPrior.from_state(state["prior"]).to(device)
    if "pretrained" not in state["finder"]:
        return PaperFinder.from_state(state["finder"]), prior

    from wholeshape.finders.learned import LearnedFinder
    from wholeshape.pretrained.source import Pretrained

    return LearnedFinder.from_state(state["finder"], Pretrained(weights, device)), prior
