"""How far the networks' answers are from a composed scene's truth."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from wholeshape.finders.learned.backbones.features import CELL
from wholeshape.finders.learned.networks.pyramid import Evidence
from wholeshape.finders.learned.synthesis.targets import (
    COVER_KNOWN,
    COVERED,
    FINE,
    KNOWN,
    SEEDS,
    SHARES,
    SIZE,
)

SMALL = 6.0  # cells


def dense_loss(evidence: Evidence, dense: Tensor) -> Tensor:
    """Of the maps, against `Sample.dense`."""
    shares, size = dense[..., SHARES], dense[..., SIZE]
    surprise = -(shares * (evidence.classes.log_softmax(-1) + evidence.dino_logits.log_softmax(-1))).sum(-1)
    seeds, covered = (
        F.binary_cross_entropy_with_logits(logits, dense[..., channel], reduction="none")
        for logits, channel in ((evidence.seeds, SEEDS), (evidence.covered, COVERED))
    )
    # A small object has few cells, and is counted all the same.
    smallness = ((size > 0) * SMALL / size.clamp(min=SMALL / 4)).clamp(min=1)
    wrong = surprise + seeds * smallness + covered * dense[..., COVER_KNOWN]
    # Relative to the objects' area, so that sparse objects teach as much as large ones.
    return (dense[..., KNOWN] * wrong).sum() / ((1 - shares[..., 0]).sum() + 0.05 * size.numel())


def mask_losses(masks: Tensor, quality: Tensor, answers: Tensor, within: Sequence[int]) -> Tensor:
    """For each of N objects: of its N × roles × H × W mask logits, and of the IoU that was expected of them.

    `answers` and `within` are as for `Sample.answer`.
    """
    truth, weight = answers.unbind(1)
    fine = F.interpolate(masks, scale_factor=CELL / FINE, mode="bilinear")
    logits = fine[..., within[0] :: CELL // FINE, within[1] :: CELL // FINE].contiguous()
    belief, area = logits.sigmoid() * weight, (truth * weight).sum((2, 3))
    shared, claimed = (belief * truth).sum((2, 3)), belief.sum((2, 3))
    wrong = F.binary_cross_entropy_with_logits(logits, truth, weight, reduction="none").sum((2, 3))
    shapes = (wrong / (area + claimed.detach() + 1) + 1 - (shared + 1) / (area + claimed - shared + 1)).mean(1)
    with torch.no_grad():
        hard = (logits > 0) * weight
        shared = (hard * truth).sum((2, 3))
        iou = (shared / (area + hard.sum((2, 3)) - shared + 0.1)).mean(1)
    return 2 * shapes + F.binary_cross_entropy_with_logits(quality, iou, reduction="none") / 2
