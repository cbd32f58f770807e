"""Folders of images with their masks, Pascal VOC's folders, and folders of bare silhouettes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.errors import InputError
from wholeshape.core.examples import DEFAULT_LABEL, Outline
from wholeshape.core.image import Position
from wholeshape.core.masks import Frame, Mask
from wholeshape.core.words import counted
from wholeshape.formats import channel_files, label_images
from wholeshape.formats.annotations import Annotations, Entry, Marks
from wholeshape.formats.drawing import clean_label, gather
from wholeshape.formats.limits import Refused, read_lines
from wholeshape.formats.paths import NEGATIVES, exported, fold, stem, words
from wholeshape.formats.rasters.opening import open_raster
from wholeshape.formats.rasters.planes import upright
from wholeshape.formats.soft_masks import check_drawn, to_codes

OBJECT_FOLDER, CLASS_FOLDER = "segmentationobject", "segmentationclass"
MASK_WORDS = {
    *("mask", "masks", "label", "labels", "annotation", "annotations", "gt", "truth", "groundtruth", "silhouettes"),
    *("seg", "segs", "segmentation", "segmentations", "instance", "instances", OBJECT_FOLDER, CLASS_FOLDER),
}
IMAGE_WORDS = {"image", "images", "img", "imgs", "jpegimages", "photo", "photos", "raw", "rgb"}
ROLE_WORDS = MASK_WORDS | IMAGE_WORDS | {"ground", "cp"}  # Cellpose writes a_cp_masks.png
_ROLE = re.compile(rf"(^({'|'.join(MASK_WORDS)})[-_ .]|[-_ .](cp_)?({'|'.join(MASK_WORDS)})$)")
BRUSH_EXPORT = re.compile(r"task-\d+-annotation-\d+")
SURVEYED = 10  # masks, to tell whether a set's values are classes
CLASS_LISTS = ("class_names.txt", "labelmap.txt", "classes.txt")
VOC_CLASSES = (
    "background aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike person "
    "pottedplant sheep sofa train tvmonitor"
)
SECOND_PIECE = 0.25  # a picture whose second piece has this share of its largest one's area holds several silhouettes
SPLITS = {(), ("train",), ("val",), ("valid",), ("test",)}  # folder names that are no class

Key = tuple[str, ...]


@dataclass(frozen=True)
class MaskFile:
    path: Path
    single: bool = False
    """It holds one object, in however many pieces."""
    label: str = DEFAULT_LABEL


def find_masks(root: Path, files: Sequence[Path]) -> list[Path]:
    """Those in a folder of masks; failing that, those named like a_mask.png; failing that, a.png beside a.jpg.

    An image's own name or folder may have such a word, as GFP-label.tif does. Its mask's then has one more.
    """
    photos = {(file.parent, stem(file)) for file in files if file.suffix.lower() in (".jpg", ".jpeg")}
    filed = {file: sum(map(_says_mask, _folders(root, file))) for file in files}
    namesakes = defaultdict(list)
    for file in files:
        namesakes[_key(stem(file))].append(_says_mask(stem(file)))

    def is_named(file: Path) -> bool:
        counts = namesakes[_key(stem(file))]
        return _says_mask(stem(file)) > (min(counts) if min(counts) < max(counts) else 0)

    fewest = min(filed.values(), default=0)
    return (
        [file for file in files if filed[file] > fewest]
        or list(filter(is_named, files))
        or [file for file in files if file.suffix.lower() == ".png" and (file.parent, stem(file)) in photos]
        or [file for file in files if filed[file]]
    )


def read(root: Path, files: Sequence[Path], strangers: Sequence[Path] = ()) -> Annotations:
    """From all the image files in and below a folder. `strangers` are files of no known format that lie there too."""
    masks = find_masks(root, files)
    unmasked = set(files) - set(masks)
    pairs, strays, grouped = _pair(root, sorted(unmasked - set(exported(unmasked))), masks)
    if not any(pairs.values()):
        shapes = [file for file in files if NEGATIVES not in map(fold, _folders(root, file))]
        if masks and BRUSH_EXPORT.match(masks[0].name):
            raise InputError(f"{masks[0]}: this export does not name its images; export JSON from Label Studio instead")
        if masks and (others := sorted(set(shapes) - set(masks))):
            raise InputError(f"{masks[0]}: no image goes with this mask by name; one is called {others[0].name}")
        return silhouettes(root, shapes or files, strangers)
    names = _class_names(root) if any(map(_is_class_map, masks)) else {}
    lone = [own[0].path for own in pairs.values() if len(own) == 1 and not own[0].single][:SURVEYED]
    by_class = cache(lambda: label_images.are_classes(label_images.on_black(next(_labels(path))[0]) for path in lone))
    entries = [
        Entry(
            image.relative_to(root).as_posix(),
            own[0].path if own else root,
            partial(_decode, own, names, by_class, position),
            partial(Path, image),
            _frame(own[0].path) if own else None,
            negative=bool(own) and not position,  # a stack's planes are seldom all outlined
            position=position,
            channel_files=image in grouped,
        )
        for image, own in pairs.items()
        for position in _positions(image, own)
    ]
    notes = (f"Left out {counted(len(strays), 'mask')} with no image, such as {strays[0].name}.",) if strays else ()
    labels = dict.fromkeys(names.values()) or sorted({mask.label for own in pairs.values() for mask in own})
    return Annotations(root, "Pascal VOC" if names else "images and masks", entries, tuple(labels), notes)


def _positions(image: Path, masks: Sequence[MaskFile]) -> list[Position | None]:
    """A stack of labels has a plane for each of its image's or else layers of objects that overlap."""
    if not masks:
        return [None]
    with open_raster(masks[0].path) as labels:
        planes = labels.planes
    if planes == 1:
        return [None]
    with open_raster(image) as raster:
        return raster.positions("all") if raster.planes == planes else [None]


