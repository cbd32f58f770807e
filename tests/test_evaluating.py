import io
import json
import runpy
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image as Pillow
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from wholeshape.core.errors import InputError
from wholeshape.core.examples import Example, Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Mask
from wholeshape.demonstration import gallery
from wholeshape.evaluating import evaluate
from wholeshape.formats.read import read_annotations
from wholeshape.formats.records import to_record, write_coco
from wholeshape.interop import to_scene

FRAME = (100, 200)


def bar(left, right):
    return Mask.from_crop(np.ones((10, right - left), bool), 20, left, FRAME)


def shown(*outlines, name="a.png", **more):
    return Example(Image(np.zeros(FRAME, np.uint8), name), outlines, **more)


FRONT = Outline(bar(0, 40), whole=True, visible=bar(0, 40), order=1)
BACK = Outline(bar(20, 80), whole=True, visible=bar(40, 80), order=2)


def test_figures_worked_out_on_paper():
    back = Outline(bar(30, 80), visible=bar(40, 80), order=2, score=0.8, area_interval=(450, 650))
    ghost = Outline(bar(150, 190), order=3, score=0.9)
    scores = evaluate([shown(FRONT, BACK)], [shown(FRONT, back, ghost)])
    ap50 = (51 + 50 * 2 / 3) / 101  # right, wrong, right
    expected = {
        "count_error": 1 / 2,
        "d10_bias": 20 / (0.9 * 20 + 0.1 * 600**0.5) - 1,
        "d50_bias": 20 / (0.5 * 20 + 0.5 * 600**0.5) - 1,
        "d90_bias": (0.2 * 20 + 0.8 * 500**0.5) / (0.1 * 20 + 0.9 * 600**0.5) - 1,
        "ap": 0.7 * ap50 + 0.3 * 51 / 101,
        "ap50": ap50,
        "visible_ap": ap50,
        "f1": 4 / 5,
        "iou": 11 / 12,
        "iou_layer1": 1,
        "iou_layer2": 5 / 6,
        "hidden_iou": 1 / 2,
        "area_error": 1 / 6,
        "interval_coverage": 1,
        "order": 1,
    }
    assert dict(scores) == pytest.approx({name: 100 * share for name, share in expected.items()}, abs=0.01)
    assert list(scores) == list(expected)


def test_a_swapped_order_and_a_weak_score_count_as_wrong():
    truth = [shown(FRONT, BACK)]
    assert evaluate(truth, [shown(replace(FRONT, order=2), replace(BACK, order=1))])["order"] == 0
    weak = evaluate(truth, [shown(FRONT, replace(BACK, score=0.4))])
    assert (weak["ap"], weak["iou"], weak["order"], weak["area_error"]) == (100, 50, 0, 100)


def test_visible_truth_is_compared_with_what_shows():
    assert evaluate([shown(Outline(FRONT.seen), Outline(BACK.seen))], [shown(FRONT, BACK)])["iou"] == 100


def test_a_result_in_an_ignore_region_is_neither_right_nor_wrong():
    result = [shown(replace(FRONT, score=0.6), BACK, Outline(bar(150, 190)))]
    scores = evaluate([shown(FRONT, BACK, ignore=bar(140, 200))], result)
    assert (scores["ap"], scores["f1"], scores["count_error"], scores["d10_bias"]) == (100, 100, 0, 0)


def test_images_pair_by_stem_and_namesakes_by_folder():
    truth = [shown(FRONT, name="day1/a.jpg"), shown(BACK, name="day2/a.jpg"), shown(FRONT, BACK, name="b.jpg")]
    scores = evaluate(truth, [shown(BACK, name=r"C:\x\day2\a.png"), shown(FRONT, name="../day1/a.png")])
    assert (scores["iou"], scores.missing) == (50, ("b.jpg",))
    with pytest.raises(InputError, match="several images have this name"):
        evaluate(truth, [shown(FRONT, name="a.jpg")])


def test_a_truth_that_gives_no_image_size_takes_the_results(tmp_path):
    corners = {"name": "polygon", "all_points_x": [0, 40, 40, 0], "all_points_y": [20, 20, 30, 30]}
    via = {"a.png": {"filename": "a.png", "regions": [{"shape_attributes": corners, "region_attributes": {}}]}}
    (tmp_path / "via.json").write_text(json.dumps(via))
    scores = evaluate(tmp_path / "via.json", [shown(Outline(bar(0, 50)))])
    assert (scores["iou"], scores["pixel_accuracy"]) == (80, 99.5)


def test_classes_pair_by_name_unless_one_side_names_none():
    truth = [shown(replace(FRONT, label="cat"), replace(BACK, label="dog"))]
    assert evaluate(truth, [shown(replace(FRONT, label="cat"), replace(BACK, label="cat"))])["f1"] == 50
    assert evaluate(truth, [shown(FRONT, BACK)])["f1"] == 100
    with pytest.raises(InputError, match="classes"):
        evaluate(truth, [shown(replace(FRONT, label="x"), replace(BACK, label="y"))])


