"""The default prior: the nearest taught shapes, corrected by a small network.

The exemplar search finds where the whole object probably lies and which way it faces. The network sees the view in
that window, turned to face one way, beside the exemplars' mean. So it need not learn the shapes by heart, only how
to continue an outline and how far to trust them. It learns on made-up occlusions in which each shape's own exemplars
are left out of the search, so that it meets every taught shape as a stranger.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from wholeshape.core.contract import State
from wholeshape.core.training import Progress, TrainingSet
from wholeshape.neural.devices import fast_dtype
from wholeshape.neural.optimiser import Learner, Rates
from wholeshape.priors.calibration import Calibration
from wholeshape.priors.learned.exemplars import Exemplars
from wholeshape.priors.learned.network import INPUTS, SIDE, Completer
from wholeshape.priors.occlusions import any_trial, ordered_trial
from wholeshape.priors.shapes import Partners, ShapeSet
from wholeshape.priors.view import BESIDE, EMPTY, FRONT, SEEN, Expectation, Match, View
from wholeshape.priors.window import Grid, Window, shares

TASK = "Learning the shapes"
# Bare silhouettes leave no finder to teach, so the prior may take longer.
STEPS, STEPS_WITHOUT_PHOTOS = 700, 4000
BATCH = 32
# Making a trial costs about as much as learning from it, so each round of trials is used a few times.
ROUND, REUSE = 48, 3
FILTER_RATE, OTHER_RATE = 0.06, 0.006
# Poses searched: in teaching, in use, and where nothing is near that could hide the object.
TEACHING_POSES, POSES, FEW_POSES = 32, 64, 8
CALIBRATION_TRIALS = 600
WARM_UP, COOLING = 10, 2 / 3  # steps in which the rates rise, and the share of all in which they fall
# A cell's truth is a sum of these flags: the object is hidden there, and an occluder is marked there.
HIDDEN, MARKED, UNTAUGHT = 1, 2, 4
# The window's margin around the expected whole shape, as a share of its height and width.
MARGIN = 0.14


@dataclass(frozen=True, eq=False)
class Question:
    """A view as the network sees it: `inputs` fill `window` (in the view's cells), mirrored if the object is."""

    inputs: Grid
    window: Window
    mirrored: bool
    mismatch: float

    @classmethod
    def of(cls, view: View, exemplars: Exemplars, poses: int, without: Sequence[int] = ()) -> Question:
        matches = exemplars.search(view, _poses(view, poses), without)
        window = Window.of(matches.weights @ matches.boxes).padded(MARGIN)
        cells = shares(view.codes, window, (SIDE, SIDE), 4)
        inputs = np.empty((INPUTS, SIDE, SIDE), np.float32)
        inputs[:3] = cells[[SEEN, FRONT, BESIDE]]
        inputs[3:5] = exemplars.averages(matches, window, cells[SEEN], cells[EMPTY])
        inputs[5] = np.tanh(np.log(view.size / view.area**0.5))
        return cls(inputs[..., ::-1] if matches.mirrored else inputs, window, matches.mirrored, matches.mismatch)

    def turned(self, grids: Grid) -> Grid:
        """From the view's side to the network's, or back."""
        return np.ascontiguousarray(grids[..., ::-1] if self.mirrored else grids)


@dataclass(frozen=True, eq=False)
class LearnedPrior:
    exemplars: Exemplars
    network: Completer
    size: float
    calibration: Calibration

    @classmethod
    def fit(
        cls, training_set: TrainingSet, rng: np.random.Generator, progress: Progress, device: str = "cpu"
    ) -> LearnedPrior:
        shape_set = ShapeSet.of(training_set)
        exemplars = Exemplars.of(shape_set, rng)
        taught, held = shape_set.split(rng)
        partners = shape_set.partners(taught)
        steps = training_set.steps(
            STEPS if any(e.shows_objects for e in training_set.examples) else STEPS_WITHOUT_PHOTOS
        )
        network = _new_network(int(rng.integers(2**31))).to(device)
        _train(network, _batches(shape_set, exemplars, partners, rng), steps, progress)
        prior = cls(exemplars, network.eval(), shape_set.size, Calibration())
        trials = [ordered_trial(shape_set, k, rng) for k in np.resize(held, min(CALIBRATION_TRIALS, 2 * steps))]
        questions = [Question.of(trial.view, exemplars, POSES, trial.sources) for trial in trials]
        answers = prior._answer([trial.view for trial in trials], questions)
        return replace(prior, calibration=Calibration.measure(trials, answers))

    def with_shapes(self, training_set: TrainingSet, rng: np.random.Generator) -> LearnedPrior:
        """The same network over other exemplars. It meets every shape as a stranger, so it needs no new teaching."""
        shape_set = ShapeSet.of(training_set)
        return replace(self, exemplars=Exemplars.of(shape_set, rng), size=shape_set.size)

    def expect(self, views: Sequence[View]) -> list[Expectation]:
        return self._answer(views, [Question.of(view, self.exemplars, POSES) for view in views])

    def match(self, view: View) -> Match:
        matches = self.exemplars.search(view, _poses(view, TEACHING_POSES))
        return Match(matches.mismatch, self.exemplars.label(matches))

    @torch.inference_mode()
    def _answer(self, views: Sequence[View], questions: Sequence[Question]) -> list[Expectation]:
        odds: list[Grid] = []
        for start in range(0, len(views), BATCH):
            inputs = torch.from_numpy(np.stack([question.inputs for question in questions[start : start + BATCH]]))
            odds.extend(self.network(inputs.to(self.network.place.device)).cpu().numpy())
        return [
            Expectation(view.in_image(question.window), covered, unmarked, question.mismatch)
            for view, question, grids in zip(views, questions, odds, strict=True)
            for covered, unmarked in [question.turned(grids) * np.float32(self.calibration.sharpness)]
        ]

    def to(self, device: str) -> LearnedPrior:
        return replace(self, network=deepcopy(self.network).to(device))

    def state(self) -> State:
        return {
            "exemplars": asdict(self.exemplars),
            "network": {name: value.cpu().contiguous().numpy() for name, value in self.network.state_dict().items()},
            "size": self.size,
            "calibration": asdict(self.calibration),
        }

    @classmethod
    def from_state(cls, state: State) -> LearnedPrior:
        network = _new_network(0)
        network.load_state_dict({name: torch.tensor(value) for name, value in state["network"].items()})
        return cls(Exemplars(**state["exemplars"]), network.eval(), state["size"], Calibration(**state["calibration"]))


def _poses(view: View, most: int) -> int:
    return most if view.room != view.seen else FEW_POSES


def _new_network(seed: int) -> Completer:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return Completer().to(memory_format=torch.channels_last)


def _samples(shape_set: ShapeSet, exemplars: Exemplars, partners: Partners, rng: np.random.Generator) -> Grid:
    """BATCH × channels × SIDE × SIDE: the inputs; then, for each output, each cell's share that is hidden, and not."""
    rows = []
    for source in rng.choice(list(partners), BATCH):
        trial = any_trial(shape_set, source, partners, rng)
        question = Question.of(trial.view, exemplars, TEACHING_POSES, trial.sources)
        codes = trial.view.codes
        truth = MARKED * (codes != EMPTY).view(np.uint8) + trial.hidden
        truth[trial.unknown | (codes == SEEN)] = UNTAUGHT
        targets = shares(truth, question.window, (SIDE, SIDE), UNTAUGHT + 1)[[MARKED + HIDDEN, HIDDEN, MARKED, 0]]
        rows.append(np.concatenate([question.inputs, question.turned(targets)]))
    return np.stack(rows)


def _batches(
    shape_set: ShapeSet, exemplars: Exemplars, partners: Partners, rng: np.random.Generator
) -> Iterator[torch.Tensor]:
    """Batches without end. Each has a generator of its own, so the number of threads changes nothing."""
    count = 2
    while True:
        count = min(2 * count, ROUND)
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            rows = np.concatenate(list(pool.map(partial(_samples, shape_set, exemplars, partners), rng.spawn(count))))
        for _ in range(REUSE):
            for chosen in rng.permutation(len(rows)).reshape(-1, BATCH):
                yield torch.from_numpy(rows[chosen])


def _train(network: Completer, batches: Iterator[torch.Tensor], steps: int, progress: Progress) -> None:
    plain = [network.place, *network.head.parameters()]
    filters = [weight for weight in network.parameters() if not any(weight is other for other in plain)]
    learner = Learner([Rates(filters, FILTER_RATE, OTHER_RATE), Rates(plain, 0, OTHER_RATE)])
    device = network.place.device
    for step in range(steps):
        inputs, hidden, clear = next(batches).to(device).split([INPUTS, 2, 2], 1)
        with torch.autocast("cpu", enabled=fast_dtype(device.type) == torch.bfloat16):
            odds = network(inputs).float()
        loss = ((hidden + clear) * functional.softplus(odds) - hidden * odds).mean()
        learner.learn(loss, min((step + 1) / WARM_UP, 1, (1 - step / steps) / COOLING))
        progress(TASK, step + 1, steps)
