"""Generated scenes with known truth: fish and starfish as photos, flat shading or depth, and heaps of particles.

Every function is seeded, and returns examples whose outlines have a whole mask, a visible mask and an order.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow
from PIL import ImageDraw

from wholeshape.core.examples import Example, Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Belief, Box, Frame, Mask

Points = NDArray[np.complex128]
"""Places as x + iy, so that one product turns and scales them."""
Style = Literal["photo", "flat", "depth"]

SUPERSAMPLING = 4  # edges are blended as a camera blends them
SIZE_SPREAD = 0.15  # objects are up to this much smaller or larger than the size asked for
TILT = 0.3  # radians that an object leans either way, unless it turns freely
LEAST_VISIBLE = 0.5  # no object is hidden more than this, so each can be recognised
SCHOOLING = 0.7  # the share of objects placed against another one
LEAST_VISIBLE_IN_HEAP = 0.3
TRIES = 50  # places tried for an object before the scene counts as full

# A fish facing right: nose, back and dorsal fin, tail, belly and its fin.
_FISH = np.array(
    [
        *(1.05, 0.8 - 0.3j, 0.4 - 0.45j, 0.25 - 0.5j, -0.15 - 0.85j, -0.2 - 0.4j, -0.45 - 0.25j, -0.65 - 0.08j),
        *(-1.15 - 0.6j, -1.15 - 0.45j, -0.92, -1.15 + 0.45j, -1.15 + 0.6j, -0.65 + 0.08j, -0.45 + 0.25j),
        *(-0.1 + 0.38j, -0.1 + 0.68j, 0.25 + 0.43j, 0.45 + 0.42j, 0.8 + 0.27j),
    ]
)


def _fish_outline(rng: np.random.Generator) -> Points:
    return _FISH.real + 1j * (_FISH.imag * rng.uniform(0.85, 1.15) + rng.uniform(-0.12, 0.12) * _FISH.real**2)


def _fish_skin(at: Points, rng: np.random.Generator) -> NDArray[Any]:
    body = np.array([1.0, rng.uniform(0.3, 0.8), rng.uniform(0.05, 0.25)]) * rng.uniform(0.75, 1)
    stripe = np.sin(rng.uniform(8, 11) * (at.real + 0.4 * at.imag**2) + rng.uniform(0, 6)).clip(0.6, 0.8) * 5 - 3
    fin = (np.hypot((at.real - 0.15) / 0.9, at.imag / 0.42) - 1).clip(0, 0.1) * 10
    colour = body + (0.95 - body) * (0.75 * stripe * (1 - fin))[..., None]
    colour *= (1 - 0.25 * fin - 0.3 * np.abs(at.imag))[..., None]
    eye = np.abs(at - (0.68 - 0.08j))[..., None]
    return np.where(eye < 0.06, 0.05, np.where(eye < 0.1, 0.95, colour))


def _starfish_outline(rng: np.random.Generator) -> Points:
    radii = np.tile([1.15, 1.15, 0.3], 5) * np.repeat(rng.uniform(0.9, 1.1, 5), 3)
    angles = np.repeat(np.arange(5) + rng.uniform(-0.08, 0.08, 5), 3) + np.tile([-0.06, 0.06, 0.5], 5)
    return -1j * radii * np.exp(2j * np.pi * angles / 5)


def _starfish_skin(at: Points, rng: np.random.Generator) -> NDArray[Any]:
    body = np.array([rng.uniform(0.7, 0.95), rng.uniform(0.15, 0.3), rng.uniform(0.5, 0.8)])
    spots = (np.sin(17 * at.real) * np.sin(17 * at.imag)).clip(0)
    return body * (1 - 0.3 * np.abs(at))[..., None] + 0.3 * spots[..., None]


def _particle_outline(rng: np.random.Generator) -> Points:
    turns = (np.arange(9) + rng.uniform(-0.3, 0.3, 9)) / 9
    corners: Points = (np.exp(2j * np.pi * turns) * rng.uniform(0.93, 1.07, 9)).astype(complex)
    return corners - 1j * corners.imag * rng.uniform(0, 0.3)


def _particle_skin(at: Points, rng: np.random.Generator) -> NDArray[Any]:
    """Brighter towards the rim and on one side, as in an electron micrograph."""
    return (rng.uniform(0.4, 0.65) + 0.3 * np.abs(at) ** 3 + 0.06 * at.real)[..., None]


_KINDS: dict[str, tuple[Callable[..., Points], Callable[..., NDArray[Any]]]] = {
    "fish": (_fish_outline, _fish_skin),
    "starfish": (_starfish_outline, _starfish_skin),
    "particle": (_particle_outline, _particle_skin),
}


@dataclass(frozen=True)
class _Sprite:
    """A placed object: the share of each pixel that it covers, and the map from its own coordinates to the image."""

    label: str
    cover: Belief
    origin: complex
    pose: complex
    mirrored: bool

    def colours(self, rng: np.random.Generator) -> NDArray[Any]:
        rows, columns = np.ogrid[self.cover.box.slices]
        at = (columns + 1j * rows - self.origin) / self.pose
        return _KINDS[self.label][1](-at.conj() if self.mirrored else at, rng)


class _Pile:
    """Objects from back to front, and the number (from 1) of the one that shows at each pixel."""

    def __init__(self, frame: Frame, most: int, least_visible: float) -> None:
        self.sprites: list[_Sprite] = []
        self.front, self.least_visible = np.zeros(frame, np.int32), least_visible
        self.spare = np.append(np.inf, np.zeros(most))  # how many more pixels each object may lose

    def add(self, sprite: _Sprite) -> bool:
        """Lay it on top, unless it misses the image or would hide too much of another."""
        mask = sprite.cover.above()
        lost = np.bincount(mask.pick(self.front), minlength=len(self.spare))
        if not mask or (lost > self.spare).any():
            return False
        self.sprites.append(sprite)
        self.front[mask.box.slices][mask.values] = len(self.sprites)
        self.spare -= lost
        self.spare[len(self.sprites)] = (1 - self.least_visible) * mask.area
        return True


def scenes(
    count: int,
    *,
    seed: int = 0,
    style: Style = "photo",
    frame: Frame = (160, 224),
    objects: tuple[int, int] = (2, 4),
    size: float = 44.0,
    labels: Sequence[str] = ("fish",),
    rotate: bool = False,
) -> list[Example]:
    """Scenes of between `objects[0]` and `objects[1]` objects, whose outlines run from front to back.

    `size` is the square root of a typical object's area, and `labels` may hold "fish" and "starfish". A "photo" is
    8-bit colour. "flat" is 8-bit grey, with a level for each object and brighter nearer. "depth" is 16-bit
    millimetres, with a sloping floor and 0 where the reading is missing.
    """
    paint: dict[Style, Callable[..., NDArray[Any]]] = {"photo": _photo, "flat": _flat, "depth": _depth}
    examples = []
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        sprites, front = _arrange(int(rng.integers(objects[0], objects[1] + 1)), frame, size, labels, rotate, rng)
        image = Image(paint[style](sprites, front, size, rng), f"{style}-{seed}-{index:03}.png")
        examples.append(Example(image, _outlines(sprites, front)))
    return examples


def heaps(
    count: int,
    *,
    seed: int = 0,
    frame: Frame = (320, 448),
    objects: int = 150,
    size: float = 26.0,
    spread: float = 0.25,
) -> list[Example]:
    """Grey micrographs of particles that lie on one another, and that the image's edge may cut.

    Sizes are log-normal, with the median `size` and about this `spread` in the logarithm. Each particle falls anywhere
    but where it would all but bury another, so a frame that is full holds fewer than `objects`.
    """
    examples = []
    for index in range(count):
        rng, pile = np.random.default_rng([seed, index]), _Pile(frame, objects, LEAST_VISIBLE_IN_HEAP)
        for own in size * rng.lognormal(0, spread, objects):
            places = rng.uniform(-size, np.add(frame, size), (TRIES, 2))
            any(pile.add(_sprite("particle", complex(x, y), own, True, frame, rng)) for y, x in places)
        floor = 0.12 + 0.02 * _noise(frame, (size, size), rng)[..., None]
        pixels = _painted(floor, pile.sprites, size, rng)
        examples.append(Example(Image(pixels, f"heap-{seed}-{index:03}.png"), _outlines(pile.sprites, pile.front)))
    return examples


def _outlines(sprites: list[_Sprite], front: NDArray[np.int32]) -> tuple[Outline, ...]:
    outlines = []
    for order, (number, sprite) in enumerate(reversed(list(enumerate(sprites, 1))), 1):
        whole = sprite.cover.above()
        visible = Mask.from_crop(front[whole.box.slices] == number, whole.box.top, whole.box.left, whole.frame)
        outlines.append(Outline(whole, sprite.label, whole=True, visible=visible, order=order))
    return tuple(outlines)


def silhouettes(count: int, *, seed: int = 0, size: float = 44.0, label: str = "fish") -> list[NDArray[np.bool_]]:
    """Bare whole shapes, each with a margin around it."""
    rng, side = np.random.default_rng(seed), round(4 * size)
    masks = [_sprite(label, side * (0.5 + 0.5j), size, False, (side, side), rng).cover.above() for _ in range(count)]
    return [mask.window(mask.box.grown(2)) for mask in masks]


def _sprite(label: str, origin: complex, size: float, rotate: bool, frame: Frame, rng: np.random.Generator) -> _Sprite:
    points = _KINDS[label][0](rng)
    for _ in range(2):  # Chaikin's corner cutting
        after = np.roll(points, -1)
        points = np.stack([0.75 * points + 0.25 * after, 0.25 * points + 0.75 * after], 1).ravel()
    area = abs((points.conj() * np.roll(points, -1)).imag.sum()) / 2
    scale = size * rng.uniform(1 - SIZE_SPREAD, 1 + SIZE_SPREAD) / area**0.5
    pose, mirrored = scale * np.exp(1j * rng.uniform(-1, 1) * (np.pi if rotate else TILT)), bool(rng.integers(2))
    points = origin + pose * (-points.conj() if mirrored else points)

    top, left = int(points.imag.min()) - 2, int(points.real.min()) - 2
    height, width = int(points.imag.max()) + 3 - top, int(points.real.max()) + 3 - left
    canvas = Pillow.new("L", (width * SUPERSAMPLING, height * SUPERSAMPLING))
    fine = (points - complex(left - 0.5, top - 0.5)) * SUPERSAMPLING
    ImageDraw.Draw(canvas).polygon([(p.real, p.imag) for p in fine], fill=255)
    cover = Belief.from_crop(np.asarray(canvas.reduce(SUPERSAMPLING)) / 255, top, left, frame)
    return _Sprite(label, cover, origin, pose, mirrored)


def _arrange(
    count: int, frame: Frame, size: float, labels: Sequence[str], rotate: bool, rng: np.random.Generator
) -> tuple[list[_Sprite], NDArray[np.int32]]:
    """A school of objects that the image's edge does not cut."""
    pile = _Pile(frame, count, LEAST_VISIBLE)
    for _ in range(count):
        for _ in range(TRIES):
            origin = complex(rng.uniform(0, frame[1]), rng.uniform(0, frame[0]))
            if pile.sprites and rng.random() < SCHOOLING:
                beside = pile.sprites[rng.integers(len(pile.sprites))]
                origin = beside.origin + size * complex(*rng.normal(0, (0.9, 0.6)))
            sprite = _sprite(labels[int(rng.integers(len(labels)))], origin, size, rotate, frame, rng)
            if not sprite.cover.above().touches_edge and pile.add(sprite):
                break
        else:
            break
    return pile.sprites, pile.front


