import numpy as np
import PIL.Image
import pytest
import tifffile
from scipy import ndimage

from wholeshape.core.errors import InputError
from wholeshape.core.masks import Mask
from wholeshape.formats.read import read_examples

COLOURS = np.array([[0, 0, 0], [255, 0, 0], [0, 200, 0], [128, 0, 0]], np.uint8)


def masks_of(example):
    return sorted((outline.mask for outline in example.outlines), key=lambda mask: mask.box)


def paletted(labels, colours=COLOURS):
    picture = PIL.Image.fromarray(labels.astype(np.uint8))
    picture.putpalette(np.resize(colours, 768).tolist())
    return picture


def grey(values):
    return (values > 0).astype(np.uint8) * 255


@pytest.fixture
def labels(discs):
    return sum(value * mask for value, mask in enumerate(discs, 1)).astype(np.uint8)


@pytest.fixture
def taught(save, photo, tmp_path):
    def taught(mask, name="a.png", **options):
        save("images/a.jpg", photo)
        save(f"masks/{name}", mask, **options)
        (example,), _ = read_examples(tmp_path)
        return example

    return taught


@pytest.mark.parametrize(
    "form",
    [
        lambda labels: labels > 0,
        lambda labels: np.minimum(labels, 1),
        grey,
        lambda labels: 255 - grey(labels),
        lambda labels: np.minimum(labels, 1) + 1,
        lambda labels: labels,
        lambda labels: labels * 85,
        lambda labels: labels.astype(np.uint16) * 20_000,
        paletted,
        lambda labels: paletted(labels == 0, [255] * 3 + [0] * 3),
        lambda labels: COLOURS[labels],
        lambda labels: np.where(labels[..., None], COLOURS[labels], 255).astype(np.uint8),
        lambda labels: np.dstack([0 * COLOURS[labels], grey(labels)]),
        lambda labels: np.dstack([COLOURS[labels], np.full_like(labels, 255)]),
    ],
)
def test_every_crisp_form_gives_the_same_masks(taught, labels, discs, form):
    assert masks_of(taught(form(labels))) == list(map(Mask.from_array, discs))


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.jpg", grey),
        ("a.jpg", lambda labels: 255 - grey(labels)),
        ("a.jpg", lambda labels: labels * 85),
        ("a.jpg", lambda labels: COLOURS[labels]),
        ("a.webp", grey),
        ("a.png", lambda labels: ndimage.gaussian_filter(grey(labels), 0.6)),
        ("a.png", lambda labels: ndimage.gaussian_filter(grey(labels), 2)),
        ("a.png", lambda labels: ndimage.gaussian_filter(COLOURS[labels], (0.7, 0.7, 0))),
        ("a.tif", lambda labels: ndimage.gaussian_filter((labels > 0).astype(np.float32), 1)),
    ],
)
def test_jpeg_and_smoothed_masks_are_restored(taught, labels, discs, name, form):
    found = masks_of(taught(form(labels), name))
    assert min(mask.iou(Mask.from_array(true)) for mask, true in zip(found, discs, strict=True)) > 0.96


def test_jpeg_destroys_small_values(taught, labels):
    with pytest.raises(InputError, match="save the mask as PNG"):
        taught(labels, "a.jpg")


@pytest.mark.parametrize("count", [100, 255, 256, 1200])
@pytest.mark.parametrize("form", ["abutting", "thin", "binary"])
def test_many_small_objects(taught, count, form):
    cells = np.where(np.arange(1200) < count, np.arange(1, 1201), 0).reshape(30, 40)
    labels = np.kron(cells, np.ones((3, 3), int) if form == "abutting" else [[0, 0, 0], [0, 1, 1], [0, 0, 0]])
    mask = labels > 0 if form == "binary" else labels.astype(np.min_scalar_type(count))
    assert len(taught(mask).outlines) == count


def test_a_label_in_two_pieces_is_one_object(taught, labels):
    labels[:, 24:27] = 0
    assert len(taught(labels).outlines) == 3


def test_crumbs_join_their_object_and_specks_go(taught, block):
    body, crumb, speck, small = (
        block(10, 10, 50, 50),
        block(51, 20, 54, 23),
        block(80, 9, 81, 10),
        block(70, 90, 74, 94),
    )
    assert masks_of(taught(np.asarray(body | crumb | speck | small))) == [body | crumb, small]


def test_values_with_many_pieces_are_classes(taught):
    labels = np.kron(np.tile([[1, 0, 2, 0], [0, 0, 0, 0]], (3, 2)), np.ones((15, 15))).astype(np.uint8)
    assert sorted(o.label for o in taught(labels).outlines) == ["class 1"] * 6 + ["class 2"] * 6


def test_voc(save, photo, labels, discs, tmp_path):
    void = ndimage.binary_dilation(labels, iterations=2) & (labels == 0)
    save("JPEGImages/a.jpg", photo)
    save("SegmentationObject/a.png", paletted(np.where(void, 255, labels)))
    save("SegmentationClass/a.png", paletted(np.where(void, 255, np.array([0, 13, 13, 15])[labels])))
    (example,), _ = read_examples(tmp_path)
    assert masks_of(example) == list(map(Mask.from_array, discs))
    assert [o.label for o in example.outlines] == ["horse", "horse", "person"]
    assert example.ignore == Mask.from_array(void)


