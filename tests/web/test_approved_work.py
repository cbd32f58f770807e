"""An edit changes only what it names, a class is an identity, and finished images stay as they are."""

import json
import shutil
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import wholeshape
from wholeshape.core.training import Traits
from wholeshape.formats.read import read_examples
from wholeshape.interop import to_scene
from wholeshape.web.editor import Editor, View
from wholeshape.web.workspace import HOME, Options, key_of

NAMES = ("a.png", "b.png", "day 2/a.png")


def facts(objects):
    return {row["key"]: (row["label"], row["visible"], row["hidden"], row["row"]) for row in objects}


def keys(page, name="a.png"):
    return [row["key"] for row in page.objects(name)]


def bar(page, key, top, left, bottom, right, **fields):
    """Paints rows `top` to `bottom` of columns `left` to `right`, both ends included."""
    points = [[x, y] for y in range(top, bottom + 1) for x in ((left, right) if y % 2 else (right, left))]
    return page.edit("stroke", key=key, mode="brush", points=points, radius=0.5, **{"label": "object", **fields})


@pytest.fixture
def twins(page, oracle, monkeypatch):
    """A model that finds its first object twice."""
    segment = oracle.segment

    def twice(self, image, min_score):
        outlines = [thing.outline for thing in segment(self, image, min_score)]
        twin = outlines[0].mask.moved(1, 1, image.frame)
        return to_scene(image, [*outlines, replace(outlines[0], mask=twin, visible=twin, order=4, score=0.6)])

    monkeypatch.setattr(oracle, "segment", twice)
    page.teach()
    return page


@pytest.mark.parametrize("kind", ["accept", "delete"])
def test_a_verdict_on_one_of_two_alike_leaves_the_other(twins, start, kind):
    before = facts(twins.objects())
    twin = max(before)
    twins.edit(kind, key=twin)
    expected = before if kind == "accept" else {key: fact for key, fact in before.items() if key != twin}
    assert facts(twins.objects()) == expected
    assert facts(start().objects()) == expected


def test_a_deleted_duplicate_hides_nothing_from_the_next_model(twins):
    twins.edit("delete", key=max(keys(twins)))
    twins.teach()
    assert [10, 10, 30, 30] in [row["box"] for row in twins.objects()]


def test_a_result_that_was_outlined_anew_comes_back_with_the_outline_s_deletion(taught):
    before = facts(taught.objects())
    bar(taught, "mine", 8, 8, 31, 31)
    assert facts(taught.objects()).keys() == {"mine", *list(before)[1:]}
    taught.edit("delete", key="mine")
    assert facts(taught.objects()) == before


def test_a_finished_image_outlasts_any_model(taught, start, oracle, monkeypatch):
    bar(taught, "drawn", 45, 50, 50, 60)
    before = taught.objects()
    assert before[0]["row"]["whole_area"] > before[0]["row"]["visible_area"]
    taught.edit("finish", accept=0.5)
    rows = taught.client.get("api/export/objects.csv").text.splitlines()[:5]
    monkeypatch.setattr(oracle, "complete", lambda self, image, outlines: to_scene(image, outlines))
    taught.teach()
    page = start()
    assert list(facts(page.objects()).items()) == list(facts(before).items())
    assert page.client.get("api/export/objects.csv").text.splitlines()[:5] == rows


def test_what_is_still_guessed_keeps_its_interval(taught):
    def interval():
        row = facts(taught.objects())[back][3]
        return row["whole_area_low"], row["whole_area"], row["whole_area_high"]

    front, back, _ = keys(taught)
    taught.dab(back, 40, 35, radius=0.5)
    assert interval() == (351, 401, 451)
    taught.edit("swap", keys=[front, back])
    assert interval() == (351, 401, 451)


def test_undoing_a_deletion_keeps_the_numbers(page):
    for number, key in enumerate("abc"):
        page.dab(key, 10 + 20 * number, 10, label="object")
    page.revert(page.edit("delete", key="a")["undo"])
    assert keys(page) == list("abc")


def test_an_edit_whose_answer_was_lost_is_done_once(page):
    body = {"kind": "finish"}
    send = lambda request: page.client.post(f"api/images/{key_of('a.png')}/edits?request={request}", json=body).json()  # noqa: E731
    token = send("first")["undo"]
    page.revert(token)
    again = send("first")
    assert (again["undo"], again["image"]["finished"]) == (token, False)


