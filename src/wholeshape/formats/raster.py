"""An image file, opened as far as its header. Pillow decodes all but TIFF and 16-bit colour PNG."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import BmpImagePlugin, GifImagePlugin, JpegImagePlugin, PngImagePlugin, PpmImagePlugin, WebPImagePlugin
from PIL.ExifTags import Base
from PIL.ImageFile import ImageFile

from wholeshape.formats.limits import Refused, checked_frame, reading
from wholeshape.formats.planes import Plane, Raster

# By their first bytes. Pillow's own `open` would add a lower limit on pixels, and dozens of formats that we don't test.
DECODERS: dict[bytes, type[ImageFile]] = {
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"RIFF": WebPImagePlugin.WebPImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"GIF8": GifImagePlugin.GifImageFile,
    b"P": PpmImagePlugin.PpmImageFile,
}
PNG_DEPTH_AT = 24  # the byte of the header that holds the bits per sample

# These log what they then raise, and harmless remarks. With no handler at all, Python would print them.
for _library in ("imagecodecs", "tifffile", "roifile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


@contextmanager
def open_raster(source: Path | bytes, name: object = None) -> Iterator[Raster]:
    """From a file or its content. Any failure in the block is reported as that of `name`, or else of the file."""
    with (
        reading(name or (source if isinstance(source, Path) else "image"), "image"),
        source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file,
    ):
        head = file.read(32)
        file.seek(0)
        if head.startswith((b"II", b"MM")):
            from wholeshape.formats.tiff import open_tiff

            with open_tiff(file) as raster:
                yield raster
            return
        decoder = next((decoder for magic, decoder in DECODERS.items() if head.startswith(magic)), None)
        if decoder is None:
            raise Refused("not a JPEG, PNG, TIFF, WebP, BMP, GIF or PGM image" if head else "the file is empty")
        picture = decoder(file)
        frame = checked_frame(picture.height, picture.width)
        deep = picture.format == "PNG" and head[PNG_DEPTH_AT] == 16 and picture.mode != "I;16"
        # A PNG may keep its EXIF after the pixels, which Pillow would decode to reach it; browsers don't look there.
        tagged = picture.format != "PNG" or "exif" in picture.info
        yield Raster(
            frame,
            (lambda _: _deep_png(file)) if deep else (lambda index: _plane(picture, index)),
            planes=getattr(picture, "n_frames", 1),
            orientation=picture.getexif().get(Base.Orientation, 1) if tagged else 1,
            lossy=picture.format == "JPEG" or head[12:16] == b"VP8 ",
        )


def _plane(picture: Any, index: int) -> Plane:
    picture.seek(index)
    if picture.mode == "P":
        colours = np.zeros((256, 3), np.uint8)
        palette = np.reshape(picture.getpalette(), (-1, 3))
        colours[: len(palette)] = palette
        return Plane(np.asarray(picture), palette=colours)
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
