"""What `fit` tells the user: what it read, what it concluded, and how well it expects to do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from wholeshape.core.contract import PERCENTILES
from wholeshape.core.training import Estimate, TrainingSet
from wholeshape.core.words import counted

ENOUGH_EXAMPLES = 10
ROUGH = 30  # held-back objects: fewer make a rough estimate
LISTED_CLASSES = 8
MARGIN = 10  # characters, for the headings


@dataclass(frozen=True)
class Report:
    """Pairs of a heading and a sentence."""

    lines: tuple[tuple[str, str], ...]

    def __str__(self) -> str:
        return "\n".join(f"{heading:<{MARGIN}}{text}" for heading, text in self.lines)


def conclusions(training_set: TrainingSet, notes: Sequence[str]) -> Report:
    """The part that is known before teaching."""
    traits = training_set.traits
    sizes = f"{traits.sizes[0]:.0f} to {traits.sizes[1]:.0f} px (square root of the area)"
    lines = [
        ("Read", _contents(training_set)),
        *(("Note", note) for note in notes),
        ("Masks", "whole shapes" if traits.whole_masks else "visible parts; sides that touch may be cut short"),
        ("Overlap", "see-through" if traits.see_through else "opaque"),
        ("Pose", "any angle" if traits.rotate else "upright, or mirrored"),
        ("Size", "any, since bare silhouettes have no scale" if traits.any_size else sizes),
    ]
    return Report(tuple(lines))


def report(training_set: TrainingSet, notes: Sequence[str], estimate: Estimate | None) -> Report:
    lines = [*conclusions(training_set, notes).lines, *_accuracy(estimate)]
    if len(training_set.silhouettes) < ENOUGH_EXAMPLES:
        lines.append(("Advice", f"more examples are needed: outline at least {ENOUGH_EXAMPLES} objects"))
    return Report(tuple(lines))


def _contents(training_set: TrainingSet) -> str:
    counts = Counter(shape.label for shape in training_set.silhouettes)
    classes = [f"{label}: {count}" for label, count in counts.most_common(LISTED_CLASSES)]
    if len(counts) > LISTED_CLASSES:
        classes.append(f"and {len(counts) - LISTED_CLASSES} more")
    photos = [example for example in training_set.examples if example.image is not None]
    clauses = [f"in {counted(len(photos), 'image')}" if photos else "as bare silhouettes"]
    if negatives := sum(not example.outlines for example in photos):
        clauses.append(f"{negatives} with no object")
    if partial := sum(example.partial for example in photos):
        clauses.append(f"{partial} partly outlined")
    return f"{counted(counts.total(), 'object')} ({', '.join(classes)}) {', '.join(clauses)}"


def _accuracy(estimate: Estimate | None) -> list[tuple[str, str]]:
    if estimate is None or not estimate.objects:
        return [("Accuracy", "no estimate: no examples were held back")]
    objects, alarms = estimate.objects, estimate.false_alarms
    count = "not checked: in partly outlined images, a false alarm cannot be told from an unmarked object"
    if alarms is not None:
        total = estimate.found + alarms
        count = f"{total:,} for {counted(objects, 'held-back object')} ({total / objects - 1:+.0%})"
    biases = zip(PERCENTILES, estimate.size_biases or (), strict=False)
    sizes = (
        ", ".join(f"{name.upper()} {bias:+.0%}" for name, bias in biases)
        or "not checked: too few objects were held back"
    )
    found = f"found {estimate.found} of {counted(objects, 'held-back object')} at a mean IoU of {estimate.iou:.2f}"
    found += "" if alarms is None else f", with {counted(alarms, 'false alarm')}"
    return [
        ("Count", count),
        ("Sizes", sizes),
        ("Accuracy", found + "; so few make a rough estimate" * (objects < ROUGH)),
    ]