@pytest.mark.parametrize("during", [False, True])
def test_results_follow_their_class_through_any_renaming(page, teacher, during):
    page.dab("one", 50, 50, "b.png", label="object")
    page.post("classes", name="egg")
    if during:
        teacher.go.clear()
    page.post("teach")
    page.wait(lambda status: teacher.lessons if during else status["model"])
    for old, new in ("object", "spare"), ("egg", "object"), ("spare", "egg"):
        page.rename(old, new)
    teacher.go.set()
    page.wait()
    assert {row["label"] for row in page.objects("b.png")} == {"egg"}
    page.rename("egg", "worm")
    page.post("classes", name="egg")
    assert {row["label"] for row in page.objects("b.png")} == {"worm"}


def test_renames_merges_and_deletions_of_classes_are_undone(page, folder):
    def labels():
        stored = [outline.label for outline in read_examples(folder / HOME / "outlines")[0][0].outlines]
        assert stored == [row["label"] for row in page.objects()]
        return stored

    page.dab("one", 20, 20, label="worm")
    page.dab("two", 50, 20, label="egg")
    deletion = page.edit("delete", key="one")["undo"]
    renaming = page.rename("worm", "larva")
    page.revert(deletion)
    assert labels() == ["larva", "egg"]
    merging = page.rename("egg", "larva")
    assert labels() == ["larva", "larva"]
    page.revert(merging)
    page.revert(renaming)
    assert labels() == ["worm", "egg"]
    assert page.client.post("api/classes/delete", json={"class_id": page.classes()["egg"]}).status_code == 422
    token = page.post("classes/delete", class_id=page.classes()["object"])["undo"]
    assert list(page.classes()) == ["worm", "egg"]
    page.revert(token)
    assert list(page.classes()) == ["object", "worm", "egg"]


def test_a_rename_that_cannot_be_saved_changes_nothing(page, monkeypatch, start):
    for name in NAMES:
        page.dab("one", 20, 20, name, label="worm")
    allowed = iter([True, True])

    def fsync(descriptor):
        if not next(allowed, False):
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", fsync)
        assert (
            page.client.post("api/classes", json={"name": "egg", "class_id": page.classes()["worm"]}).status_code == 500
        )
    page = start()
    assert {o.label for e in read_examples(page.editor.workspace.outlines)[0] for o in e.outlines} == {"worm"}


def test_several_objects_at_once_and_splitting_and_merging(taught):
    front, back, lone = keys(taught)
    taught.edit("relabel", key=front, more=[lone], label="egg")
    assert [(row["label"], row["own"]) for row in taught.objects()] == [("egg", True), ("object", False), ("egg", True)]
    assert taught.attempt("split", key=lone, new="half", points=[[73, 5], [73, 14]], radius=0.5).status_code == 422
    taught.edit("split", key=lone, new="half", points=[[73, 5], [73, 25]], radius=0.5)
    assert {key: fact[3]["visible_area"] for key, fact in facts(taught.objects()).items()} == {
        front: 400,
        back: 300,
        lone: 70,
        "half": 30,
    }
    taught.edit("merge", key=front, more=[back])
    taught.edit("delete", key=lone, more=["half"])
    assert [(row["key"], row["row"]["visible_area"]) for row in taught.objects()] == [(front, 700)]


@pytest.mark.parametrize("seed", range(6))
def test_random_work_in_two_tabs_changes_nothing_that_it_does_not_name(start, oracle, monkeypatch, seed):
    rng, page, tabs = np.random.default_rng(seed), start(), ([], [])
    monkeypatch.setattr(oracle, "traits", Traits(("worm",), (10, 20)))
    page.post("learn", learn=False)
    page.dab("first", 90, 50, label="worm")
    page.teach()

    def everything():
        """By class id, which no renaming changes, and what shows. A drawn outline's hidden part is the model's."""
        ids = page.classes()
        images = {name: page.get(f"images/{key_of(name)}", results=True) for name in NAMES}
        return {
            name: (i["finished"], {k: (ids[f[0]], *f[1:]) for k, f in facts(i["objects"]).items()})
            for name, i in images.items()
        }

    for step in range(60):
        before, name, tab = everything(), rng.choice(NAMES).item(), tabs[rng.integers(2)]
        known = list(before[name][1])
        kind = rng.choice(["draw", "dab", "accept", "delete", "finish", "undo", "rename", "teach", "restart"]).item()
        named, key = set(), rng.choice(known).item() if known else None
        if kind == "undo" and tab:
            token, name, named = tab.pop()
            page.revert(token)
        elif kind == "rename":
            page.rename(rng.choice(list(page.classes())).item(), f"class {step}")
        elif kind == "teach":
            monkeypatch.setattr(oracle, "traits", Traits((list(page.classes())[-1],), (10, 20)))
            page.teach()
        elif kind == "restart":
            page, tabs = start(), ([], [])
        elif kind == "finish":
            tab.append((page.edit("finish", name, accept=0.1)["undo"] or "none", name, set()))
        elif kind == "draw" or (key and kind != "undo"):
            key, x, y = f"new{step}" if kind == "draw" else key, *rng.integers(5, 55, 2).tolist()
            label = {"label": rng.choice(list(page.classes())).item()} if kind == "draw" else {}
            answer = (
                page.dab(key, x, y, name, radius=2, **label)
                if kind in ("draw", "dab")
                else page.edit(kind, name, key=key)
            )
            tab.append((answer["undo"] or "none", name, named := {key}))
        for other, (finished, objects) in everything().items():
            was_finished, earlier = before[other]
            if finished and was_finished:
                assert [o for o in objects.items() if o[0] not in named] == [
                    o for o in earlier.items() if o[0] not in named
                ]
            elif kind != "teach" and finished == was_finished:
                assert {k: v[:2] for k, v in objects.items() if k not in named} == {
                    k: v[:2] for k, v in earlier.items() if k not in named
                }