def _folders(root: Path, file: Path) -> tuple[str, ...]:
    return file.relative_to(root).parts[:-1]


def _key(name: str) -> Key:
    """What an image's name and its mask's have in common."""
    return tuple(word for word in words(name) if word not in ROLE_WORDS)


def _says_mask(name: str) -> int:
    """How many of its words do."""
    return sum(word in MASK_WORDS for word in words(name))


def _places(root: Path, file: Path) -> set[Key]:
    """The folders that tell namesakes apart, such as train and val."""
    return set(filter(None, map(_key, _folders(root, file))))


def _claims(root: Path, mask: Path) -> Iterator[tuple[str | Key, MaskFile]]:
    """The names that a mask's image may have, best first, each with what the mask's own name then says of it."""
    name, key, folders = stem(mask), _key(stem(mask)), _folders(root, mask)
    for folder in map(fold, folders[::-1]):
        yield folder, MaskFile(mask, single=name != folder)  # masks/a/1.png
    inner = list(takewhile(lambda folder: not _says_mask(folder), folders[::-1]))
    label = inner[0] if 0 < len(inner) < len(folders) else DEFAULT_LABEL  # masks/horse/a.png
    yield name, MaskFile(mask, label=label)
    yield _ROLE.sub("", name), MaskFile(mask, label=label)  # which keeps drug+ apart from drug-
    for length in range(len(key), -1, -1):  # a_mask.png, and then a_1.png or a_horse_1.png
        text = " ".join(word for word in key[length:] if not word.isdigit())
        yield key[:length], MaskFile(mask, any(map(str.isdigit, key[length:])), text or label)


def _pair(
    root: Path, images: Sequence[Path], masks: Sequence[Path]
) -> tuple[dict[Path, list[MaskFile]], list[Path], set[Path]]:
    """Each image's masks, the masks that have no image, and the images that have a file for each channel."""
    index: dict[str | Key, list[Path]] = defaultdict(list)
    spare: set[Path] = set()
    for image in images:
        index[stem(image)].append(image)
        index[_key(stem(image))].append(image)
    mask_keys, grouped = {_key(stem(mask)) for mask in masks}, set()
    for image in images:  # masks/a.png for a_w1.tif and a_w2.tif
        common = _key(stem(Path(channel_files.split(image.name)[0])))
        channels = list(channel_files.channel_files(image).values())
        if common in mask_keys and channels[:1] == [image]:
            index[common].append(image)
            grouped.add(image)
            spare.update(channels[1:])
    places = {file: _places(root, file) for file in (*images, *masks)}
    splits = {(NEGATIVES,)}.union(*(places[mask] for mask in masks))

    def owner(mask: Path) -> tuple[Path, MaskFile] | None:
        for name, file in _claims(root, mask):
            fitting = [image for image in index.get(name, ()) if places[image] & splits <= places[mask]]
            if not fitting:
                continue
            best, *others = sorted(fitting, key=lambda image: len(places[image] ^ places[mask]))
            if others and len(places[others[0]] ^ places[mask]) == len(places[best] ^ places[mask]):
                raise InputError(f"{mask}: it could be the mask of {best} or of {others[0]}")
            return best, replace(file, label=DEFAULT_LABEL) if _key(file.label) in places[best] else file
        beside = [image for image in images if image.parent == mask.parent]
        nameless = not any(word.isalpha() for word in _key(stem(mask)))  # napari saves Labels.tif
        return (beside[0], MaskFile(mask)) if nameless and len(beside) == 1 else None

    owners = {mask: owner(mask) for mask in masks}
    found = list(filter(None, owners.values()))
    # A suffix that all masks share is no class, and a number is no object's where each image has only one mask.
    classes = len({file.label for _, file in found}) > 1
    several = len({image for image, _ in found}) < len(found)
    pairs: dict[Path, list[MaskFile]] = {image: [] for image in images if image not in spare}
    for image, file in found:
        pairs.setdefault(image, []).append(
            MaskFile(file.path, file.single and several, file.label if classes else DEFAULT_LABEL)
        )
    return pairs, [mask for mask, claim in owners.items() if claim is None], grouped


