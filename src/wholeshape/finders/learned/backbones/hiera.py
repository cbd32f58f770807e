"""SAM 2.1-tiny's image encoder (Hiera; Ravi et al. 2024), for any image whose sides are multiples of 32.

Up to SAM's own size, the reference in transformers gives the same numbers. This form computes nothing for unused
outputs, and its time and memory grow with the area, not with its square.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from wholeshape.finders.learned.backbones.weights import Weights, attention, stretched

WHOLE = 0
# For each stage, each block's attention window in tokens. A later stage's first block halves the resolution.
WINDOWS = ((8,), (8, 4), (4, 14, WHOLE, 14, WHOLE, 14, WHOLE), (14, 7))
WIDEST = 64  # tokens a side that attend to each other where SAM's see the whole image
HEAD_WIDTH = 96
BAND = 8192  # tokens of the first stage at a time, which keeps its large maps in the processor's cache


def encode(sam: Weights, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Normalised B × 3 × H × W to the decoder's three maps, channels last: 256 at stride 16, 64 at 8 and 32 at 4."""
    trunk, neck = sam / "vision_encoder.backbone", sam / "vision_encoder.neck.convs"
    # No window of the early blocks crosses a multiple of eight rows.
    rows = 8 * math.ceil(BAND / 8 / (pixels.shape[3] // 4))
    bands = [_early(sam, band) for band in _embedded(trunk, pixels).split(rows, 1)]
    x, middle, fine = (torch.cat(maps, 1) for maps in zip(*bands, strict=True))
    del bands
    x = _stage(trunk, x, 2, slice(1, None))
    coarse = neck.linear("0", _stage(trunk, x, 3)).repeat_interleave(2, 1).repeat_interleave(2, 2)
    return coarse + neck.linear("1", x) + sam["no_memory_embedding"], middle, fine


def _embedded(trunk: Weights, pixels: Tensor) -> Tensor:
    x = trunk.convolve("patch_embed.projection", pixels, stride=4, padding=3)
    x += stretched(trunk["pos_embed"][0].permute(1, 2, 0), x.shape[1:3])
    x.view(-1, 8, x.shape[2] // 8, 8, x.shape[3]).add_(trunk["pos_embed_window"][0].permute(1, 2, 0)[:, None])
    return x


def _early(sam: Weights, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The first map at stride 16, and the decoder's two finer maps."""
    trunk, neck = sam / "vision_encoder.backbone", sam / "vision_encoder.neck.convs"
    first = _stage(trunk, x, 0)
    second = _stage(trunk, first, 1)
    middle = _chain(neck / "2", sam / "mask_decoder.conv_s1", second)
    return _stage(trunk, second, 2, slice(1)), middle, _chain(neck / "3", sam / "mask_decoder.conv_s0", first)


def _stage(trunk: Weights, x: Tensor, stage: int, blocks: slice = slice(None)) -> Tensor:
    start = sum(map(len, WINDOWS[:stage]))
    for block, window in list(enumerate(WINDOWS[stage]))[blocks]:
        x = _block(trunk / "blocks" / (start + block), x, window, halve=stage > 0 and block == 0)
    return x


def _chain(first: Weights, second: Weights, x: Tensor) -> Tensor:
    """Two 1×1 convolutions as one."""
    outer = second["weight"].flatten(1)
    return F.linear(x, outer @ first["weight"].flatten(1), outer @ first["bias"] + second["bias"])


def _block(w: Weights, x: Tensor, window: int, halve: bool) -> Tensor:
    normed = w.norm("layer_norm1", x)
    if halve:
        x = _halved(w.linear("proj", normed))
    attended = _attend(w.linear("attn.qkv", normed), w["attn.qkv.bias"], window, halve)
    x = w.linear("attn.proj", attended[:, : x.shape[1], : x.shape[2]].contiguous()).add_(x)
    return w.linear("mlp.proj_out", F.gelu(w.linear("mlp.proj_in", w.norm("layer_norm2", x)))).add_(x)


def _attend(qkv: Tensor, blank: Tensor, window: int, halve: bool) -> Tensor:
    """Attention within windows. The map is padded to whole windows with `blank`, the projection of zero."""
    batch, height, width, _ = qkv.shape
    tall, wide = (window or math.ceil(side / math.ceil(side / WIDEST)) for side in (height, width))
    rows, columns = -(-height // tall), -(-width // wide)
    if (rows * tall, columns * wide) != (height, width):
        padded = blank.repeat(batch, rows * tall, columns * wide, 1)
        padded[:, :height, :width] = qkv
        qkv = padded
    # (q, k, v) × batch × rows × columns × heads × tall × wide × channels
    q, k, v = qkv.view(batch, rows, tall, columns, wide, 3, -1, HEAD_WIDTH).permute(5, 0, 1, 3, 6, 2, 4, 7)
    if halve:
        q = _halved(q)
    out = attention(*(t.reshape(-1, t.shape[4] * t.shape[5], HEAD_WIDTH) for t in (q, k, v))).view(q.shape)
    return out.permute(0, 1, 4, 2, 5, 3, 6).reshape(batch, rows * q.shape[4], columns * q.shape[5], -1)


def _halved(x: Tensor) -> Tensor:
    """Max pooling of … × H × W × C."""
    rows = x[..., ::2, :, :].maximum(x[..., 1::2, :, :])
    return rows[..., ::2, :].maximum(rows[..., 1::2, :])
