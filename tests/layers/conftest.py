from types import SimpleNamespace

import numpy as np
import pytest

from wholeshape import gallery
from wholeshape.core.examples import Example, Outline
from wholeshape.core.lesson import silent
from wholeshape.core.masks import Mask
from wholeshape.priors import boltzmann, learned
from wholeshape.teaching.prepare import prepare


@pytest.fixture(scope="session")
def lesson():
    return prepare([Example(None, (Outline(Mask.from_array(shape), "fish"),)) for shape in gallery.silhouettes(30)])


def taught(kind, lesson):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learned, "STEPS_WITHOUT_PHOTOS", 110)
        patch.setattr(boltzmann, "STEPS", (300, 150, 100))
        patch.setattr(boltzmann, "CALIBRATION_TRIALS", 60)
        return SimpleNamespace(prior=kind.fit(lesson, np.random.default_rng(0), silent), traits=lesson.traits)


@pytest.fixture(scope="session")
def default(lesson):
    return taught(learned.LearnedPrior, lesson)


@pytest.fixture(scope="session")
def paper(lesson):
    return taught(boltzmann.BoltzmannPrior, lesson)


@pytest.fixture(params=["default", "paper"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def fish():
    """Places a fish that was not taught, with its centre at (y, x)."""

    def place(y, x, seed=50, frame=(160, 320)):
        shape = Mask.from_array(gallery.silhouettes(1, seed=seed)[0]).values
        return np.asarray(Mask.from_crop(shape, y - shape.shape[0] // 2, x - shape.shape[1] // 2, frame))

    return place
