"""What a batch ends with: the summary, the region, the checks and the report."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image as Pillow

from wholeshape import InputError, Model, load, write_report

SEGMENT = ("segment", "fish.wsm", "photos", "-o", "out")


def test_python_writes_the_commands_tables(wholeshape, contents):
    wholeshape(*SEGMENT)
    model = load("fish.wsm")
    scenes = [model.segment(path) for path in sorted(Path("photos").glob("*.png"))]
    write_report(scenes, "python", model=model)
    for name in "objects.csv", "images.csv", "summary.csv", "charts/histogram.svg":
        assert contents("python")[name] == contents("out")[name]
    assert f"fish.wsm (paper preset, SHA-256 {model.fingerprint[:12]})" in Path("out/report.html").read_text("utf-8")
    with pytest.raises(InputError, match="results of a command"):
        write_report(scenes, "out")


def test_subfolders_are_compared_even_if_no_names_clash(wholeshape, rows):
    Path("photos/treated").mkdir()
    shutil.move("photos/photo-2-001.png", "photos/treated")
    assert wholeshape(*SEGMENT).status == 0
    folders = [(row["name"], row["images"]) for row in rows("out/summary.csv") if row["level"] == "folder"]
    assert folders == [(".", "2"), ("treated", "1")]
    assert wholeshape("complete", "fish.wsm", "out", "-o", "again").status == 0


def test_a_region_holds_for_every_file_and_a_changed_one_is_noticed(wholeshape, rows):
    wholeshape("segment", "fish.wsm", "photos", "-o", "all")
    places = sorted(float(row["center_x"]) for row in rows("all/objects.csv"))
    for edge in int(places[0] + places[-1]) // 2, 96:
        Pillow.fromarray(np.tile(np.arange(96) < edge, (64, 1))).save("photos/well.png")
        assert wholeshape(*SEGMENT, "--region", "photos/well.png").status == 0
        wanted = [x for x in places if round(x) < edge]
        assert sorted(float(row["center_x"]) for row in rows("out/objects.csv")) == wanted
        assert len(json.loads(Path("out/annotations.json").read_text())["annotations"]) == len(wanted) > 0
        run = rows("out/summary.csv")[0]
        assert (run["images"], run["count"], float(run["area"])) == ("3", str(len(wanted)), 3 * 64 * edge)


def test_an_image_that_the_region_misses_is_named_and_has_no_numbers(wholeshape, rows, tmp_path):
    Pillow.new("RGB", (30, 30)).save("photos/small.png")
    assert wholeshape(*SEGMENT, "--region", "40,0,50,60").refused("small.png", "holds none")
    assert rows("out/images.csv")[-1]["objects"] == ""
    assert rows("out/summary.csv")[0]["images"] == "3"
    Path("photos/broken.png").write_bytes(b"\x89PNG")
    wholeshape(*SEGMENT, "--region", "40,0,50,60")
    report = Path("out/report.html").read_text("utf-8")
    assert ("small.png" in report, "broken.png" in report, str(tmp_path) in report) == (True, True, False)


def test_the_last_lines_name_the_images_to_check(wholeshape, rows, monkeypatch):
    original = Model.segment

    def segment(self, image, min_score):
        return replace(original(self, image, min_score), doubt=9 * (image.name == "photo-2-001.png"), novelty=0)

    monkeypatch.setattr(Model, "segment", segment)
    for _ in "first run", "resumed":
        assert wholeshape(*SEGMENT).out.endswith("  photo-2-001.png: many doubtful objects\n")
        assert [row["check"] for row in rows("out/images.csv")] == ["", "many doubtful objects", ""]
