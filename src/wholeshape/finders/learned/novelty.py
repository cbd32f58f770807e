"""How unlike the taught images an image is, by DINOv2's features of its patches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

MOST = 1024  # patches


@dataclass(frozen=True, eq=False)
class Memory:
    patches: Tensor
    """Unit vectors, drawn from every other teaching scene."""
    furthest: float
    """The greatest mean distance of the remaining scenes."""

    @classmethod
    def of(cls, scenes: Sequence[Tensor], rng: np.random.Generator) -> Memory:
        patches = torch.cat([_directions(patch_tokens) for patch_tokens in scenes[::2]])
        memory = cls(patches[rng.permutation(len(patches))[:MOST]], 1)
        return cls(memory.patches, max(map(memory.novelty, scenes[1::2]), default=1))

    def novelty(self, patch_tokens: Tensor) -> float:
        """The mean cosine distance from each patch to the nearest that is remembered, over `furthest`."""
        if not len(self.patches):
            return 0.0
        return float(1 - (_directions(patch_tokens) @ self.patches.T).amax(1).mean()) / max(self.furthest, 1e-6)


def _directions(patch_tokens: Tensor) -> Tensor:
    return F.normalize(patch_tokens.flatten(0, -2).float().cpu())
