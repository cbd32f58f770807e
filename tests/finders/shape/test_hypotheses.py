import numpy as np
import pytest

from wholeshape.finders.shape.hypotheses import _agreement, _place
from wholeshape.finders.shape.poses import Pose

POSES = [Pose(0, 0.0, False), Pose(2, 0.7, False), Pose(-1, 2.5, True)]
EXEMPLARS = np.array([1, 0, 1])
FRAME, SIDE, CAP = (30, 36), 21, 4.0


@pytest.fixture
def centres(rng):
    return rng.uniform(10, 20, (len(POSES), 2))


def posed(fields, centres):
    """For each pose, its exemplar's field at every pixel, and zero beyond that field."""
    for pose, k, centre in zip(POSES, EXEMPLARS, centres, strict=True):
        yield pose.sample(np.pad(fields[k], 1), np.indices(FRAME) - centre[:, None, None])


def test_placing_is_sampling_each_pose(rng, centres):
    inside, to_model = rng.random((2, SIDE, SIDE)) < 0.5, np.array([pose.to_model for pose in POSES])
    assert np.array_equal(_place(inside, EXEMPLARS, to_model, centres, *FRAME), list(posed(inside, centres)))


def test_agreement_sums_the_rim_by_its_nearness_and_direction(rng, centres):
    rim = (np.exp(2j * np.pi * rng.random(FRAME)) * (rng.random(FRAME) < 0.3)).astype(np.complex64)
    distance = rng.uniform(0.1, 6, (2, SIDE, SIDE)).astype(np.float32)
    tangent = np.exp(2j * np.pi * rng.random(distance.shape)).astype(np.complex64)
    plain = [
        ((1 + (rim * pose.direct(along).conj()).real) / 2 * (1 - far * pose.scale / CAP).clip(0))[rim * far != 0].sum()
        for pose, far, along in zip(POSES, posed(distance, centres), posed(tangent, centres), strict=True)
    ]
    to_model = np.array([pose.to_model for pose in POSES])
    assert _agreement(rim, distance, tangent, EXEMPLARS, to_model, centres, CAP) == pytest.approx(plain, rel=1e-4)
