"""Outlines as tools really save them, each of a kind that is easily misread."""

import base64
import io
import pickle

import numpy as np
import PIL.Image
import pytest
import tifffile
from roifile import ImagejRoi
from scipy import ndimage

from wholeshape import interop
from wholeshape.core.errors import InputError
from wholeshape.core.masks import Mask
from wholeshape.formats import brush, polygons
from wholeshape.formats.images import frames, read_image
from wholeshape.formats.read import read_examples
from wholeshape.formats.records import to_record
from wholeshape.formats.write import WRITERS

FRAME = (90, 120)
KITE = [[10, 20], [40, 15], [45, 50], [12, 55]]


@pytest.fixture
def labels(discs):
    return np.tensordot([1, 2, 3], discs, 1).astype(np.uint8)


@pytest.fixture
def micrograph(labels, rng):
    return (np.where(labels > 0, 180, 20) + rng.integers(-6, 7, FRAME)).astype(np.uint8)


def masks(example):
    return [outline.mask for outline in example.outlines]


def only(path, **choice):
    (example,), _ = read_examples(path, **choice)
    return example


def square(left, top, side):
    return [[left, top], [left + side, top], [left + side, top + side], [left, top + side]]


@pytest.mark.parametrize("noise", [0, 1])
def test_micrographs_are_never_silhouettes(save, tmp_path, micrograph, labels, noise):
    save("a.png", micrograph - micrograph.min() if noise else np.where(labels > 0, 180, 40).astype(np.uint8))
    save("a.json", {"made by": "some tool"})
    with pytest.raises(InputError, match=r"looks like a photo.*a\.json is in no format"):
        read_examples(tmp_path)


def test_a_pickle_is_named_and_never_run(save, tmp_path, micrograph, labels):
    save("a.tif", micrograph)
    save("a_seg.npy", pickle.dumps({"masks": labels}))
    with pytest.raises(InputError, match=r"a_seg\.npy was not read.*Save masks"):
        read_examples(tmp_path)
    save("a_cp_masks.png", labels)
    assert "a_seg.npy was not read" in read_examples(tmp_path)[1][-1]


@pytest.mark.parametrize(
    "pairs",
    [
        {"GFP-label_01.tif": "GFP-label_01_masks.png", "b.tif": "b_masks.png"},
        {"GFP-label/images/a.png": "GFP-label/masks/a.png"},
        {"images/drug+.png": "masks/drug+_mask.png", "images/drug-.png": "masks/drug-_mask.png"},
        {"a.tif": "Labels.tif"},
    ],
)
def test_masks_find_their_images(save, tmp_path, micrograph, labels, pairs):
    for count, (image, mask) in enumerate(pairs.items(), 2):
        save(image, micrograph)
        save(mask, labels * (labels <= count))
    found = {example.image.name: len(example.outlines) for example in read_examples(tmp_path)[0]}
    assert found == {image: count for count, image in enumerate(pairs, 2)}


@pytest.mark.parametrize(
    "names", [("A01_s1_w1", "A01_s1_w2GFP"), ("A01_s1_ch00", "A01_s1_ch01"), ("C1-A01_s1", "C2-A01_s1")]
)
def test_a_file_for_each_channel(save, tmp_path, micrograph, labels, names):
    for name, values in zip(names, (micrograph, 255 - micrograph), strict=True):
        save(f"images/{name}.tif", values)
    save("masks/A01_s1.png", labels)
    example = only(tmp_path)
    assert np.array_equal(list(example.image.channels.values()), [micrograph, 255 - micrograph])
    assert len(example.outlines) == 3


def test_a_stack_of_labels_teaches_each_plane_its_own(tmp_path, micrograph, labels):
    tifffile.imwrite(
        tmp_path / "a.tif", np.array([micrograph + z for z in range(3)]), imagej=True, metadata={"axes": "ZYX"}
    )
    tifffile.imwrite(tmp_path / "a_masks.tif", [labels * (labels > z) for z in range(3)], photometric="minisblack")
    examples, _ = read_examples(tmp_path)
    assert [(e.image.position.z, len(e.outlines)) for e in examples] == [(0, 3), (1, 2), (2, 1)]
    assert np.array_equal(only(tmp_path, plane=1).image.pixels[..., 0], micrograph + 1)
    assert masks(only(tmp_path, plane="max")) == masks(examples[0])


