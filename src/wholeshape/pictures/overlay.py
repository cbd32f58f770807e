"""A scene drawn over its image.

What shows is tinted, inside a solid line. What is hidden is hatched, as strongly as it is probable, inside a dotted
line. Each object is tagged with its track, its order or else its row in the table, and its score, where there is
room. A crowd has no hatching and no scores.
"""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow
from PIL import ImageDraw

from wholeshape.core.examples import DEFAULT_LABEL
from wholeshape.core.masks import Box, Crop, Frame, Mask
from wholeshape.core.scene import Scene, Thing
from wholeshape.pictures.canvas import PALETTE, Colour, Picture, backdrop, draw_scale_bar, font

TINT = 50  # of 255: the object's own texture must stay readable
HATCH_PERIOD = 6  # in line widths
SIZE_PER_LINE_WIDTH = 70  # lines thicken with the objects
SMALLEST_TEXT = 10
TEXT_PER_SIZE = 0.08
FEW = 8  # up to this many objects of one class are each tagged with its name
CROWD = 40  # objects; with more, hatching and scores would hide the image
TAG_SHARE = 0.2  # the most of what shows of an object that its tag may cover, unless objects are few
NOTEBOOK_SIDE = 1200


def overlay(scene: Scene, region: Mask | None = None) -> Picture:
    """The picture to check a result by. What lies outside the `region` is dimmed."""
    picture = backdrop(scene.image, _typical_size(scene))
    if region is not None:
        _draw_field(picture, region)
    draw_visible(picture, scene)
    draw_hidden(picture, scene)
    labels = {thing.label for thing in scene}
    named = len(labels) > 1 or (len(scene) <= FEW and DEFAULT_LABEL not in labels)

    def tags(thing: Thing, number: int) -> list[str]:
        name = f" {thing.label}" if named else ""
        return [f"{number}:{name} {thing.score:.2f}"] * (len(scene) <= CROWD) + [f"{number}{name}", str(number)]

    draw_tags(
        picture,
        scene,
        [tags(thing, thing.track.id if thing.track else thing.order or n) for n, thing in enumerate(scene, 1)],
    )
    if scene.image.pixel_size:
        draw_scale_bar(picture, scene.image.pixel_size / _zoom(picture, scene.image.frame), scene.image.unit)
    return picture


