"""From clicks to a mask, before any teaching: SAM 2.1-tiny, asked again on a close-up of what it found.

The whole image is encoded once, and says roughly what a first click means. A thin or small object spans too few of
its tokens to be outlined there, so a small enlarged crop around that answer is encoded too. Later clicks reuse the
crop for as long as it frames the object.
"""

import itertools
import os
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F

from wholeshape.core.errors import InputError
from wholeshape.core.masks import Box, Mask
from wholeshape.finders.learned.backbones import decoder, hiera
from wholeshape.finders.learned.backbones.features import normalised, resized, working_frame
from wholeshape.finders.learned.backbones.source import Pretrained
from wholeshape.formats.images import ImageLike, as_image
from wholeshape.neural.devices import choose_device

# Square roots of the areas that are encoded, in working pixels. The close-up's is what a click costs.
OVERVIEW, CLOSE_UP = 640, 320
MARGIN = 0.25  # of an object's longer side, left around it in a close-up
SMALLEST_MARGIN = 12  # pixels: enlarging further shows nothing new
LOOSE = 4.0  # a crop with this many times the area that its object needs is worth replacing
CLOSE_UPS = 2  # the most that one click may encode
CONTRAST = (0.2, 99.8)  # the percentiles of a crop that become black and white
CRUMB = 0.05  # pieces and holes under this share of the mask are dropped, unless a click lies in them
CLICK_REACH = 0.1  # of the object's size: the radius within which a click overrules the network
MOST_CLICKS = 64
REMEMBERED = 32  # crops, and answers; each crop holds about 2 MB


class Click(NamedTuple):
    """A pixel that is `on` the object, or off it."""

    x: float
    y: float
    on: bool = True


class _Look(NamedTuple):
    """A part of the image, and the encoder's maps of it."""

    box: Box
    maps: tuple[Tensor, Tensor, Tensor]


class _Answer(NamedTuple):
    """Mask logits, at a quarter of the look's working resolution."""

    look: _Look
    logits: Tensor


