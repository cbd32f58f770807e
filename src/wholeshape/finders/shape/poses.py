"""The scales, turns and mirror images at which exemplars are tried. The paper has none of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

STEP = 2 ** (1 / 4)  # between searched scales: half a step moves an object's ends by less than the chamfer's reach
TURNS = 18  # the same for rotation


class Pose(NamedTuple):
    """The model is mirrored left to right, turned by `angle` from +x to +y, and scaled by STEP ** `rung`."""

    rung: int
    angle: float
    mirrored: bool

    @property
    def scale(self) -> float:
        return STEP**self.rung

    @property
    def to_model(self) -> NDArray[np.float64]:
        """The 2 × 2 matrix that takes (y, x) from the object's centre in the image into the model's frame."""
        cos, sin, side = np.cos(self.angle), np.sin(self.angle), -1 if self.mirrored else 1
        return np.array([[cos, -sin], [side * sin, side * cos]]) / self.scale

    def sample(self, fields: NDArray, offsets: NDArray) -> NDArray:
        """The model's square `fields` (… × S × S) at `offsets` (2 × …). Their edge values go on for ever."""
        radius = fields.shape[-1] // 2
        y, x = np.rint(np.tensordot(self.to_model, offsets, 1)).astype(np.intp).clip(-radius, radius) + radius
        return fields[..., y, x]

    def direct(self, z: NDArray[np.complex64]) -> NDArray[np.complex64]:
        """The model's directions exp(2iθ), as they lie in the image."""
        return (z.conj() if self.mirrored else z) * np.complex64(np.exp(2j * self.angle))


def turns(rotate: bool, finer: int = 1) -> list[float]:
    return np.linspace(0, 2 * np.pi, TURNS * finer if rotate else 1, endpoint=False).tolist()


def steps_apart(poses: Sequence[Pose]) -> NDArray[np.float64]:
    """P × P: the distance between poses in steps of the search. Mirror images are infinitely far apart."""
    rung, angle, mirrored = (column[:, None] - column for column in np.array(poses, float).T)
    turn = np.abs(np.angle(np.exp(1j * angle))) * TURNS / (2 * np.pi)
    return np.where(mirrored == 0, np.hypot(rung, turn), np.inf)
