import numpy as np
import pytest

from wholeshape import store
from wholeshape.core.errors import InputError


def test_nested_state_comes_back_whole(rng):
    array = rng.random((4, 6)).astype(np.float32)
    state = {"turned": array.T, "deep": [{"flags": array > 0.5, "none": None}], "count": np.int64(3), "name": "é/=1"}
    back = store.loads(store.dumps(state), "model")
    assert np.array_equal(back["turned"], array.T)
    assert np.array_equal(back["deep"][0]["flags"], array > 0.5)
    assert (back["count"], back["name"], back["deep"][0]["none"]) == (3, "é/=1", None)


def test_every_cut_and_flipped_bit_is_refused(rng):
    data = store.dumps({"weights": rng.random(20), "scale": 1.5})
    cut = [data[:end] for end in range(len(data))]
    flipped = [data[:i] + bytes([data[i] ^ 1]) + data[i + 1 :] for i in range(len(data))]
    for damaged in cut + flipped:
        with pytest.raises(InputError, match=r"^horse\.wsm: "):
            store.loads(damaged, "horse.wsm")


def test_a_newer_file_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(store, "VERSION", store.VERSION + 1)
        data = store.dumps({})
    with pytest.raises(InputError, match="upgrade wholeshape"):
        store.loads(data, "model")


def test_a_paper_model_of_version_1_needs_no_migration(monkeypatch):
    state = {"preset": "paper", "finder": {"threshold": 0.25}}
    with monkeypatch.context() as earlier:
        earlier.setattr(store, "VERSION", 1)
        data = store.dumps(state)
    assert store.loads(data, "model") == state
