import itertools
from dataclasses import astuple

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from wholeshape.priors.boltzmann import machine as sbm
from wholeshape.priors.boltzmann.machine import Machine


def states(count):
    return np.array([*itertools.product([0, 1], repeat=count)], np.float32)


@pytest.fixture
def tiny(rng, monkeypatch):
    """Eight visible units in four patches that overlap, four units in h¹ and two in h²: 2¹⁴ states."""
    monkeypatch.setattr(sbm, "OVERLAP", 2)
    machine = Machine(*(0.7 * rng.standard_normal(shape) for shape in [(6, 1), (4, 2), (2, 4), 4, 2]))
    every = states(14)
    return machine, every[:, :8].reshape(-1, 2, 4), every[:, 8:12], every[:, 12:]


def test_energy_is_equation_2_with_shared_patches(rng):
    machine = Machine(*(rng.standard_normal(shape) for shape in [(6 * 7, 3), (12, 2), (8, 10), 12, 2]))
    v, h1, h2 = rng.random((8, 10)), rng.random(12), rng.random(2)
    patches = v[:6, :7], v[:6, 3:], v[2:, :7], v[2:, 3:]
    plain = -sum(patch.ravel() @ machine.w1 @ h1[3 * k : 3 * k + 3] for k, patch in enumerate(patches))
    plain -= (machine.b * v).sum() + machine.c1 @ h1 + h1 @ machine.w2 @ h2 + machine.c2 @ h2
    assert machine.energy(v[None], h1[None], h2[None])[0] == pytest.approx(plain)


def test_conditionals_agree_with_enumeration(tiny, rng):
    machine, v, h1, h2 = tiny
    joint = softmax(-machine.energy(v, h1, h2))
    for k in rng.integers(len(v), size=5):
        same_v, same_h1, same_h2 = (v == v[k]).all((1, 2)), (h1 == h1[k]).all(1), (h2 == h2[k]).all(1)
        first = machine.first(machine.up(v[[k]]), h2[[k]])
        assert np.allclose(first, np.average(h1, 0, joint * same_v * same_h2))
        assert np.allclose(machine.second(h1[[k]]), np.average(h2, 0, joint * same_h1))
        assert np.allclose(sbm.sigmoid(machine.field(h1[[k]])), np.average(v, 0, joint * same_h1))


def test_statistics_give_the_gradient_of_the_likelihood(tiny):
    machine, v, h1, h2 = tiny
    data = (v == v[9000]).all((1, 2))

    def likelihood(parameters):
        scores = -Machine(*parameters).energy(v, h1, h2)
        return logsumexp(scores[data]) - logsumexp(scores)

    scores = -machine.energy(v, h1, h2)
    weights = (softmax(np.where(data, scores, -np.inf)) - softmax(scores)) * len(v)
    # Every statistic is linear in h¹ or, without it, in its one layer.
    by_h1 = machine.statistics(v, h1 * weights[:, None], h2)
    gradient = [by_h1[0], by_h1[1], np.tensordot(weights, v, 1) / len(v), by_h1[3], weights @ h2 / len(v)]
    for k, expected in enumerate(gradient):
        for index in np.ndindex(expected.shape):
            moved = list(astuple(machine))
            moved[k][index] += 1e-6
            assert (likelihood(moved) - likelihood(astuple(machine))) / 1e-6 == pytest.approx(expected[index], abs=1e-4)


def test_samples_follow_the_distribution(tiny, rng):
    machine, v, h1, h2 = tiny
    exact = np.average(v, 0, softmax(-machine.energy(v, h1, h2)))
    assert np.allclose(machine.sample(4000, rng, steps=30).mean(0), exact, atol=0.03)


def test_a_trained_machine_dreams_of_both_taught_shapes_and_completes_them(rng):
    shapes = np.zeros((2, 12, 12), np.float32)
    shapes[0, 4:8], shapes[1, :, 4:8] = 1, 1
    machine = sbm.train(shapes, 12, 8, (300, 200, 300), rng, lambda: None)
    errors = abs(machine.sample(100, rng, 100)[:, None] - shapes).mean((2, 3))
    assert np.median(errors.min(1)) < 0.08
    assert 10 < errors.argmin(1).sum() < 90
    guess = shapes.copy()
    guess[:, 6:] = shapes.mean(0)[6:]
    for _ in range(5):
        guess[:, 6:] = sbm.sigmoid(machine.field(machine.mean_field(guess)[0]))[:, 6:]
    assert np.array_equal(guess > 0.5, shapes > 0.5)
