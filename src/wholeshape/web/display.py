"""The picture that the page shows: as the overlays do, or with each channel in a chosen colour and contrast."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from PIL import Image as Pillow
from PIL import ImageColor
from pydantic import BaseModel, Field, StringConstraints

from wholeshape.core.image import Image
from wholeshape.pictures.canvas import backdrop, jpeg

LONGEST_SIDE = 8192  # pixels: browsers show larger images badly or not at all
THUMBNAIL = 112

Share = Annotated[float, Field(ge=0, le=1)]


class Layer(BaseModel):
    """A channel that is shown. Black and white are shares of the way from its least value to its greatest."""

    name: str
    colour: Annotated[str, StringConstraints(pattern=r"^#[0-9a-fA-F]{6}$")]
    black: Share = 0
    white: Share = 1


def picture(image: Image, layers: Sequence[Layer] | None, thumbnail: bool) -> bytes:
    shown = backdrop(image) if layers is None else _composite(image, layers)
    shown.thumbnail((THUMBNAIL if thumbnail else LONGEST_SIDE,) * 2)
    return jpeg(shown)


def _composite(image: Image, layers: Sequence[Layer]) -> Pillow.Image:
    total = np.zeros((*image.frame, 3), np.float32)
    for layer in (layer for layer in layers if layer.name in image.channels):
        values = np.nan_to_num(image.channels[layer.name].astype(np.float32), posinf=0, neginf=0)
        black, white = (float(values.min() + np.ptp(values) * share) for share in (layer.black, layer.white))
        brightness = np.clip((values - black) / max(white - black, 1e-20), 0, 1)
        total += brightness[..., None] * np.array(ImageColor.getrgb(layer.colour), np.float32)
    return Pillow.fromarray(total.clip(0, 255).round().astype(np.uint8))
