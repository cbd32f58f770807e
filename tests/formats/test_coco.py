import json
import unicodedata

import numpy as np
import PIL.Image
import pytest

from wholeshape.core.errors import InputError
from wholeshape.core.masks import Mask
from wholeshape.formats import limits, rle
from wholeshape.formats.rasters.planes import upright
from wholeshape.formats.read import read_annotations, read_examples

SQUARE = [10, 20, 40, 20, 40, 50, 10, 50]
OTHER = [60, 20, 80, 20, 80, 30, 60, 30]
ONE = {"segmentation": [SQUARE]}


@pytest.fixture
def taught(save, photo, coco):
    def taught(*rows, **image):
        save("a.png", photo)
        (example,), notes = read_examples(save("a.json", coco(*rows, **image)))
        return example, " ".join(notes)

    return taught


def test_polygons_and_both_kinds_of_run_lengths(taught, block, disc):
    ring = Mask.from_array(disc(40, 60, 30) & ~disc(40, 60, 10))
    corner = {"size": [90, 120], "counts": [0, 5, 90 * 120 - 5]}
    example, notes = taught(*({"segmentation": shape} for shape in ([SQUARE, OTHER], rle.encode(ring), corner)))
    assert [o.mask for o in example.outlines] == [
        block(20, 10, 50, 40) | block(20, 60, 30, 80),
        ring,
        block(0, 0, 5, 1),
    ]
    assert {(o.label, o.whole) for o in example.outlines} == {("cell", None)}
    assert notes == "Read 3 objects in 1 image (COCO)."


@pytest.mark.parametrize(
    ("whole", "visible"), [("segmentation", "visible_mask"), ("segmentation", "inmodal_seg"), ("a_segm", "i_segm")]
)
def test_amodal_fields(taught, block, whole, visible):
    seen = block(20, 10, 50, 25)
    (outline,) = taught({whole: [SQUARE], visible: rle.encode(seen), "order": 2})[0].outlines
    assert (outline.mask, outline.visible, outline.whole, outline.order) == (block(20, 10, 50, 40), seen, True, 2)


def test_an_object_may_speak_for_itself(taught, block):
    found = {**ONE, "visible_mask": rle.encode(block(20, 10, 50, 25)), "whole": True}
    assert [outline.whole for outline in taught(found, ONE)[0].outlines] == [True, None]


def test_cocoa_regions_of_the_first_person_only(taught, block):
    hidden = {"segmentation": SQUARE, "name": "cup ", "invisible_mask": rle.encode(block(20, 10, 30, 40))}
    example, _ = taught({"regions": [hidden]}, {"regions": [{"segmentation": OTHER, "name": "cup"}]})
    assert [(o.label, o.visible) for o in example.outlines] == [("cup", block(30, 10, 50, 40))]


def test_crowds_are_ignored_but_cvats_brush_masks_are_objects(taught, block):
    crowd, brushed = block(0, 0, 9, 9), block(60, 60, 80, 80)
    example, _ = taught(
        {"segmentation": rle.encode(crowd), "iscrowd": 1},
        {"segmentation": rle.encode(brushed), "iscrowd": 1, "attributes": {"occluded": False}},
    )
    assert ([o.mask for o in example.outlines], example.ignore) == ([brushed], crowd)


def test_bad_polygons_are_left_out_and_counted(taught, block):
    bad = ([[5, 5, 9, 9]], [[60, 20, 80, 20, 80, 30, float("nan"), 30]], [[500, 500, 600, 500, 600, 600]])
    example, notes = taught(
        {"segmentation": [[-9, -9, 30, -9, 30, 20, -9, 20], [1, 1]]}, *({"segmentation": s} for s in bad)
    )
    assert [o.mask for o in example.outlines] == [block(0, 0, 20, 30)]
    assert example.ignore == block(20, 60, 30, 80)
    assert "Left out 3 outlines" in notes


def test_a_box_among_outlines_is_no_background(taught, block):
    example, notes = taught(ONE, {"bbox": [60, 20, 20, 10], "segmentation": []})
    assert (len(example.outlines), example.ignore) == (1, block(20, 60, 30, 80))
    assert "1 box" in notes


def test_boxes_alone_are_refused(taught):
    with pytest.raises(InputError, match=r"a\.json: it holds 2 boxes but no outlines"):
        taught(*[{"bbox": [1, 1, 5, 5]}] * 2)


def test_partial_negative_and_unoutlined_images(save, photo, coco, block):
    data = coco(ONE, partial=True, background=rle.encode(block(0, 0, 5, 5)))
    for number, (name, fields) in enumerate({"b.png": {"negative": True}, "c.png": {}}.items(), 2):
        data["images"].append({"id": number, "file_name": name, **fields})
    for name in ("a.png", "b.png", "c.png", "negatives/d.png"):
        save(name, photo)
    examples, notes = read_examples(save("a.json", data))
    assert [(e.image.name, e.partial) for e in examples] == [("a.png", True), ("b.png", False), ("d.png", False)]
    assert examples[0].background == block(0, 0, 5, 5)
    assert "2 negatives" in notes[0] and "c.png" in notes[1]


