"""The contract between the stages, which is the same for every preset.

A finder proposes scored objects. Competition settles who owns each pixel, and leaves visible parts. The layers stage
alone decides whole shapes and order.
"""

from dataclasses import dataclass
from typing import Any, Protocol

from wholeshape.core.examples import DEFAULT_LABEL
from wholeshape.core.image import Image
from wholeshape.core.masks import Belief, Mask
from wholeshape.core.training import Traits

ACCEPTED = 0.5
"""From this score on, an object is counted."""

LOWEST_SCORE = 0.05
"""A finder gives everything down to this score, so that a threshold only filters."""

SAME_OBJECT = 0.5
"""From this IoU on, two masks are of one object."""

PERCENTILES = {"d10": 0.1, "d50": 0.5, "d90": 0.9}
"""Those by which a size distribution is reported."""

State = dict[str, Any]
"""What a taught stage stores: nested dicts and lists whose leaves are arrays or JSON values."""


@dataclass(frozen=True)
class Proposal:
    """A finder's claim: `belief` is for the pixels that show, and `guess` for the whole shape if it has one."""

    belief: Belief
    score: float
    label: str = DEFAULT_LABEL
    center: tuple[float, float] | None = None
    guess: Belief | None = None
    over: Belief | None = None
    """The belief that it shows at a pixel, and that another object lies hidden there."""
    quality: float | None = None
    """The IoU to expect of it, where that is not its score."""


@dataclass(frozen=True)
class Findings:
    """An image's objects down to `LOWEST_SCORE`, best first and none twice; and `Scene.novelty`."""

    proposals: list[Proposal]
    novelty: float = 0.0


@dataclass(frozen=True)
class Part:
    """What shows of one object, once no other object claims the same pixels."""

    visible: Mask
    score: float = 1.0
    label: str = DEFAULT_LABEL
    center: tuple[float, float] | None = None
    guess: Belief | None = None
    doubt: float = 0.0
    """The share by which the outline itself may put the area out. A user's masks are taken as right."""
    over: Belief | None = None


class Stored(Protocol):
    """A taught stage, as the model file sees it. `presets` restores each by its own `from_state`."""

    def state(self) -> State: ...


class Finder(Stored, Protocol):
    def search(self, image: Image, traits: Traits) -> Findings: ...
