"""The mean, deviation and percentiles of weighted values, each with its 95% confidence interval.

The values are taken as independent draws. A standard error comes from linearising the weighted mean, and the interval
of a percentile from that of the share below it (Woodruff's method).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaincinv, ndtri, stdtrit

Values = NDArray[np.float64]

CONFIDENCE = 0.95
_UPPER = (1 + CONFIDENCE) / 2
_Z = float(ndtri(_UPPER))


class Estimate(NamedTuple):
    """None stands for what the values cannot tell, such as a bound on D90 from five objects."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Distribution:
    """Positive values in rising order, with weights that sum to 1."""

    values: Values
    weights: Values

    @classmethod
    def of(cls, values: ArrayLike, weights: ArrayLike) -> Distribution:
        values, weights = np.asarray(values, float), np.asarray(weights, float)
        order = np.lexsort((weights, values))
        order = order[weights[order] > 0]
        return cls(values[order], weights[order] / (weights.sum() or 1))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def shares(self) -> Values:
        """The share below each value, which itself counts half."""
        return self.weights.cumsum() - self.weights / 2

    def mean(self) -> Estimate:
        if len(self) < 2:
            return Estimate(*self.values.tolist())
        mean, margin = float(self.weights @ self.values), self._margin(self.values)
        return Estimate(mean, mean - margin if margin < mean else None, mean + margin * self._skew(self.values))

    def deviation(self) -> Estimate:
        """With equal weights it is the usual one, over n − 1. Its interval is found for the logarithm."""
        if len(self) < 2:
            return Estimate()
        squares = (self.values - self.weights @ self.values) ** 2
        variance = float(self.weights @ squares)
        deviation = (variance / (1 - float(self.weights @ self.weights))) ** 0.5
        if self.values[0] == self.values[-1]:
            return Estimate(0.0)
        # Few values show too little of their tails, so the margin is at least that of normal values whose weights
        # rise exponentially with them, by as much as these weights are spread.
        tilt = np.log(len(self) / self._effective)
        margin = max(self._margin(squares) / variance, self._t * ((2 + 4 * tilt + tilt**2) / self._freedom) ** 0.5)
        low, high = deviation * np.exp(np.array([-1, self._skew(squares)]) * margin / 2)
        return Estimate(deviation, float(low), float(high))

    def percentile(self, share: float) -> Estimate:
        if not len(self):
            return Estimate()
        value = float(np.interp(share, self.shares, self.values))
        if len(self) < 2:
            return Estimate(value)
        binomial = self._t * (share * (1 - share) / self._effective) ** 0.5
        margin = max(self._margin(self.values <= value), binomial)
        bounds = share - margin, share + margin
        return Estimate(value, *(float(np.interp(b, self.shares, self.values)) if 0 < b < 1 else None for b in bounds))

    @cached_property
    def _effective(self) -> float:
        """Kish's number of equally weighted values that would tell as much."""
        return 1 / float(self.weights @ self.weights)

    @property
    def _freedom(self) -> float:
        return max(self._effective - 1, 1)

    @cached_property
    def _t(self) -> float:
        return float(stdtrit(self._freedom, _UPPER))

    def _margin(self, quantity: NDArray[np.float64 | np.bool_]) -> float:
        """Half the interval of a quantity's weighted mean."""
        influence = self.weights * (quantity - self.weights @ quantity)
        return self._t * float(influence @ influence * (self._freedom + 1) / self._freedom) ** 0.5

    def _skew(self, quantity: Values) -> float:
        """How many margins the upper bound lies from the mean: a few large objects make it skewed (Cornish–Fisher)."""
        influence = self.weights * (quantity - self.weights @ quantity)
        skewness = (influence**3).sum() / ((influence @ influence) ** 1.5 or 1)
        return 1 + max(float(skewness), 0) * (2 * _Z**2 + 1) / (6 * _Z)


def rate(count: float, area: float) -> Estimate:
    """The count per area, with Garwood's exact interval for objects that lie at random."""
    low = float(gammaincinv(count, 1 - _UPPER)) if count else 0.0
    return Estimate(count / area, low / area, float(gammaincinv(count + 1, _UPPER)) / area)
