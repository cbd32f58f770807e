"""Everyday pictures. Pillow decodes all but 16-bit colour PNG."""

from contextlib import ExitStack
from typing import IO, Any

import numpy as np
from PIL import BmpImagePlugin, GifImagePlugin, JpegImagePlugin, PngImagePlugin, PpmImagePlugin, WebPImagePlugin
from PIL.ExifTags import Base
from PIL.ImageFile import ImageFile

from wholeshape.core.image import COLOURS
from wholeshape.formats.limits import checked_frame
from wholeshape.formats.rasters.planes import Plane
from wholeshape.formats.rasters.series import PAGES, Raster, Series

# By their first bytes. Pillow's own `open` would add a lower limit on pixels, and dozens of formats that we don't test.
PLUGINS: dict[bytes, type[ImageFile]] = {
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"RIFF": WebPImagePlugin.WebPImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"GIF8": GifImagePlugin.GifImageFile,
    b"P": PpmImagePlugin.PpmImageFile,
}
PNG_DEPTH_AT = 24  # the byte of the header that holds the bits per sample


def decode(file: IO[bytes], stack: ExitStack) -> Raster:
    head = file.read(32)
    file.seek(0)
    picture = next(plugin for magic, plugin in PLUGINS.items() if head.startswith(magic))(file)
    deep = picture.format == "PNG" and head[PNG_DEPTH_AT] == 16 and picture.mode != "I;16"
    # A PNG may keep its EXIF after the pixels, which Pillow would decode to reach it; browsers don't look there.
    tagged = picture.format != "PNG" or "exif" in picture.info
    series = Series(
        checked_frame(picture.height, picture.width),
        (lambda _: _deep_png(file)) if deep else (lambda index: _plane(picture, *index)),
        PAGES,
        (getattr(picture, "n_frames", 1),),
        COLOURS,
    )
    orientation = picture.getexif().get(Base.Orientation, 1) if tagged else 1
    return Raster([series], orientation, lossy=picture.format == "JPEG" or head[12:16] == b"VP8 ")


def _plane(picture: Any, index: int) -> Plane:
    picture.seek(index)
    if picture.mode == "P":
        colours = np.zeros((256, 3), np.uint8)
        palette = np.reshape(picture.getpalette(), (-1, 3))
        colours[: len(palette)] = palette
        # Programs that shrink files also make palettes, so only an even ramp, such as ImageJ's "Green", is a table.
        ramp = np.abs(colours - np.linspace(colours[0], colours[-1], 256)).max() <= 1
        return Plane(np.asarray(picture), palette=colours, lookup=ramp and np.ptp(colours, axis=0).max() == 255)
    if picture.mode in ("1", "CMYK"):
        picture = picture.convert("L" if picture.mode == "1" else "RGB")
    pixels = np.asarray(picture)
    return Plane.of(pixels.astype(np.uint16) if picture.mode == "I" else pixels, picture.mode.endswith("A"))


def _deep_png(file: IO[bytes]) -> Plane:
    """Pillow would cut these to 8 bits, which leaves 16 levels of 12-bit data."""
    from imagecodecs import png_decode

    file.seek(0)
    pixels = png_decode(file.read())
    return Plane.of(pixels, pixels.shape[2] in (2, 4))
