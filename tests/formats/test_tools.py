"""The exports of annotation tools: the same shapes in each, then what is particular to one."""

import base64
import copy
import csv
import io
import json
import zipfile

import numpy as np
import pytest
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from wholeshape.core.errors import InputError
from wholeshape.core.masks import Mask
from wholeshape.formats import polygons
from wholeshape.formats.read import read_annotations, read_examples

SIZE = (120, 90)
STAR = np.array([[12.5, 8], [50, 20.25], [90, 6], [70, 40], [130, 80], [48, 60], [-6, 75], [25, 38]])
SQUARE = np.array([[10.0, 20], [40, 20], [40, 50], [10, 50]])


def labelme(*shapes, **fields):
    return {"shapes": list(shapes), "imagePath": r"..\gone\a.png", "imageHeight": 90, "imageWidth": 120, **fields}


def cvat(*shapes):
    return f'<annotations><image id="0" name="a.png" width="120" height="90">{"".join(shapes)}</image></annotations>'


def cvat_polygon(ring, more=""):
    return f'<polygon label="cell" points="{";".join(f"{x},{y}" for x, y in ring)}" {more}/>'


def via(*shapes):
    regions = [{"shape_attributes": shape, "region_attributes": {"Class": {"cell": True}}} for shape in shapes]
    return {"a.png99": {"filename": "a.png", "regions": regions}}


def via_polygon(ring):
    return {"name": "polygon", "all_points_x": ring[:, 0].tolist(), "all_points_y": ring[:, 1].tolist()}


def via_table(ring, delimiter=","):
    text = io.StringIO()
    header = ["filename", "region_shape_attributes", "region_attributes"]
    csv.writer(text, delimiter=delimiter).writerows(
        [header, ["a.png", json.dumps(via_polygon(ring)), '{"label": "cell"}']]
    )
    return text.getvalue()


def studio(*values):
    results = [{"id": "r", "original_width": 120, "original_height": 90, "value": value} for value in values]
    done = [{"result": results}, {"was_cancelled": True, "result": []}]
    return [{"data": {"picture": "/data/upload/3/0a1b2c3d-a.png"}, "annotations": done}]


def percent(ring):
    return (100 * ring / SIZE).tolist()


def yolo(ring):
    return f"0 {' '.join(map(str, (ring / SIZE).ravel()))}\r\n"


def roi_set(*rois):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("__MACOSX/._0.roi", b"junk")
        for number, roi in enumerate(rois):
            archive.writestr(f"{number}.roi", roi.tobytes())
    return content.getvalue()


SIZED = {"original_width": 120, "original_height": 90}
EXPORTS = {
    "LabelMe": ("a.json", labelme({"label": "cell", "points": STAR.tolist()})),
    "CVAT": ("export.xml", cvat(cvat_polygon(STAR))),
    "VIA": ("export.json", via(via_polygon(STAR))),
    "VIA, project": ("export.json", {"_via_settings": {}, "_via_img_metadata": via(via_polygon(STAR))}),
    "VIA, table": ("export.csv", via_table(STAR)),
    "VIA, from a spreadsheet": ("export.CSV", "\ufeff" + via_table(STAR, ";") + ";;\r\n"),
    "Label Studio": ("export.json", studio({"points": percent(STAR), "polygonlabels": ["cell"]})),
    "Label Studio, apart": ("export.json", studio({"points": percent(STAR)}, {"labels": ["cell"]})),
    "Label Studio, minimal": (
        "export.json",
        [
            {
                "image": "/data/local-files/?d=x%20y/a.png",
                "annotation_id": 1,
                "label": [{"points": percent(STAR), "polygonlabels": ["cell"], **SIZED}],
            }
        ],
    ),
    "YOLO": ("a.txt", "\ufeff" + yolo(STAR)),
    "ImageJ ROIs": ("RoiSet.zip", roi_set(ImagejRoi.frompoints(STAR, name="0001"))),
}


@pytest.fixture
def taught(save, photo, tmp_path):
    def taught(name, content):
        save("a.png", photo)
        save("classes.txt", "cell\n")
        save(name, content)
        (example,), notes = read_examples(tmp_path)
        return example, " ".join(notes)

    return taught


@pytest.mark.parametrize("tool", EXPORTS)
def test_one_polygon_gives_one_mask_in_every_format(taught, tool):
    example, notes = taught(*EXPORTS[tool])
    (outline,) = example.outlines
    assert outline.mask.iou(polygons.fill(STAR, example.frame)) > 0.995
    assert outline.label == ("object" if tool == "ImageJ ROIs" else "cell")
    assert f"({tool.split(',')[0]})" in notes


