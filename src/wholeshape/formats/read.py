"""The front door for annotations: recognises the format of a path, and gives its entries or examples."""

from pathlib import Path

from wholeshape.core.errors import InputError
from wholeshape.core.examples import Example
from wholeshape.formats.annotations import Annotations, Entry, counted
from wholeshape.formats.images import PlaneChoice, read_image
from wholeshape.formats.limits import reading
from wholeshape.formats.paths import IMAGE_SUFFIXES, NEGATIVES, fold, parts, walk
from wholeshape.formats.recognise import read_file, read_folder

__all__ = ["Annotations", "Entry", "read_annotations", "read_examples"]


def read_annotations(path: str | Path) -> Annotations:
    """Opens an annotation file, or a folder that holds one set of annotations. Nothing is decoded yet."""
    path = Path(path)
    with reading(path, "annotation file"):
        return read_folder(path) if path.is_dir() else read_file(path)


def read_examples(
    path: str | Path, *, channel: int | None = None, plane: PlaneChoice = None
) -> tuple[list[Example], list[str]]:
    """What `fit` learns from, and lines for the user that say what was read and what was left out.

    An image with no outlines is left out, unless it is marked as a negative or lies in a `negatives` folder.
    """
    found = read_annotations(path)
    if not found.bare and not any(entry.has_image for entry in found.entries):
        sought = [entry.name for entry in found.entries if Path(entry.name).suffix.lower() in IMAGE_SUFFIXES]
        raise InputError(
            f"{path}: it has no images to teach from" + (f" ({sought[0]} was not found)" if sought else "")
        )
    examples, unoutlined, empty = [], [], 0
    for entry in found.entries:
        marks = entry.marks()
        empty += marks.empty
        if marks.outlines or marks.background or (_is_negative(entry) and not marks.empty):
            examples.append(found.placed(entry, marks, channel, plane))
        else:
            unoutlined.append(entry.name)
    objects = sum(len(example.outlines) for example in examples)
    if not objects:
        raise InputError(f"{path}: it has no outlines to teach from")
    for file in _unlisted_negatives(found):
        examples.append(Example(read_image(file, channel=channel, plane=plane), ()))
    negatives = sum(not example.outlines for example in examples)
    read = f"Read {counted(objects, 'object')} in {counted(len(examples) - negatives, 'image')}"
    if negatives:
        read += f", and {counted(negatives, 'negative')}"
    notes = [f"{read} ({found.format}).", *found.notes]
    if unoutlined:
        notes.append(f"Left out {counted(len(unoutlined), 'image')} with no outlines, such as {unoutlined[0]}.")
    if empty:
        notes.append(f"Left out {counted(empty, 'outline')} with no area in the image, or with broken points.")
    return examples, notes


def _is_negative(entry: Entry) -> bool:
    return entry.has_image and (entry.negative or NEGATIVES in map(fold, parts(entry.name)[-2:-1]))


def _unlisted_negatives(found: Annotations) -> list[Path]:
    """The images in a `negatives` folder beside the annotations that these do not name."""
    folder = (found.path if found.path.is_dir() else found.path.parent) / NEGATIVES
    if not folder.is_dir():
        return []
    listed = {entry.image_path.resolve() for entry in found.entries if entry.image_path}
    return [file for file in walk(folder, IMAGE_SUFFIXES) if file.resolve() not in listed]