def _noise(frame: Frame, grain: tuple[float, float], rng: np.random.Generator) -> NDArray[np.float32]:
    """Smooth noise of about unit spread, whose blobs are `grain` pixels high and wide."""
    coarse = rng.standard_normal([int(side / step) + 2 for side, step in zip(frame, grain, strict=True)], np.float32)
    return np.asarray(Pillow.fromarray(coarse).resize(frame[::-1], Pillow.Resampling.BICUBIC))


def _photo(sprites: list[_Sprite], front: NDArray[Any], size: float, rng: np.random.Generator) -> NDArray[np.uint8]:
    frame = front.shape
    water = np.array([rng.uniform(0.05, 0.2), rng.uniform(0.3, 0.5), rng.uniform(0.45, 0.7)], np.float32)
    weed = (_noise(frame, (1.5 * size, size / 5), rng) - 0.8).clip(0, 0.4)[..., None] * 2
    pixels = water + (np.array([0.15, 0.45, 0.2], np.float32) - water) * weed
    pixels *= 1 + 0.12 * _noise(frame, (size, size), rng)[..., None]
    return _painted(pixels, sprites, size, rng)


def _painted(pixels: NDArray[Any], sprites: list[_Sprite], size: float, rng: np.random.Generator) -> NDArray[np.uint8]:
    """The objects and their shadows on a background, with a camera's noise."""
    frame = pixels.shape[0], pixels.shape[1]
    for sprite in sprites:
        box = sprite.cover.box
        shadow = sprite.cover.moved(round(size / 25), round(size / 40), frame)
        pixels[shadow.box.slices] *= 1 - 0.3 * shadow.values[..., None]
        pixels[box.slices] += sprite.cover.values[..., None] * (sprite.colours(rng) - pixels[box.slices])
    pixels += 0.015 * rng.standard_normal((*frame, 1), np.float32)
    return (255 * pixels.clip(0, 1) + 0.5).astype(np.uint8)


def _flat(sprites: list[_Sprite], front: NDArray[Any], size: float, rng: np.random.Generator) -> NDArray[np.uint8]:
    levels = np.linspace(20, 235, len(sprites) + 1, dtype=np.float32)
    return (levels[front] + 3 * rng.standard_normal(front.shape, np.float32)).clip(0, 255).astype(np.uint8)


def _depth(sprites: list[_Sprite], front: NDArray[Any], size: float, rng: np.random.Generator) -> NDArray[np.uint16]:
    rows, columns = np.ogrid[Box.of(front.shape).slices]
    floor = 1200 + 60 * len(sprites) + (rng.uniform(-8, 8) * columns - 15 * rows) / size
    millimetres = floor - 60 * front + 1.5 * rng.standard_normal(front.shape)
    missing = _noise(front.shape, (size / 12, size / 12), rng) > 2.5
    return np.where(missing, 0, millimetres.clip(1)).astype(np.uint16)
