"""Learned interpretations: "this place is part of an object that shows there, and whose whole shape is that"."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from wholeshape.pretrained import decoder
from wholeshape.pretrained.weights import Weights

# SAM answers a click with four masks. This one tends to be the whole object rather than a part of it.
OBJECT_TOKEN = 3
_HEADS = "mask_decoder.output_hypernetworks_mlps."


class Answers(NamedTuple):
    masks: Tensor
    """Logits at stride 4, B × (visible, whole) × H × W."""
    quality: Tensor
    """The logit of the IoU to expect, which is 0 where the place is on no object."""


def untaught(sam: Weights) -> Weights:
    """A copy of SAM's decoder to tune, in which both of our masks start as its mask of the object."""
    unused = (_HEADS, "mask_decoder.pred_obj", "mask_decoder.conv_s", "prompt_encoder.mask_embed")
    tensors = {name: tensor for name, tensor in sam.tensors.items() if not name.startswith(unused)}
    source = f"{_HEADS}{OBJECT_TOKEN}"
    for name in filter(lambda name: name.startswith(source), sam.tensors):
        tensors |= {name.replace(source, role): sam[name] for role in ("visible", "whole")}
    return Weights({name: tensor.clone() for name, tensor in tensors.items()})


def interpret(weights: Weights, maps: tuple[Tensor, Tensor, Tensor], points: Tensor) -> Answers:
    """Interpret B places, each (y, x) in tokens within its own window of the maps."""
    tokens, pixels = decoder.decode(weights, maps, points[:, None], points.new_ones(len(points), 1))
    token = tokens[:, decoder.MASKS][:, OBJECT_TOKEN]
    kernels = torch.stack([decoder.head(weights / role, token) for role in ("visible", "whole")], 1)
    quality = decoder.head(weights / "mask_decoder.iou_prediction_head", tokens[:, decoder.QUALITY])
    masks = (pixels.flatten(1, 2) @ kernels.mT).mT.unflatten(2, pixels.shape[1:3])
    return Answers(masks.contiguous(), quality[:, OBJECT_TOKEN])
