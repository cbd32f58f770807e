"""What `fit` hands to each stage that learns: the examples, and what it worked out about them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from wholeshape.core.examples import Example
from wholeshape.core.masks import Mask

Effort = Literal["draft", "quick", "normal", "thorough"]

# Each stage multiplies its normal number of steps by this, so effort never depends on the machine's speed.
STEPS: dict[Effort, float] = {"draft": 0.06, "quick": 0.25, "normal": 1.0, "thorough": 4.0}

Progress = Callable[[str, int, int], None]
"""Called with (task, steps done, steps in all). An exception raised in it cancels the work."""


def silent(task: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


@dataclass(frozen=True)
class Traits:
    """What holds for the taught objects. Sizes are square roots of whole areas, in pixels."""

    labels: tuple[str, ...]
    sizes: tuple[float, float]
    """The smallest and the largest: a soft prior, which evidence can overrule."""
    any_size: bool = False
    """The examples were bare silhouettes, whose sizes need not be those in the images."""
    whole_masks: bool = False
    see_through: bool = False
    rotate: bool = False
    slenderness: float = 2.0
    """The largest ratio of a shape's length, taken across its box, to its size."""


@dataclass(frozen=True)
class Silhouette:
    """A taught shape. It may go on into `unseen`, and beyond the image's edge where it touches that."""

    mask: Mask
    unseen: Mask
    label: str
    scaled: bool = True
    """False for a bare silhouette among outlines on images, whose size is arbitrary."""

    @property
    def intact(self) -> bool:
        return not self.unseen and not self.mask.touches_edge


@dataclass(frozen=True)
class TrainingSet:
    """All that a stage may learn from. Examples and their outlines are in an order that depends on content alone."""

    examples: tuple[Example, ...]
    silhouettes: tuple[Silhouette, ...]
    traits: Traits
    effort: Effort = "normal"

    def steps(self, normal: int) -> int:
        return max(1, round(normal * STEPS[self.effort]))


@dataclass(frozen=True)
class Estimate:
    """How a finder did on examples that it had not yet learned from. `iou` is the mean over those that it found."""

    objects: int
    found: int
    false_alarms: int | None
    """None if the images were partly outlined, so that a false alarm could not be told from an unmarked object."""
    iou: float
    size_biases: tuple[float, ...] | None = None
    """How much too large D10, D50 and D90 of what shows were, as shares. None if there were too few objects."""
