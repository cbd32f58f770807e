"""Learned interpretations: "this place is part of an object that shows there, and whose whole shape is that"."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from wholeshape.finders.learned.backbones import decoder
from wholeshape.finders.learned.backbones.features import CELL, TOKEN
from wholeshape.finders.learned.backbones.weights import Weights
from wholeshape.finders.learned.networks.refiner import Refiner

# SAM answers a click with four masks. This one tends to be the whole object rather than a part of it.
OBJECT_TOKEN = 3
ROLES = ("visible", "whole")
_HEADS = "mask_decoder.output_hypernetworks_mlps."


class Answers(NamedTuple):
    masks: Tensor
    """Logits at stride 4, B × (visible, whole) × H × W."""
    quality: Tensor
    """The logit of the IoU to expect, which is 0 where the place is on no object."""


@dataclass(frozen=True)
class MaskDecoder:
    """SAM's decoder, tuned, and the refiner that follows it."""

    weights: Weights
    refiner: Refiner

    @classmethod
    def untaught(cls, sam: Weights, dtype: torch.dtype) -> MaskDecoder:
        """Both of our masks start as SAM's mask of the object."""
        unused = (_HEADS, "mask_decoder.pred_obj", "mask_decoder.conv_s", "prompt_encoder.mask_embed")
        tensors = {name: tensor for name, tensor in sam.tensors.items() if not name.startswith(unused)}
        source = f"{_HEADS}{OBJECT_TOKEN}"
        for name in filter(lambda name: name.startswith(source), sam.tensors):
            tensors |= {name.replace(source, role): sam[name] for role in ROLES}
        refiner = Refiner().to(sam["mask_decoder.iou_token.weight"].device, dtype)
        return cls(Weights({name: tensor.to(dtype, copy=True) for name, tensor in tensors.items()}), refiner)

    def __call__(self, maps: Sequence[Tensor], points: Tensor) -> Answers:
        """Interpret B places, each (y, x) in tokens within its own window of `Evidence.maps`."""
        on_object = points.new_ones(len(points), 1)
        tokens, pixels = decoder.decode(self.weights, (maps[0], maps[1], maps[2]), points[:, None], on_object)
        token = tokens[:, decoder.MASKS][:, OBJECT_TOKEN]
        kernels = torch.stack([decoder.head(self.weights / role, token) for role in ROLES], 2)
        masks = (pixels.flatten(1, 2) @ kernels).unflatten(1, pixels.shape[1:3])
        quality = decoder.head(self.weights / "mask_decoder.iou_prediction_head", tokens[:, decoder.QUALITY])
        mended, rescored = self.refiner(masks, maps[3], points * (TOKEN / CELL))
        return Answers(
            (masks.float() + mended).permute(0, 3, 1, 2).contiguous(), quality[:, OBJECT_TOKEN].float() + rescored
        )
