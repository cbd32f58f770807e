import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow
from roifile import ROI_TYPE, ImagejRoi, roiwrite

from wholeshape.core.errors import InputError
from wholeshape.core.image import Image
from wholeshape.formats.regions import Region

IMAGE = Image(np.zeros((40, 60), np.uint8), "well.png")
INSIDE = np.zeros(IMAGE.frame, bool)
INSIDE[5:25, 10:40] = True


def roi(left, top, right, bottom, kind=ROI_TYPE.RECT):
    return ImagejRoi(roitype=kind, left=left, top=top, right=right, bottom=bottom, name=f"{left}")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Two images lie among them, as in a user's folder."""
    monkeypatch.chdir(tmp_path)
    for name in "mask.png", "mask.jpg":
        Pillow.fromarray(INSIDE * np.uint8(255)).save(name)
    tifffile.imwrite("ones.tif", INSIDE.astype(np.uint16))
    Pillow.new("L", (60, 40)).save("black.png")
    Pillow.new("L", (30, 20), 255).save("small.png")
    roi(10, 5, 40, 25).tofile("box.roi")
    roi(100, 5, 140, 25).tofile("far.roi")
    roi(10, 5, 40, 25, ROI_TYPE.LINE).tofile("line.roi")
    roiwrite("RoiSet.zip", [roi(10, 5, 30, 25), roi(20, 5, 40, 25)])
    (tmp_path / "broken.roi").write_bytes(b"no")


@pytest.mark.parametrize(
    "given", ["10, 5, 30, 20", (10, 5, 30, 20), INSIDE, "mask.png", "mask.jpg", "ones.tif", "box.roi", "RoiSet.zip"]
)
def test_each_kind_of_region_gives_the_same_pixels(given):
    assert np.array_equal(Region.of(given).on(IMAGE), INSIDE)


def test_a_region_may_reach_beyond_the_image_or_lie_around_a_hole():
    assert Region.of("-10,30,999999999,999999999").on(IMAGE).area == 10 * 60
    Pillow.fromarray(~INSIDE).save("around.png")
    assert np.array_equal(Region.of("around.png").on(IMAGE), ~INSIDE)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("absent.roi", "absent.roi: no such file"),
        ("1,2,0,4", "no area"),
        ("70,0,10,10", "well.png: the region 70,0,10,10 holds none of its 60×40 pixels"),
        ("far.roi", "well.png: the region far.roi holds none"),
        ("small.png", "well.png: it is 60×40 pixels, but the region small.png is 30×20"),
        ("black.png", "black.png: this mask is all black"),
        ("line.roi", "^line.roi: "),
        ("broken.roi", "^broken.roi: "),
    ],
)
def test_a_region_that_cannot_be_used_says_why(given, message):
    with pytest.raises(InputError, match=message):
        Region.of(given).on(IMAGE)
