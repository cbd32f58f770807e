"""Learning as the user goes, work from elsewhere, and stacks."""

import io
import json

import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow

from wholeshape.core.errors import InputError
from wholeshape.formats.images import read_image
from wholeshape.formats.read import read_examples
from wholeshape.formats.records import to_record, write_coco
from wholeshape.web import worker
from wholeshape.web.workspace import HOME, key_of


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr(worker, "PAUSE", 0.02)


def outline(page, count):
    for number in range(count):
        page.dab(f"k{number}", 45 + 10 * number, 50, label="object")


def test_suggestions_come_by_themselves_and_each_round_carries_on(page, teacher, folder):
    outline(page, worker.FIRST_DRAFT)
    assert page.wait(lambda status: status["model"])["model"]["draft"]
    assert (teacher.options["effort"], teacher.options["start"]) == ("draft", None)
    shown = page.get(f"images/{key_of('a.png')}", results=True)
    page.edit("delete", key=shown["objects"][-1]["key"])
    page.wait(lambda status: status["model"]["id"] == "model 2")
    assert teacher.options["start"].fingerprint == "model 1"
    assert teacher.lessons[-1][0].background.area == 100

    # A verdict on what the first model showed still counts, though the second has replaced it.
    accept = {"kind": "accept", "key": shown["objects"][-2]["key"]}
    page.client.post(
        f"api/images/{key_of('a.png')}/edits", params={"results": True, "model": "model 1"}, json=accept
    ).raise_for_status()
    assert [row["own"] for row in page.objects()].count(False) == 1

    status = page.teach()
    assert not (status["model"]["draft"] or status["learns"] or (folder / HOME / "draft.wsm").exists())


def test_a_new_model_first_searches_the_image_last_worked_on(taught):
    taught.dab("mine", 50, 50, "b.png", label="object")
    taught.wait(lambda _: not taught.editor.worker._edited)
    taught.teach()
    assert taught.editor.worker.taught.model.searched[0].endswith("b.png")


def test_learning_never_replaces_the_full_model_s_file(taught, folder):
    taught.post("learn", learn=True)
    outline(taught, worker.FIRST_DRAFT)
    taught.wait(lambda status: status["model"]["draft"])
    assert (folder / HOME / "model.wsm").read_text() == "model 1"
    taught.post("learn", learn=False)
    taught.wait(lambda status: status["model"]["id"] == "model 1")


@pytest.fixture
def run(folder, oracle, tmp_path):
    """The results of a run on a copy of two of the images."""
    (tmp_path / "out").mkdir()
    scenes = {name: oracle("run").segment(read_image(folder / name), 0) for name in ("a.png", "b.png")}
    write_coco(tmp_path / "out/annotations.json", (to_record(scene, folder / name) for name, scene in scenes.items()))
    return tmp_path / "out"


def test_outlines_are_taken_in_but_never_over_the_user_s_own(start, run):
    start().dab("mine", 50, 50, "b.png", label="object")
    page = start(outlines=run / "annotations.json")
    assert [(row["outlined"], row["finished"]) for row in page.listed()] == [(3, True), (1, False), (0, False)]
    assert [row["row"]["visible_area"] for row in page.objects()] == [400, 300, 100]
    assert page.editor.notes[0] == "Took in 3 outlines on 1 image."


def test_a_run_s_results_are_reviewed_without_its_model(start, run):
    page = start(results=run)
    assert [(row["score"], row["own"]) for row in page.objects()] == [(0.99, False), (0.9, False), (0.7, False)]
    page.edit("delete", key=page.objects()[0]["key"])
    page.wait(lambda status: status["model"]["searched"] == 3 and page.listed()[0]["found"] == 2)
    assert [(row["found"], row["failed"]) for row in page.listed()] == [(2, False), (3, False), (None, True)]
    sizes = page.get("sizes")
    assert (sizes["count"], sizes["images"], sizes["d50"]) == (5, 2, pytest.approx(22.57, abs=0.01))
    assert "5 objects in 2 images" in page.client.get("api/export/report.html").text


def test_a_model_from_elsewhere_is_left_as_it_is(start, tmp_path, folder):
    (tmp_path / "theirs.wsm").write_text("theirs")
    page = start(model=tmp_path / "theirs.wsm")
    assert page.get("status")["model"]["id"] == "theirs"
    page.teach()
    assert (tmp_path / "theirs.wsm").read_text() == "theirs"
    with pytest.raises(InputError, match="none of its images"):
        (tmp_path / "other.json").write_text(json.dumps({"images": [{"id": 1, "file_name": "z.png"}]}))
        start(outlines=tmp_path / "other.json")


def test_an_outline_knows_its_plane(start, folder, rng):
    values = rng.integers(0, 255, (3, 2, 60, 100), np.uint8)
    tifffile.imwrite(folder / "film.tif", values, imagej=True, metadata={"axes": "TCYX", "Labels": ["a", "b"] * 3})
    name = "film.tif (plane 1, time 1)"
    start(plane=1).dab("one", 20, 20, name, label="cell")
    page = start()
    assert [row["outlined"] for row in page.listed() if row["name"].startswith("film")] == [0, 1, 0]
    ((example,), _) = read_examples(folder / HOME / "outlines")
    assert np.array_equal(example.image.channels["b"], values[1, 1])

    layers = json.dumps([{"name": "b", "colour": "#ff0000", "black": 0, "white": 0.5}])
    shown = page.client.get(f"api/images/{key_of(name)}/picture", params={"layers": layers}).content
    expected = np.minimum(2.0 * values[1, 1], 255).mean()
    assert np.asarray(Pillow.open(io.BytesIO(shown))).mean((0, 1)) == pytest.approx([expected, 0, 0], abs=12)
    assert page.client.get(f"api/images/{key_of(name)}/picture", params={"layers": "[1"}).status_code == 422


def test_a_namesake_s_outlines_are_not_taken_and_an_order_says_what_shows(start, folder, tmp_path):
    def square(image, at, order):
        return {
            "image_id": image,
            "order": order,
            "segmentation": [[at, at, at + 20, at, at + 20, at + 20, at, at + 20]],
        }

    images = [
        {"id": n, "file_name": name, "height": 60, "width": 100}
        for n, name in enumerate(["images/b.png", "other/b.png"])
    ]
    rows = [square(0, 10, 2), square(0, 20, 1), square(1, 30, 1)]
    (tmp_path / "all.json").write_text(json.dumps({"info": {"masks": "whole"}, "images": images, "annotations": rows}))
    page = start(outlines=tmp_path / "all.json")
    assert sorted(row["row"]["visible_area"] for row in page.objects("b.png")) == [300, 400]
