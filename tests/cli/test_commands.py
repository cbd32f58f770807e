import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow

from wholeshape import load
from wholeshape.cli.batches import Format
from wholeshape.demonstration import run
from wholeshape.formats.write import WRITERS


def test_help_imports_nothing_heavy():
    code = "import sys; from wholeshape.cli import main; main(['--help']); sys.exit('numpy' in sys.modules)"
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert all(name in shown for name in b"demo fit segment layers complete evaluate".split())


def test_no_output_fails_for_the_consoles_encoding():
    def shown(*arguments):
        command = [sys.executable, "-m", "wholeshape", *arguments]
        return subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp932"})

    helped = shown("segment", "--help")
    assert (helped.returncode, b"--pixel-size" in helped.stdout) == (0, True)
    assert rb"\xe9" in shown("segmenté").stderr


def test_wildcards_are_expanded_where_the_shell_left_them(wholeshape, rows):
    shutil.copytree("photos", "day[1]")
    assert wholeshape("segment", "fish.wsm", "day[1]/photo-?-000.*", "-o", "out").status == 0
    assert [row["image"] for row in rows("out/images.csv")] == ["photo-2-000.png", "photo-3-000.png"]
    if sys.platform != "win32":
        shutil.copy("photos/photo-3-000.png", "photos/*.png")
        wholeshape("segment", "fish.wsm", "photos/*.png", "-o", "one")
        assert [row["image"] for row in rows("one/images.csv")] == ["*.png"]


def test_segment_writes_the_folder_and_evaluate_scores_it(wholeshape, contents, rows):
    assert wholeshape("segment", "fish.wsm", "photos", "-o", "out", "--explain", "--figure").status == 0
    stems = ["photo-2-000", "photo-2-001", "photo-3-000"]
    pictures = {f"{folder}/{stem}.jpg" for folder in ("overlays", "figures", "explanations") for stem in stems}
    report = {"summary.csv", "report.html", "charts/histogram.svg", "charts/cumulative.svg"}
    assert set(contents("out")) == {"annotations.json", "objects.csv", "images.csv", *report, *pictures}
    coco = json.loads(Path("out/annotations.json").read_text())
    assert [image["file_name"] for image in coco["images"]] == [f"../photos/{stem}.png" for stem in stems]
    assert [float(row["whole_area"]) for row in rows("out/objects.csv")] == [a["area"] for a in coco["annotations"]]
    assert rows("out/images.csv")[2]["objects"] == "0"

    scored = wholeshape("evaluate", "photos/annotations.json", "out/annotations.json", "--json")
    assert json.loads(scored.out)["ap50"] > 50
    assert Pillow.open("out/recall-precision.png").format == "PNG"


def test_layers_and_complete(wholeshape, data):
    truth = data / "flat/annotations.json"
    assert wholeshape("layers", "fish.wsm", truth, "-o", "layers", "--format", "coco-visible").status == 0
    assert wholeshape("complete", "fish.wsm", "layers/annotations.visible.json", "-o", "completed").status == 0
    for folder in "layers", "completed":
        scores = json.loads(wholeshape("evaluate", truth, folder, "--json").out)
        assert scores["f1"] == 100
        assert scores["visible_ap"] > 90


def test_every_format_is_offered_and_reads_back(wholeshape):
    assert {"coco", *get_args(Format)} == set(WRITERS)
    formats = [word for name in get_args(Format) for word in ("--format", name)]
    assert wholeshape("complete", "fish.wsm", "photos/annotations.json", "-o", "out", *formats).status == 0
    assert all(Path("out", writer.target).exists() for writer in WRITERS.values())
    for target in "labelme", "yolo":
        assert json.loads(wholeshape("evaluate", "out", f"out/{target}", "--json").out)["iou"] > 97


