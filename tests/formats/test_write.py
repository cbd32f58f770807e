import json
import shutil
import tracemalloc

import numpy as np
import PIL.Image
import PIL.ImageDraw
import pytest
import roifile
import tifffile
from pycocotools.coco import COCO

from wholeshape.core.examples import Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Mask
from wholeshape.formats.images import read_image
from wholeshape.formats.read import read_annotations, read_examples
from wholeshape.formats.records import record_outlines, to_record
from wholeshape.formats.write import WRITERS
from wholeshape.interop import to_labels, to_masks, to_scene

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")
LABELS = ("unused", "=1+1", "../é\n細胞", "no")


@pytest.fixture
def scene(photo, disc):
    """A disc, over a ring, over an object in two pieces of which one touches the corner."""
    shapes = [disc(40, 40, 22), disc(45, 70, 30) & ~disc(45, 70, 12), disc(0, 0, 14) | disc(70, 95, 18)]
    outlines, cover = [], Mask.blank((90, 120))
    for order, mask in enumerate(map(Mask.from_array, shapes), 1):
        outlines.append(Outline(mask, LABELS[order], True, mask - cover, order, 1 / order, (1.5, 2.0), (3.0, 4.0)))
        cover |= mask
    return to_scene(Image(photo, "a.png", 0.5, "µm"), outlines)


@pytest.fixture
def written(scene, save, photo, tmp_path):
    def written(name):
        path = tmp_path / "job" / "out" / WRITERS[name].target
        record = json.loads(json.dumps(to_record(scene, save("job/in/a.png", photo))))
        WRITERS[name].write(path, iter([record]), LABELS)
        return path

    return written


def test_a_record_keeps_everything(scene):
    for outline, thing in zip(record_outlines(to_record(scene)), scene, strict=True):
        assert outline == Outline(
            thing.whole, thing.label, True, thing.visible, thing.order, thing.score, (1.5, 2), (3, 4)
        )


@pytest.mark.parametrize("name", ["coco", "coco-visible", "yolo", "labelme", "imagej"])
def test_what_is_written_teaches_with_the_same_masks_after_a_move(written, scene, tmp_path, name):
    path = written(name)
    (tmp_path / "job").rename(tmp_path / "moved")
    (example,), _ = read_examples(tmp_path / "moved" / "out" / path.name)
    expected = {thing.label: thing.visible if name == "coco-visible" else thing.whole for thing in scene}
    assert {outline.label: outline.mask for outline in example.outlines} == expected
    assert {outline.whole for outline in example.outlines} == {{"coco-visible": False, "yolo": None}.get(name, True)}


@pytest.mark.parametrize(("name", "which"), [("coco", "whole"), ("coco-visible", "visible")])
def test_pycocotools_reads_it(written, scene, name, which):
    theirs = COCO(written(name))
    rows = theirs.loadAnns(theirs.getAnnIds())
    assert np.array_equal([theirs.annToMask(row) for row in rows], to_masks(scene, which))
    assert [theirs.cats[row["category_id"]]["name"] for row in rows] == list(LABELS[1:])
    for row, mask in zip(rows, to_masks(scene, which), strict=True):
        y, x = np.nonzero(mask)
        assert (row["area"], row["bbox"]) == (len(x), [x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1])


def test_supervision_reads_the_yolo_set(written, scene):
    supervision = pytest.importorskip("supervision")
    folder = written("yolo")
    paths = (str(folder / name) for name in ("images", "labels", "data.yaml"))
    theirs = supervision.DetectionDataset.from_yolo(*paths, force_masks=True)
    (found,) = theirs.annotations.values()
    assert [theirs.classes[number] for number in found.class_id] == list(LABELS[1:])
    for theirs, ours in zip(found.mask, to_masks(scene), strict=True):
        # It rounds the points and paints the line, which adds up to a pixel on two sides, and the bridges.
        assert theirs[ours].mean() > 0.99 and ours[theirs].mean() > 0.85


def test_labelmes_way_of_painting_gives_the_same_masks(written, scene):
    canvases = [PIL.Image.new("1", (120, 90)) for _ in scene]
    for shape in json.loads((written("labelme") / "a.json").read_bytes())["shapes"]:
        PIL.ImageDraw.Draw(canvases[shape["group_id"] - 1]).polygon(list(map(tuple, shape["points"])), 1, 1)
    assert min(Mask.from_array(canvas).iou(thing.whole) for canvas, thing in zip(canvases, scene, strict=True)) > 0.98


def test_roifile_reads_the_roi_set(written):
    rois = roifile.roiread(written("imagej") / "a_RoiSet.zip")
    assert [(roi.name, len(roi.coordinates(multi=True))) for roi in rois] == [
        ("0001-1_1", 1),
        ("0002-é_細胞", 2),
        ("0003-no", 2),
    ]


def test_tiff_labels_and_layers(written, scene, save, photo, tmp_path):
    folder = written("tiff")
    labels = read_image(folder / "a_labels.tif")
    assert np.array_equal(labels.pixels[..., 0], to_labels(scene))
    assert (labels.pixel_size, labels.unit) == (0.5, "µm")
    layers = tifffile.imread(folder / "a_layers.tif")
    assert np.array_equal([layer == number for number, layer in enumerate(layers, 1)], to_masks(scene))
    shutil.copy(folder / "a_layers.tif", save("again/a.png", photo).with_name("a_mask.tif"))
    assert [o.mask for o in read_examples(tmp_path / "again")[0][0].outlines] == [thing.whole for thing in scene]


@pytest.mark.parametrize("name", WRITERS)
def test_names_stay_inside_the_folder_and_apart(scene, tmp_path, name):
    names = ["../../x.png", "/x.jpg", r"C:\..\X.tif", "..", "day 1/x.png"]
    records = [to_record(scene if number else scene[:0]) | {"name": text} for number, text in enumerate(names)]
    path = tmp_path / "deep" / "out" / WRITERS[name].target
    WRITERS[name].write(path, records, ())
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert all(file.is_relative_to(path) for file in files)
    assert len(files) == {"yolo": 6, "labelme": 5, "imagej": 5, "tiff": 10, "geojson": 5}.get(name, 1)


def test_no_results_are_a_valid_file(tmp_path):
    WRITERS["coco"].write(tmp_path / "a.json", [], ["cell"])
    found = read_annotations(tmp_path / "a.json")
    assert (found.entries, found.labels, found.whole) == ([], ("cell",), True)


def test_coco_streams(scene, tmp_path):
    record = to_record(scene)
    tracemalloc.start()
    WRITERS["coco"].write(tmp_path / "a.json", (record for _ in range(1000)), ())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "a.json").stat().st_size / 4


def test_an_output_folder_is_read_unless_it_holds_the_users_own_masks(written, save, photo, discs):
    folder = written("coco").parent
    written("labelme")
    for name in ("objects.csv", "images.csv"):
        save(f"job/out/{name}", "")
    assert read_annotations(folder).format == "COCO"
    save("job/out/b.png", photo)
    save("job/out/b_mask.png", discs[0])
    assert read_annotations(folder).format == "images and masks"
