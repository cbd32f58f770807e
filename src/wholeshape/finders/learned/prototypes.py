"""How much a candidate looks like any taught object.

A classifier that has met only the examples and their backgrounds takes whatever is not background for an object. The
distance to the nearest example needs no counter-examples.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from wholeshape.core.masks import Mask
from wholeshape.finders.learned.backbones.features import PATCH_CELLS

MOST = 1024  # prototypes
NEIGHBOUR = 5  # the nearer ones of a prototype are mostly other views of the same object
ALIKE = 0.8  # a cosine that is never doubted, however uniform the examples
DOUBT = 4.0  # log-odds lost for each unit of cosine below the usual


@dataclass(frozen=True, eq=False)
class Prototypes:
    vectors: Tensor
    """N × 384: the `mask_embeddings` of the objects in the composed scenes, whole and partly hidden."""

    @classmethod
    def among(cls, vectors: Tensor, rng: np.random.Generator) -> Prototypes:
        return cls(vectors[rng.permutation(len(vectors))[:MOST]])

    @cached_property
    def usual(self) -> float:
        """The cosine between an object and the nearest that is not itself."""
        return min(float((self.vectors @ self.vectors.T).topk(NEIGHBOUR + 1).values[:, -1].median()), ALIKE)

    def doubts(self, patch_tokens: Tensor, masks: Sequence[Mask]) -> list[float]:
        """What each mask loses in log-odds. Too few prototypes to say what is usual raise no doubt."""
        if len(self.vectors) <= NEIGHBOUR:
            return [0.0] * len(masks)
        return (DOUBT * (self.usual - (mask_embeddings(patch_tokens, masks) @ self.vectors.T).amax(1)).relu()).tolist()


def mask_embeddings(patch_tokens: Tensor, masks: Sequence[Mask]) -> Tensor:
    """The mean direction of DINOv2's H × W × C features in each mask of cells, mostly of patches that it fills."""
    directions = F.normalize(patch_tokens.flatten(0, 1).float().cpu())
    sums = torch.zeros(len(masks), patch_tokens.shape[2])
    for total, mask in zip(sums, masks, strict=True):
        rows, columns = (np.argwhere(mask.values) + mask.box[:2]).T // PATCH_CELLS
        patches, counts = np.unique(rows * patch_tokens.shape[1] + columns, return_counts=True)
        total += torch.from_numpy(counts**2).float() @ directions[patches]
    return F.normalize(sums)
