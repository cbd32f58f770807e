from types import SimpleNamespace

import numpy as np
import torch

from wholeshape.core.masks import Mask
from wholeshape.finders.learned.candidates import merged
from wholeshape.finders.learned.networks.mask_decoder import Answers
from wholeshape.finders.learned.prompting import CLAIMS, TOKEN_CELLS, prompted


def prompt(labels, rng):
    """With a decoder that reads its answers off the labels. Also gives the side of each window, in cells."""
    sides = []

    def decoder(maps, points):
        windows, (rows, columns) = maps[1][..., 0], (points * TOKEN_CELLS).long().T
        sides.extend([windows.shape[1]] * len(points))
        owners = windows[range(len(points)), rows, columns, None, None]
        masks = torch.where((windows == owners) & (owners > 0), 9.0, -9.0)
        return Answers(torch.stack([masks, masks], 1), torch.full((len(points),), 2.0))

    cells = torch.tensor(labels)[None, ..., None]
    seeds = torch.tensor(rng.random((1, *labels.shape)), dtype=torch.float32)
    evidence = SimpleNamespace(maps=(cells[:, ::TOKEN_CELLS, ::TOKEN_CELLS], cells), seeds=seeds)
    return [candidate.mask for candidate in merged(prompted(decoder, evidence, labels > 0, 12))], sides


def test_an_object_far_larger_than_the_window_is_decoded_whole_and_seldom(rng):
    labels = np.zeros((256, 256), int)
    labels[20:220, 30:200] = 1
    masks, sides = prompt(labels, rng)
    assert masks == [Mask.from_array(labels)]
    assert sides.count(max(sides)) == CLAIMS[0]


def test_every_object_of_a_crowd_is_decoded(rng):
    labels = np.arange(1, 101).reshape(10, 10).repeat(12, 0).repeat(12, 1)
    masks, _ = prompt(labels, rng)
    assert sorted(mask.box for mask in masks) == sorted(Mask.from_array(labels == n).box for n in range(1, 101))
