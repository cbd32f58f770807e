"""A hypothesis's score: the probability that it is real, from a few measures of it."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

TRUST = 1.0  # the precision of the prior around the usual weights


def fit_weights(
    measures: NDArray[np.float64], real: NDArray[np.bool_], usual: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Logistic regression, drawn towards the usual weights, which it returns where there is nothing to learn from."""
    weights = usual.copy()
    for _ in range(50):
        p = expit(measures @ weights)
        hessian = (measures.T * (p * (1 - p))) @ measures + TRUST * np.eye(len(usual))
        step = np.linalg.solve(hessian, measures.T @ (real - p) - TRUST * (weights - usual))
        weights += step / max(1, np.abs(step).max())
    return weights
