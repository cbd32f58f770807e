"""Nothing is lost: batches that are stopped, repeated, changed or spread over workers."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from PIL import Image as Pillow

from wholeshape import Model
from wholeshape.core.errors import WeightsError

SEGMENT = ("segment", "fish.wsm", "photos", "-o")
PATIENCE = 120  # seconds; only a broken run waits this long


@pytest.fixture
def segmented(monkeypatch):
    """The names of the images that reach the model. Setting `segmented.faults[name]` raises that error instead."""

    class Seen(list):
        faults: dict

    seen, original = Seen(), Model.segment
    seen.faults = {}

    def segment(self, image, min_score):
        if image.name in seen.faults:
            raise seen.faults.pop(image.name)
        seen.append(image.name)
        return original(self, image, min_score)

    monkeypatch.setattr(Model, "segment", segment)
    return seen


def test_an_unreadable_image_is_named_and_skipped_then_retried(wholeshape, rows, segmented):
    Path("photos/broken.png").write_bytes(b"\x89PNG")
    assert wholeshape(*SEGMENT, "out").refused("broken.png")
    broken, *others = rows("out/images.csv")
    assert (broken["objects"], "broken.png" in broken["error"]) == ("", True)
    assert [row["error"] for row in others] == [""] * 3

    shutil.copy("photos/photo-2-000.png", "photos/broken.png")
    segmented.clear()
    assert wholeshape(*SEGMENT, "out").status == 0
    assert segmented == ["broken.png"]


def test_a_fault_on_one_image_does_not_end_the_batch(wholeshape, segmented):
    segmented.faults["photo-2-000.png"] = MemoryError()
    assert wholeshape(*SEGMENT, "out").refused("photo-2-000.png", "MemoryError")
    assert len(segmented) == 2


def test_an_interrupted_run_carries_on_to_the_same_result(wholeshape, contents, segmented):
    wholeshape(*SEGMENT, "straight")
    segmented.faults["photo-3-000.png"] = KeyboardInterrupt()
    assert wholeshape(*SEGMENT, "out").status == 130
    assert set(contents("out")) == {"overlays/photo-2-000.jpg", "overlays/photo-2-001.jpg"}
    segmented.clear()
    assert "2 done before" in wholeshape(*SEGMENT, "out").out
    assert segmented == ["photo-3-000.png"]
    assert contents("out") == contents("straight")


def test_only_what_changed_is_done_again(wholeshape, contents, segmented):
    wholeshape(*SEGMENT, "out")
    changed = Path("photos/photo-2-001.png")
    status = changed.stat()
    Pillow.open(changed).transpose(Pillow.Transpose.FLIP_LEFT_RIGHT).save(changed)
    os.utime(changed, ns=(status.st_atime_ns, status.st_mtime_ns))
    Path("photos/photo-3-000.png").unlink()
    segmented.clear()
    wholeshape(*SEGMENT, "out")
    assert segmented == [changed.name]
    wholeshape(*SEGMENT, "fresh")
    assert contents("out") == contents("fresh")


def test_other_settings_or_another_model_replace_everything(wholeshape, contents, segmented, monkeypatch):
    wholeshape(*SEGMENT, "out", "--min-score", 0.05, "--figure", "--format", "labelme")
    wholeshape(*SEGMENT, "out")
    wholeshape(*SEGMENT, "fresh")
    assert contents("out") == contents("fresh")
    monkeypatch.setattr(Model, "fingerprint", "another")
    segmented.clear()
    wholeshape(*SEGMENT, "out")
    assert len(segmented) == 3


def test_changed_masks_are_completed_again(wholeshape, rows):
    source = Path("photos/annotations.json")
    wholeshape("complete", "fish.wsm", source, "-o", "out")
    coco = json.loads(source.read_text())
    coco["annotations"][0]["score"] = 0.625
    source.write_text(json.dumps(coco))
    assert "2 done before" in wholeshape("complete", "fish.wsm", source, "-o", "out").out
    assert "0.625" in [row["score"] for row in rows("out/objects.csv")]


def test_earlier_results_survive_a_run_that_must_not_or_cannot_replace_them(wholeshape, contents, segmented):
    wholeshape(*SEGMENT, "out", "--format", "labelme")
    before = contents("out")
    assert wholeshape("segment", "fish.wsm", "photos/photo-2-000.png", "-o", "out").refused("--overwrite")
    for command in "complete", "segment":
        assert wholeshape(command, "fish.wsm", "out/annotations.json", "-o", "out").refused("input")
    segmented.faults["photo-2-000.png"] = WeightsError("no weights")
    assert wholeshape(*SEGMENT, "out", "--min-score", 0.3).refused("no weights")
    assert contents("out") == before

    Path("out/labelme/photo-2-000.json").write_text("corrected")
    assert wholeshape(*SEGMENT, "out", "--overwrite").refused("photo-2-000.json", "changed")
    assert contents("out") == before | {"labelme/photo-2-000.json": b"corrected"}


def test_overwrite_leaves_one_batch_and_the_users_own_files(wholeshape, contents):
    wholeshape(*SEGMENT, "out")
    Path("out/overlays/notes.txt").write_text("mine")
    assert wholeshape("segment", "fish.wsm", "photos/photo-2-000.png", "-o", "out", "--overwrite").status == 0
    assert {Path(name).name for name in contents("out") if "overlays/" in name} == {"notes.txt", "photo-2-000.jpg"}


@pytest.mark.parametrize("output", ["photos", "photos/out"])
def test_its_own_pictures_are_not_taken_for_input(wholeshape, output):
    Path("photos/annotations.json").unlink()
    wholeshape(*SEGMENT, output)
    assert "3 images (3 done before)" in wholeshape(*SEGMENT, output).out


def test_a_full_disk_leaves_no_half_written_file(wholeshape, contents, monkeypatch):
    def fill_up(path, *_):
        path.write_text("image,obj")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    wholeshape(*SEGMENT, "straight")
    monkeypatch.setattr("wholeshape.batch.results.write_csv", fill_up)
    assert wholeshape(*SEGMENT, "out").refused("images.csv", "No space")
    assert contents("out").items() < contents("straight").items()


@contextmanager
def started(*arguments):
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def many(wholeshape):
    for index in range(9):
        shutil.copy(f"photos/photo-2-00{index % 2}.png", f"photos/copy{index}.png")
    wholeshape(*SEGMENT, "straight")


def test_a_killed_run_carries_on_to_the_same_result(wholeshape, many, contents):
    with started("wholeshape", *SEGMENT, "out"):
        wait_for(Path("out/overlays/copy1.jpg").exists)
    assert not Path("out/objects.csv").exists()
    assert "done before" in wholeshape(*SEGMENT, "out").out
    assert contents("out") == contents("straight")


def test_a_cluster_that_loses_a_worker_gives_the_local_result(wholeshape, many, contents, monkeypatch):
    distributed = pytest.importorskip("distributed")
    from wholeshape.batch.folder import Folder

    loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(Path.cwd()))
    with ExitStack() as stack:
        stack.enter_context(started("dask", "scheduler", *loopback, "--port", 0, "--scheduler-file", "dask.json"))
        client = stack.enter_context(distributed.Client(scheduler_file="dask.json", set_as_default=False))
        address = client.scheduler.address
        worker = ("dask", "worker", address, *loopback, "--nthreads", 1, "--no-nanny", "--name")
        workers = {name: stack.enter_context(started(*worker, name)) for name in "ab"}
        client.wait_for_workers(2, PATIENCE)
        add, killed = Folder.add, []

        def add_and_kill(*arguments):
            if not killed:
                info = client.scheduler_info()["workers"]
                killed.append(next(info[at]["name"] for at, tasks in client.processing().items() if tasks))
                workers[killed[0]].kill()
            add(*arguments)

        monkeypatch.setattr(Folder, "add", add_and_kill)
        outcome = wholeshape(*SEGMENT, "out", "--scheduler", address)
        assert (outcome.status, len(killed), len(client.nthreads())) == (0, 1, 1)
    assert contents("out") == contents("straight")
