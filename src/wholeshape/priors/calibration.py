"""Turning a prior's confidence into honest probabilities, area intervals and a measure of fit.

The numbers come from trials on taught shapes that the prior's weights never saw (split conformal prediction).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from wholeshape.core.masks import Box
from wholeshape.priors.occlusions import Trial
from wholeshape.priors.view import FRONT, NEVER, Expectation
from wholeshape.priors.window import Grid

# Real occlusions are harder than made-up ones: an interval that holds this often on trials holds nine times in ten.
COVERAGE = 0.97
# Trials that hide less than this share of the object are too easy to say anything about the interval.
LEAST_HIDDEN = 0.05
# Even a sure completion is out by about this share of the area, as outlines fall on whole pixels.
LEAST_DOUBT = 0.004
# A class of identical shapes still mismatches by about this much, for the same reason.
LEAST_MISMATCH = 0.02
SHARPNESSES = np.geomspace(0.2, 1.25, 17)


@dataclass(frozen=True)
class Calibration:
    sharpness: float = 1.0
    """The factor on log-odds that makes them right on unseen shapes."""
    width: float = 2.0
    """Half the area interval, in units of `doubt`."""
    mismatch: float = 0.3
    """The mismatch that one unseen shape in twenty exceeds."""

    @classmethod
    def measure(cls, trials: Sequence[Trial], answers: Sequence[Expectation]) -> Calibration:
        cases = []
        for trial, answer in zip(trials, answers, strict=True):
            asked = (trial.view.codes == FRONT) & ~trial.unknown
            odds = answer.covered_over(Box.of(asked.shape))[asked]
            cases.append((odds, trial.hidden[asked], trial.view.area))
        margins = np.concatenate([np.where(truth, odds, -odds)[odds > NEVER] for odds, truth, _ in cases])[::3]
        sharpness = max(SHARPNESSES.tolist(), key=lambda factor: log_expit(factor * margins).sum())
        errors = []
        for odds, truth, seen in cases:
            if truth.sum() >= LEAST_HIDDEN * (seen + truth.sum()):
                belief = expit(sharpness * odds)
                errors.append(abs(truth.sum() - belief.sum()) / doubt(belief, seen))
        mismatch = float(np.quantile([answer.mismatch for answer in answers], 0.95))
        width = float(np.quantile(errors, COVERAGE)) if errors else cls.width
        return cls(sharpness, width, max(mismatch, LEAST_MISMATCH))

    def fit(self, mismatch: float) -> float:
        """1 for a perfect match, and 0.5 for one that is worse than those of 19 in 20 unseen shapes of the class."""
        return 1 / (1 + (mismatch / self.mismatch) ** 4)

    def interval(self, seen: int, belief: Grid) -> tuple[float, float]:
        """The 90% interval of the whole area, given the visible area and the belief in each hidden pixel."""
        expected, half = seen + float(belief.sum()), self.width * doubt(belief, seen)
        return max(float(seen), expected - half), expected + half


def doubt(belief: Grid, seen: int) -> float:
    """The area that is in question. Neighbouring pixels err together, so variances add up like deviations."""
    return float((belief * (1 - belief)).sum()) + LEAST_DOUBT * seen if belief.any() else 0.0