@pytest.mark.parametrize(
    ("name", "content", "turn"),
    [
        ("a.xml", cvat('<ellipse label="e" cx="60" cy="45" rx="40" ry="18" rotation="30"/>'), 30),
        ("a.json", via({"name": "ellipse", "cx": 60, "cy": 45, "rx": 40, "ry": 18, "theta": np.pi / 6}), 30),
        ("a.json", studio({"x": 50, "y": 50, "radiusX": 100 / 3, "radiusY": 20, "rotation": 30}), 30),
        ("a.roi", ImagejRoi(roitype=ROI_TYPE.OVAL, left=20, right=100, top=27, bottom=63).tobytes(), 0),
    ],
)
def test_ellipses(taught, name, content, turn):
    rows, columns = np.indices((90, 120)) + 0.5
    place = (columns - 60 + 1j * (rows - 45)) * np.exp(-1j * np.radians(turn))
    assert (
        taught(name, content)[0].outlines[0].mask.iou(Mask.from_array(np.hypot(place.real / 40, place.imag / 18) < 1))
        > 0.98
    )


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.json", labelme({"label": "c", "shape_type": "rectangle", "points": [[1, 1], [9, 9]]}), "box"),
        ("a.json", labelme({"label": "c", "shape_type": "point", "points": [[1, 1]]}), "point"),
        ("a.xml", cvat('<box label="c" xtl="1" ytl="1" xbr="9" ybr="9"/>'), "box"),
        ("a.json", via({"name": "rect", "x": 1, "y": 1, "width": 8, "height": 8}), "box"),
        ("a.json", studio({"x": 1, "y": 1, "width": 8, "height": 8}), "box"),
        ("a.json", studio({"x": 1, "y": 1, "width": 0.3}), "point"),
        ("a.txt", "0 0.5 0.5 0.2 0.2", "box"),
        ("a.roi", ImagejRoi(roitype=ROI_TYPE.RECT, right=9, bottom=9).tobytes(), "box"),
    ],
)
def test_boxes_or_points_alone_are_refused(taught, name, content, kind):
    with pytest.raises(InputError, match=f"holds 1 {kind} but no outlines"):
        taught(name, content)


def test_labelme_groups_masks_and_its_embedded_image(save, photo, block):
    def encoded(values):
        return base64.b64encode(save("elsewhere/x.png", values).read_bytes()).decode()

    shapes = [
        {"label": "a", "points": SQUARE.tolist(), "group_id": 0},
        {"label": "a", "points": [[80, 30], [60, 20]], "shape_type": "rectangle", "group_id": 0},
        {
            "label": "b",
            "points": [[5, 70], [8, 71]],
            "shape_type": "mask",
            "group_id": 0,
            "mask": encoded(np.ones((2, 4), np.uint8)),
        },
        {"label": "__ignore__", "points": [[0, 0], [9, 9]], "shape_type": "rectangle"},
        {"label": "c", "points": [[0, 0], [9, 9]], "shape_type": "line"},
    ]
    (example,), notes = read_examples(save("a.json", labelme(*shapes, imageData=encoded(photo))))
    assert [o.mask for o in example.outlines] == [block(20, 10, 50, 40) | block(20, 60, 30, 80), block(70, 5, 72, 9)]
    assert example.ignore == block(0, 0, 9, 9)
    assert np.array_equal(example.image.pixels, photo)
    assert "1 line" in notes[1]


def test_class_names_that_look_alike_are_one_class(taught):
    shapes = [
        {"label": "café noir", "points": SQUARE.tolist()},
        {"label": "cafe\u0301\u00a0noir ", "points": STAR.tolist()},
    ]
    assert [o.label for o in taught("a.json", labelme(*shapes))[0].outlines] == ["café noir"] * 2


def test_an_unknown_kind_of_shape_is_not_dropped(taught):
    with pytest.raises(InputError, match="shape_type 'spline' is not one of"):
        taught("a.json", labelme({"points": STAR.tolist()}, {"points": SQUARE.tolist(), "shape_type": "spline"}))


def test_cvat_brush_masks_and_z_order(taught, block):
    brushed = '<mask label="cell" rle="0, 40, 20" left="30" top="25" width="20" height="3" z_order="4"/>'
    behind, front = taught("a.xml", cvat(cvat_polygon(SQUARE, 'z_order="-1"'), brushed))[0].outlines
    assert (front.mask, front.order, behind.order) == (block(25, 30, 27, 50), 1, 2)
    assert (behind.mask, behind.visible) == (block(20, 10, 50, 40), block(20, 10, 50, 40) - front.mask)


def test_cvat_entities_are_never_fetched(save):
    secret = save("secret.txt", "cell")
    head = f'<!DOCTYPE annotations [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    with pytest.raises(InputError, match="not a readable XML file"):
        read_annotations(save("a.xml", head + cvat("&x;")))