def test_results_are_read_without_their_images_and_lazily(save, coco):
    result = {**ONE, "score": 0.25, "center": [3, 4], "area_interval": [5, 6]}
    (outline,) = read_annotations(save("a.json", coco(result))).entries[0].outlines()
    assert (outline.score, outline.center, outline.area_interval) == (0.25, (3, 4), (5, 6))
    (entry,) = read_annotations(save("b.json", coco({"segmentation": {"size": [90, 120], "counts": "!"}}))).entries
    with pytest.raises(InputError, match=r"b\.json: .* damaged \(in a\.png\)"):
        entry.outlines()


@pytest.mark.parametrize(
    ("written", "actual"),
    [
        (r"C:\Users\x\set\a.png", "set/a.png"),
        ("/gone/images/a.png", "set/images/a.png"),
        (r"..\images\a.png", "images/a.png"),
        ("a.png", "set/photos/A.PNG"),
        ("été 細胞.png", unicodedata.normalize("NFD", "set/été 細胞.png")),
    ],
)
def test_stale_paths_and_a_byte_order_mark(save, photo, coco, written, actual):
    image = save(actual, photo)
    path = save("set/a.json", json.dumps(coco(ONE, name=written), ensure_ascii=False).encode("utf-8-sig"))
    assert read_annotations(path).entries[0].image_path.samefile(image)


def test_namesakes_never_stand_in_for_each_other(save, photo, coco):
    data = coco(ONE, name="/gone/day1/a.png")
    data["images"].insert(0, {"id": 2, "file_name": "/gone/day2/a.png"})
    second, path = save("set/images/day2/a.png", photo), save("set/a.json", data)
    assert [entry.image_path for entry in read_annotations(path).entries] == [second, None]
    with pytest.raises(InputError, match=r"day1/a\.png was not found"):
        read_examples(path)
    save("set/images/val/a.png", photo)
    assert read_annotations(save("set/instances_val.json", coco(ONE))).entries[0].image_path.parent.name == "val"
    with pytest.raises(InputError, match="could be"):
        read_examples(save("set/b.json", coco(ONE)))


def test_a_neighbouring_project_lends_no_image(save, photo, coco):
    save("other/a.png", photo)
    assert read_annotations(save("json export/a.json", coco(ONE))).entries[0].image_path is None
    assert read_annotations(save("annotations/a.json", coco(ONE))).entries[0].image_path.parent.name == "other"


def test_splits_are_read_together_but_two_accounts_of_an_image_are_not(save, photo, coco, tmp_path):
    for split in ("train", "valid"):
        save(f"{split}/a.png", photo)
        save(f"{split}/_annotations.coco.json", coco(ONE))
    assert len(read_examples(tmp_path)[0]) == 2
    save("train/again.json", coco(ONE))
    with pytest.raises(InputError, match=r"3 sets .*train/again\.json"):
        read_examples(tmp_path)


@pytest.mark.parametrize("tool_turns", [True, False])
def test_outlines_stay_on_their_object_in_turned_photos(save, disc, tool_turns):
    """A half turn leaves the size as it is, so only the other photos show what the tool did."""
    stored, data = disc(20, 30, 12), {"images": [], "annotations": []}
    for orientation in range(1, 9):
        exif = PIL.Image.Exif()
        exif[274] = orientation
        save(f"{orientation}.jpg", stored.astype(np.uint8) * 255, exif=exif)
        drawn = Mask.from_array(upright(stored, orientation) if tool_turns else stored)
        height, width = drawn.frame
        data["images"].append({"id": orientation, "file_name": f"{orientation}.jpg", "height": height, "width": width})
        data["annotations"].append({"image_id": orientation, "segmentation": rle.encode(drawn)})
    examples, _ = read_examples(save("a.json", data))
    assert [e.outlines[0].mask for e in examples] == [Mask.from_array(e.image.pixels[..., 0] > 127) for e in examples]


def test_a_wrong_size_is_refused(taught):
    with pytest.raises(InputError, match=r"60×45 pixels, but the image .*a\.png is 120×90"):
        taught(ONE, frame=(45, 60))
    with pytest.raises(InputError, match="a mask is 3×2 pixels"):
        taught({"segmentation": {"size": [2, 3], "counts": [1, 5]}})


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_PIXELS", 999), ("MAX_OBJECTS", 2), ("MAX_FILE_BYTES", 99), ("MAX_DECODED_BYTES", 999)]
)
def test_limits(save, coco, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=r"a\.json: .*limit"):
        read_annotations(save("a.json", coco(ONE, ONE, ONE))).entries[0].outlines()
