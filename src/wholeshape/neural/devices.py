"""Where the networks run."""

import torch

from wholeshape.core.errors import InputError


def choose_device(name: str | None) -> str:
    """The named device or, without a name, CUDA where present, else the CPU. Apple's MPS is untried, so opt-in."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    present = ["cpu"]
    if accelerator is not None:
        present += [f"{accelerator.type}:{i}" for i in range(torch.accelerator.device_count())] + [accelerator.type]
    if name is not None and name not in present:
        raise InputError(f"device {name!r} is not present; this machine has {', '.join(present)}")
    return name or ("cuda" if "cuda" in present else "cpu")


def fast_dtype(device: str) -> torch.dtype:
    """The networks' precision. A CPU without bfloat16 in hardware would emulate it, far slower than float32."""
    native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
