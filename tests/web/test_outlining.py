import json
import shutil

import numpy as np
import pytest
from PIL import Image as Pillow

from wholeshape.formats.read import read_examples
from wholeshape.web.workspace import HOME, key_of


def areas(page):
    return {row["key"]: row["row"]["whole_area"] for row in page.objects(results=False)}


def test_strokes_add_and_erase_and_may_overlap(page):
    page.edit("stroke", key="one", label="cell", mode="brush", points=[[10, 20], [49, 20]], radius=0.5)
    page.edit("stroke", key="two", label="cell", mode="brush", points=[[30, 10], [30, 29]], radius=0.5)
    assert areas(page) == {"one": 40, "two": 20}
    page.edit("stroke", key="one", mode="erase", points=[[40, 20], [500, 20]], radius=0.5)
    assert areas(page) == {"one": 30, "two": 20}
    page.dab("two", 30, 20, radius=50, mode="erase")
    assert areas(page) == {"one": 30}


def test_a_stroke_beside_the_image_changes_nothing(page, folder):
    assert page.dab("one", -50, -50, label="cell")["undo"] is None
    assert not (folder / HOME / "outlines").exists()


def test_a_click_changes_only_the_part_under_it_of_a_brushed_object(folder, start):
    pixels = np.zeros((60, 100), np.uint8)
    pixels[20:40, 20:80] = 200
    Pillow.fromarray(pixels).save(folder / "a.png")
    page = start()
    page.dab("bar", 28, 30, radius=7, label="bar")
    page.dab("bar", 10, 54, radius=3)
    page.edit("click", key="bar", x=70, y=30)
    mask = np.asarray(page.editor.workspace.stored("a.png").outline("bar").mask)
    assert mask[22:38, 22:78].all() and mask[54, 10]
    assert mask.sum() < 1.2 * 20 * 60


def test_undo_and_redo_leave_another_tabs_edits_alone(page):
    token = page.dab("mine", 20, 20, label="cell")["undo"]
    page.dab("theirs", 60, 20, label="cell")
    token = page.revert(token).json()["undo"]
    assert list(areas(page)) == ["theirs"]
    token = page.revert(token).json()["undo"]
    assert list(areas(page)) == ["mine", "theirs"]

    page.dab("mine", 26, 20)
    before = areas(page)
    assert "changed since" in page.revert(token).json()["detail"]
    assert page.revert("forgotten").status_code == 422
    assert areas(page) == before


def test_fit_reads_the_saved_files_as_the_page_teaches_them(page, folder, teacher, tmp_path):
    page.dab("one", 50, 50, label="cell")
    page.dab("two", 50, 50, "day 2/a.png", label="seed")
    page.edit("finish", "day 2/a.png")
    page.edit("finish", "b.png")
    page.teach()
    back, lone = (row["key"] for row in page.objects()[2:])
    page.edit("accept", key=back)
    page.edit("delete", key=lone)
    page.teach()

    moved = shutil.copytree(folder, tmp_path / "moved")
    (moved / "examples.json").write_bytes(page.client.get("api/export/examples.json").content)
    taught = teacher.lessons[-1]
    assert [(len(e.outlines), e.partial) for e in taught] == [(2, True), (0, False), (1, False)]
    assert [outline.whole for outline in taught[0].outlines] == [None, True]
    assert taught[0].background.area == 100
    assert taught[0].unknown.area == 60 * 100 - 100 - sum(outline.mask.area for outline in taught[0].outlines)
    for source in (moved / HOME / "outlines", moved / "examples.json"):
        for read, given in zip(read_examples(source)[0], taught, strict=True):
            assert np.array_equal(read.image.pixels, given.image.pixels)
            assert (read.outlines, read.partial, read.background) == (given.outlines, given.partial, given.background)


