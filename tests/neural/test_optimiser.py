import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from wholeshape.neural.optimiser import Learner, Rates


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_filters_and_biases_reach_their_target(dtype):
    generator = torch.Generator().manual_seed(0)
    targets = [0.2 * torch.randn(shape, generator=generator) for shape in [(24, 16, 3, 3), (40, 16), (24,)]]
    weights = [torch.zeros_like(target, dtype=dtype) for target in targets]
    learner = Learner([Rates(weights, 0.2, 0.05)])
    for step in range(150):
        losses = [(weight - target).square().sum() for weight, target in zip(weights, targets, strict=True)]
        learner.learn(sum(losses), 1 - step / 150)
    for weight, target in zip(weights, targets, strict=True):
        assert (weight - target).abs().max() < 0.02


def test_steps_too_small_for_bfloat16_add_up():
    weight = torch.ones(3, dtype=torch.bfloat16)
    learner = Learner([Rates([weight], 0, 5e-4)])
    for _ in range(100):
        learner.learn(weight.sum(), 1)
    assert weight.tolist() == pytest.approx([0.95] * 3, abs=0.005)


def taken_in_turns(threads):
    twins = [SimpleNamespace(weights=[torch.zeros(20, 16, requires_grad=True)]) for _ in range(2)]
    learner, delays = Learner([Rates(twins[0].weights, 0.3, 0)]), np.random.default_rng(threads)

    def loss(twin):
        time.sleep(delays.random() / 500)
        return (twin.weights[0] - torch.eye(20, 16)).square().sum()

    with ThreadPoolExecutor(threads) as pool:
        assert len(list(learner.learn_in_turns(twins, [(loss, 1 - n / 99) for n in range(99)], pool))) == 99
    assert torch.equal(twins[0].weights[0], twins[1].weights[0])
    return twins[0].weights[0]


def test_overlapping_steps_learn_the_same_on_any_number_of_threads():
    alone, together = taken_in_turns(1), taken_in_turns(2)
    assert torch.equal(alone, together)
    assert (alone - torch.eye(20, 16)).abs().max() < 0.05


def test_a_broken_step_stops_the_teaching_and_spoils_no_weight():
    weight = torch.ones(3)
    with pytest.raises(RuntimeError, match="non-finite"):
        Learner([Rates([weight], 0, 0.1)]).learn(weight.sum() * torch.nan, 1)
    assert weight.tolist() == [1, 1, 1]