def test_real_units_come_from_the_option_or_the_file(wholeshape, data, rows):
    pixels = np.asarray(Pillow.open(data / "flat/flat-4-000.png"))
    tifffile.imwrite("a.ome.tif", pixels, metadata={"axes": "YX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5})
    wholeshape("layers", "fish.wsm", "a.ome.tif", "-o", "own")
    wholeshape("layers", "fish.wsm", "a.ome.tif", "-o", "given", "--pixel-size", 2, "--unit", "mm")
    own, given = rows("own/objects.csv")[0], rows("given/objects.csv")[0]
    assert (own["unit"], given["unit"], float(given["whole_area"])) == ("µm", "mm", 16 * float(own["whole_area"]))


def test_a_stack_needs_a_plane(wholeshape, data, rows):
    pixels = np.asarray(Pillow.open(data / "flat/flat-4-000.png"))
    tifffile.imwrite("stack.tif", np.stack([0 * pixels, pixels]), imagej=True, metadata={"axes": "ZYX"})
    assert wholeshape("layers", "fish.wsm", "stack.tif", "-o", "out").refused("stack.tif", "--plane")
    for plane, objects in ("0", "0"), ("max", "2"):
        wholeshape("layers", "fish.wsm", "stack.tif", "-o", "out", "--plane", plane)
        assert rows("out/images.csv")[0]["objects"] == objects


def test_fit_options_reach_the_model(model):
    taught = load(model)
    assert (taught.preset, taught.traits.rotate, taught.traits.labels) == ("paper", False, ("fish",))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("segment absent.wsm photos -o out", ["absent.wsm"]),
        ("segment notes.txt photos -o out", ["notes.txt", "not a wholeshape model"]),
        ("segment fish.wsm absent.png -o out", ["absent.png"]),
        ("segment fish.wsm empty -o out", ["empty", "no images"]),
        ("segment fish.wsm notes.txt -o new/out", ["notes.txt"]),
        ("segment fish.wsm photos -o notes.txt", ["notes.txt", "folder"]),
        ("segment fish.wsm photos -o notes.txt/out", ["notes.txt"]),
        ("segment fish.wsm photos -o photos", ["annotations.json", "not wholeshape's"]),
        ("segment fish.wsm photos -o out --min-score 50", ["--min-score"]),
        ("segment fish.wsm photos -o out --pixel-size 0", ["--pixel-size"]),
        ("segment fish.wsm photos -o out --format psd", ["psd"]),
        ("segment fish.wsm photos -o out --region 1,2,3", ["1,2,3", "X,Y,WIDTH,HEIGHT"]),
        ("segment fish.wsm photos -o out --region notes.txt", ["notes.txt"]),
        ("segment fish.wsm photos/*.tif -o out", ["*.tif"]),
        ("segment fish.wsm photos", ["--output"]),
        ("complete fish.wsm notes.txt -o out", ["notes.txt"]),
        ("fit empty -o new.wsm", ["empty"]),
        ("fit photos/annotations.json -o photos/annotations.json", ["annotations.json", "left alone"]),
        ("fit photos/annotations.json -o photos", ["photos", "folder"]),
        ("fit photos/annotations.json -o notes.txt/new.wsm", ["new.wsm", "cannot be written"]),
        ("evaluate photos/annotations.json absent.json", ["absent.json"]),
        ("evaluate photos photos --curve photos/photo-2-000.png", ["photo-2-000.png", "left alone"]),
        ("demo -o notes.txt", ["notes.txt"]),
        ("segmnt", ["segmnt"]),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(wholeshape, contents, tmp_path, line, words):
    Path("empty").mkdir()
    Path("notes.txt").write_text("mine")
    before = contents("."), sorted(tmp_path.rglob("*"))
    outcome = wholeshape(*line.split())
    assert outcome.refused(*words), outcome
    assert (contents("."), sorted(tmp_path.rglob("*"))) == before


def test_names_stay_text(wholeshape, rows, contents):
    shutil.copy("photos/photo-2-000.png", "=1+1 é.png")
    coco = json.loads(Path("photos/annotations.json").read_text())
    coco["categories"][0]["name"], coco["images"][0]["file_name"] = "@../x", "../=1+1 é.png"
    Path("photos/annotations.json").write_text(json.dumps(coco))
    assert wholeshape("complete", "fish.wsm", "photos/annotations.json", "-o", "out").status == 0
    row = rows("out/objects.csv")[0]
    assert (row["image"], row["class"]) == ("'=1+1 é.png", "'@../x")
    assert "overlays/=1+1 é.jpg" in contents("out")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_utf8(wholeshape, rows):
    shutil.copy("photos/photo-2-000.png", "caf\udce9.png")
    assert wholeshape("segment", "fish.wsm", "caf\udce9.png", "-o", ".", "--format", "tiff").status == 0
    assert rows("images.csv")[0]["image"] == "caf_.png"


def test_demo(wholeshape, monkeypatch, contents):
    monkeypatch.setattr(run, "TAUGHT_SCENES", 3)
    monkeypatch.setattr(run, "TEST_SCENES", 1)
    outcome = wholeshape("demo", "--preset", "paper", "-o", "demo")
    assert outcome.status == 0
    assert float(next(line for line in outcome.out.splitlines() if line.startswith("ap50")).split()[1]) > 20
    assert {"fish.wsm", "figure.jpg", "recall-precision.png", "results/objects.csv"} <= set(contents("demo"))


def test_a_users_own_figures_folder_stays_an_input(wholeshape, tmp_path, rows):
    (tmp_path / "photos/figures").mkdir()
    Pillow.new("RGB", (40, 30)).save(tmp_path / "photos/figures/mine.jpg")
    assert wholeshape("segment", "fish.wsm", "photos/figures/mine.jpg", "-o", "photos/here").status == 0
    (tmp_path / "photos/.wholeshape").mkdir()
    assert wholeshape("segment", "fish.wsm", "photos", "-o", "out").status == 0
    assert [row["image"] for row in rows("out/images.csv")].count("mine.jpg") == 1
    assert len(rows("out/images.csv")) == 4


def test_complete_will_not_overwrite_its_input(wholeshape):
    assert wholeshape("segment", "fish.wsm", "photos", "-o", "out").status == 0
    assert wholeshape("complete", "fish.wsm", "out", "-o", "out").refused("would be overwritten")


def test_a_unit_needs_a_scale(wholeshape):
    assert wholeshape("segment", "fish.wsm", "photos", "-o", "out", "--unit", "fins").refused("--pixel-size")
    assert "sizes are in pixels" in wholeshape("segment", "fish.wsm", "photos", "-o", "out", "--unit", "mm").out


def test_a_model_reads_the_channel_that_it_was_taught_on(wholeshape, data, tmp_path, contents):
    options = ["--preset", "paper", "--effort", "quick", "--upright", "--channel", 0]
    taught = wholeshape("fit", data / "teach/annotations.json", "-o", "red.wsm", *options)
    assert [line.split()[0] for line in taught.out.splitlines()].count("Masks") == 1
    wholeshape("segment", "red.wsm", "photos", "-o", "plain")
    wholeshape("segment", "red.wsm", "photos", "-o", "asked", "--channel", 0)
    assert contents("plain") == contents("asked") != {}
    assert load("red.wsm").segment(next(tmp_path.glob("photos/*.png"))).image.pixels.shape[2] == 1


def test_two_channels_are_averaged_as_two(wholeshape, tmp_path, rows):
    planes = np.stack([np.full((40, 50), 100), np.full((40, 50), 200)]).astype(np.uint8)
    for folder in "images", "masks":
        (tmp_path / "set" / folder).mkdir(parents=True)
    tifffile.imwrite("set/images/a.tif", planes, imagej=True, metadata={"axes": "CYX"})
    Pillow.fromarray(np.pad(np.full((20, 30), 255, np.uint8), 10)).save("set/masks/a.png")
    assert wholeshape("complete", "fish.wsm", "set", "-o", "out").status == 0
    (row,) = rows("out/objects.csv")
    assert [row[f"mean_{name}"] for name in ("intensity", "red", "green", "blue")] == ["150.0", "100.0", "200.0", ""]


def test_a_found_outline_has_an_interval_even_if_nothing_hides_it(model, data):
    (thing,) = load(model).segment(min(data.glob("teach/*.png")))
    assert thing.area_interval[0] < thing.visible.area <= thing.whole.area < thing.area_interval[1]
