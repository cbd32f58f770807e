"""Named tensors, and the layers that they make."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

SCORES = 2**20  # of attention at a time


@dataclass(frozen=True)
class Weights:
    """The tensors of a checkpoint. `weights / "name"` is the part under that name."""

    tensors: dict[str, Tensor]
    prefix: str = ""

    def __truediv__(self, name: str | int) -> Weights:
        return Weights(self.tensors, f"{self.prefix}{name}.")

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[self.prefix + name]

    def linear(self, name: str, x: Tensor) -> Tensor:
        return F.linear(x, self[f"{name}.weight"].flatten(1), self[f"{name}.bias"])

    def norm(self, name: str, x: Tensor, eps: float = 1e-6) -> Tensor:
        return F.layer_norm(x, x.shape[-1:], self[f"{name}.weight"], self[f"{name}.bias"], eps)

    def convolve(self, name: str, pixels: Tensor, stride: int, padding: int = 0) -> Tensor:
        """B × C × H × W in, B × H × W × C out."""
        out = F.conv2d(pixels, self[f"{name}.weight"], self[f"{name}.bias"], stride, padding)
        return out.permute(0, 2, 3, 1).contiguous()


def attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Each is groups × tokens × channels. Torch's fused kernel is the quickest, but for bfloat16 on a CPU."""
    if queries.dtype != torch.bfloat16:
        return F.scaled_dot_product_attention(queries[None], keys[None], values[None])[0]
    groups, rows = max(1, SCORES // (queries.shape[1] * keys.shape[1])), max(1, SCORES // keys.shape[1])
    out, queries = torch.empty_like(queries), queries * queries.shape[2] ** -0.5
    for start in range(0, len(queries), groups):
        some = slice(start, start + groups)
        for asking, answered in zip(queries[some].split(rows, 1), out[some].split(rows, 1), strict=True):
            torch.bmm((asking @ keys[some].mT).softmax(2), values[some], out=answered)
    return out


def stretched(grid: Tensor, shape: Sequence[int]) -> Tensor:
    """A position code, H × W × C, resized bicubically. Two matrix products are far quicker than torch's own way."""
    down, across = (
        F.interpolate(torch.eye(old, device=grid.device)[None, None], (new, old), mode="bicubic")[0, 0]
        for old, new in zip(grid.shape[:2], shape, strict=True)
    )
    return (down.to(grid.dtype) @ (across @ grid.float()).to(grid.dtype).flatten(1)).view(*shape, -1)
