import csv
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import wholeshape
from wholeshape.core.examples import Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Mask
from wholeshape.interop import to_scene
from wholeshape.pictures import report

FRAME = (40, 480)
MARKUP = '<script>alert("&")\x01<{{ 7 * 7 }}'


def scene(name, sides=(8, 10, 12), label="cell", **scale):
    masks = (Mask.from_crop(np.ones((side, side), bool), 4, 4 + 40 * n, FRAME) for n, side in enumerate(sides))
    return to_scene(Image(np.zeros(FRAME, np.uint8), name, **scale), [Outline(mask, label) for mask in masks])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_one_file_that_tells_what_the_tables_do(tmp_path):
    scenes = [scene(name, pixel_size=0.25, unit="µm") for name in ("control/a.png", "treated/b.png")]
    page = Page(wholeshape.write_report(scenes, tmp_path, region=(0, 0, 70, 40)))
    run = next(csv.DictReader((tmp_path / "summary.csv").read_text("utf-8-sig").splitlines()))
    for words in "4 objects in 2 images", f"{float(run['d50']):.2f}", "0.25 µm", "region 0,0,70,40", "Cite wholeshape":
        assert words in page.text
    assert (page.tags.count("svg"), page.tags.count("img")) == (3, 2)
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert {path.stem for path in tmp_path.glob("charts/*.svg")} == {"histogram", "cumulative", "subfolders"}


def test_the_cumulative_curve_passes_through_d50(tmp_path):
    wholeshape.write_report(scene("a.png", (8, 9, 20, 30, 31)), tmp_path)
    chart = ElementTree.parse(tmp_path / "charts/cumulative.svg")
    ticks = {text.text: float(text.get("x", 0)) for text in chart.iterfind("{*}text[@text-anchor='middle']")}
    points = np.array([point.split(",") for point in chart.find("{*}polyline").get("points").split()], float)
    middle = 30 * (points[len(points) // 2, 0] - ticks["0"]) / (ticks["30"] - ticks["0"])
    assert middle == pytest.approx(wholeshape.summary(scene("a.png", (8, 9, 20, 30, 31)))[0]["d50"], abs=0.05)


def test_names_stay_text(tmp_path):
    scenes = [scene(f"{folder}/{MARKUP}.png", label=MARKUP, pixel_size=1, unit=MARKUP) for folder in ("a", "<i>")]
    page = Page(wholeshape.write_report(scenes, tmp_path))
    assert not {"script", "i"} & set(page.tags)
    assert MARKUP.replace("\x01", " ") in page.text
    assert "<i>" in "".join(ElementTree.parse(tmp_path / "charts/subfolders.svg").getroot().itertext())


def test_a_long_batch_shows_its_doubtful_images_first_and_only_the_first_few(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_OVERLAYS", 3)
    scenes = [replace(scene(f"{n}.png"), novelty=9 * (n == 4), doubt=n / 10) for n in range(8)]
    page = Page(wholeshape.write_report(scenes, tmp_path))
    assert re.findall(r"(\d)\.png", page.text) == ["4", "7", "6"]
    assert all(words in page.text for words in ("Look at 1 image ", "Check: unlike the taught", "5 more images"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sides", [(), (9,), (9, 9), (40,), (1, 1, 1, 30)])
def test_few_or_odd_sizes_give_no_number_that_is_not_one(tmp_path, sides):
    path = wholeshape.write_report([scene("a/1.png", sides), scene("b/1.png", ())], tmp_path)
    texts = [re.sub(r'"data:.*?"', "", file.read_text("utf-8")) for file in (path, tmp_path / "summary.csv")]
    assert not re.search(r"\b(nan|inf|None)\b", "".join(texts))
    assert ("there are no sizes" in texts[0]) == (sides in ((), (40,)))


def test_a_report_replaces_only_its_own_files(tmp_path):
    wholeshape.write_report([scene("a/1.png"), scene("b/1.png")], tmp_path)
    wholeshape.write_report(scene("1.png"), tmp_path)
    assert not (tmp_path / "charts/subfolders.svg").exists()
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(wholeshape.InputError, match=r"summary\.csv"):
        wholeshape.write_report(scene("1.png"), tmp_path)
    assert (tmp_path / "summary.csv").read_text() == "mine"
