"""Folders of images with their masks, Pascal VOC's folders, and folders of bare silhouettes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.errors import InputError
from wholeshape.core.examples import DEFAULT_LABEL, Outline
from wholeshape.core.masks import Frame, Mask
from wholeshape.formats import label_images
from wholeshape.formats.annotations import Annotations, Entry, Marks, counted
from wholeshape.formats.drawing import gather
from wholeshape.formats.limits import Refused, read_lines
from wholeshape.formats.paths import fold, stem, words
from wholeshape.formats.planes import upright
from wholeshape.formats.raster import open_raster

OBJECT_FOLDER, CLASS_FOLDER = "segmentationobject", "segmentationclass"
MASK_WORDS = {
    *("mask", "masks", "label", "labels", "annotation", "annotations", "gt", "truth", "groundtruth", "silhouettes"),
    *("seg", "segs", "segmentation", "segmentations", "instance", "instances", OBJECT_FOLDER, CLASS_FOLDER),
}
IMAGE_WORDS = {"image", "images", "img", "imgs", "jpegimages", "photo", "photos", "raw", "rgb"}
ROLE_WORDS = MASK_WORDS | IMAGE_WORDS | {"ground", "cp"}  # Cellpose writes a_cp_masks.png
CLASS_LISTS = ("class_names.txt", "labelmap.txt", "classes.txt")
VOC_CLASSES = (
    "background aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike person "
    "pottedplant sheep sofa train tvmonitor"
)
SHEET = 0.25  # a picture whose second piece has this share of its largest one's area holds several silhouettes


@dataclass(frozen=True)
class MaskFile:
    path: Path
    single: bool = False
    """It holds one object, in however many pieces."""
    label: str = DEFAULT_LABEL


def read(root: Path, files: Sequence[Path]) -> Annotations:
    """From all the image files in and below a folder."""
    masks = [file for file in files if any(MASK_WORDS & set(words(part)) for part in _folders(root, file))]
    pairs, strays = _pair(root, sorted(set(files) - set(masks)), masks) if masks else _pair_by_name(root, files)
    if not any(pairs.values()):
        if masks and pairs:
            raise InputError(f"{masks[0]}: no image has this mask's name, such as {next(iter(pairs)).name}")
        return silhouettes(root, files)
    names = _class_names(root) if any(map(_is_class_map, masks)) else []
    entries = [
        Entry(
            image.relative_to(root).as_posix(),
            own[0].path if own else root,
            partial(_decode, own, names),
            partial(Path, image),
            _frame(own[0].path) if own else None,
            negative=bool(own),
        )
        for image, own in pairs.items()
    ]
    notes = (f"Left out {counted(len(strays), 'mask')} with no image, such as {strays[0].name}.",) if strays else ()
    labels = names[1:] or sorted({mask.label for own in pairs.values() for mask in own})
    return Annotations(root, "Pascal VOC" if names else "images and masks", entries, tuple(labels), notes)


def _folders(root: Path, file: Path) -> tuple[str, ...]:
    return file.relative_to(root).parts[:-1]


def _key(name: str) -> tuple[str, ...]:
    """What an image's name and its mask's have in common."""
    return tuple(word for word in words(name) if word not in ROLE_WORDS)


def _pair(root: Path, images: Sequence[Path], masks: Sequence[Path]) -> tuple[dict[Path, list[MaskFile]], list[Path]]:
    """Each image's masks, and the masks that have no image."""
    index: dict[str | tuple[str, ...], list[Path]] = defaultdict(list)
    for image in images:
        index[stem(image)].append(image)
        index[_key(stem(image))].append(image)

    def places(file: Path) -> set[tuple[str, ...]]:
        return set(filter(None, map(_key, _folders(root, file))))

    pairs: dict[Path, list[MaskFile]] = {image: [] for image in images}
    strays = []
    for mask in masks:
        if fold(mask.parent.name).endswith(("visualization", "visualizations")):
            continue
        key, folders = _key(stem(mask)), _folders(root, mask)
        # The best claim first: a folder named after the image, the same name, and the name with more after it.
        own = [(name, stem(mask) != name) for name in map(fold, folders[::-1]) if name in index]
        longer = [(key[:length], True) for length in range(len(key) - 1, 0, -1)]
        claims: list[tuple[Any, bool]] = [*own, (stem(mask), False), (key, False), *longer]
        for name, single in claims:
            # An image in another subfolder is a namesake, unless no image shares the mask's.
            fitting = [image for image in index.get(name, ()) if places(image) <= places(mask)]
            if fitting:
                most = max(len(places(image)) for image in fitting)
                best = [image for image in fitting if len(places(image)) == most]
                if len(best) > 1:
                    raise InputError(f"{mask}: it could be the mask of {best[0]} or of {best[1]}")
                known = places(best[0]) | {_key(stem(best[0])), ()}
                extra = [part for part in folders if _key(part) not in known and not MASK_WORDS & set(words(part))]
                pairs[best[0]].append(MaskFile(mask, single, extra[-1] if extra else DEFAULT_LABEL))
                break
        else:
            strays.append(mask)
    return pairs, strays


