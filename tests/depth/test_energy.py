import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wholeshape.core.masks import Belief, Box
from wholeshape.depth.bregman import split_bregman
from wholeshape.depth.energy import Field, Region, data_costs, minimise
from wholeshape.priors.view import Expectation
from wholeshape.priors.window import Window


def gradient(q):
    return np.stack([np.diff(q, axis=0, append=q[-1:]), np.diff(q, axis=1, append=q[:, -1:])])


def energy(q, cost, weight):
    return (cost * q).sum() + (weight * np.hypot(*gradient(q))).sum()


def primal_dual(cost, weight):
    """Chambolle and Pock's method, as a plain convex solver."""
    q = ahead = np.zeros_like(cost)
    dual = np.zeros((2, *cost.shape))
    for _ in range(1500):
        dual += gradient(ahead) / 3
        dual /= np.maximum(np.hypot(*dual) / weight, 1)
        divergence = np.diff(dual[0], axis=0, prepend=0) + np.diff(dual[1], axis=1, prepend=0)
        moved = np.clip(q + (divergence - cost) / 3, 0, 1)
        q, ahead = moved, 2 * moved - q
    return q


@settings(deadline=None, max_examples=8)
@given(st.integers(0, 1000), st.integers(1, 9), st.integers(2, 9))
def test_split_bregman_reaches_the_convex_minimum(seed, height, width):
    rng = np.random.default_rng(seed)
    cost, weight = 2 * rng.normal(size=(height, width)), rng.uniform(0.1, 1, (height, width))
    q = split_bregman(cost, weight, rng.random((height, width)), iterations=500)
    assert energy(q, cost, weight) == pytest.approx(energy(primal_dual(cost, weight), cost, weight), abs=0.01)


def test_running_products_give_equation_10(rng):
    frame = (9, 11)
    field = Field(rng.uniform(0, 4, frame).astype(np.float32), 0.0)
    boxes = Box(0, 0, 6, 7), Box(2, 3, 9, 11), Box(1, 1, 8, 9), Box(4, 0, 9, 5)
    regions = [Region(rng.random(box.shape, np.float32), box, 4 - k) for k, box in enumerate(boxes)]
    q = [*(np.asarray(Belief(region.q, region.box, frame)) for region in regions), np.ones(frame)]
    misfit = [field.misfit(Box.of(frame), level) for level in (4, 3, 2, 1, 0)]
    for i, cost in enumerate(data_costs(field, regions)):
        phi = sum(misfit[j] * q[j] * np.prod([1 - q[k] for k in range(i + 1, j)], 0) for j in range(i + 1, 5))
        assert np.allclose(cost, (misfit[i] - phi)[boxes[i].slices], atol=1e-5)


def test_the_prior_fills_what_is_covered_and_nothing_that_shows_otherwise():
    u = np.zeros((30, 30), np.float32)
    u[5:25, 5:15], u[:, 15:20] = 5, 10
    box, wanted = Box.of(u.shape), np.full(u.shape, -2, np.float32)
    wanted[5:25, 5:25] = 2
    prior = Expectation(Window.of(box), wanted, wanted, 0.0)
    regions = [Region((u == 10).astype(np.float32), box, 10), Region((u == 5).astype(np.float32), box, 5, prior)]
    front, back = (region.q > 0.5 for region in minimise(Field(u, 0.0), regions))
    assert np.array_equal(front, u == 10)
    assert back[6:24, 5:19].all() and not back[:, 20:].any()
