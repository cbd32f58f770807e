import struct
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile

from wholeshape.core.errors import InputError
from wholeshape.formats import listing
from wholeshape.formats.images import frames, read_image


@pytest.fixture
def tiff(tmp_path):
    def tiff(values, name="a.tif", **options):
        tifffile.imwrite(tmp_path / name, values, **options)
        return tmp_path / name

    return tiff


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "a.webp", "a.tif", "a.ppm"])
def test_lossless_formats_keep_every_pixel(save, photo, name):
    path = save(name, photo, lossless=True)
    assert np.array_equal(read_image(path).pixels, photo)
    assert np.array_equal(read_image(path.read_bytes()).pixels, photo)


def test_content_counts_for_more_than_the_extension(save, photo):
    assert np.array_equal(read_image(save("a.jpg", photo, format="PNG")).pixels, photo)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_are_upright(save, photo, name, orientation):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    path = save(name, photo, exif=exif)
    with path.open("rb") as file:
        assert np.array_equal(read_image(path).pixels, PIL.ImageOps.exif_transpose(PIL.Image.open(file)))


def test_deep_values_are_kept(save, tiff, rng):
    grey, colour = rng.integers(0, 4096, (20, 30), np.uint16), rng.integers(0, 4096, (20, 30, 3), np.uint16)
    for path in (save("a.png", grey), save("a.pgm", grey), tiff(grey, byteorder=">", compression="lzw")):
        pixels = read_image(path).pixels
        assert pixels.dtype == np.uint16 and np.array_equal(pixels[..., 0], grey)
    assert np.array_equal(read_image(save("b.png", bytes(imagecodecs.png_encode(colour)))).pixels, colour)
    assert np.array_equal(read_image(tiff(grey / 7)).pixels[..., 0], grey / 7)


def test_twelve_bits_with_hot_pixels_fill_the_range(tiff):
    values = np.tile(np.linspace(0, 4095, 64).astype(np.uint16), (64, 1))
    values[5, 5:8] = 65535
    assert read_image(tiff(values, byteorder=">")).rgb()[30, :, 0] == pytest.approx(np.linspace(0, 1, 64), abs=0.01)


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("P", "a.png"),
        ("P", "a.tif"),
        ("CMYK", "a.tif"),
        ("CMYK", "a.jpg"),
        ("RGBA", "a.png"),
        ("RGBA", "a.tif"),
        ("LA", "a.png"),
        ("LA", "a.tif"),
        ("1", "a.png"),
        ("1", "a.tif"),
    ],
)
def test_colour_modes_look_as_in_pillow(save, photo, mode, name):
    path = save(name, PIL.Image.fromarray(photo).convert(mode))
    with PIL.Image.open(path) as picture:
        assert np.abs(read_image(path).rgb() * 255 - picture.convert("RGB")).max() <= 1


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_zero_may_mean_white(tiff, dtype):
    top = np.iinfo(dtype).max
    assert read_image(tiff(np.array([[0, top]], dtype), photometric="miniswhite")).pixels.ravel().tolist() == [top, 0]


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {"imagej": True, "truncate": True}])
def test_stacks_and_many_channels_need_a_choice(tiff, rng, options):
    values = rng.integers(0, 999, (2, 3, 5, 8, 9), np.uint16)
    path = tiff(values, metadata={"axes": "TZCYX"}, **options)
    with pytest.raises(InputError, match=r"a\.tif: a stack of 6 planes; choose with --plane 0 to 5"):
        read_image(path)
    with pytest.raises(InputError, match="5 channels; choose with --channel"):
        read_image(path, plane=0, channel=5)
    assert np.array_equal(read_image(path, plane=4, channel=2).pixels[..., 0], values[1, 1, 2])
    assert np.array_equal([i.pixels[..., 0] for i in frames(path, plane="max", channel=4)], values[:, :, 4].max(1))
    with pytest.raises(InputError, match="it gives 2 images"):
        read_image(path, plane="max", channel=4)