def test_an_edit_writes_only_its_own_images_file(page, folder):
    page.dab("one", 20, 20, label="object")
    page.dab("two", 20, 20, "b.png", label="object")

    def files():
        return {path: (path.stat().st_ino, path.read_bytes()) for path in folder.rglob("*") if path.is_file()}

    before = files()
    page.dab("two", 25, 20, "b.png")
    assert [path.name for path, now in files().items() if before.get(path) != now] == ["b.png.json"]


def test_work_classes_and_score_outlast_the_server(start):
    page = start()
    page.dab("one", 20, 20, label="cell")
    page.post("classes", name="unused")
    page.post("score", score=0.7)
    before = page.objects(), page.get("status") | {"changes": 0}
    page = start()
    assert (page.objects(), page.get("status")) == before


def test_renaming_a_class_reaches_every_outline_and_the_models_results(taught):
    taught.dab("one", 50, 50, "b.png", label="object")
    taught.rename("object", " ver ")
    taught.rename("ver", "worm")
    assert [(row["name"], row["count"]) for row in taught.get("status")["classes"]] == [("worm", 1)]
    assert {row["label"] for row in taught.objects("b.png")} == {"worm"}


def test_a_failed_save_is_reported_and_loses_nothing(page, monkeypatch):
    page.dab("one", 20, 20, label="object")
    before = areas(page)

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    answer = page.attempt("stroke", key="one", mode="brush", points=[[50, 50]], radius=5)
    assert answer.status_code == 500 and "a.png.json: No space left" in answer.json()["detail"]
    assert areas(page) == before


@pytest.mark.parametrize("damage", ["outlines", "size"])
def test_saved_work_that_does_not_fit_is_never_overwritten(start, folder, damage):
    start().dab("one", 20, 20, label="object")
    file = folder / HOME / "outlines/a.png.json"
    if damage == "outlines":
        file.write_text(file.read_text()[:-20])
    else:
        Pillow.new("L", (30, 30)).save(folder / "a.png")
    before = file.read_bytes()
    answer = start().attempt("finish")
    assert answer.status_code == 422 and "a.png.json" in answer.json()["detail"]
    assert file.read_bytes() == before


def test_images_added_later_are_listed(page, folder):
    shutil.copy(folder / "a.png", folder / "c.png")
    page.post("rescan")
    assert [row["name"] for row in page.listed()] == ["a.png", "b.png", "c.png", "day 2/a.png"]


def test_a_dim_16_bit_image_is_shown_with_contrast(folder, start, tmp_path):
    Pillow.fromarray(np.linspace(900, 1100, 6000).reshape(60, 100).astype(np.uint16)).save(folder / "a.png")
    (tmp_path / "shown.jpg").write_bytes(start().client.get(f"api/images/{key_of('a.png')}/picture").content)
    assert np.ptp(np.asarray(Pillow.open(tmp_path / "shown.jpg"))) > 200


@pytest.mark.parametrize(
    "edit",
    [
        {"kind": "stroke", "key": "k", "mode": "brush", "points": [[1e12, 0]], "radius": 1, "label": "x"},
        {"kind": "stroke", "key": "k", "mode": "brush", "points": [[1, 1]], "radius": float("nan"), "label": "x"},
        {"kind": "stroke", "key": "k", "mode": "brush", "points": [[1, 1]], "radius": 1, "label": "__ignore__"},
        {"kind": "stroke", "key": "gone", "mode": "erase", "points": [[1, 1]], "radius": 1},
        {"kind": "swap", "keys": ["a", "b"]},
        {"kind": "relabel", "key": "k", "class_id": "gone"},
        {"kind": "dance"},
    ],
)
def test_edits_that_mean_nothing_get_one_line(page, edit):
    headers = {"content-type": "application/json"}
    answer = page.client.post(f"api/images/{key_of('a.png')}/edits", content=json.dumps(edit), headers=headers)
    assert answer.status_code == 422 and isinstance(answer.json()["detail"], str)
    assert not page.objects()
