import numpy as np
import pytest

from wholeshape.core.errors import InputError
from wholeshape.formats import model_file


def test_nested_state_comes_back_whole(rng):
    array = rng.random((4, 6)).astype(np.float32)
    state = {"turned": array.T, "deep": [{"flags": array > 0.5, "none": None}], "count": np.int64(3), "name": "é/=1"}
    back = model_file.loads(model_file.dumps(state), "model")
    assert np.array_equal(back["turned"], array.T)
    assert np.array_equal(back["deep"][0]["flags"], array > 0.5)
    assert (back["count"], back["name"], back["deep"][0]["none"]) == (3, "é/=1", None)


def test_every_cut_and_flipped_bit_is_refused(rng):
    data = model_file.dumps({"weights": rng.random(20), "scale": 1.5})
    cut = [data[:end] for end in range(len(data))]
    flipped = [data[:i] + bytes([data[i] ^ 1]) + data[i + 1 :] for i in range(len(data))]
    for damaged in cut + flipped:
        with pytest.raises(InputError, match=r"^horse\.wsm: "):
            model_file.loads(damaged, "horse.wsm")


def test_a_newer_file_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(model_file, "VERSION", model_file.VERSION + 1)
        data = model_file.dumps({})
    with pytest.raises(InputError, match="upgrade wholeshape"):
        model_file.loads(data, "model")


def test_a_paper_model_of_version_1_needs_no_migration(monkeypatch):
    state = {"preset": "paper", "finder": {"threshold": 0.25}}
    with monkeypatch.context() as earlier:
        earlier.setattr(model_file, "VERSION", 1)
        data = model_file.dumps(state)
    assert model_file.loads(data, "model") == state