def test_a_file_of_an_ome_set_gives_its_own_plane(tiff):
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1"><UUID FileName="{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in (0, 1)
    )
    sizes = 'SizeX="9" SizeY="8" SizeZ="2" SizeC="1" SizeT="1" DimensionOrder="XYZCT" Type="uint8"'
    for z in (0, 1):
        xml = f'<?xml version="1.0"?><OME UUID="urn:uuid:{z}"><Image><Pixels {sizes}>{planes}</Pixels></Image></OME>'
        path = tiff(np.full((8, 9), z + 1, np.uint8), f"{z}.ome.tif", description=xml, metadata=None)
    assert (read_image(path).pixels == 2).all()


@pytest.mark.parametrize("options", [{"compression": "lzw"}, {"compression": "jpeg"}, {"tile": (32, 32)}, {}])
def test_a_tiff_that_ends_early_is_not_padded(tiff, save, photo, options):
    with pytest.raises(InputError):
        read_image(save("cut.tif", tiff(photo, **options).read_bytes()[:-900]))


def test_two_channels_are_red_and_green(tiff, rng):
    values = rng.integers(1, 999, (2, 8, 9), np.uint16)
    pixels = read_image(tiff(values, imagej=True, metadata={"axes": "CYX"})).pixels
    assert np.array_equal(pixels.transpose(2, 0, 1), [*values, np.zeros((8, 9))])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}}, (0.25, "µm")),
        ({"ome": True, "metadata": {"PhysicalSizeX": 40, "PhysicalSizeXUnit": "nm"}}, (0.04, "µm")),
        ({"ome": True, "metadata": {"PhysicalSizeX": 1, "PhysicalSizeY": 2}}, (None, "px")),
        ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": "micron"}}, (0.5, "µm")),
        ({"resolution": (300, 300), "resolutionunit": "inch"}, (None, "px")),
    ],
)
def test_pixel_size(tiff, options, expected):
    image = read_image(tiff(np.zeros((8, 9), np.uint8), **options))
    assert (image.pixel_size, image.unit) == expected


def test_too_many_pixels_are_refused_from_the_header(save, photo):
    content = bytearray(save("a.png", photo).read_bytes())
    content[16:24] = struct.pack(">II", 60_000, 50_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(InputError, match="60000×50000 pixels is over the limit"):
        read_image(save("a.png", bytes(content)))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "a.bmp", "a.pgm"])
def test_a_cut_file_is_refused_in_one_line(save, photo, name, capfd):
    content = save(name, photo[..., 0]).read_bytes()
    for length in (0, 3, 20, len(content) // 2):
        with pytest.raises(InputError, match=rf"^[^\n]*{name}: [^\n]+$"):
            read_image(save(name, content[:length]))
    assert not capfd.readouterr().err


def test_folders_give_each_image_once_under_its_own_name(save, tmp_path):
    for name in ("day 1/a.JPG", "día 2/a.jpg", "día 2/細胞.png", "._a.jpg", "Thumbs.db", "notes.txt", ".cache/b.png"):
        save(name, b"")
    (tmp_path / "loop").symlink_to(tmp_path)
    found = listing.find_images([tmp_path, tmp_path / "día 2" / ".." / "day 1" / "a.JPG", tmp_path / "Thumbs.db"])[0]
    assert [file.name for file in found] == ["day 1/a.JPG", "día 2/a.jpg", "細胞.png"]


def test_earlier_results_are_no_input(save, tmp_path):
    ours = [".wholeshape/overlays", "overlays/a.jpg", "old/objects.csv", "old/images.csv", "old/tiff/a_layers.tif"]
    for name in ("a.jpg", "tiff/b.tif", "new/c.png", *ours):
        save(name, b"")
    assert [file.name for file in listing.find_images([tmp_path], exclude=tmp_path / "new")[0]] == ["a.jpg", "b.tif"]
    assert len(listing.find_images([tmp_path], exclude=tmp_path)[0]) == 3


def test_a_missing_image_is_listed_unless_all_are(save, coco, tmp_path):
    listed = save("set/list.json", coco(name=r"C:\old\a.png"))
    with pytest.raises(InputError, match="no such file"):
        listing.find_images([listed])[0]
    image = save("set/images/a.png", b"")
    assert [file.path for file in listing.find_images([listed, tmp_path / "gone.png"])[0]] == [
        image,
        tmp_path / "gone.png",
    ]
