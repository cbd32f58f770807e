import csv
import io
from dataclasses import replace

import pytest

import wholeshape
from wholeshape.core.training import Traits
from wholeshape.formats.images import Reading
from wholeshape.formats.read import read_annotations
from wholeshape.web.workspace import HOME


def summary(objects):
    return [(row["row"]["whole_area"], row["row"]["visible_area"], row["own"]) for row in objects]


def keys(page, name="a.png"):
    return [row["key"] for row in page.objects(name)]


def table(page, name):
    return list(
        csv.DictReader(
            io.StringIO(page.client.get(f"api/export/{name}").raise_for_status().content.decode("utf-8-sig"))
        )
    )


def test_the_page_works_while_teaching_and_cancel_keeps_the_old_model(taught, teacher, folder):
    teacher.go.clear()
    taught.post("teach")
    taught.wait(lambda status: status["teaching"] == {"task": "Learning", "done": 1, "total": 4})
    assert len(taught.dab("one", 50, 50, label="object")["image"]["objects"]) == 4
    taught.post("cancel")
    status = taught.wait()
    assert (status["model"]["id"], status["error"]) == ("model 1", None)
    assert (folder / HOME / "model.wsm").read_text() == "model 1"


def test_a_failure_to_teach_is_told(page, monkeypatch):
    def fit(examples, **options):
        raise wholeshape.InputError("no weights")

    monkeypatch.setattr(wholeshape, "fit", fit)
    assert page.teach()["error"] == "no weights"


def test_the_least_certain_images_come_first_and_finished_ones_last(taught):
    def names():
        return [row["name"] for row in taught.listed("doubt")]

    assert names() == ["day 2/a.png", "a.png", "b.png"]
    taught.edit("finish", "day 2/a.png", accept=0.5)
    assert names() == ["a.png", "b.png", "day 2/a.png"]
    assert summary(taught.objects("day 2/a.png")) == [(400, 400, True), (400, 300, True)]


def test_results_too_weak_to_show_still_mark_an_image_until_it_is_finished(page, oracle, monkeypatch):
    segment = oracle.segment
    monkeypatch.setattr(oracle, "segment", lambda *given: replace(segment(*given), doubt=4.0))
    page.teach()
    page.edit("finish", accept=0.5)
    assert [row["check"] for row in table(page, "images.csv")] == ["", *["many doubtful objects"] * 2]


def test_results_are_kept_over_a_restart_unless_the_scale_is_another(taught, start):
    for options, searches in ({}, 0), ({"pixel_size": 2.0}, 3):
        page = start(**options)
        page.wait(lambda status: status["model"]["searched"] == 3)
        assert len(page.editor.worker.taught.model.searched) == searches


def test_accepting_changes_no_measure_and_no_place(taught):
    before = taught.objects()
    after = taught.edit("accept", key=before[1]["key"])["image"]["objects"]
    assert after == [before[0], before[1] | {"own": True, "score": 1}, before[2]]


def test_a_swap_moves_the_overlap_and_teaches_both(taught, teacher):
    front, back, lone = keys(taught)
    after = taught.edit("swap", keys=[front, back])["image"]["objects"]
    assert [(row["key"], row["hiders"]) for row in after] == [(back, []), (front, [back]), (lone, [])]
    assert summary(after) == [(400, 400, True), (400, 300, True), (100, 100, False)]
    assert taught.attempt("swap", keys=[front, lone]).status_code == 422
    taught.teach()
    assert {(o.mask.box.top, o.visible.area) for o in teacher.lessons[-1][0].outlines} == {(20, 400), (10, 300)}


def test_a_repair_tells_seen_from_hidden(taught):
    lone = keys(taught)[2]
    taught.edit("stroke", key=lone, mode="brush", points=[[70, 20], [79, 20]], radius=0.5)
    taught.edit("stroke", key=lone, mode="hidden", points=[[70, 21], [79, 21]], radius=0.5)
    assert summary(taught.objects())[2] == (120, 110, True)


