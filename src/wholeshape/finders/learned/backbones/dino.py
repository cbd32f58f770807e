"""DINOv2-small's patch features (Oquab et al. 2023). The reference in transformers gives the same numbers."""

import torch
from torch import Tensor
from torch.nn import functional as F

from wholeshape.finders.learned.backbones.weights import Weights, attention, stretched

PATCH = 14
WIDTH = 384
HEADS = 6
LAYERS = 12
TRAINED_GRID = 37


def encode(dino: Weights, pixels: Tensor) -> Tensor:
    """Normalised B × 3 × 14h × 14w to B × h × w × 384."""
    start = dino / "embeddings"
    patches = start.convolve("patch_embeddings.projection", pixels, stride=PATCH)
    positions = start["position_embeddings"]
    grid = positions[:, 1:].view(TRAINED_GRID, TRAINED_GRID, WIDTH)
    patches = patches + stretched(grid, patches.shape[1:3])
    summary = (start["cls_token"] + positions[:, :1]).expand(len(pixels), 1, WIDTH)
    x = torch.cat([summary, patches.flatten(1, 2)], 1)
    for index in range(LAYERS):
        x = _layer(dino / "encoder.layer" / index, x)
    return dino.norm("layernorm", x[:, 1:]).reshape(patches.shape)


def _layer(w: Weights, x: Tensor) -> Tensor:
    normed = w.norm("norm1", x)
    projected = (w.linear(f"attention.attention.{role}", normed) for role in ("query", "key", "value"))
    attended = attention(*(t.unflatten(-1, (HEADS, -1)).transpose(1, 2).flatten(0, 1).contiguous() for t in projected))
    attended = attended.unflatten(0, (-1, HEADS)).transpose(1, 2).flatten(2)
    x = x.addcmul(w.linear("attention.output.dense", attended), w["layer_scale1.lambda1"])
    return x.addcmul(w.linear("mlp.fc2", F.gelu(w.linear("mlp.fc1", w.norm("norm2", x)))), w["layer_scale2.lambda1"])
