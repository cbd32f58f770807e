"""The visible parts of one image, and what each one sees of the others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from wholeshape.core.masks import Mask, neighbours
from wholeshape.core.training import Traits
from wholeshape.priors.contract import Prior
from wholeshape.priors.view import View, reach

# Masks from two tools or two strokes of a pen touch if each is within this of a line between them, in sizes.
SEAM = 0.04
# Masks abut, and need no seams, if they have this share of the contact that they would have with no gaps at all.
ABUTTING = 0.5
# Objects in one scene are taken to be the size of the taught ones while the two agree within this factor.
AGREEMENT = 1.15
# With no taught scale, a lone part's object is at most this many times its size.
MOST_GROWTH = 1.5


@dataclass(frozen=True)
class Crowd:
    """`near[i]` lists the parts within reach of part i, either way, and `covers[j]` is part j with its seams."""

    visible: Sequence[Mask]
    covers: Sequence[Mask]
    near: Sequence[Sequence[int]]
    size: float

    @classmethod
    def of(cls, visible: Sequence[Mask], size: float, seams: bool = True) -> Crowd:
        boxes = [mask.box.grown(reach(mask.box, size)) for mask in visible]
        near = [
            [j for j in others if not ((boxes[k] & visible[j].box).empty and (boxes[j] & visible[k].box).empty)]
            for k, others in enumerate(neighbours(boxes))
        ]
        return cls(visible, _with_seams(visible) if seams else visible, near, size)

    def view(self, index: int, front: Iterable[int] = (), beside: Iterable[int] = (), label: str | None = None) -> View:
        return View.of(self.visible[index], self.size, self.masks(front), self.masks(beside), label)

    def masks(self, indices: Iterable[int]) -> list[Mask]:
        return [self.covers[j] for j in indices]


def expected_size(visible: Sequence[Mask], prior: Prior, traits: Traits) -> float:
    """How large a whole object should be here: from the examples and, as §5.3 suggests, from the other objects.

    A visible part only bounds its object's size from below, so one part alone never makes the class smaller, unless
    the examples were silhouettes at no particular scale.
    """
    if not visible:
        return prior.size
    shown = float(np.quantile([mask.size for mask in visible], 0.5, method="higher"))
    if len(visible) == 1:
        return float(np.clip(prior.size, shown, MOST_GROWTH * shown if traits.any_size else np.inf))
    agreed = float(np.clip(prior.size, shown / AGREEMENT, shown * AGREEMENT))
    return agreed if traits.any_size else (agreed * prior.size) ** 0.5


def _with_seams(visible: Sequence[Mask]) -> list[Mask]:
    margins = [max(1, round(SEAM * mask.size)) for mask in visible]
    close = neighbours([mask.box.grown(margin) for mask, margin in zip(visible, margins, strict=True)])
    wide = [m.grown(margin) if others else m for m, margin, others in zip(visible, margins, close, strict=True)]
    contact = sum(wide[i].overlap(visible[j]) / margins[i] for i, others in enumerate(close) for j in others)
    direct = sum(
        sum(map(visible[i].grown(1).overlap, (visible[j] for j in near))) for i, near in enumerate(close) if near
    )
    if direct >= ABUTTING * contact:
        return list(visible)
    return [
        Mask.union([mask, *((wide[i] & wide[j]) - visible[j] for j in close[i])], mask.frame)
        for i, mask in enumerate(visible)
    ]