def test_verdicts_hold_under_the_next_model(taught):
    front, _, lone = keys(taught)
    taught.edit("accept", key=front)
    taught.edit("delete", key=lone)
    taught.teach()
    assert summary(taught.objects()) == [(400, 400, True), (400, 300, False)]


def test_a_deleted_result_makes_no_background_of_its_neighbour_or_of_a_later_outline(taught):
    taught.edit("delete", key=keys(taught)[0])
    assert taught.editor.workspace.stored("a.png").background().area == 400 - 100
    taught.edit("stroke", key="new", label="object", mode="brush", points=[[10, 10], [29, 10]], radius=0.5)
    assert taught.editor.workspace.stored("a.png").background().area == 400 - 100 - 20


def test_a_drawn_outline_is_completed_for_the_table_but_saved_as_drawn(taught):
    taught.edit("stroke", key="new", label="object", mode="brush", points=[[50, 50], [59, 50]], radius=0.5)
    assert summary(taught.objects())[0] == (20, 10, True)
    assert summary(taught.objects(results=False)) == [(10, 10, True)]
    taught.edit("stroke", key="new", mode="erase", points=[[50, 52], [54, 52]], radius=0.5)
    assert summary(taught.objects())[0] == (15, 10, True)


def test_results_are_found_once_and_again_when_the_image_changes(taught, start, folder):
    (folder / "b.png").write_bytes((folder / "a.png").read_bytes())
    page = start()
    page.wait(lambda status: status["model"] and status["model"]["searched"] == 3)
    assert page.editor.worker.taught.model.searched == ["b.png"]


def test_a_model_from_elsewhere_brings_its_classes(taught, start, monkeypatch):
    monkeypatch.setattr(type(taught.editor.worker.taught.model), "traits", Traits(("worm", "egg"), (10, 20)))
    taught.editor.workspace.model_file.write_text("another")
    page = start()
    page.wait(lambda status: status["model"])
    assert page.editor.workspace.classes.listed[-2:] == ["worm", "egg"]


@pytest.mark.parametrize(("given", "read"), [(None, 0), (0, 70)])
def test_a_model_from_elsewhere_gets_its_own_channel_unless_another_is_chosen(taught, start, monkeypatch, given, read):
    monkeypatch.setattr(type(taught.editor.worker.taught.model), "reading", Reading(2))
    page = start(channel=given)
    page.wait(lambda status: status["model"])
    assert page.editor.workspace.image("a.png").pixels[0, 0].tolist() == [read]


def test_the_exports_hold_what_the_page_shows(folder, start):
    (folder / "broken.png").write_text("not an image")
    page = start(pixel_size=2.0)
    page.teach()
    page.edit("delete", key=keys(page)[0])
    page.edit("relabel", key=keys(page)[0], label="=1+1")
    page.post("score", score=0.8)

    rows = table(page, "objects.csv")
    assert [(r["class"], r["order"], float(r["whole_area"]), r["unit"]) for r in rows if r["image"] == "a.png"] == [
        ("'=1+1", "1", 1600, "µm")
    ]
    counts = {row["image"]: row["objects"] or row["error"] for row in table(page, "images.csv")}
    assert "broken.png" in counts.pop("broken.png")
    assert counts == {"a.png": "1", "b.png": "3", "day 2/a.png": "2"}

    (folder / "annotations.json").write_bytes(page.client.get("api/export/annotations.json").content)
    entries = read_annotations(folder / "annotations.json").entries
    assert {e.image_path: str(len(e.outlines())) for e in entries} == {folder / n: c for n, c in counts.items()}
    assert page.client.get("api/export/model.wsm").text == "model 1"


@pytest.mark.parametrize(("name", "status"), [("model.wsm", 422), ("objects.csv", 422), ("settings.json", 404)])
def test_exports_before_any_teaching(page, name, status):
    assert page.client.get(f"api/export/{name}").status_code == status
