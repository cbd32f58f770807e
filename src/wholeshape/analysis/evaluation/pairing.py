"""Which result goes with which true image, and which found class with which true one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from wholeshape.analysis.evaluation.comparison import Comparison
from wholeshape.core.errors import InputError
from wholeshape.core.examples import Outline
from wholeshape.core.masks import Frame, Mask
from wholeshape.formats.paths import fold, parts, stem


@dataclass(frozen=True)
class Outlined:
    """One image of either side, without its pixels."""

    name: str
    outlines: tuple[Outline, ...]
    unknown: Mask
    sized: bool = True
    """False if neither the image nor its size is at hand, so that the masks' frame is only their extent."""
    plane: int | None = None

    def framed(self, frame: Frame) -> Outlined:
        if frame == self.unknown.frame:
            return self
        outlines = (
            replace(
                o, mask=o.mask.moved(0, 0, frame), visible=None if o.visible is None else o.visible.moved(0, 0, frame)
            )
            for o in self.outlines
        )
        return replace(self, outlines=tuple(outlines), unknown=self.unknown.moved(0, 0, frame), sized=True)


def pair_images(truth: Sequence[Outlined], results: Sequence[Outlined]) -> list[Outlined | None]:
    """For each true image, the result of the same file stem. Namesakes are told apart by the rest of their paths."""
    namesakes: dict[tuple[str, int | None], tuple[list[Outlined], list[Outlined]]] = defaultdict(lambda: ([], []))
    # Planes count only where both sides say theirs.
    stacks = set.intersection(*({_key(i.name)[0] for i in side if i.plane is not None} for side in (truth, results)))
    for side, images in enumerate((truth, results)):
        for image in images:
            file = _key(image.name)[0]
            namesakes[file, image.plane if file in stacks else None][side].append(image)
    partners: dict[int, Outlined] = {}
    for wanted, found in namesakes.values():
        if [image.name for image in wanted] == [image.name for image in found]:
            partners |= dict(zip(map(id, wanted), found, strict=True))  # as with unnamed arrays: by position
            continue
        for image in wanted:
            likeliest = [other for other in _closest(image, found) if any(image is i for i in _closest(other, wanted))]
            if len(likeliest) > 1 or (likeliest and len(_closest(likeliest[0], wanted)) > 1):
                raise InputError(
                    f"{image.name}: several images have this name, and their folders do not tell them apart"
                )
            if likeliest:
                partners[id(image)] = likeliest[0]
    return [partners.get(id(image)) for image in truth]


def _key(name: str) -> list[str]:
    """The stem, then the folders from the inside out."""
    *folders, file = parts(name) or ("",)
    return [stem(PurePath(file)), *map(fold, reversed(folders))]


def _closest(image: Outlined, others: Sequence[Outlined]) -> list[Outlined]:
    def likeness(other: Outlined) -> tuple[int, bool]:
        same = [a == b for a, b in zip(_key(image.name), _key(other.name), strict=False)]
        return [*same, False].index(False), parts(image.name)[-1:] == parts(other.name)[-1:]

    best = max(map(likeness, others), default=None)
    return [other for other in others if likeness(other) == best]


def compare(truth: Sequence[Outlined], partners: Sequence[Outlined | None]) -> list[Comparison]:
    """Classes pair by name. If no name is shared and one side has a single class, classes are left out of it."""
    wanted, found = ({o.label for image in side if image for o in image.outlines} for side in (truth, partners))
    unnamed = not wanted & found
    if unnamed and len(wanted) > 1 and len(found) > 1:
        raise InputError(f"the result's classes ({', '.join(sorted(found))}) are not in the truth")
    label = min(wanted) if len(wanted) == 1 else "any class"
    comparisons = []
    for image, partner in zip(truth, partners, strict=True):
        if partner:
            image, partner = _in_one_frame(image, partner)
        sides = image.outlines, sorted(partner.outlines if partner else (), key=lambda outline: -outline.score)
        objects, results = (tuple(replace(o, label=label) if unnamed else o for o in side) for side in sides)
        comparisons.append(Comparison(objects, results, image.unknown))
    return comparisons


def _in_one_frame(truth: Outlined, result: Outlined) -> tuple[Outlined, Outlined]:
    frame, other = truth.unknown.frame, result.unknown.frame
    if truth.sized and result.sized and frame != other:
        raise InputError(
            f"{truth.name}: {frame[1]}×{frame[0]} pixels in the truth, but {other[1]}×{other[0]} in the result"
        )
    if not truth.sized:
        frame = other if result.sized else (max(frame[0], other[0]), max(frame[1], other[1]))
    return truth.framed(frame), result.framed(frame)