@pytest.mark.parametrize(
    ("axes", "shape", "place", "plane"),
    [
        ("ZYX", (4,), {"position": 3}, 2),
        ("ZCYX", (4, 2), {"position": 6}, 2),
        ("TZCYX", (2, 3, 2), {"c_position": 2, "z_position": 1, "t_position": 2}, 3),
    ],
)
@pytest.mark.parametrize("overlay", [False, True])
def test_a_roi_teaches_on_its_own_slice(tmp_path, rng, axes, shape, place, plane, overlay):
    roi = ImagejRoi.frompoints(KITE, name="1")
    for name, value in place.items():
        setattr(roi, name, value)
    about = {"axes": axes} | ({"Overlays": [roi.tobytes()]} if overlay else {})
    tifffile.imwrite(tmp_path / "a.tif", rng.integers(0, 255, (*shape, *FRAME), np.uint8), imagej=True, metadata=about)
    if not overlay:
        roi.tofile(tmp_path / "a.roi")
    example = only(tmp_path)
    assert np.array_equal(example.image.pixels, read_image(tmp_path / "a.tif", plane=plane).pixels)
    assert masks(example) == [polygons.fill(np.array(KITE, float), FRAME)]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["imagej", "geojson"])
def test_viewers_that_turn_no_photo(save, tmp_path, orientation, kind):
    stored = np.asarray(polygons.fill(np.array(KITE, float), FRAME))
    exif = PIL.Image.Exif()
    exif[274] = orientation
    path = save("drawn/a.png", stored * np.uint8(240), exif=exif)
    ImagejRoi.frompoints(KITE).tofile(tmp_path / "drawn/a.roi")
    example = only(path.parent)
    assert masks(example) == [Mask.from_array(example.image.pixels[..., 0])]
    WRITERS[kind].write(tmp_path / "out", [to_record(interop.to_scene(example.image, masks(example)), path)], ())
    assert masks(only(tmp_path / "out")) == masks(example)
    if kind == "imagej":
        (roi,) = ImagejRoi.fromfile(tmp_path / "out/a_RoiSet.zip")
        assert np.array_equal(polygons.fill(polygons.as_ring(roi.coordinates()), FRAME), stored)


@pytest.mark.parametrize("kind", ["coco", "labelme", "imagej", "geojson"])
def test_results_on_a_plane_come_back_on_it(tmp_path, rng, labels, kind):
    tifffile.imwrite(tmp_path / "a.tif", rng.integers(0, 255, (2, 3, 1, *FRAME), np.uint8), imagej=True)
    for choice in "all", "max":
        image, target = list(frames(tmp_path / "a.tif", plane=choice))[-1], tmp_path / choice / WRITERS[kind].target
        WRITERS[kind].write(target, [to_record(interop.to_scene(image, labels), tmp_path / "a.tif")], ())
        example = only(target)
        assert (example.image.position, len(example.outlines)) == (image.position, 3)
        assert np.array_equal(example.image.pixels, image.pixels)


def test_qupath_classes_holes_and_regions(save, tmp_path, photo, block):
    def feature(kind, label, shape, coordinates):
        named = {"classification": {"name": label}} if label else {}
        geometry = {"type": shape, "coordinates": coordinates}
        return {"type": "Feature", "geometry": geometry, "properties": {"objectType": kind, **named}}

    save("a.png", photo)
    save("b.png", photo)
    features = [
        feature("annotation", "Tumor", "Polygon", [square(0, 0, 90)]),
        feature("detection", "washer", "Polygon", [square(10, 10, 30), square(20, 20, 10)]),
        feature("detection", "rod", "MultiPolygon", [[square(50, 10, 5)], [square(60, 10, 5)]]),
        feature("annotation", "Ignore*", "Polygon", [square(70, 70, 9)]),
        feature("annotation", None, "Point", [5, 5]),
    ]
    save("a.png.geojson", {"type": "FeatureCollection", "features": features})
    example = only(tmp_path)
    assert [(o.label, o.mask.area) for o in example.outlines] == [("washer", 800), ("rod", 50)]
    assert (example.image.name, example.ignore) == ("a.png", block(70, 70, 79, 79))


def test_class_masks_are_known_by_the_whole_set(save, tmp_path, photo, disc):
    spots = [disc(20, x, 9) for x in (20, 50, 80)] + [disc(60, x, 9) for x in (20, 50)]
    for name, classes in {"a": [2, 2, 2, 3, 3], "b": [3, 3, 1, 1, 1]}.items():
        save(f"{name}.png", photo)
        save(f"{name}_Simple Segmentation.tif", np.tensordot(classes, spots, 1).clip(1).astype(np.uint8))
    found = [[outline.label[-1] for outline in example.outlines] for example in read_examples(tmp_path)[0]]
    assert found == [list("22233"), list("33")]


