"""Where the pretrained weights come from: a folder, or Hugging Face once and its cache from then on."""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import safetensors
import torch

from wholeshape.core.errors import WeightsError
from wholeshape.finders.learned.backbones.weights import Weights
from wholeshape.neural.devices import fast_dtype

SAM, DINO = "facebook/sam2.1-hiera-tiny", "facebook/dinov2-small"
# A model refuses any other weights than those that it was taught with, so the download must never change.
REVISIONS = {SAM: "de431c4043854a71d8101e17995dfe596bf101a5", DINO: "ed25f3a31f01632728cabb09d1542f84ab7b0056"}
FILE = "model.safetensors"
# A tensor of each network whose shape tells it from its larger siblings, and from anything else.
SIGNATURES = {SAM: ("vision_encoder.backbone.pos_embed", [1, 96, 7, 7]), DINO: ("embeddings.cls_token", [1, 1, 384])}
REMEDY = (
    "Get them with `hf download {name} model.safetensors --revision {revision} --local-dir DIR/{folder}`, and so "
    f"for each of {SAM} and {DINO}, and pass `--weights DIR`. `--preset paper` needs no weights"
)


@dataclass(frozen=True)
class Pretrained:
    """The frozen networks on a device. Each is read when it is first used."""

    folder: str | os.PathLike[str] | None
    device: str

    @property
    def dtype(self) -> torch.dtype:
        return fast_dtype(self.device)

    @cached_property
    def sam_encoder(self) -> Weights:
        return self._read(SAM, self.dtype, "vision_encoder", "no_memory_embedding", "mask_decoder.conv_s")

    @cached_property
    def sam_decoder(self) -> Weights:
        return self._read(SAM, torch.float32, "mask_decoder", "prompt_encoder")

    @cached_property
    def dino(self) -> Weights:
        return self._read(DINO, self.dtype, "")

    @cached_property
    def digests(self) -> dict[str, str]:
        """The SHA-256 of each network's file."""
        digests = {}
        for name in SIGNATURES:
            with self._path(name).open("rb") as file:
                digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
        return digests

    def require(self, digests: dict[str, str]) -> None:
        for name, digest in digests.items():
            if self.digests[name] != digest:
                raise WeightsError(
                    f"{self._path(name)}: not the weights of {name} that this model was taught with "
                    f"(SHA-256 {digest[:12]}…); pass those with --weights, or teach the model again"
                )

    def _read(self, name: str, dtype: torch.dtype, *prefixes: str) -> Weights:
        path, (key, shape) = self._path(name), SIGNATURES[name]
        try:
            with safetensors.safe_open(path, "pt") as file:
                if file.get_slice(key).get_shape() == shape:
                    wanted = filter(lambda k: k.startswith(prefixes), file.keys())
                    return Weights({k: file.get_tensor(k).to(self.device, dtype) for k in wanted})
        except safetensors.SafetensorError as error:
            raise _missing(name, f"{path} is damaged, or holds another network") from error
        raise _missing(name, f"{path} holds another network")

    def _path(self, name: str) -> Path:
        if self.folder is not None:
            path = Path(self.folder, Path(name).name, FILE)
            if not path.is_file():
                raise _missing(name, f"{path} does not exist")
            return path

        import huggingface_hub as hub

        if isinstance(cached := hub.try_to_load_from_cache(name, FILE, revision=REVISIONS[name]), str):
            return Path(cached)
        try:
            return Path(hub.hf_hub_download(name, FILE, revision=REVISIONS[name]))
        except Exception as error:  # the hub's failures share no narrower type with those of its HTTP client
            raise _missing(name, f"the download failed ({type(error).__name__})") from error


def _missing(name: str, cause: str) -> WeightsError:
    remedy = REMEDY.format(name=name, revision=REVISIONS[name], folder=Path(name).name)
    return WeightsError(f"no weights for {name}: {cause}. {remedy}")
