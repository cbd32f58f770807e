"""SAM 2.1-tiny's image encoder (Hiera; Ravi et al. 2024), for any image whose sides are multiples of 32.

The reference in transformers gives the same numbers. This form computes nothing for padding or for unused outputs.
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F

from wholeshape.pretrained.weights import Weights

# For each stage, each block's attention window in tokens (0 is the whole image). A later stage's first block halves
# the resolution.
WINDOWS = ((8,), (8, 4), (4, 14, 0, 14, 0, 14, 0), (14, 7))
HEAD_WIDTH = 96


def encode(sam: Weights, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Normalised B × 3 × H × W to the decoder's three maps, channels last: 256 at stride 16, 64 at 8 and 32 at 4."""
    trunk, neck = sam / "vision_encoder.backbone", sam / "vision_encoder.neck.convs"
    x = trunk.convolve("patch_embed.projection", pixels, stride=4, padding=3)
    position = trunk["pos_embed"].contiguous(memory_format=torch.channels_last)
    x += F.interpolate(position, x.shape[1:3], mode="bicubic").permute(0, 2, 3, 1)
    x += trunk["pos_embed_window"].permute(0, 2, 3, 1).tile(x.shape[1] // 8, x.shape[2] // 8, 1)
    stages, index = [], 0
    for stage, windows in enumerate(WINDOWS):
        for block, window in enumerate(windows):
            x = _block(trunk / "blocks" / index, x, window, halve=stage > 0 and block == 0)
            index += 1
        stages.append(x)
    coarse = neck.linear("0", stages[3]).repeat_interleave(2, 1).repeat_interleave(2, 2)
    tokens = coarse + neck.linear("1", stages[2]) + sam["no_memory_embedding"]
    middle = _chain(neck / "2", sam / "mask_decoder.conv_s1", stages[1])
    return tokens, middle, _chain(neck / "3", sam / "mask_decoder.conv_s0", stages[0])


def _chain(first: Weights, second: Weights, x: Tensor) -> Tensor:
    """Two 1×1 convolutions as one."""
    outer = second["weight"].flatten(1)
    return F.linear(x, outer @ first["weight"].flatten(1), outer @ first["bias"] + second["bias"])


def _block(w: Weights, x: Tensor, window: int, halve: bool) -> Tensor:
    normed = w.norm("layer_norm1", x)
    if halve:
        x = _halved(w.linear("proj", normed))
    attended = _attend(w.linear("attn.qkv", normed), w["attn.qkv.bias"], window, halve)
    x = w.linear("attn.proj", attended[:, : x.shape[1], : x.shape[2]]).add_(x)
    return w.linear("mlp.proj_out", F.gelu(w.linear("mlp.proj_in", w.norm("layer_norm2", x)))).add_(x)


def _attend(qkv: Tensor, blank: Tensor, window: int, halve: bool) -> Tensor:
    """Attention within windows. The map is padded to whole windows with `blank`, the projection of zero."""
    batch, height, width, _ = qkv.shape
    tall, wide = (window, window) if window else (height, width)
    rows, columns = -(-height // tall), -(-width // wide)
    if (rows * tall, columns * wide) != (height, width):
        padded = blank.repeat(batch, rows * tall, columns * wide, 1)
        padded[:, :height, :width] = qkv
        qkv = padded
    q, k, v = qkv.view(batch, rows, tall, columns, wide, -1).transpose(2, 3).flatten(0, 2).chunk(3, -1)
    if halve:
        q = _halved(q)
    heads = (t.flatten(1, 2).unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2) for t in (q, k, v))
    out = F.scaled_dot_product_attention(*heads).transpose(1, 2).reshape(batch, rows, columns, *q.shape[1:])
    return out.transpose(2, 3).reshape(batch, rows * q.shape[1], columns * q.shape[2], -1)


def _halved(x: Tensor) -> Tensor:
    rows = x[:, ::2].maximum(x[:, 1::2])
    return rows[:, :, ::2].maximum(rows[:, :, 1::2])
