"""The front door for annotations: recognises the format of a path, and gives its entries or examples."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wholeshape.core.errors import InputError
from wholeshape.core.examples import Example, Outline
from wholeshape.core.image import ChannelChoice
from wholeshape.core.masks import neighbours
from wholeshape.core.words import counted
from wholeshape.formats.annotations import Annotations, Entry
from wholeshape.formats.images import PlaneChoice, Reading, opened
from wholeshape.formats.limits import reading
from wholeshape.formats.paths import IMAGE_SUFFIXES, NEGATIVES, fold, parts, walk
from wholeshape.formats.recognise import read_file, read_folder
from wholeshape.formats.stacks import on_planes

__all__ = ["Annotations", "Entry", "read_annotations", "read_examples"]

TWICE = 0.8  # IoU: two hands agree this well on one object, and two objects hardly ever overlap so much


def read_annotations(path: str | Path) -> Annotations:
    """Opens an annotation file, or a folder that holds one set of annotations. Nothing is decoded yet."""
    path = Path(path)
    with reading(path, "annotation file"):
        return read_folder(path) if path.is_dir() else read_file(path)


def read_examples(
    path: str | Path, *, channel: ChannelChoice = None, plane: PlaneChoice = None
) -> tuple[list[Example], list[str]]:
    """What `fit` learns from, and lines for the user that say what was read and what was left out.

    An image with no outlines is left out, unless it is marked as a negative or lies in a `negatives` folder.
    """
    found = on_planes(read_annotations(path), plane)
    if not found.bare and not any(entry.has_image for entry in found.entries):
        sought = [entry.name for entry in found.entries if Path(entry.name).suffix.lower() in IMAGE_SUFFIXES]
        raise InputError(
            f"{path}: it has no images to teach from" + (f" ({sought[0]} was not found)" if sought else "")
        )
    examples, unoutlined, empty, twice = [], [], 0, 0
    missing = [entry.name for entry in found.entries if not (found.bare or entry.has_image)]
    for entry in (entry for entry in found.entries if found.bare or entry.has_image):
        marks = entry.marks()
        once = marks.outlines if found.bare else _each_once(marks.outlines)
        empty, twice = empty + marks.empty, twice + len(marks.outlines) - len(once)
        marks = replace(marks, outlines=once)
        if marks.outlines or marks.background or (_is_negative(entry) and not marks.empty):
            examples.append(found.placed(entry, marks, channel, plane))
        else:
            unoutlined.append(entry.name)
    objects = sum(len(example.outlines) for example in examples)
    if not objects:
        lost = f" ({missing[0]} was not found)" if missing else ""
        raise InputError(f"{path}: it has no outlines to teach from{lost}")
    for file in _unlisted_negatives(found):
        with opened(file, Reading(channel, plane, any(entry.channel_files for entry in found.entries))) as stack:
            examples += [Example(stack.image(position), ()) for position in stack.positions()]
    negatives = sum(not example.outlines for example in examples)
    read = f"Read {counted(objects, 'object')} in {counted(len(examples) - negatives, 'image')}"
    if negatives:
        read += f", and {counted(negatives, 'negative')}"
    notes = [f"{read} ({found.format}).", *found.notes]
    if missing:
        notes.append(f"Left out {counted(len(missing), 'image')} that could not be found, such as {missing[0]}.")
    if twice:
        notes.append(f"Left out {counted(twice, 'outline')} of objects that were outlined twice.")
    if unoutlined:
        notes.append(f"Left out {counted(len(unoutlined), 'image')} with no outlines, such as {unoutlined[0]}.")
    if empty:
        notes.append(f"Left out {counted(empty, 'outline')} with no area in the image, or with broken points.")
    return examples, notes


def _each_once(outlines: Sequence[Outline]) -> tuple[Outline, ...]:
    """Without second outlines of one object. The larger stays, so that the file's order decides nothing."""
    near, ranks = (
        neighbours([o.mask.box for o in outlines]),
        [(o.mask.area, o.mask.box, k) for k, o in enumerate(outlines)],
    )

    def repeats(i: int, j: int) -> bool:
        a, b = outlines[i], outlines[j]
        return ranks[i] < ranks[j] and a.label == b.label and min(a.mask.iou(b.mask), a.seen.iou(b.seen)) >= TWICE

    return tuple(outline for i, outline in enumerate(outlines) if not any(repeats(i, j) for j in near[i]))


def _is_negative(entry: Entry) -> bool:
    return entry.has_image and (entry.negative or NEGATIVES in map(fold, parts(entry.name)[-2:-1]))


def _unlisted_negatives(found: Annotations) -> list[Path]:
    """The images in a `negatives` folder beside the annotations that these do not name."""
    folder = (found.path if found.path.is_dir() else found.path.parent) / NEGATIVES
    if not folder.is_dir():
        return []
    listed = {entry.image_path.resolve() for entry in found.entries if entry.image_path}
    return [file for file in walk(folder, IMAGE_SUFFIXES) if file.resolve() not in listed]