@pytest.mark.parametrize(
    ("truth", "result", "cause"),
    [
        (shown(), shown(FRONT), "no outlines"),
        (shown(FRONT), shown(FRONT, name="b.png"), "none of its images"),
        (shown(FRONT), Example(Image(np.zeros((5, 7)), "a.png"), ()), "200×100 pixels in the truth, but 7×5"),
    ],
)
def test_what_cannot_be_scored_says_why(truth, result, cause):
    with pytest.raises(InputError, match=cause):
        evaluate([truth], [result])


def test_the_papers_figures_on_three_images():
    def peak(x, score):
        return Outline(bar(0, 30), score=score, center=(x, 25))

    truth = [shown(Outline(bar(0, 40)), name=name) for name in "abc"]
    peaks = [(peak(20, 0.9), peak(22, 0.85)), (peak(120, 0.8), peak(20, 0.3)), ()]
    scores = evaluate(truth, [shown(*found, name=name) for found, name in zip(peaks, "abc", strict=True)])
    assert (scores["top1"], scores["eer"], scores["pixel_accuracy"]) == (33.33, 33.33, 99.5)


def test_an_empty_result_scores_zero_and_still_has_a_curve():
    scores = evaluate([shown(replace(FRONT, label="$_{"))], [shown()])
    assert {name: value for name, value in scores.items() if value} == {"count_error": 100}
    assert "d50_bias" not in scores
    assert Pillow.open(io.BytesIO(scores.picture())).format == "PNG"


def spoiled(outlines, rng):
    """The truth as a mediocre finder might give it: shifted, missed, doubled, misordered and tied in score."""
    for true in outlines:
        for _ in range(rng.choice(3, p=(0.15, 0.65, 0.2))):
            down, right = np.rint(rng.normal(0, rng.choice([0.01, 0.06, 0.4]) * true.mask.size, 2)).astype(int).tolist()
            whole, seen = (mask.moved(down, right, mask.frame) for mask in (true.mask, true.seen))
            if seen:
                interval = tuple(whole.area * (rng.uniform(0.85, 1.1) + np.array([-0.05, 0.1])))
                order, score = int(rng.integers(1, 9)), round(rng.uniform(0.3, 1), 2)
                yield Outline(whole, true.label, True, seen, order, score, area_interval=interval)


def save(path, images):
    write_coco(path, (to_record(to_scene(image, list(outlines))) for image, outlines in images), ("fish", "starfish"))
    return path


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("seed", range(3))
def test_ap_is_that_of_pycocotools(tmp_path, seed):
    examples, rng = gallery.scenes(8, seed=seed, style="flat", labels=("fish", "starfish")), np.random.default_rng(seed)
    truth = save(tmp_path / "truth.json", [(e.image, e.outlines) for e in examples])
    result = save(tmp_path / "result.json", [(e.image, spoiled(e.outlines, rng)) for e in examples])
    reference = COCOeval(COCO(truth), COCO(result), "segm")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    scores = evaluate(truth, result)
    assert 0 < scores["ap"] < scores["ap50"] < 100
    assert [scores["ap"], scores["ap50"]] == pytest.approx(100 * reference.stats[:2], abs=0.01)


@pytest.mark.parametrize(
    ("suite", "count"),
    [
        ("horses/test", 12),
        ("horses-occluded/herds", 15),
        ("tabletop/test", 20),
        ("classes/test", 90),
        ("worms/test", 3),
    ],
)
def test_figures_agree_with_the_referee(shared, tmp_path, monkeypatch, rng, suite, count):
    data = json.loads((shared / "data" / f"{suite}.json").read_text())
    data["images"] = data["images"][:count]
    data["annotations"] = [row for row in data["annotations"] if row["image_id"] <= count]
    truth = tmp_path / "truth.json"
    truth.write_text(json.dumps(data))
    found = [
        (Image(np.zeros(e.frame, bool), e.name), spoiled(e.outlines(), rng)) for e in read_annotations(truth).entries
    ]
    result = tmp_path / "result.json"
    write_coco(result, (to_record(to_scene(image, list(outlines))) for image, outlines in found))
    expected = runpy.run_path(str(shared / "score.py"))["score"](truth, result, paper=suite == "horses/test")
    scores = dict(evaluate(truth, result))
    monkeypatch.syspath_prepend(shared)
    errors = runpy.run_path(str(shared / "errors.py"))["errors"](truth, result)
    for name in "count_error", "d10_bias", "d50_bias", "d90_bias":
        assert scores.pop(name) == pytest.approx(errors[name], abs=0.06)
    assert scores == pytest.approx(expected, abs=0.011)


def test_an_image_that_nobody_outlined_holds_no_false_alarms(tmp_path):
    for folder in "images", "masks":
        (tmp_path / folder).mkdir()
    for name in "a.png", "b.png":
        Pillow.effect_noise(FRAME[::-1], 30).convert("RGB").save(tmp_path / "images" / name)
    Pillow.fromarray(np.asarray(bar(10, 50))).save(tmp_path / "masks/a.png")
    results = [shown(Outline(bar(10, 50)), name=name) for name in ("a.png", "b.png")]
    assert evaluate(tmp_path, results)["f1"] == 100
    Pillow.new("1", FRAME[::-1]).save(tmp_path / "masks/b.png")
    assert evaluate(tmp_path, results)["f1"] == pytest.approx(66.67)