def _frame(path: Path) -> Frame:
    with open_raster(path) as raster:
        return raster.frame()


def _is_class_map(path: Path) -> bool:
    return CLASS_FOLDER in map(fold, path.parts[-3:-1])


def _class_names(root: Path) -> dict[int, str]:
    """By palette index and, where lines are like CVAT's `horse:192,0,128::`, by colour."""
    listed = next((root / name for name in CLASS_LISTS if (root / name).is_file()), None)
    lines = [line for line in read_lines(listed) if not line.startswith("#")] if listed else VOC_CLASSES.split()
    names = {}
    for index, (name, colour, *_) in enumerate(f"{line}:".split(":") for line in lines):
        names[index] = clean_label(name)
        if colour.count(",") == 2:
            names[int(to_codes(np.array(colour.split(","), int)))] = names[index]
    return {value: name for value, name in names.items() if value}


def _labels(path: Path, frame: Frame | None = None, at: Position | None = None) -> Iterator[tuple[NDArray[Any], bool]]:
    """The label image at a position, or else each plane's, and whether it is a layer among objects that overlap."""
    with open_raster(path) as raster:
        for index in [at.plane] if at and raster.planes > 1 else range(raster.planes):
            labels = upright(label_images.to_labels(raster.read(index), raster.lossy), raster.orientation)
            if frame and labels.shape != frame:
                height, width = labels.shape
                raise Refused(f"it is {width}×{height} pixels, but the image's other mask is {frame[1]}×{frame[0]}")
            yield labels, raster.planes > 1 and not at


def _decode(
    files: Sequence[MaskFile], names: Mapping[int, str], by_class: Callable[[], bool], at: Position | None, frame: Frame
) -> Marks:
    maps = [file for file in files if _is_class_map(file.path)]
    found = [
        label_images.objects(label_images.on_black(labels), single, file.label, not single and by_class())
        for file in files
        if file not in maps
        for labels, stacked in _labels(file.path, frame, at)
        for single in [file.single or stacked or bool(maps)]
    ]
    outlines = [outline for marks in found for outline in marks.outlines]
    ignored = [marks.ignore for marks in found if marks.ignore]
    if maps:
        classes = next(_labels(maps[0].path, frame))[0]
        regions = label_images.by_value(classes)
        ignored.append(regions.pop(label_images.VOID, Mask.blank(frame)))
        if not found:
            outlines = [Outline(piece) for region in regions.values() for piece in label_images.pieces(region)]
        outlines = [replace(outline, label=_class_of(outline.mask, classes, names)) for outline in outlines]
    return gather(outlines, ignored)


def _class_of(mask: Mask, classes: NDArray[Any], names: Mapping[int, str]) -> str:
    values, counts = np.unique(mask.pick(classes), return_counts=True)
    value = values[np.where((values == 0) | (values == label_images.VOID), 0, counts).argmax()]
    return names.get(int(value)) or label_images.class_name(int(value))


def silhouettes(root: Path, files: Sequence[Path], strangers: Sequence[Path] = ()) -> Annotations:
    """Subfolders name the classes, if there are several."""
    classes = {
        file: next((name for name in _folders(root, file) if _key(name) not in SPLITS), DEFAULT_LABEL) for file in files
    }
    if len(set(classes.values())) == 1:
        classes = dict.fromkeys(files, DEFAULT_LABEL)
    entries = [
        Entry(name, file, partial(_shapes, file, classes[file]), lambda: None, _frame(file))
        for file in files
        for name in [file.relative_to(root).as_posix()]
    ]
    try:
        entries[0].marks()
    except InputError as error:
        unknown = f"; {strangers[0].name} is in no format that is read" if strangers else ""
        raise InputError(f"{root}: no masks or annotations found, and {error}{unknown}") from error
    return Annotations(root, "silhouettes", entries, tuple(sorted(set(classes.values()))), bare=True)


def _shapes(path: Path, label: str, frame: Frame) -> Marks:
    outlines: list[Outline] = []
    with open_raster(path) as raster:
        if (plane := raster.read(0)).alpha is None or plane.alpha.min() == plane.alpha.max():
            check_drawn(plane.colours())
    for labels, _ in _labels(path, frame):
        label_images.check_silhouettes(labels)
        found = label_images.objects(label_images.on_black(labels), label=label).outlines
        areas = sorted(outline.mask.area for outline in found)
        if len(areas) > 1 and areas[-2] < SECOND_PIECE * areas[-1]:
            found = (Outline(Mask.union([outline.mask for outline in found], frame), label),)
        outlines += found
    return Marks(tuple(outlines))
