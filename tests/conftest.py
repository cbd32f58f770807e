from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from wholeshape.core.examples import Example, Outline
from wholeshape.core.masks import Mask
from wholeshape.core.training import silent
from wholeshape.demonstration import gallery
from wholeshape.priors.boltzmann import prior as boltzmann
from wholeshape.priors.learned import prior as learned
from wholeshape.teaching.prepare import prepare

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout. Tests that ask for it skip without it."""
    if not SHARED.is_dir():
        pytest.skip("needs the real data in ../shared")
    return SHARED


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def training_set():
    return prepare([Example(None, (Outline(Mask.from_array(shape), "fish"),)) for shape in gallery.silhouettes(30)])


def taught(kind, training_set):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learned, "STEPS_WITHOUT_PHOTOS", 110)
        patch.setattr(boltzmann, "STEPS", (300, 150, 100))
        patch.setattr(boltzmann, "CALIBRATION_TRIALS", 60)
        return SimpleNamespace(
            prior=kind.fit(training_set, np.random.default_rng(0), silent), traits=training_set.traits
        )


@pytest.fixture(scope="session")
def default(training_set):
    return taught(learned.LearnedPrior, training_set)


@pytest.fixture(scope="session")
def paper(training_set):
    return taught(boltzmann.BoltzmannPrior, training_set)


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