def _draw_field(picture: Picture, region: Mask) -> None:
    whole, zoom = Box.of(region.frame), _zoom(picture, region.frame)
    _paint(picture, (0, 0, 0), whole, zoom, ~_enlarged(region, whole, zoom) // 2)
    draw_region(picture, region, (255, 255, 255), 0, max(1, max(picture.size) // 600))


def png(scene: Scene) -> bytes:
    """The overlay at a size for a notebook."""
    picture, buffer = overlay(scene), io.BytesIO()
    picture.thumbnail((NOTEBOOK_SIDE, NOTEBOOK_SIDE))
    picture.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def colour_of(index: int) -> Colour:
    return PALETTE[index % len(PALETTE)]


def _colour(thing: Thing, index: int) -> Colour:
    return colour_of(thing.track.id if thing.track else index)


def draw_visible(picture: Picture, scene: Scene) -> None:
    line = _line_width(picture, scene)
    for index, thing in reversed(list(enumerate(scene))):
        draw_region(picture, thing.visible, _colour(thing, index), TINT, line)


def draw_region(picture: Picture, mask: Crop, colour: Colour, opacity: int, line: int) -> None:
    """Fill a mask at `opacity` (of 255), inside a solid line."""
    box, zoom = mask.box.grown(1), _zoom(picture, mask.frame)
    inside = _enlarged(mask, box, zoom) > 127
    _paint(picture, colour, box, zoom, np.where(_rim(inside, line), np.uint8(255), inside * np.uint8(opacity)))


def draw_hidden(picture: Picture, scene: Scene) -> None:
    zoom, line = _zoom(picture, scene.image.frame), _line_width(picture, scene)
    for index, thing in reversed(list(enumerate(scene))):
        box = Box.around([thing.belief.box, thing.hidden.box])
        if box.empty:
            continue
        box = box.grown(line + 1)
        seen, whole = (_enlarged(mask, box, zoom) > 127 for mask in (thing.visible, thing.whole))
        rows, columns = np.ogrid[: seen.shape[0], : seen.shape[1]]
        alpha = np.zeros(seen.shape, np.uint8)
        if len(scene) <= CROWD:
            belief = _enlarged(thing.belief, box, zoom) * ~seen
            _paint(picture, (0, 0, 0), box, zoom, belief // 3)  # a shade, so that the hatching shows on any colour
            # Neighbours in depth are hatched crosswise, so two hidden parts at one place can be told apart.
            period = HATCH_PERIOD * line
            across = ((columns if index % 2 else -columns) % period).astype(np.int16)
            stripes = (rows % period).astype(np.int16) == across
            for _ in range(line - 1):
                stripes |= np.roll(stripes, 1, 1)
            alpha = belief * stripes
        rim, dots = _rim(whole, line), (rows // (2 * line) % 2 == 0) ^ (columns // (2 * line) % 2 == 0)
        alpha[rim] = 255 * dots[rim]
        alpha[seen] = 0
        _paint(picture, _colour(thing, index), box, zoom, alpha)


def draw_tags(picture: Picture, scene: Scene, tags: Sequence[Sequence[str]], scale: float = 1.0) -> None:
    """On what shows of each object, write the first of its tags that there is room for, if any."""
    zoom, pen = _zoom(picture, scene.image.frame), ImageDraw.Draw(picture)
    face = font(round(scale * max(SMALLEST_TEXT, zoom * _typical_size(scene) * TEXT_PER_SIZE)))
    taken = np.zeros(picture.size[::-1], bool)
    for index, (thing, choices) in enumerate(zip(scene, tags, strict=True)):
        room = TAG_SHARE * zoom**2 * thing.visible.area if len(scene) > FEW else np.inf
        for tag in (" ".join(choice.split()) for choice in choices):
            shape = round(1.2 * face.size), round(face.getlength(tag)) + 3
            if shape[0] * shape[1] > room:
                continue
            box = Box.centred([zoom * (at + 0.5) for at in _middle(thing)[::-1]], shape, taken.shape)
            if not taken[box.slices].any():
                taken[box.slices] = True
                pen.rectangle((box.left, box.top, box.right - 1, box.bottom - 1), (20, 20, 20))
                pen.text(
                    ((box.left + box.right) / 2, (box.top + box.bottom) / 2), tag, _colour(thing, index), face, "mm"
                )
                break


def _typical_size(scene: Scene) -> float:
    return float(np.median([thing.whole.size for thing in scene] or [max(scene.image.frame)]))


def _zoom(picture: Picture, frame: Frame) -> int:
    return picture.height // frame[0]


def _line_width(picture: Picture, scene: Scene) -> int:
    zoom = _zoom(picture, scene.image.frame)
    return max(min(zoom, 2), round((zoom * _typical_size(scene) / SIZE_PER_LINE_WIDTH) ** 0.75))


def _middle(thing: Thing) -> tuple[int, int]:
    """The (x, y) of the visible pixel nearest their centroid, which on a bent object lies outside it."""
    mask = thing.visible or thing.whole
    rows, columns = np.nonzero(mask.values)
    nearest = np.argmin((rows - rows.mean()) ** 2 + (columns - columns.mean()) ** 2)
    return int(columns[nearest]) + mask.box.left, int(rows[nearest]) + mask.box.top


def _enlarged(crop: Crop, box: Box, zoom: int) -> NDArray[np.uint8]:
    levels = Pillow.fromarray((crop.window(box) * np.uint8(255)).astype(np.uint8, copy=False))
    return np.asarray(levels.resize((levels.width * zoom, levels.height * zoom), Pillow.Resampling.BILINEAR))


def _rim(inside: NDArray[np.bool_], width: int) -> NDArray[np.bool_]:
    """The pixels within `width` of a region's edge. The array's own border is not an edge."""
    core = inside.copy()
    for _ in range(width):
        core[1:-1, 1:-1] &= core[:-2, 1:-1] & core[2:, 1:-1] & core[1:-1, :-2] & core[1:-1, 2:]
    return inside & ~core


def _paint(picture: Picture, colour: Colour, box: Box, zoom: int, alpha: NDArray[Any]) -> None:
    picture.paste(colour, (box.left * zoom, box.top * zoom), Pillow.fromarray(alpha))
