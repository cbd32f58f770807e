"""Where the networks run."""

from __future__ import annotations

import os

import torch

from wholeshape.core.errors import InputError

# On a CPU, torch keeps about a megabyte for each shape of operation that it meets, in two caches of 1,024 each. Over
# images of many sizes that grows to gigabytes. These hold what a step of teaching needs.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "352")
os.environ.setdefault("LRU_CACHE_CAPACITY", "32")
# On Linux, huge pages spare most of the page faults of large temporary tensors.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def choose_device(name: str | None) -> str:
    """The named device or, without a name, CUDA or Apple's MPS where present, else the CPU."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    present = ["cpu"]
    if accelerator is not None:
        present += [f"{accelerator.type}:{i}" for i in range(torch.accelerator.device_count())] + [accelerator.type]
    if name is not None and name not in present:
        raise InputError(f"device {name!r} is not present; this machine has {', '.join(present)}")
    return name or present[-1]


def fast_dtype(device: str) -> torch.dtype:
    """The networks' precision. A CPU without bfloat16 in hardware would emulate it, far slower than float32."""
    native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
