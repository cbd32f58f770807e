import subprocess
import sys

import numpy as np
import pytest

from wholeshape import presets
from wholeshape.core.examples import Example, Outline
from wholeshape.core.masks import Mask
from wholeshape.core.training import Silhouette, TrainingSet, Traits, silent
from wholeshape.demonstration import gallery
from wholeshape.formats import model_file
from wholeshape.priors.boltzmann import prior as boltzmann
from wholeshape.priors.calibration import Calibration
from wholeshape.priors.learned import prior as learned
from wholeshape.priors.learned.exemplars import Exemplars
from wholeshape.priors.occlusions import any_trial
from wholeshape.priors.shapes import ShapeSet
from wholeshape.priors.view import FRONT, SEEN, View
from wholeshape.teaching.prepare import prepare

PRIORS = [boltzmann.BoltzmannPrior, learned.LearnedPrior]


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    monkeypatch.setattr(learned, "STEPS_WITHOUT_PHOTOS", 2)
    monkeypatch.setattr(boltzmann, "STEPS", (4, 2, 2))
    monkeypatch.setattr(boltzmann, "VARIATIONS", 64)
    monkeypatch.setattr(boltzmann, "CALIBRATION_TRIALS", 4)


def lesson_of(shapes, **options):
    return prepare([Example(None, (Outline(Mask.from_array(shape)),)) for shape in shapes], **options)


def half_hidden(shape):
    shape = np.pad(shape, 40)
    cover = np.zeros_like(shape)
    cover[:, shape.shape[1] // 2 :] = True
    return View.of(Mask.from_array(shape & ~cover), shape.sum() ** 0.5, [Mask.from_array(cover)])


@pytest.mark.parametrize("kind", PRIORS)
def test_the_seed_decides_the_prior_and_its_file_restores_it(kind):
    training_set, reports = lesson_of(gallery.silhouettes(5)), []
    first = kind.fit(training_set, np.random.default_rng(1), lambda *report: reports.append(report))
    again, other = (kind.fit(training_set, np.random.default_rng(seed), silent) for seed in (1, 2))
    data = model_file.dumps(first.state())
    assert data == model_file.dumps(again.state()) != model_file.dumps(other.state())
    assert reports[-1][1] == reports[-1][2] == len(reports)
    view = half_hidden(gallery.silhouettes(1, seed=9)[0])
    (before,), (after,) = first.expect([view]), kind.from_state(model_file.loads(data, "prior")).expect([view])
    assert before.window == after.window and np.array_equal(before.covered, after.covered)


@pytest.mark.parametrize("kind", PRIORS)
@pytest.mark.parametrize("shape", [np.ones((1, 1), bool), np.ones((1, 400), bool), np.eye(300, dtype=bool)])
def test_one_degenerate_example_still_teaches(kind, shape, rng):
    (answer,) = kind.fit(lesson_of([shape]), rng, silent).expect([half_hidden(np.ones((9, 9), bool))])
    assert np.isfinite(answer.covered).all() and np.isfinite(answer.mismatch)


def test_the_paper_prior_never_loads_torch():
    code = (
        "import sys, wholeshape.priors.boltzmann.prior, wholeshape.depth.segmentation; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_cut_side_of_an_example_teaches_nothing(rng):
    y, x = np.indices((100, 100)) - 50
    disc, cover = np.hypot(y, x) < 25, x > 8
    cut = Silhouette(Mask.from_array(disc & ~cover), Mask.from_array(cover), "disc")
    shape_set = ShapeSet.of(TrainingSet((), (cut,), Traits(("disc",), (30, 50))))
    for _ in range(10):
        trial = any_trial(shape_set, 0, {0: []}, rng)
        assert trial.unknown.sum() > 500
        assert (trial.view.codes[trial.unknown] >= FRONT).mean() > 0.3
        assert not (trial.view.codes[trial.unknown] == SEEN).any()


def test_the_search_finds_the_whole_box_and_can_leave_a_shape_out(rng):
    shapes = gallery.silhouettes(12)
    training_set = lesson_of(shapes, rotate=False)
    exemplars = Exemplars.of(ShapeSet.of(training_set), rng)
    shape = training_set.silhouettes[3].mask.values
    matches = exemplars.search(half_hidden(shape), 64)
    top, left, bottom, right = matches.weights @ matches.boxes
    assert (bottom - top, right - left) == pytest.approx(shape.shape, rel=0.15)
    assert 3 in exemplars.sources[matches.indices // 2]
    assert 3 not in exemplars.sources[exemplars.search(half_hidden(shape), 64, [3]).indices // 2]


def test_the_interval_is_a_point_when_nothing_is_hidden_and_widens_with_doubt():
    calibration = Calibration()
    assert calibration.interval(100, np.zeros((0, 0))) == (100, 100)
    sure, unsure = (calibration.interval(100, np.full(n, 40 / n)) for n in (41, 80))
    assert 100 <= unsure[0] < sure[0] < 140 < sure[1] < unsure[1]
    assert calibration.fit(0) == 1 and calibration.fit(calibration.mismatch) == 0.5


def test_a_draft_keeps_the_earlier_network_and_takes_in_the_new_shapes(default, monkeypatch):
    monkeypatch.setattr(presets, "fit_shape_finder", lambda *_: None)
    square = np.pad(np.ones((40, 40), bool), 5)
    draft = lesson_of([square] * 5, effort="draft")
    _, prior, _ = presets.teach_stages("default", draft, 0, None, "cpu", silent, (None, default.prior))
    assert model_file.dumps(prior.state()["network"]) == model_file.dumps(default.prior.state()["network"])
    view = View.of(Mask.from_array(square), 40)
    assert prior.match(view).mismatch < default.prior.match(view).mismatch / 4