class Clicker:
    """Analyses an image once, then outlines any object in it from a few clicks.

    >>> clicker = wholeshape.Clicker("well.png")
    >>> worm = clicker.mask([(283, 260), (340, 215, False)])  # (x, y) on it; (x, y, False) off it
    """

    def __init__(
        self, image: ImageLike, weights: str | os.PathLike[str] | None = None, device: str | None = None
    ) -> None:
        self.image = as_image(image)
        self._sam = _pretrained(None if weights is None else os.fspath(weights), choose_device(device))
        self._whole = Box.of(self.image.frame)
        self._overview = self._encode(self._whole, OVERVIEW)
        self._close_up = lru_cache(REMEMBERED)(lambda box: self._encode(box, CLOSE_UP))
        self._answer = lru_cache(REMEMBERED)(self._follow)

    def mask(self, clicks: Iterable[Sequence[float]], view: Box | None = None) -> Mask:
        """What these clicks mean, in the order that they were made. It depends on no earlier call.

        `view` is the part of the image that the user had zoomed in on at the first click, which tells the scale of
        an object too small to show in the whole.
        """
        made = tuple(Click(float(x), float(y), *map(bool, on)) for x, y, *on in clicks)
        height, width = self.image.frame
        if not made or not made[0].on or len(made) > MOST_CLICKS:
            raise InputError(f"clicks: expected 1 to {MOST_CLICKS}, of which the first is on the object")
        for x, y, _ in made:
            if not (-0.5 <= x < width - 0.5 and -0.5 <= y < height - 0.5):
                raise InputError(f"clicks: ({x:g}, {y:g}) is outside the image of {width}×{height} pixels")
        start = Box.around([view & self._whole, *map(_pixel, made[:1])]) if view else self._whole
        # A view is worth its own look only if that shows more detail than the overview does.
        if _area(start) * OVERVIEW**2 >= _area(self._whole) * CLOSE_UP**2 or _area(self._whole) <= OVERVIEW**2:
            start = self._whole
        return self._drawn(self._answer(made, start), made)

    @torch.no_grad()
    def _follow(self, clicks: tuple[Click, ...], start: Box) -> _Answer:
        """The answer to the last click, given the answer to those before it."""
        earlier = self._answer(clicks[:-1], start) if len(clicks) > 1 else None
        look = earlier.look if earlier else self._overview if start == self._whole else self._close_up(start)
        if any(click.on and (_pixel(click) & look.box).empty for click in clicks):
            look = self._overview
        answer = self._decode(look, clicks, earlier)
        for _ in range(CLOSE_UPS):
            if (box := self._better_frame(answer, clicks)) is None:
                break
            answer = self._decode(self._close_up(box), clicks, answer)
        return answer

    @torch.no_grad()
    def _encode(self, box: Box, side: int) -> _Look:
        frame = working_frame(box.shape, side / _area(box) ** 0.5)
        step = max(1, min(box.shape[0] // frame[0], box.shape[1] // frame[1]) // 2)  # spares reading every pixel
        values = np.nan_to_num(self.image.pixels[box.slices][::step, ::step].astype(np.float32), posinf=0, neginf=0)
        low, high = np.percentile(values[::2, ::2], CONTRAST)
        if high <= low:
            low, high = values.min(), max(values.max(), values.min() + 1)
        pixels = resized(((values - low) / (high - low)).astype(np.float32), frame)
        pixels = normalised(pixels, self._sam.device).permute(0, 3, 1, 2)
        weights = self._sam.sam_encoder
        tokens, middle, fine = hiera.encode(weights, pixels.to(weights["no_memory_embedding"].dtype))
        return _Look(box, (tokens.float(), middle.float(), fine.float()))

    def _decode(self, look: _Look, clicks: Sequence[Click], earlier: _Answer | None) -> _Answer:
        """Of SAM's four masks, with and without the earlier answer as a hint, the best that obeys the clicks."""
        sam, (tokens, middle, fine) = self._sam.sam_decoder, look.maps
        clicks = [click for click in clicks if not (_pixel(click) & look.box).empty]
        places = tokens.new_tensor(_shares(clicks, look.box))
        on = torch.tensor([click.on for click in clicks], device=tokens.device)
        if earlier:
            hint = _resampled(earlier.logits, earlier.look.box, look.box, fine.shape[1:3])
            tokens = torch.cat([tokens, tokens + _hint_code(self._sam, hint)])
        points = (places * places.new_tensor(tokens.shape[1:3])).expand(len(tokens), -1, -1)
        masks, quality = decoder.own_masks(
            sam, *decoder.decode(sam, (tokens, middle, fine), points, on.expand(len(tokens), -1))
        )
        masks, quality = masks.flatten(0, 1), quality.flatten()
        at_clicks = F.grid_sample(masks[None], 2 * places.flip(1)[None, None] - 1, "bilinear", "border", False)[0, :, 0]
        return _Answer(look, masks[(quality - ((at_clicks > 0) != on).sum(1)).argmax()].cpu())

    def _better_frame(self, answer: _Answer, clicks: Sequence[Click]) -> Box | None:
        """The crop to look at next, if this one cuts the object off or shows it too small."""
        seen = answer.look.box
        kept = Mask.from_array(_tidied(answer.logits.numpy() > 0, clicks, seen)).box
        down, across = np.divide(seen.shape, answer.logits.shape)
        found = Box(int(kept.top * down), int(kept.left * across), int(kept.bottom * down), int(kept.right * across))
        found = Box.around([found.moved(seen.top, seen.left), *(_pixel(click) for click in clicks if click.on)])
        margin = max(SMALLEST_MARGIN, round(MARGIN * max(found.shape)))
        near = found.grown(max(1, margin // 4)) & self._whole
        if near & seen != near:
            return found.grown(2 * margin) & self._whole
        wanted = found.grown(margin) & self._whole
        detail = answer.logits.numel() * 16 / _area(seen)
        sharper = CLOSE_UP**2 / _area(wanted) / detail
        return wanted if sharper > (1 if answer.look is self._overview else LOOSE) else None

    def _drawn(self, answer: _Answer, clicks: Sequence[Click]) -> Mask:
        """The answer at the image's resolution, without crumbs, and true to every click."""
        box, coarse = answer.look.box, answer.logits
        shape = np.minimum(box.shape, np.multiply(coarse.shape, 4)).tolist()
        logits = F.interpolate(coarse[None, None], shape, mode="bilinear")[0, 0].numpy()
        rows, columns = np.ogrid[: shape[0], : shape[1]]
        widest = max(2.0, CLICK_REACH * np.count_nonzero(logits > 0) ** 0.5)
        placed = zip(clicks, _cells(clicks, box, shape), strict=True)
        # Obeying one click may undo its neighbour, which then gets its way within a smaller reach.
        for reach, (click, (y, x)) in itertools.product((widest, widest / 3, 1.0), placed):
            sign = 1 if click.on else -1
            if 0 <= y < shape[0] and 0 <= x < shape[1] and (short := 1 - sign * logits[y, x]) > 0:
                logits += sign * 2 * short * np.exp(-((rows - y) ** 2 + (columns - x) ** 2) / reach**2)
        logits = np.where(_tidied(logits > 0, clicks, box), np.abs(logits), -np.abs(logits))
        full = F.interpolate(torch.from_numpy(logits)[None, None], box.shape, mode="bilinear")[0, 0]
        return Mask.from_crop(full.numpy() > 0, box.top, box.left, self.image.frame)


@cache
def _pretrained(weights: str | None, device: str) -> Pretrained:
    return Pretrained(weights, device)


def _hint_code(sam: Pretrained, logits: Tensor) -> Tensor:
    """SAM's code for a mask given as a prompt, less the code for none, which the decoder adds."""
    prompt = sam.sam_decoder / "prompt_encoder"
    w, x = prompt / "mask_embed", logits[None, ..., None].to(sam.device)
    for layer in "12":
        x = F.gelu(w.norm(f"layer_norm{layer}", w.convolve(f"conv{layer}", x.permute(0, 3, 1, 2), stride=2)))
    return w.linear("conv3", x) - prompt["no_mask_embed.weight"]


def _resampled(logits: Tensor, source: Box, target: Box, shape: Sequence[int]) -> Tensor:
    """Logits over one box as `shape` of them over another. Beyond `source` they are its lowest."""
    rows, columns = (
        2 * (target[i] - source[i] + (torch.arange(shape[i]) + 0.5) * target.shape[i] / shape[i]) / source.shape[i] - 1
        for i in (0, 1)
    )
    grid, floor = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1), logits.min()
    return F.grid_sample((logits - floor)[None, None], grid[None], align_corners=False)[0, 0] + floor


def _tidied(inside: NDArray[np.bool_], clicks: Sequence[Click], box: Box) -> NDArray[np.bool_]:
    """Without the small pieces, then the small holes, in which no click lies."""
    cells = _cells(clicks, box, inside.shape)
    shown = ((cells >= 0) & (cells < inside.shape)).all(1)
    for on in (True, False):
        pieces, _ = ndimage.label(inside == on, np.ones((3, 3)) if on else None)
        crumb = np.bincount(pieces.ravel()) < CRUMB * np.count_nonzero(inside) * (1 if on else CRUMB)
        crumb[[0, *pieces[*cells[shown & np.array([click.on == on for click in clicks])].T]]] = False
        inside = inside ^ crumb[pieces]
    return inside


def _shares(clicks: Sequence[Click], box: Box) -> NDArray[np.float64]:
    """Each click's (y, x), from 0 to 1 across the box."""
    return (np.array([(click.y, click.x) for click in clicks]) + 0.5 - box[:2]) / box.shape


def _cells(clicks: Sequence[Click], box: Box, shape: Sequence[int]) -> NDArray[np.intp]:
    """Each click's (row, column) in an array of this shape that spans the box."""
    return np.floor(_shares(clicks, box) * shape).astype(np.intp)


def _pixel(click: Click) -> Box:
    return Box.of((1, 1), int(click.y + 0.5), int(click.x + 0.5))


def _area(box: Box) -> int:
    return box.shape[0] * box.shape[1]