def test_yolo_splits_names_scores_and_negatives(save, photo):
    texts = {"train/a": yolo(STAR) + "0 .5 .5 .1 .1", "train/b": "", "val/a": f"1{yolo(STAR)[1:-2]} 0.75"}
    for name, text in texts.items():
        save(f"labels/{name}.txt", text)
    for name in (*texts, "val/unseen"):
        save(f"images/{name}.jpg", photo)
    examples, notes = read_examples(save("data.yaml", "path: D:\\gone\ntrain: images/train\nnames: [no, 007]"))
    assert [[(o.label, o.score) for o in e.outlines] for e in examples] == [[("no", 1)], [], [("007", 0.75)]]
    assert examples[0].ignore.area > 0
    assert "Splits read: train (1), val (1)." in notes


@pytest.mark.parametrize(("line", "cause"), [("0 10 20 40 20 40 50", "not shares"), ("3 .1 .1 .5 .1 .5 .5", "class 3")])
def test_yolo_mistakes_are_named(taught, line, cause):
    with pytest.raises(InputError, match=rf"a\.txt: .*{cause}"):
        taught("a.txt", line)


def test_imagej_composites_have_holes_and_curves(taught, disc):
    pull = 20 * 0.5523  # four cubic arcs of this bulge make a circle
    quarter = np.array([20 + pull * 1j, pull + 20j, 20j])
    arcs = [[3, *(quarter * 1j**k + 60 + 45j).view(float)] for k in range(4)]
    path = np.concatenate([[0, 0, 0, 1, 120, 0, 1, 120, 90, 1, 0, 90, 4, 0, 80, 45], *arcs, [4]]).astype(np.float32)
    roi = ImagejRoi(roitype=ROI_TYPE.RECT, multi_coordinates=path, shape_roi_size=len(path))
    hole = ~np.asarray(taught("a.roi", roi.tobytes())[0].outlines[0].mask)
    assert Mask.from_array(hole).iou(Mask.from_array(disc(44.5, 59.5, 20))) > 0.98


def test_imagej_splines_and_rounded_rectangles(taught, disc):
    spline = ImagejRoi.frompoints(polygons.ellipse(60, 45, 30, 30)[::60], name="1")
    spline.options |= ROI_OPTIONS.SPLINE_FIT
    rounded = ImagejRoi(roitype=ROI_TYPE.RECT, left=10, top=10, right=110, bottom=70, rounded_rect_arc_size=40)
    curved, cornered = taught("RoiSet.zip", roi_set(spline, rounded))[0].outlines
    assert curved.mask.iou(Mask.from_array(disc(44.5, 59.5, 30))) > 0.98
    assert cornered.mask.box == (10, 10, 70, 110)
    assert cornered.mask.area == pytest.approx(100 * 60 - (4 - np.pi) * 20**2, rel=0.005)


def test_voc_boxes_are_named_as_such(taught):
    with pytest.raises(InputError, match="boxes but no outlines"):
        taught("Annotations/a.xml", "<annotation><object><bndbox/></object></annotation>")


def test_imagej_sets_pair_with_images_by_name(save, photo, tmp_path):
    one = ImagejRoi.frompoints(SQUARE, name="1")
    for name, content in {
        "a.png": photo,
        "b.png": photo,
        "RoiSet_a.zip": roi_set(one),
        "b.png_rois.zip": roi_set(one, ImagejRoi.frompoints(STAR, name="2")),
    }.items():
        save(name, content)
    assert {e.image.name: len(e.outlines) for e in read_examples(tmp_path)[0]} == {"a.png": 1, "b.png": 2}
    with pytest.raises(InputError, match="name it after its image"):
        read_examples(save("RoiSet.zip", roi_set(one)))


def places(data):
    """Every container in a JSON value, with each of its keys."""
    for key in data if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("tool", [*EXPORTS, "COCO"])
def test_a_damaged_export_is_read_or_refused_in_one_line(taught, coco, rng, tool):
    runs = {"size": [90, 120], "counts": [5, 9, 10786]}
    name, content = EXPORTS.get(tool) or (
        "a.json",
        coco({"segmentation": [SQUARE.ravel().tolist()], "visible_mask": runs}),
    )
    wrong, refused = [None, "x", -1, 1e300, float("nan"), [], {}, [[1]], True], 0
    for _ in range(30):
        if isinstance(content, dict | list):
            damaged = copy.deepcopy(content)
            spots = list(places(damaged))
            holder, key = spots[rng.integers(len(spots))]
            holder[key] = wrong[rng.integers(len(wrong))]
        else:
            damaged = bytearray(content.encode() if isinstance(content, str) else content)
            damaged[rng.integers(len(damaged))] = rng.integers(256)
            damaged = bytes(damaged)
        try:
            taught(name, damaged)
        except InputError as error:
            refused += 1
            assert "\n" not in str(error)
    assert refused
