"""The model file: safetensors, in which one tensor is a JSON manifest and another a checksum. Nothing is pickled."""

import hashlib
import json
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from wholeshape.core.contract import State
from wholeshape.core.errors import InputError
from wholeshape.formats.migrations import MIGRATIONS

FORMAT = "wholeshape"
VERSION = 3
REFERENCE = "$tensor"  # the manifest's stand-in for an array is {REFERENCE: its name}


def dumps(state: State) -> bytes:
    tensors: dict[str, NDArray[Any]] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        name = str(len(tensors))
        tensors[name] = np.asarray(value, order="C")  # safetensors scrambles any other layout
        return {REFERENCE: name}

    manifest = json.dumps({"format": FORMAT, "version": VERSION, "model": state}, default=set_aside)
    tensors["manifest"] = np.frombuffer(manifest.encode(), np.uint8)
    tensors["checksum"] = np.frombuffer(_checksum(tensors), np.uint8)
    return safetensors.numpy.save(tensors)


def loads(data: bytes, name: str) -> State:
    """The stored state. `name` is for messages."""
    damaged = InputError(f"{name}: not a wholeshape model, or a damaged one")
    try:
        tensors = safetensors.numpy.load(data)
        checksum = tensors.pop("checksum").tobytes()
        manifest = json.loads(
            tensors["manifest"].tobytes(), object_hook=lambda d: tensors[d[REFERENCE]] if REFERENCE in d else d
        )
        ours, newer = manifest["format"] == FORMAT, manifest["version"] > VERSION
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged from error
    if ours and newer:
        raise InputError(
            f"{name}: model format {manifest['version']} is newer than this wholeshape's {VERSION}; upgrade wholeshape"
        )
    if not ours or checksum != _checksum(tensors):
        raise damaged
    model: State = manifest["model"]
    for version in range(manifest["version"], VERSION) if "pretrained" in model.get("finder", ()) else ():
        MIGRATIONS[version](model)
    return model


def _checksum(tensors: dict[str, NDArray[Any]]) -> bytes:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode())
        digest.update(tensor.tobytes())
    return digest.digest()
