import pytest
import torch

from wholeshape.optimiser import Learner, Rates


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
