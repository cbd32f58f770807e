"""Every frame and channel of a file, through the commands."""

import json
from pathlib import Path

import numpy as np
import pandas
import PIL.Image
import pytest
import tifffile
from distributed import LocalCluster

from wholeshape.batch.folder import Folder
from wholeshape.demonstration import gallery
from wholeshape.formats import images

FRAMES = 5


@pytest.fixture
def film(wholeshape):
    """A fish that swims 4 pixels a frame in one channel, and a marker that rises in another, with its labels."""
    shape = PIL.Image.fromarray(gallery.silhouettes(1, seed=3)[0]).resize((36, 18))
    labels = np.zeros((FRAMES, 64, 96), np.uint8)
    for time, plane in enumerate(labels):
        plane[20:38, 10 + 4 * time : 46 + 4 * time] = np.asarray(shape)
    values = np.stack([200 * labels + 20, labels * np.arange(FRAMES, dtype=np.uint8)[:, None, None]], 1)
    about = {"axes": "TCYX", "Channel": {"Name": ["body", "marker"]}, "PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm"}
    Path("film").mkdir()
    tifffile.imwrite("film/a.tif", values, ome=True, metadata=about)
    tifffile.imwrite("film/a_masks.tif", labels, photometric="minisblack")
    return int(labels[0].sum())


def test_a_marker_is_measured_along_a_track(wholeshape, film):
    outcome = wholeshape(
        "complete", "fish.wsm", "film", "-o", "out", "--track", "--channel", "body", "--format", "tiff"
    )
    assert outcome.status == 0
    assert "Scale of 5 images: 0.5 µm a pixel (OME metadata)" in outcome.out
    objects = pandas.read_csv("out/objects.csv")
    assert objects[["time", "frame", "track_id", "mean_marker", "sum_marker", "max_body"]].values.tolist() == [
        [time, time, 1, time, time * film, 220] for time in range(FRAMES)
    ]
    assert pandas.read_csv("out/tracks.csv").speed.tolist() == [pytest.approx(2, abs=0.1)]
    assert [row["track_id"] for row in json.loads(Path("out/annotations.json").read_text())["annotations"]] == [1] * 5
    assert len(list(Path("out/overlays").iterdir())) == len(list(Path("out/tiff").glob("*_labels.tif"))) == FRAMES
    assert json.loads(wholeshape("evaluate", "film", "out", "--json").out)["f1"] == 100


def test_a_film_is_not_opened_again_for_each_frame(wholeshape, film, monkeypatch):
    open_raster, names = images.open_raster, []
    monkeypatch.setattr(images, "open_raster", lambda file, name: names.append(name) or open_raster(file, name))
    assert wholeshape("complete", "fish.wsm", "film", "-o", "out", "--track", "--channel", "body").status == 0
    assert 0 < names.count("a.tif") < FRAMES


def test_a_film_resumes_and_runs_on_a_cluster_to_the_same_result(wholeshape, film, monkeypatch):
    def tables(folder):
        return [Path(folder, name).read_bytes() for name in ("objects.csv", "tracks.csv", "summary.csv")]

    command = "layers", "fish.wsm", "film", "--track", "--channel", "0", "-o"
    outcome = wholeshape(*command, "whole")
    assert (outcome.status, "a_masks.tif" in outcome.err) == (0, True)
    assert len(pandas.read_csv("whole/tracks.csv")) == 1

    add, added = Folder.add, []

    def add_three(*arguments):
        if len(added) == 3:
            raise KeyboardInterrupt
        added.append(add(*arguments))

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "add", add_three)
        assert wholeshape(*command, "resumed").status == 130
    assert "3 done before" in wholeshape(*command, "resumed").out
    with LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address=None, host="127.0.0.1") as cluster:
        assert wholeshape(*command, "cluster", "--scheduler", cluster.scheduler_address).status == 0
    assert tables("resumed") == tables("cluster") == tables("whole")


def test_files_that_are_not_read_are_named_and_the_rest_is_done(wholeshape, film):
    Path("film/b.czi").write_bytes(b"ZISRAWFILE")
    Path("film/c.oib").write_bytes(b"0")
    outcome = wholeshape("layers", "fish.wsm", "film", "--plane", "all", "--channel", "body", "-o", "out")
    assert (outcome.status, "b.czi" in outcome.err, "c.oib" in outcome.err) == (1, True, True)
    assert pandas.read_csv("out/images.csv").objects.count() == FRAMES


def test_a_data_bar_is_neither_searched_nor_counted(wholeshape, film):
    pixels = tifffile.imread("film/a.tif")[0, 0]
    tag = "[Scan]\r\nPixelWidth=1e-06\r\nPixelHeight=1e-06\r\n[Image]\r\nResolutionY=64\r\n"
    tifffile.imwrite("sem.tif", np.vstack([pixels, pixels[15:45]]), extratags=[(34682, "s", 0, tag, True)])
    assert wholeshape("layers", "fish.wsm", "sem.tif", "-o", "out").status == 0
    assert pandas.read_csv("out/summary.csv").loc[0, ["count", "area"]].tolist() == [1, 64 * 96]
    tifffile.imwrite("bare.tif", pixels)
    assert wholeshape("segment", "fish.wsm", "sem.tif", "bare.tif", "-o", "steps", "--explain").status == 0
    assert Path("steps/explanations/sem.jpg").read_bytes() == Path("steps/explanations/bare.jpg").read_bytes()


@pytest.mark.parametrize("command", ["complete", "segment"])
def test_coco_ids_are_kept(wholeshape, command):
    data = json.loads(Path("photos/annotations.json").read_text())
    for row in data["images"]:
        row["id"] *= 17
    for row in data["annotations"]:
        row |= {"image_id": row["image_id"] * 17, "category_id": 7}
    data["categories"][0]["id"] = 7
    Path("photos/annotations.json").write_text(json.dumps(data))
    assert wholeshape(command, "fish.wsm", "photos/annotations.json", "-o", "out").status == 0
    result = json.loads(Path("out/annotations.json").read_text())
    assert ([row["id"] for row in result["images"]], result["categories"]) == ([17, 34, 51], data["categories"])
    assert {row["category_id"] for row in result["annotations"]} == {7}
