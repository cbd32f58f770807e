"""Telling from a file's first bytes which decoder it needs."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from wholeshape.formats.limits import Refused, reading
from wholeshape.formats.paths import ARRAY_SUFFIXES, UNREAD_IMAGE_SUFFIXES
from wholeshape.formats.rasters.series import Raster


class Decoder(NamedTuple):
    """`module` has `decode(file, stack)`, and leaves whatever it opens on the stack."""

    signature: bytes
    module: str
    library: str | None = None
    extra: str = "microscopes"


DECODERS = (
    Decoder(rb"II[*+]\0|MM\0[*+]", "tiff"),
    Decoder(rb"\xff\xd8|\x89PNG|RIFF....WEBP|BM|GIF8|P[1-6f]\s", "pillow"),
    Decoder(rb"....ftyp(hei|hev|mif1|msf1)", "heic", "pi_heif"),
    Decoder(rb"RIFF....AVI |....(ftyp|moov|mdat|wide)|\x1a\x45\xdf\xa3", "video", "av", "video"),
    Decoder(rb"ZISRAWFILE", "czi", "czifile"),
    Decoder(rb"\x70\0\0\0....\x2a", "lif", "liffile"),
    Decoder(rb"\xda\xce\xbe\x0a", "nd2", "nd2"),
    Decoder(rb"\0\0\0(\x03.{4}|\x04.{8})\0\0\0[\0\x01]", "dm", "ncempy"),
    Decoder(rb".{208}MAP[ \0]", "mrc", "mrcfile"),
)
FOLDER = Decoder(b"", "ome_zarr", "zarr")
HEAD = 256  # bytes
UNKNOWN = "not a JPEG, PNG, TIFF or other image that is read: it is damaged, or not what its name says"

# These log what they then raise, and harmless remarks. With no handler at all, Python would print them.
for _library in ("imagecodecs", "tifffile", "roifile", "liffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


@contextmanager
def open_raster(source: Path | bytes, name: object = None) -> Iterator[Raster]:
    """From a file or its content. Any failure in the block is reported as that of the file, or else of `name`."""
    with reading(source if isinstance(source, Path) else name or "image", "image"), ExitStack() as stack:
        if isinstance(source, Path) and (suffix := source.suffix.lower()) in UNREAD_IMAGE_SUFFIXES | ARRAY_SUFFIXES:
            raise Refused(f"{suffix} files are not read; save it as TIFF or OME-TIFF")
        if isinstance(source, Path) and source.is_dir():
            yield _decoded(FOLDER, source, stack)
            return
        file = stack.enter_context(source.open("rb") if isinstance(source, Path) else io.BytesIO(source))
        head = file.read(HEAD)
        file.seek(0)
        decoder = next((one for one in DECODERS if re.match(one.signature, head, re.DOTALL)), None)
        if decoder is None:
            raise Refused(UNKNOWN if head else "the file is empty")
        yield _decoded(decoder, file, stack)


def _decoded(decoder: Decoder, source: object, stack: ExitStack) -> Raster:
    if decoder.library and not find_spec(decoder.library):
        raise Refused(f"to read this kind of file, run: pip install 'wholeshape[{decoder.extra}]'")
    raster: Raster = import_module(f"{__package__}.{decoder.module}").decode(source, stack)
    return raster
