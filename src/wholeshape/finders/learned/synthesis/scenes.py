"""Composing a scene: a view of one example, more objects pasted in front and behind, and perhaps an occluder."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from wholeshape.core.examples import Example
from wholeshape.core.masks import Box, Frame, Mask
from wholeshape.core.training import Traits
from wholeshape.finders.learned.backbones.features import resized
from wholeshape.finders.learned.synthesis.canvas import FRINGE, Placement, painted_out, smooth_fill, with_fringe
from wholeshape.finders.learned.synthesis.optics import degraded
from wholeshape.teaching.prepare import silhouettes

ZOOM = (0.6, 1.15)  # beyond the taught sizes, which are a soft prior
STEADY_DISTANCE = 0.15  # the deviation of log size between images that are all taken from about one distance
PASTE_ZOOM = (0.8, 1.25)  # of a pasted object against the rest of its scene
TILT = math.radians(10)  # upright objects still lean
TURNED_SHARE = 0.5  # of opaque objects that turn freely: their shading and perspective do not turn with them
CLOSE_SHARE, CLOSE_ZOOM = 0.25, (0.85, 1.15)
PLAIN_SHARE = 0.6  # of close scenes get nothing pasted, so that real contacts and edges keep their weight
OCCLUDED_SHARE = 0.3
CROWDING = 1.2  # the most that pasted objects add, as their boxes' share of the canvas
MOST_PASTES = 10
SPACING = (0.15, 0.65)  # between the centres of a pasted object and its neighbour, in object lengths
LEAST_VISIBLE = 0.25  # a paste that would leave less of any object is dropped
CLEAR = 0.95  # an object is fit to cut out if this much of it shows, alone
LEAST_CONTRAST = 0.08  # an occluder that looked like the background would teach that chipped objects are hidden ones


@dataclass(frozen=True)
class Instance:
    """An object in a scene. Its whole shape is not known in `unseen`."""

    visible: Mask
    whole: Mask
    unseen: Mask
    label: int


@dataclass(frozen=True)
class Composition:
    pixels: Tensor
    """3 × H × W, from 0 to 1."""
    instances: tuple[Instance, ...]
    ignored: Mask
    unmarked: Mask
    """Where a partly outlined image may hold more objects."""


@dataclass(frozen=True)
class Source:
    """An example, ready to sample. `pixels` span its frame, shrunk if the working scale is below 1."""

    pixels: Tensor
    frame: Frame
    instances: tuple[Instance, ...]
    ignored: Mask
    unmarked: Mask

    @classmethod
    def of(cls, example: Example, labels: Sequence[str], scale: float) -> Source:
        assert example.image is not None
        height, width = (max(1, round(side * min(scale, 1))) for side in example.frame)
        instances = (
            Instance(outline.seen, outline.mask, shape.unseen, labels.index(outline.label))
            for outline, shape in zip(example.outlines, silhouettes(example), strict=True)
        )
        pixels = resized(example.image.rgb(), (height, width))[0].half()
        ignored = replace(example, partial=False).unknown
        return cls(pixels, example.frame, tuple(instances), ignored, example.unknown - ignored)

    def clearness(self, instance: Instance) -> float:
        """The share of an object that shows alone, halved if it may be cut short."""
        shared = sum(instance.visible.overlap(other.visible) for other in self.instances if other is not instance)
        cut_short = bool(instance.unseen) or instance.whole.touches_edge
        return max(instance.visible.area - shared, 0) / instance.whole.area / (1 + cut_short)


@dataclass(frozen=True)
class Composer:
    """What the examples offer to scenes. Lengths are in working pixels."""

    sources: Sequence[Source]
    traits: Traits
    scale: float
    frames: tuple[Frame, Frame]
    """A wide one for crowds, and a close one in which an example looks much as it is."""
    cutouts: Sequence[tuple[Source, Instance]]
    length: float
    """Of the usual cutout."""
    zooms: tuple[float, float]

    @classmethod
    def of(cls, sources: Sequence[Source], traits: Traits, scale: float, frames: tuple[Frame, Frame]) -> Composer:
        everyone = [(source, instance) for source in sources for instance in source.instances]
        clearness = np.array([source.clearness(instance) for source, instance in everyone])
        cutouts = [everyone[i] for i in np.flatnonzero(clearness >= min(CLEAR, np.quantile(clearness, 0.75)))]
        sizes = [instance.whole.size for _, instance in everyone]
        # Where the user states sizes beyond those of the examples, zooming supplies them.
        zooms = ZOOM[0] * min(1, traits.sizes[0] / min(sizes)), ZOOM[1] * max(1, traits.sizes[1] / max(sizes))
        # Objects that are seen at many distances are also seen from further, where people outline them last.
        zooms = zooms[0] * math.exp(-max(_distance_spread(sources) - STEADY_DISTANCE, 0)), zooms[1]
        length = scale * float(np.median([max(instance.whole.box.shape) for _, instance in cutouts]))
        return cls(sources, traits, scale, frames, cutouts, length, zooms)

    def scene(self, backdrop: Source, rng: np.random.Generator, faults: bool = False) -> Composition:
        """With `faults`, it may be dim, unevenly lit, blurred or noisy."""
        close = rng.random() < CLOSE_SHARE
        compositor = _Compositor(self.traits, self.frames[close], rng)
        zoom = _log_uniform(rng, *(CLOSE_ZOOM if close else self.zooms))
        scene = compositor.view(backdrop, self.scale * zoom)
        if not close or rng.random() > PLAIN_SHARE:
            room = np.clip(round(CROWDING * math.prod(compositor.frame) / (self.length * zoom) ** 2), 2, MOST_PASTES)
            for pick in rng.integers(len(self.cutouts), size=rng.integers((room + 1) // 2, room + 1)):
                source, instance = self.cutouts[pick]
                scene = compositor.paste(scene, source, instance, self.scale * zoom * _log_uniform(rng, *PASTE_ZOOM))
        if scene.instances and not self.traits.see_through and rng.random() < OCCLUDED_SHARE:
            scene = compositor.occlude(scene, self.sources[int(rng.integers(len(self.sources)))], self.scale)
        contrast = float(backdrop.pixels[:, ::4, ::4].float().std(correction=0))
        pixels = compositor.relit(scene.pixels)
        return replace(scene, pixels=degraded(pixels, contrast, self.scale * zoom, rng) if faults else pixels)


@dataclass(frozen=True)
class _Compositor:
    traits: Traits
    frame: Frame
    rng: np.random.Generator

    def view(self, source: Source, scale: float, empty: bool = False) -> Composition:
        """Part of an example, continued by reflection, with the objects painted out of the reflections."""
        seen = np.array(self.frame) / scale
        slack = np.abs(source.frame - seen) / 2
        origin = np.array(source.frame) / 2 + self.rng.uniform(-slack, slack)
        if source.instances:  # near an object, as far as that keeps the canvas on the image
            near = _middle(self._one_of(source.instances).whole) + self.rng.uniform(-0.4, 0.4, 2) * seen
            bounds = np.array(source.frame) / 2 - slack, np.array(source.frame) / 2 + slack
            origin = np.where(source.frame > seen, np.clip(near, *bounds), origin)
        place = self._placement(origin, np.array(self.frame) / 2, scale)
        extent, canvas = Box.of(source.frame), Box.of(self.frame)
        pixels = place.sample(source.pixels, extent, canvas, "reflection")
        marked = Mask.union([instance.whole for instance in source.instances], source.frame)
        objects, *unknown = (
            place.sample(torch.from_numpy(np.asarray(mask))[None], extent, canvas, "reflection")
            for mask in (marked, source.ignored, source.unmarked)
        )
        objects = with_fringe((objects > 0).float())
        inside = place.sample(torch.ones(1, *source.frame), extent, canvas).round() * (not empty)
        pixels = painted_out(pixels, objects * (1 - inside), objects, self.rng)
        beyond = Mask.from_array(inside[0] == 0)
        instances = [] if empty else [_placed(instance, place, beyond) for instance in source.instances]
        ignored, unmarked = (Mask.from_array(plane[0] > 0.5) for plane in unknown)
        return Composition(pixels, tuple(instance for instance in instances if instance.visible), ignored, unmarked)

    def paste(self, scene: Composition, source: Source, instance: Instance, scale: float) -> Composition:
        """Put an object against one that is there already, in front of all or behind all."""
        target = self._beside(scene, instance, scale) if scene.instances else self.rng.uniform(0.2, 0.8, 2) * self.frame
        place = self._placement(_middle(instance.whole), target, scale)
        new = _placed(instance, place, Mask.full(self.frame))
        if not new.visible:
            return scene
        box = new.visible.box.grown(2 * FRINGE) & Box.of(self.frame)
        alpha = torch.from_numpy(place.coverage(instance.visible).window(box))[None]
        cutout = place.sample(source.pixels, Box.of(source.frame), box, "border")
        pixels = scene.pixels.clone()
        under = pixels[:, *box.slices]
        if self.traits.see_through:
            others = Mask.union([place.coverage(other.whole).above() for other in source.instances], self.frame)
            behind = smooth_fill(cutout, 1 - with_fringe(torch.from_numpy(others.window(box))[None].float()))
            shone = _shone_through(cutout, behind, under)
            if (alpha * (shone - under)).abs().sum() < LEAST_VISIBLE * (alpha * (cutout - behind)).abs().sum():
                return scene
            under.lerp_(shone, _feathered(F.max_pool2d(alpha, 3, 1, 1)))
            return Composition(pixels, (*scene.instances, new), scene.ignored, scene.unmarked - new.visible)
        if self.rng.random() < 0.5:
            instances = (*(replace(old, visible=old.visible - new.visible) for old in scene.instances), new)
        else:
            front = Mask.union([old.whole for old in scene.instances], self.frame)
            alpha *= torch.from_numpy(~front.window(box))
            instances = (*scene.instances, replace(new, visible=new.visible - front))
        under.lerp_(self.relit(cutout), _feathered(alpha))
        changed = Composition(
            pixels, instances, scene.ignored - instances[-1].visible, scene.unmarked - instances[-1].visible
        )
        return changed if _all_show(scene, changed) else scene

    def occlude(self, scene: Composition, source: Source, scale: float) -> Composition:
        """Hide part of an object behind a bar or a rounded block of some other background."""
        victim = self._one_of(scene.instances).visible
        angle = self.rng.choice([0, 0, math.pi / 2, self.rng.uniform(0, math.pi)]) + self.rng.normal(0, 0.03)
        middle = _middle(victim) + self.rng.uniform(-0.3, 0.3, 2) * victim.box.shape
        y, x = (np.arange(n, dtype=np.float32) - float(at) for n, at in zip(self.frame, middle, strict=True))
        y = y[:, None]
        across, along = x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)
        width = self.rng.uniform(0.03, 0.22) * np.abs([math.sin(angle), math.cos(angle)]) @ victim.box.shape
        length = width * self.rng.uniform(1, 3) if self.rng.random() < 0.3 else np.inf
        block = np.square((across / width) ** 2) + np.square((along / length) ** 2) < 1
        cover = Mask.from_array(block)
        backdrop = self.view(source, scale * _log_uniform(self.rng, 0.5, 2), empty=True)
        texture = self.relit(backdrop.pixels, strength=4)
        background = block & ~np.asarray(Mask.union([instance.whole for instance in scene.instances], self.frame))
        if not (texture - scene.pixels)[:, background].abs().mean() > LEAST_CONTRAST:
            return scene
        changed = Composition(
            scene.pixels.lerp(texture, _feathered(torch.from_numpy(block)[None].float())),
            tuple(replace(instance, visible=instance.visible - cover) for instance in scene.instances),
            (scene.ignored - cover) | (backdrop.ignored & cover),
            (scene.unmarked - cover) | (backdrop.unmarked & cover),
        )
        return changed if _all_show(scene, changed) else scene

    def relit(self, pixels: Tensor, strength: float = 1) -> Tensor:
        """Other light, though not other hues: colour may be all that tells two classes apart."""
        gamma, gain = np.exp(self.rng.normal(0, 0.12 * strength, 2))
        coloured = bool((pixels[0] != pixels[2]).any())
        cast = torch.from_numpy(np.exp(self.rng.normal(0, 0.04 * strength * coloured, (3, 1, 1)))).float()
        lit = pixels.clamp(min=0) ** gamma * (gain * cast)
        return lit / lit.max().clamp(min=1)  # clipping would erase faint objects on a bright field

    def _beside(self, scene: Composition, instance: Instance, scale: float) -> NDArray[np.float64]:
        neighbour, turn = self._one_of(scene.instances).whole, self.rng.uniform(0, 2 * math.pi)
        lengths = (np.array(neighbour.box.shape) + scale * np.array(instance.whole.box.shape)) / 2
        away = self.rng.uniform(*SPACING) * lengths * (math.sin(turn), math.cos(turn))
        return np.clip(_middle(neighbour) + away, 0.1 * np.array(self.frame), 0.9 * np.array(self.frame))

    def _placement(self, origin: NDArray[np.float64], target: NDArray[np.float64], scale: float) -> Placement:
        turned = self.traits.rotate and (self.traits.see_through or self.rng.random() < TURNED_SHARE)
        angle = self.rng.uniform(-1, 1) * (math.pi if turned else TILT * (self.rng.random() < 0.5))
        return Placement(origin, target, scale, angle, self.rng.random() < 0.5, self.frame)

    def _one_of(self, instances: Sequence[Instance]) -> Instance:
        return instances[int(self.rng.integers(len(instances)))]


def _distance_spread(sources: Sequence[Source]) -> float:
    """The deviation of log size between images, beyond what the objects within each image account for."""
    logs = [np.log([instance.whole.size for instance in source.instances]) for source in sources if source.instances]
    within = sum(len(sizes) * sizes.var() for sizes in logs) / max(sum(len(sizes) - 1 for sizes in logs), 1)
    return math.sqrt(max(np.concatenate(logs).var() - within, 0))


def _placed(instance: Instance, place: Placement, beyond: Mask) -> Instance:
    """`beyond` is where the object may go on if its image's edge cut it."""
    visible, whole, unseen = (
        place.coverage(mask).above() for mask in (instance.visible, instance.whole, instance.unseen)
    )
    return Instance(
        visible, whole, (unseen | beyond) - whole if instance.whole.touches_edge else unseen, instance.label
    )


def _all_show(before: Composition, after: Composition) -> bool:
    """Whether every object that changed still shows enough to be found."""
    changed = [a for a in after.instances if not any(a.visible.area == b.visible.area for b in before.instances)]
    return all(instance.visible.area >= LEAST_VISIBLE * instance.whole.area for instance in changed)


def _shone_through(cutout: Tensor, behind: Tensor, under: Tensor) -> Tensor:
    """A dark object lets a share of the light through; a bright one adds its own."""
    dimmed = under * (cutout / behind.clamp(min=1e-3))
    return torch.where(cutout < behind, dimmed, under + cutout - behind).clamp(0, 1)


def _feathered(alpha: Tensor) -> Tensor:
    return F.avg_pool2d(alpha, 3, 1, 1, count_include_pad=False)


def _middle(mask: Mask) -> NDArray[np.float64]:
    return np.array(mask.box[:2]) + np.array(mask.box.shape) / 2


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))