@pytest.mark.parametrize("zoom", [0.7, 1.5, 2])
@pytest.mark.parametrize("step", [1, 3, 70])
def test_labels_that_were_resized_like_a_photo(save, tmp_path, labels, zoom, step):
    size = round(120 * zoom), round(90 * zoom)
    save("a.jpg", np.zeros(size[::-1], np.uint8))
    save("a.png", PIL.Image.fromarray(labels * step).resize(size, PIL.Image.Resampling.BILINEAR))
    exact = np.asarray(PIL.Image.fromarray(labels).resize(size, PIL.Image.Resampling.NEAREST))
    found = masks(only(tmp_path))
    assert len(found) == 3
    assert all(mask.iou(Mask.from_array(exact == value)) > 0.88 for value, mask in enumerate(found, 1))


def test_a_thin_line_parts_thick_pieces_and_not_a_thin_object(save, tmp_path, photo, disc):
    mask = disc(30, 30, 20) & ~np.eye(*FRAME, dtype=bool) | np.eye(*FRAME, 70, dtype=bool)
    save("a.jpg", photo)
    save("a.png", mask * np.uint8(255))
    assert sorted(piece.area for piece in masks(only(tmp_path))) == [50, 614, 614]


def test_supervision_s_crowds_are_objects(save, photo, coco, block):
    from wholeshape.formats import rle

    washer = block(30, 30, 60, 60) - block(40, 40, 50, 50)
    data = coco({"segmentation": [[5, 5, 5, 14, 14, 14, 14, 5]]}, {"segmentation": rle.encode(washer), "iscrowd": 1})
    data["categories"][0]["supercategory"] = "common-objects"
    save("a.png", photo)
    assert masks(only(save("a.json", data))) == [block(5, 5, 15, 15), washer]


def test_labelme_s_background_cuts_holes_and_a_box_around_a_polygon_is_none(save, photo, block):
    shapes = [
        {"label": "washer", "points": square(60, 10, 40)},
        {"label": "_background_", "points": square(70, 20, 20)},
        {"label": "kite", "points": KITE},
        {"label": "kite", "points": [[9, 14], [46, 56]], "shape_type": "rectangle"},
        {"label": "brick", "points": [[10, 70], [30, 80]], "shape_type": "rectangle"},
        {"label": "kite", "points": (np.array(KITE) + 0.7).tolist()},
    ]
    save("a.png", photo)
    (example,), notes = read_examples(save("a.json", {"shapes": shapes, "imagePath": "a.png"}))
    assert sorted(outline.label for outline in example.outlines) == ["brick", "kite", "washer"]
    assert masks(example)[0] == block(10, 60, 50, 100) - block(20, 70, 40, 90)
    assert "1 outline of objects that were outlined twice" in notes[-1]


def stroke(mask):
    """Label Studio's code, with every kind of run: repeated values and listed ones, in all four widths."""
    samples, widths = np.repeat(mask.ravel() * 255, 4), [3, 4, 8, 16]
    bits = f"{len(samples):032b}{7:05b}" + "".join(f"{width - 1:04b}" for width in widths)
    bits += "000" + f"{5 - 1:03b}" + "".join(f"{value:08b}" for value in samples[:5])
    for run in np.split(samples[5:], np.flatnonzero(np.diff(samples[5:])) + 1):
        kind = next(k for k, width in enumerate(widths) if len(run) <= 2**width)
        bits += f"1{kind:02b}{len(run) - 1:0{widths[kind]}b}{run[0]:08b}"
    return np.packbits([bit == "1" for bit in bits]).tolist()


@pytest.mark.parametrize("seed", range(5))
def test_any_brush_stroke_is_decoded(seed):
    mask = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=FRAME), seed) > 0
    assert np.array_equal(brush.decode(stroke(mask), FRAME), mask)


def studio(*values):
    results = [{"id": k, "original_width": 120, "original_height": 90, "value": v} for k, v in enumerate(values)]
    return [{"id": 1, "data": {"image": "/data/upload/1/0a1b2c3d-a.png"}, "annotations": [{"result": results}]}]


