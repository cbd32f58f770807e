"""What every picture is drawn on: the image at a legible size and contrast, a palette, a font and a grid of panels."""

import io
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from wholeshape.core.image import Image

Picture = Pillow.Image
Colour = tuple[int, int, int]

# Bright on photos and on grey, with successive entries far apart in hue.
PALETTE: tuple[Colour, ...] = (
    *((0, 229, 255), (255, 64, 160), (150, 255, 40), (255, 214, 0), (170, 130, 255)),
    *((255, 110, 30), (0, 240, 160), (70, 140, 255), (255, 70, 70), (255, 175, 235)),
)
# Small images and small objects are enlarged to about these sizes, so that lines and text do not bury them.
LEGIBLE_SIDE = 480
LEGIBLE_OBJECT = 70
LARGEST_ZOOMED_SIDE = 1600
PANEL_SIDE = 720  # the most that one panel of a grid takes
CONTRAST_PERCENTILES = (0.2, 99.8)
CONTRAST_SAMPLES = 20_000
JPEG_QUALITY = 90
SCALE_BAR_SHARE = 0.2  # of the width, at most


def backdrop(image: Image, object_size: float = LEGIBLE_OBJECT) -> Picture:
    """The image in 8-bit colour, enlarged a whole number of times if it or its objects are small."""
    pixels = image.pixels if image.pixels.dtype == np.uint8 else _stretched(image.pixels)
    picture = Pillow.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    side = max(image.frame)
    zoom = max(-(-LEGIBLE_SIDE // side), min(round(LEGIBLE_OBJECT / object_size), LARGEST_ZOOMED_SIDE // side))
    return picture.resize((picture.width * zoom, picture.height * zoom), Pillow.Resampling.BILINEAR).convert("RGB")


def _stretched(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Deep values spread over the grey scale. Zeros stay black and set no contrast, as depth images need."""
    step = max(1, int((pixels.size / CONTRAST_SAMPLES) ** 0.5))
    sample = pixels[::step, ::step].astype(np.float32)
    sample = sample[np.isfinite(sample) & (sample != 0)]
    low, high = np.percentile(sample, CONTRAST_PERCENTILES) if sample.size else (0.0, 1.0)
    low -= 0.1 * (high - low) or abs(high)  # keeps the lowest readings apart from the missing ones
    scaled = (pixels.astype(np.float32) - float(low)) * float(255 / (high - low))
    scaled[~np.isfinite(scaled)] = 0
    return scaled.clip(0, 255).astype(np.uint8)


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, which Matplotlib ships and which covers more scripts than Pillow's own font."""
    spec = find_spec("matplotlib")  # found, not imported: that would take longer than drawing
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans-Bold.ttf", size)


def draw_scale_bar(picture: Picture, pixel_size: float, unit: str) -> None:
    """A bar of a round length in the bottom right corner. `pixel_size` is that of the picture's own pixels."""
    longest = SCALE_BAR_SHARE * picture.width * pixel_size
    decade = 10 ** np.floor(np.log10(longest))
    length = decade * max(step for step in (1, 2, 5) if step == 1 or step * decade <= longest)
    face, pen = font(max(12, picture.width // 70)), ImageDraw.Draw(picture, "RGBA")
    text, bar, gap = " ".join(f"{length:g} {unit}".split()), round(length / pixel_size), int(face.size) // 2
    half = max(bar, round(face.getlength(text))) // 2 + gap
    middle, bottom = picture.width - gap - half, picture.height - gap
    pen.rectangle((middle - half, bottom - 5 * gap, middle + half, bottom), (0, 0, 0, 150))
    pen.text((middle, bottom - 2.3 * gap), text, "white", face, "ms")
    left = middle - bar // 2
    pen.rectangle((left, bottom - 1.6 * gap, left + max(bar - 1, 0), bottom - gap), "white")


def panel_grid(panels: Mapping[str, Picture], columns: int) -> Picture:
    """Pictures of one size in a grid, each under its title."""
    gap, title = 8, 26
    first = next(iter(panels.values()))
    scale = min(1, PANEL_SIDE / max(first.size))
    size = max(1, round(first.width * scale)), max(1, round(first.height * scale))
    width = max(size[0], *(int(font(15).getlength(name)) for name in panels)) + gap
    height, rows = size[1] + title + gap, -(-len(panels) // columns)
    page = Pillow.new("RGB", (columns * width + gap, rows * height), "white")
    for index, (name, panel) in enumerate(panels.items()):
        left, top = gap + index % columns * width, index // columns * height
        ImageDraw.Draw(page).text((left, top + title // 2), name, "black", font(15), anchor="lm")
        page.paste(panel.resize(size, Pillow.Resampling.LANCZOS), (left, top + title))
    return page


def jpeg(picture: Picture) -> bytes:
    """Ten times as fast to write as PNG. Colour keeps its full resolution, or thin lines would smear."""
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=JPEG_QUALITY, subsampling=0)
    return buffer.getvalue()
