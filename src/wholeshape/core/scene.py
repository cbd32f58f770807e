"""The result: whole objects, from front to back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.examples import Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Belief, Mask


class Track(NamedTuple):
    """An object's place in a film: its track, the track that divided into it, if any, and the frame, from 0."""

    id: int
    parent: int | None
    frame: int

    @property
    def cells(self) -> dict[str, int | None]:
        return {"track_id": self.id, "parent_id": self.parent, "frame": self.frame}


@dataclass(frozen=True)
class Thing:
    """One object. `whole` holds `visible`, and ends at the image's edge."""

    whole: Mask
    visible: Mask
    label: str
    score: float
    """Roughly the chance that the object is real. From 0.5 on, it is counted."""
    order: int | None
    """1 is the front. See-through objects have none."""
    center: tuple[float, float]
    """(x, y): where the votes peaked, else the whole shape's centroid."""
    belief: Belief
    """The probability that each pixel that does not show belongs to the object."""
    area_interval: tuple[float, float]
    """Holds the true whole area, in pixels, nine times in ten."""
    shape_fit: float
    """How well what shows fits the taught shapes, from 0 to 1."""
    track: Track | None = None

    @property
    def outline(self) -> Outline:
        return Outline(
            self.whole, self.label, True, self.visible, self.order, self.score, self.center, self.area_interval
        )

    @property
    def hidden(self) -> Mask:
        return self.whole - self.visible

    @property
    def hidden_share(self) -> float:
        return 1 - self.visible.area / self.whole.area


@dataclass(frozen=True)
class Scene(Sequence[Thing]):
    """The objects of one image, from front to back. It indexes and filters like an array."""

    image: Image
    things: tuple[Thing, ...]
    doubt: float = 0.0
    """The `expected_mistakes` of all that the finder found, however low its score."""
    novelty: float = 0.0
    """How unlike the taught images this one is. Images like the taught ones are near 1, or under it."""

    def __len__(self) -> int:
        return len(self.things)

    @overload
    def __getitem__(self, key: int) -> Thing: ...
    @overload
    def __getitem__(self, key: slice | Sequence[int] | NDArray[Any]) -> Scene: ...
    def __getitem__(self, key: int | slice | Sequence[int] | NDArray[Any]) -> Thing | Scene:
        if isinstance(key, int | np.integer):
            return self.things[key]
        return replace(self, things=tuple(self.things[i] for i in np.arange(len(self))[key]))

    def on(self, image: Image) -> Scene:
        """On an image that goes on below this one's, as with its data bar."""
        if image.frame == self.image.frame:
            return replace(self, image=image)
        things = (
            replace(
                thing,
                **{name: getattr(thing, name).moved(0, 0, image.frame) for name in ("whole", "visible", "belief")},
            )
            for thing in self
        )
        return replace(self, image=image, things=tuple(things))

    @property
    def scores(self) -> NDArray[np.float64]:
        return np.array([thing.score for thing in self], float)

    def __repr__(self) -> str:
        return f"Scene({self.image.name!r}, {len(self)} objects)"


def expected_mistakes(scores: Iterable[float]) -> float:
    """How many of these results a cut at one half gets wrong: Σ min(s, 1 − s)."""
    return float(sum(min(score, 1 - score) for score in scores))