def test_cvats_voc_export_names_classes_by_colour(save, photo, labels, tmp_path):
    save("JPEGImages/a.jpg", photo)
    save("labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\ncat:0,0,255::\ndog:255,0,0::\n")
    save("SegmentationObject/a.png", COLOURS[labels])
    save("SegmentationClass/a.png", np.array([[0, 0, 0], [0, 0, 255], [255, 0, 0], [0, 9, 0]], np.uint8)[labels])
    (example,), _ = read_examples(tmp_path)
    assert (sorted(o.label for o in example.outlines), example.ignore) == (["#000900", "cat", "dog"], None)


def test_imagejs_inverted_masks_keep_their_objects(save, photo, block, tmp_path):
    save("a.jpg", photo)
    tifffile.imwrite(tmp_path / "a_mask.tif", grey(np.asarray(block(0, 0, 40, 60))), photometric="miniswhite")
    assert masks_of(read_examples(tmp_path)[0][0]) == [block(0, 0, 40, 60)]


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/{}.JPG", "Masks/{}.PNG"),
        ("originals/{}.jpg", "ground truth/{}_bin.png"),
        ("{}.jpg", "{}_mask.png"),
        ("{}.jpg", "{}.png"),
        ("{}_img.tif", "{}_cp_masks.png"),
        ("image_{}.png", "mask_{}.png"),
        ("{}/image.png", "{}/mask.png"),
        ("{}/images/a.png", "{}/labels/a.png"),
        ("images/{}/a.png", "masks/{}/a.png"),
    ],
)
def test_layouts(save, discs, tmp_path, image, mask):
    for name, shape in zip(("é 1", "é 11", "細胞"), discs, strict=True):
        save(image.format(name), grey(shape))
        save(mask.format(name), shape)
    for clutter in ("._a.png", "Thumbs.db", "__MACOSX/masks/a.png"):
        save(clutter, b"junk")
    examples, notes = read_examples(tmp_path)
    assert [masks_of(e) for e in examples] == [[Mask.from_array(e.image.pixels[..., 0] > 127)] for e in examples]
    assert {o.label for e in examples for o in e.outlines} == {"object"}
    assert notes == ["Read 3 objects in 3 images (images and masks)."]


@pytest.mark.parametrize("mask", ["masks/a/{}.png", "masks/a_{}.png", "a_mask_{}.png", "a/masks/x{}f.png"])
def test_one_file_for_each_object(save, photo, discs, disc, tmp_path, mask):
    shapes = [discs[0] | discs[1], disc(35, 30, 15)]
    save("images/a.jpg", photo)
    for number, shape in enumerate(shapes):
        save(mask.format(number), shape)
    assert masks_of(read_examples(tmp_path)[0][0]) == list(map(Mask.from_array, shapes))


@pytest.mark.parametrize("mask", ["masks/{}/a.png", "masks/a_{}.png"])
def test_one_file_for_each_class(save, photo, discs, tmp_path, mask):
    save("images/a.jpg", photo)
    save(mask.format("cat"), discs[0] | discs[1])
    save(mask.format("dog"), discs[2])
    assert [o.label for o in read_examples(tmp_path)[0][0].outlines] == ["cat", "cat", "dog"]


def test_negatives_and_what_is_left_out(save, photo, labels, tmp_path):
    for name in ("images/a.png", "images/empty.png", "images/unseen.png", "negatives/a.png"):
        save(name, photo)
    for name, mask in {"a": labels, "empty": 0 * labels, "stray": labels}.items():
        save(f"masks/{name}.png", mask)
    examples, notes = read_examples(tmp_path)
    assert {e.image.name: len(e.outlines) for e in examples} == {
        "images/a.png": 3,
        "images/empty.png": 0,
        "negatives/a.png": 0,
    }
    assert "stray.png" in notes[1] and "unseen.png" in notes[2]


def test_silhouettes(save, discs, disc, tmp_path):
    save("ball/1.png", discs[0] | disc(60, 60, 4))
    save("ball/2.png", ~discs[1])
    save("coin/sheet.png", discs[0] | discs[1] | discs[2])
    examples, _ = read_examples(tmp_path)
    assert [[o.label for o in e.outlines] for e in examples] == [["ball"], ["ball"], ["coin"] * 3]
    assert (examples[1].image, masks_of(examples[1])) == (None, [Mask.from_array(discs[1])])


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
@pytest.mark.parametrize("kind", ["colour", "grey", "cut out", "enlarged"])
def test_photos_alone_are_no_silhouettes(save, rng, disc, tmp_path, name, kind):
    smooth = ndimage.gaussian_filter(rng.normal(size=(90, 120, 3)), (3, 3, 0))
    colour = (255 * (smooth - smooth.min()) / np.ptp(smooth)).astype(np.uint8)
    forms = {
        "colour": colour,
        "grey": colour[..., 0],
        "cut out": colour[..., 0] * disc(45, 60, 35),
        "enlarged": colour[..., 0].repeat(3, 0).repeat(3, 1),
    }
    save(name, forms[kind])
    with pytest.raises(InputError, match="no masks or annotations found"):
        read_examples(tmp_path)


def test_a_mask_of_another_size_is_named(taught, labels):
    with pytest.raises(InputError, match=r"masks.a\.png: the masks are 60×45 pixels, but the image .*a\.jpg is 120×90"):
        taught(labels[::2, ::2])
