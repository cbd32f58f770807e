"""From each earlier format of the model file to the next. Only the learned finder has ever changed."""

import math

import numpy as np

from wholeshape.core.contract import State

_WIDER = {48: 64, 24: 32}  # channels of the pyramid; the new ones have no weight
_NEVER = -20.0  # log-odds
_SLOPE = 2.5  # of format 3's scores, against format 2's


def from_version_1(model: State) -> None:
    """It had no prototypes to doubt a candidate by, and took no patch of foreground for an object."""
    model["finder"]["settings"]["cohesion"] = 0.0
    model["finder"]["prototypes"] = np.zeros((0, 0), np.float32)


def from_version_2(model: State) -> None:
    """Its network was narrower, with no output for what lies covered. It knew one scale, and no taught image."""
    finder, traits = model["finder"], model["traits"]
    network, settings = finder["network"], finder.pop("settings")
    for name, array in network.items():
        own = range(array.ndim) if name.startswith(("downs", "sides", "mixers")) else [1]
        more = [_WIDER.get(size, size) - size if axis in own else 0 for axis, size in enumerate(array.shape)]
        network[name] = np.pad(array, [(0, count) for count in more])
    network["out.weight"] = np.pad(network["out.weight"], ((0, 1), (0, 0)))
    network["out.bias"] = np.pad(network["out.bias"], (0, 1), constant_values=_NEVER)
    least, greatest = traits["sizes"]
    finder |= {
        "memory": {"patches": np.zeros((0, 0), np.float32), "furthest": 1.0},
        "see_through": settings["see_through"],
        "cohesion": settings["cohesion"],
        "bias": _SLOPE * settings["bias"],
        "geometry": {
            "scale": settings["scale"],
            "window": settings["window"],
            "sizes": np.geomspace(least, greatest, 5)[1:-1].tolist(),  # images differ less than their objects do
            "longest": traits["slenderness"] * greatest / math.sqrt(2),  # slenderness is of a box's diagonal
        },
    }


MIGRATIONS = {1: from_version_1, 2: from_version_2}
