import numpy as np
import torch

from wholeshape.core.masks import Mask
from wholeshape.finders.learned.prototypes import DOUBT, Prototypes, mask_embeddings

PATCH_TOKENS = torch.eye(3)[None] * 5  # one row of three patches, each of its own kind


def cells(left, right):
    return Mask.from_crop(np.ones((8, right - left), bool), 0, left, (8, 24))


def test_a_look_is_mostly_that_of_the_patches_that_the_mask_fills():
    assert torch.allclose(mask_embeddings(PATCH_TOKENS, [cells(6, 16)]), torch.tensor([[1.0, 16, 0]]) / 257**0.5)


def test_only_what_is_unlike_every_prototype_is_doubted():
    prototypes = Prototypes(torch.eye(3)[:2].repeat(10, 1))
    first, second, stranger = prototypes.doubts(PATCH_TOKENS, [cells(0, 8), cells(8, 16), cells(16, 24)])
    assert first == second == 0
    assert stranger > DOUBT / 2
    assert prototypes.doubts(PATCH_TOKENS, []) == []