def test_work_as_release_0_2_stored_it(folder, start):
    home, square = folder / HOME, {"segmentation": [[40, 40, 50, 40, 50, 50, 40, 50]], "iscrowd": 0}
    (home / "outlines").mkdir(parents=True)
    (home / "model.wsm").write_text("old")
    (home / "settings.json").write_text(
        json.dumps({"classes": ["worm"], "min_score": 0.6, "renamed": {"object": "worm"}})
    )
    image = {"id": 1, "file_name": "../../a.png", "height": 60, "width": 100, "partial": False, "negative": False}
    row = {"id": 1, "image_id": 1, "category_id": 1, "key": "k", "name": "worm", **square}
    (home / "outlines/a.png.json").write_text(
        json.dumps({"images": [image], "annotations": [row], "categories": [{"id": 1, "name": "worm"}]})
    )
    page = start()
    assert (list(page.classes()), page.get("status")["minScore"]) == (["worm"], 0.6)
    assert {row["label"] for row in page.objects("b.png")} == {"worm"}
    (home / "model.wsm").unlink()
    assert [(o["key"], o["row"]["visible_area"], o["row"]["whole_area"]) for o in start().objects()] == [
        ("k", 100, 120)
    ]


def test_the_released_folder_opens_whole(shared, tmp_path):
    folder = shutil.copytree(shared / "released/page", tmp_path / "page", copy_function=shutil.copyfile)
    before, _ = read_examples(folder / HOME / "outlines")
    for _ in range(2):
        with closing(Editor(folder, Options())) as editor:
            editor.worker.close()
            assert isinstance(editor.worker.taught.model, wholeshape.Model)
            annotated = [editor.review(name, View()).annotations for name in editor.workspace.places]
        areas = [outline.mask.area for annotations in annotated for outline in annotations.outlines().values()]
        assert (len(areas), sum(areas)) == (14, 5885)
        assert (
            sum(len(annotations.rejected) for annotations in annotated),
            sum(annotations.finished for annotations in annotated),
        ) == (4, 3)
    after, _ = read_examples(folder / HOME / "outlines")
    assert [(e.outlines, e.partial, e.background) for e in after] == [
        (e.outlines, e.partial, e.background) for e in before
    ]


def test_what_was_finished_before_any_model_is_completed_once(page, oracle, monkeypatch):
    bar(page, "drawn", 45, 50, 49, 59)
    page.edit("finish")
    for _ in range(2):
        page.teach()
        assert [row["row"]["whole_area"] for row in page.objects()] == [70]
        monkeypatch.setattr(oracle, "complete", lambda self, image, outlines: to_scene(image, outlines))


def test_a_deleted_duplicate_stays_deleted_under_the_next_model(twins):
    twins.edit("delete", key=max(keys(twins)))
    twins.teach()
    assert len(twins.objects()) == 3


@pytest.mark.parametrize("kind", ["accept", "delete"])
def test_a_verdict_is_undone_after_a_new_model(taught, kind):
    token = taught.edit(kind, key=keys(taught)[2])["undo"]
    taught.teach()
    taught.revert(token)
    assert [row["own"] for row in taught.objects()] == [False] * 3


def test_merging_brings_back_no_result_that_was_drawn_anew(taught):
    _, back, lone = keys(taught)
    bar(taught, "mine", 10, 70, 19, 79)
    taught.edit("merge", key=back, more=["mine"])
    assert lone not in keys(taught) and len(keys(taught)) == 2


def test_results_that_are_gone_are_never_accepted_unseen(taught):
    for _ in range(3):
        taught.teach()
    path = f"api/images/{key_of('a.png')}/edits?results=true&model=model 1"
    assert taught.client.post(path, json={"kind": "finish", "accept": 0.5}).status_code == 422