def _pair_by_name(root: Path, files: Sequence[Path]) -> tuple[dict[Path, list[MaskFile]], list[Path]]:
    """With no folder of masks: a.jpg goes with a_mask.png, or else with a.png."""
    masks = [file for file in files if MASK_WORDS & set(words(stem(file)))]
    if not masks:
        photos = {(file.parent, stem(file)) for file in files if file.suffix.lower() in (".jpg", ".jpeg")}
        masks = [file for file in files if file.suffix.lower() == ".png" and (file.parent, stem(file)) in photos]
    return _pair(root, sorted(set(files) - set(masks)), masks)


def _frame(path: Path) -> Frame:
    with open_raster(path) as raster:
        return raster.frame


def _is_class_map(path: Path) -> bool:
    return CLASS_FOLDER in map(fold, path.parts[-3:-1])


def _class_names(root: Path) -> list[str]:
    """By palette index. CVAT's lines go on after a colon."""
    for name in CLASS_LISTS:
        if (root / name).is_file():
            return [line.split(":")[0] for line in read_lines(root / name) if not line.startswith("#")]
    return VOC_CLASSES.split()


def _labels(path: Path, frame: Frame) -> list[NDArray[Any]]:
    """A label image for each plane. Several planes can hold objects that overlap."""
    with open_raster(path) as raster:
        planes = [label_images.to_labels(raster.read(index), raster.lossy) for index in range(raster.planes)]
        planes = [upright(plane, raster.orientation) for plane in planes]
        for height, width in {plane.shape for plane in planes} - {frame}:
            raise Refused(f"it is {width}×{height} pixels, but the image's other mask is {frame[1]}×{frame[0]}")
    return planes


def _decode(files: Sequence[MaskFile], names: Sequence[str], frame: Frame) -> Marks:
    maps = [file for file in files if _is_class_map(file.path)]
    found = [
        label_images.objects(label_images.on_black(labels), file.single or bool(maps), file.label)
        for file in files
        if file not in maps
        for labels in _labels(file.path, frame)
    ]
    outlines = [outline for marks in found for outline in marks.outlines]
    ignored = [marks.ignore for marks in found if marks.ignore]
    if maps:
        classes = _labels(maps[0].path, frame)[0]
        regions = label_images.by_value(classes)
        ignored.append(regions.pop(label_images.VOID, Mask.blank(frame)))
        if not found:
            outlines = [Outline(piece) for region in regions.values() for piece in label_images.pieces(region)]
        outlines = [replace(outline, label=_class_of(outline.mask, classes, names)) for outline in outlines]
    return gather(outlines, ignored)


def _class_of(mask: Mask, classes: NDArray[Any], names: Sequence[str]) -> str:
    values, counts = np.unique(classes[mask.box.slices][mask.values], return_counts=True)
    value = values[np.where((values == 0) | (values == label_images.VOID), 0, counts).argmax()]
    return names[value] if 0 < value < len(names) else f"class {value}"


def silhouettes(root: Path, files: Sequence[Path]) -> Annotations:
    """Subfolders name the classes, if there are several."""
    classes = {file: next(filter(_key, _folders(root, file)), DEFAULT_LABEL) for file in files}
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
        raise InputError(f"{root}: no masks or annotations found, and {error}") from error
    return Annotations(root, "silhouettes", entries, tuple(sorted(set(classes.values()))), bare=True)


def _shapes(path: Path, label: str, frame: Frame) -> Marks:
    outlines: list[Outline] = []
    for labels in map(label_images.on_black, _labels(path, frame)):
        found = label_images.objects(labels, label=label).outlines
        areas = sorted(outline.mask.area for outline in found)
        if len(areas) > 1 and areas[-2] < SHEET * areas[-1]:
            found = (Outline(Mask.union([outline.mask for outline in found], frame), label),)
        outlines += found
    return Marks(tuple(outlines))
