import numpy as np
import pytest
import safetensors.numpy

from wholeshape.core.errors import InputError, WeightsError
from wholeshape.finders.learned.backbones.source import DINO, FILE, Pretrained
from wholeshape.neural.devices import choose_device

REMEDY = r"hf download facebook/dinov2-small.*--weights DIR.*--preset paper"


@pytest.mark.parametrize("content", [None, b"cut short", safetensors.numpy.save({"embeddings.cls_token": np.zeros(5)})])
def test_missing_damaged_or_foreign_weights_say_what_to_do(tmp_path, content):
    if content:
        (tmp_path / "dinov2-small").mkdir()
        (tmp_path / "dinov2-small" / FILE).write_bytes(content)
    with pytest.raises(WeightsError, match=REMEDY):
        _ = Pretrained(tmp_path, "cpu").dino


def test_a_failed_download_says_what_to_do(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(WeightsError, match=REMEDY):
        _ = Pretrained(None, "cpu").dino


def test_other_weights_than_a_model_was_taught_with_are_refused():
    pretrained = Pretrained(None, "cpu")
    pretrained.require(pretrained.digests)
    with pytest.raises(WeightsError, match="not the weights"):
        pretrained.require({DINO: "0" * 64})


def test_a_device_that_is_not_there_is_refused():
    assert choose_device("cpu") == "cpu"
    with pytest.raises(InputError, match="not present"):
        choose_device("cuda:99")
