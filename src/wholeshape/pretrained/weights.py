"""Named tensors, and the layers that they make."""

from __future__ import annotations

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional as F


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
