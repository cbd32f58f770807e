from pathlib import Path

import pytest

from wholeshape.batch.folder import DRAFT, STATE, opened
from wholeshape.core.errors import InputError


def add(folder, image, stamp="1"):
    folder.add(image, Path(f"/{image}.png"), stamp, {"name": image}, {f"overlays/{image}.jpg": image.encode()})


def test_a_result_counts_while_its_stamp_and_files_last(tmp_path):
    with opened(tmp_path) as folder:
        for image in "abc":
            add(folder, image)
    (tmp_path / "overlays/c.jpg").unlink()
    with opened(tmp_path) as folder:
        assert folder.finished({"a": "1", "b": "2", "c": "1"}) == {"a"}
        folder.keep_only({"a"})
        assert folder.record("a") == {"name": "a"}
    assert [path.name for path in (tmp_path / "overlays").iterdir()] == ["a.jpg"]


def test_two_runs_cannot_share_a_folder(tmp_path):
    with opened(tmp_path) as folder:
        with pytest.raises(InputError, match="another run"), opened(tmp_path):
            pass
        add(folder, "a")
    assert (tmp_path / STATE).exists()


def test_a_strangers_file_or_folder_is_never_replaced(tmp_path):
    (tmp_path / "overlays").mkdir()
    (tmp_path / "overlays/a.jpg").write_text("mine")
    with opened(tmp_path) as folder:
        with pytest.raises(InputError, match="holds other files"):
            folder.check_free(["overlays"])
        with pytest.raises(InputError, match="not wholeshape's"):
            add(folder, "a")
    assert (tmp_path / "overlays/a.jpg").read_text() == "mine"


def test_a_file_that_belongs_to_no_image_outlasts_a_batch(tmp_path):
    with opened(tmp_path) as folder:
        with folder.writing("fish.wsm", None) as draft:
            draft.write_text("model")
        folder.keep_only(())
    assert (tmp_path / "fish.wsm").read_text() == "model"


def test_what_a_killed_run_left_is_cleared(tmp_path):
    (tmp_path / DRAFT / "labels").mkdir(parents=True)
    (tmp_path / f".{'a' * 32}.part").touch()
    with opened(tmp_path):
        assert [path.name for path in tmp_path.iterdir()] == [STATE]


def test_a_damaged_journal_is_named(tmp_path):
    (tmp_path / STATE).mkdir()
    (tmp_path / STATE / "journal.sqlite").write_text("not a database" * 100)
    with pytest.raises(InputError, match=STATE), opened(tmp_path):
        pass
