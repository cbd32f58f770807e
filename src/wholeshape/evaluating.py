"""`evaluate`: every figure that a truth allows."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from wholeshape.analysis.evaluation.objects import f1, object_means, reported_numbers
from wholeshape.analysis.evaluation.pairing import Outlined, compare, pair_images
from wholeshape.analysis.evaluation.precision import Curve, average_precision, curves
from wholeshape.core.contract import SAME_OBJECT
from wholeshape.core.errors import InputError
from wholeshape.core.examples import Example
from wholeshape.core.masks import Mask
from wholeshape.core.scene import Scene
from wholeshape.formats.outputs import RESULTS
from wholeshape.formats.read import read_annotations
from wholeshape.teaching.traits import masks_are_whole

Source = str | os.PathLike[str] | Iterable[Example | Scene]

MEANINGS = {
    "count_error": "how far the images' counts are out, of the true count (0 is right)",
    "d10_bias": "how much too large D10 is, the size of the small objects (0 is right)",
    "d50_bias": "the same for D50, the median size",
    "d90_bias": "the same for D90, the size of the large objects",
    "ap": "mask AP over IoU 0.5 to 0.95",
    "ap50": "mask AP at IoU 0.5",
    "visible_ap": "mask AP on what shows",
    "f1": "objects found at IoU 0.5, against those missed and invented",
    "iou": "mean IoU of the true objects",
    "iou_layer": "mean IoU at this depth",
    "hidden_iou": "mean IoU of the hidden parts",
    "area_error": "mean error of a partly hidden object's area (lower is better)",
    "interval_coverage": "true areas inside their interval (90 is right)",
    "order": "overlapping pairs found with the right one in front",
    "top1": "images whose highest peak is on the object",
    "eer": "recall of the peaks where it equals their precision",
    "pixel_accuracy": "pixels labelled rightly, where the highest peak is right",
}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Mapping[str, float]):
    """Figures in per cent, by name. `missing` names the true images that have no result, whose objects are missed."""

    figures: Mapping[str, float]
    curves: Mapping[str, Curve]
    missing: tuple[str, ...]

    def __getitem__(self, name: str) -> float:
        return self.figures[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.figures)

    def __len__(self) -> int:
        return len(self.figures)

    def __repr__(self) -> str:
        return "\n".join(f"{name:<17} {value:6.2f}  {MEANINGS[_kind(name)]}" for name, value in self.items())

    def picture(self) -> bytes:
        """The recall-precision curves as a PNG file."""
        from wholeshape.pictures.recall_precision import recall_precision

        return recall_precision(self.curves)


def evaluate(truth: Source, result: Source) -> Evaluation:
    """Score a result. Each side is an annotation file or folder, an output folder, or `Example`s or `Scene`s.

    If the truth holds visible masks, it is what shows of each result that is scored.
    """
    wanted = _outlined(truth)
    drawn = [Example(None, image.outlines) for image in wanted if image.outlines]
    if not drawn:
        raise InputError(f"{_name(truth, 'truth')}: it has no outlines to score against")
    partners = pair_images(wanted, _outlined(result))
    if not any(partners):
        raise InputError(f"{_name(result, 'result')}: none of its images is in {_name(truth, 'the truth')}")
    comparisons = compare(wanted, partners)
    if not (any(outline.whole for example in drawn for outline in example.outlines) or masks_are_whole(drawn)):
        comparisons = [comparison.on_visible_masks() for comparison in comparisons]

    shares = {"ap": average_precision(comparisons), "ap50": average_precision(comparisons, SAME_OBJECT)}
    if any(outline.visible is not None for image in wanted for outline in image.outlines):
        shares["visible_ap"] = average_precision([comparison.on_visible_masks() for comparison in comparisons])
    shares |= {**reported_numbers(comparisons), "f1": f1(comparisons), **object_means(comparisons)}
    lines = {f"{label}, at IoU {SAME_OBJECT}": curve for label, curve in curves(comparisons, SAME_OBJECT).items()}
    if all(len(image.outlines) == 1 for image in wanted):
        from wholeshape.analysis.evaluation.peaks import (
            peak_figures,  # its solver is slow to import, and few truths need it
        )

        figures, lines["peaks on the object"] = peak_figures(comparisons)
        shares |= figures
    missing = tuple(image.name for image, partner in zip(wanted, partners, strict=True) if partner is None)
    return Evaluation({name: round(100 * shares[name], 2) for name in sorted(shares, key=_place)}, lines, missing)


def _outlined(source: Source) -> list[Outlined]:
    """An image that merely lies beside others' mask or label files is one that nobody has looked at: all unknown."""
    if not isinstance(source, str | os.PathLike):
        return [_in_memory(item) for item in source]
    results = Path(source, RESULTS)
    images = []
    annotations = read_annotations(results if results.is_file() else Path(source))
    for entry in annotations.entries:
        marks = entry.marks()
        unknown = marks.ignore or Mask.blank(entry.frame)
        if marks.outlines:
            unknown = Example(None, marks.outlines, marks.ignore, entry.partial, marks.background).unknown
        elif entry.partial or not (entry.negative or entry.examined):
            unknown = Mask.full(entry.frame) - (marks.background or Mask.blank(entry.frame))
        sized, plane = bool(entry.stated or entry.has_image), entry.position.plane if entry.position else None
        images.append(Outlined(entry.name, marks.outlines, unknown, sized, plane))
    return images


def _in_memory(item: Example | Scene) -> Outlined:
    plane = item.image.position.plane if item.image and item.image.position else None
    if isinstance(item, Example):
        return Outlined(item.image.name if item.image else "silhouettes", item.outlines, item.unknown, plane=plane)
    return Outlined(item.image.name, tuple(t.outline for t in item), Mask.blank(item.image.frame), plane=plane)


def _name(source: Source, otherwise: str) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else otherwise


def _kind(name: str) -> str:
    return "iou_layer" if name.startswith("iou_layer") else name


def _place(name: str) -> tuple[int, int, str]:
    return list(MEANINGS).index(_kind(name)), len(name), name
