"""Real exports and image-format samples. These tests skip without the shared data."""

from collections import Counter

import imagecodecs
import numpy as np
import PIL.Image
import pytest

from wholeshape.core.errors import InputError
from wholeshape.core.masks import Mask
from wholeshape.formats.images import read_image
from wholeshape.formats.read import read_annotations, read_examples

MARBLES = "makesense_marbles/labels/marbles_{}_class_{}_json_format.json"
OBJECTS = {
    "labelme/data_annotated": 12,
    "labelme/tutorial": 4,
    "labelme/primitives": 5,
    "labelme_coco": 12,
    "voc_palette": 12,
    "cvat_coco": 29,
    "cvat_xml_mask": 1,
    "roboflow_yolo_seg": 96 + 62 + 50,
    "cocoa": 48,
    "imagej_roiset_eggs": 120,
    **{MARBLES.format(classes, tool): 50 for classes in ("single", "two") for tool in ("VGG", "coco")},
}


@pytest.fixture
def inputs(shared):
    return shared / "inputs"


def by_image(path):
    return {entry.image_path.stem: entry.outlines() for entry in read_annotations(path).entries}


@pytest.mark.parametrize("name", OBJECTS)
def test_each_export_gives_its_objects(inputs, name):
    examples, notes = read_examples(inputs / name)
    assert sum(len(example.outlines) for example in examples) == OBJECTS[name]
    assert notes[0].startswith(f"Read {OBJECTS[name]} object")


@pytest.mark.parametrize(("name", "objects"), [("imagej_roi_types", 17), ("label_studio", 1)])
def test_exports_without_images_say_so(inputs, name, objects):
    assert sum(len(entry.outlines()) for entry in read_annotations(inputs / name).entries) == objects
    with pytest.raises(InputError, match="no images"):
        read_examples(inputs / name)


def test_an_ambiguous_folder_names_its_files(inputs):
    with pytest.raises(InputError) as caught:
        read_examples(inputs / "makesense_marbles")
    assert all(name.split("/")[-1] in str(caught.value) for name in OBJECTS if "marbles" in name)


@pytest.mark.parametrize(
    ("one", "other"),
    [("labelme/data_annotated", "labelme_coco"), (MARBLES.format("two", "VGG"), MARBLES.format("two", "coco"))],
)
def test_two_exports_of_the_same_outlines_agree(inputs, one, other):
    others = by_image(inputs / other)
    for name, outlines in by_image(inputs / one).items():
        for outline in outlines:
            assert max(outline.mask.iou(o.mask) for o in others[name] if o.label == outline.label) >= 0.98


def test_voc_has_the_classes_of_its_polygons(inputs):
    voc, drawn = by_image(inputs / "voc_palette"), by_image(inputs / "labelme/data_annotated")
    for name, outlines in voc.items():
        assert Counter(o.label for o in outlines) == Counter(o.label for o in drawn[name])
        one, other = (Mask.union([o.mask for o in own], own[0].mask.frame) for own in (outlines, drawn[name]))
        assert one.iou(other) > 0.97


def test_every_orientation_gives_the_same_landscape(inputs):
    first, *others = (read_image(path).rgb()[::8, ::8] for path in sorted(inputs.glob("exif/*.jpg")))
    assert len(others) == 7 and max(np.abs(other - first).mean() for other in others) < 0.02


def test_pngsuite_agrees_with_libpng(inputs):
    paths = sorted(inputs.glob("pngsuite/*.png"))
    for path in paths:
        theirs = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
        assert (read_image(path).pixels == theirs[..., : 3 if theirs.shape[2] > 2 else 1]).all(), path.name
    assert len(paths) == 161


def test_every_encoding_of_a_tiff_gives_the_same_picture(inputs):
    with PIL.Image.open(inputs / "tiff/shapes_uncompressed.tif") as picture:
        plain = np.asarray(picture) / 255
    for path in inputs.glob("tiff/shapes_*.tif"):
        rgb = read_image(path, plane=0).rgb()
        assert np.abs(rgb - plain).mean() < 0.02 if "half" not in path.name else rgb.shape == (36, 64, 3), path.name
    for name in ("capitol.tif", "capitol2.tif", "coffee.tif"):
        with PIL.Image.open(inputs / "tiff" / name) as picture:
            assert np.array_equal(read_image(inputs / "tiff" / name).pixels[..., 0], picture.convert("L"))
    shapes = {path.name: read_image(path, plane=2).pixels.shape for path in inputs.glob("tiff/*.ome.tif")}
    assert shapes == {
        "single-channel.ome.tif": (167, 439, 1),
        "multi-channel.ome.tif": (167, 439, 3),
        "z-series.ome.tif": (167, 439, 1),
    }