def test_label_studio_s_brush_bitmask_vector_and_turned_box(save, photo, discs, block):
    png = io.BytesIO()
    PIL.Image.fromarray(np.dstack([discs[1] * np.uint8(255)] * 4)).save(png, "PNG")
    tasks = studio(
        {"rle": stroke(discs[0]), "brushlabels": ["a"]},
        {"imageDataURL": "data:image/png;base64," + base64.b64encode(png.getvalue()).decode(), "bitmasklabels": ["b"]},
        {"vertices": [{"x": x, "y": y} for x, y in square(10, 60, 30)], "closed": True, "vectorlabels": ["c"]},
        {"x": 75, "y": 50, "width": 25, "height": 20, "rotation": 90},
    )
    save("a.png", photo)
    example = only(save("a.json", tasks))
    assert masks(example) == [*map(Mask.from_array, discs[:2]), block(54, 12, 81, 48)]
    assert example.ignore == block(45, 72, 75, 90)
    with pytest.raises(InputError, match="cut short"):
        read_examples(save("a.json", studio({"rle": stroke(discs[0])[:-9]})))


def test_label_studio_s_short_export_repeats_a_task_for_each_person(save, photo):
    shape = {"points": KITE, "original_width": 120, "original_height": 90}
    save("a.png", photo)
    tasks = [{"image": "a.png", "id": 1, "annotation_id": k, "label": [shape]} for k in (1, 2)]
    assert len(only(save("a.json", tasks)).outlines) == 1


def test_label_studio_s_png_export_points_to_the_json_one(save, tmp_path, photo, labels):
    save("images/a.png", photo)
    save("masks/task-1-annotation-1-by-1-tag-cell-0.png", labels)
    with pytest.raises(InputError, match="export JSON from Label Studio"):
        read_examples(tmp_path)


@pytest.mark.parametrize("settings", ["path: worms\ntrain: images/train", "train: ../worms/images/train"])
def test_a_yolo_project_gives_only_the_set_that_it_lists(save, tmp_path, photo, settings):
    for folder in "worms/{}/train", "eggs/{}/train", "runs/segment/predict/{}":
        save(f"{folder.format('images')}/a.png", photo)
        save(f"{folder.format('labels')}/a.txt", "0 .1 .1 .5 .2 .4 .6")
    save("data.yaml", f"{settings}\nnc: 1")
    assert only(tmp_path).image.name == only(tmp_path / "data.yaml").image.name == "worms/images/train/a.png"


def test_yolo_boxes_written_as_polygons_are_boxes(save, tmp_path, photo):
    save("images/a.png", photo)
    save("labels/a.txt", "0 .1 .1 .5 .1 .5 .4 .1 .4\n0 .6 .6 .9 .6 .9 .8 .6 .8 .6 .6")
    with pytest.raises(InputError, match="2 boxes but no outlines"):
        read_examples(tmp_path)


def test_yolo_gets_eight_bits_of_what_was_searched(tmp_path, micrograph, labels):
    planes = np.array([micrograph * 0, micrograph], np.uint16) * 16
    tifffile.imwrite(tmp_path / "a.tif", planes, imagej=True, metadata={"axes": "ZYX"})
    image = read_image(tmp_path / "a.tif", plane=1)
    WRITERS["yolo"].write(tmp_path / "yolo", [to_record(interop.to_scene(image, labels), tmp_path / "a.tif")], ())
    copy = np.asarray(PIL.Image.open(tmp_path / "yolo/images/a.png"))
    assert copy == pytest.approx(255 * image.rgb(), abs=0.51)


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.json", '{"shapes": [{"label": "café"}]}'), ("data.yaml", "names: [café]"), ("classes.txt", "café")],
)
def test_windows_text_is_named_with_what_to_do(save, tmp_path, photo, name, text):
    save("images/a.png", photo)
    save("labels/a.txt", "0 .1 .1 .5 .2 .4 .6")
    save(name, text.encode("cp1252"))
    with pytest.raises(InputError, match=f"{name}: .*save it as UTF-8"):
        read_examples(tmp_path)


def test_images_that_an_export_lists_but_lacks_are_counted(save, photo, coco):
    data = coco({"segmentation": [np.ravel(KITE).tolist()]})
    data["images"].append({"id": 2, "file_name": "b.png"})
    data["annotations"].append({**data["annotations"][0], "image_id": 2})
    save("a.png", photo)
    examples, notes = read_examples(save("a.json", data))
    assert (len(examples), notes[-1]) == (1, "Left out 1 image that could not be found, such as b.png.")
