"""The user's work on one image, and the COCO file that holds it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from wholeshape.core.errors import InputError
from wholeshape.core.examples import Example, Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Frame, Mask
from wholeshape.formats import coco, rle
from wholeshape.formats.records import geometry

Row = dict[str, Any]
LINKS = ("id", "image_id", "category_id", "key")  # the fields that only tie a row into its file


@dataclass(frozen=True)
class ImageAnnotations:
    """Rows stay encoded until they are needed, so an edit touches only its own object.

    `objects` are COCO annotations. `rejected` are deleted results: each has the `mask` by which it is known if it is
    found again, and the part of that which is `background`. Both are by keys that never change. Until the image is
    `finished`, whatever is not marked is unknown.
    """

    frame: Frame
    objects: Mapping[str, Row] = field(default_factory=dict)
    rejected: Mapping[str, Row] = field(default_factory=dict)
    finished: bool = False

    def __bool__(self) -> bool:
        return bool(self.objects or self.rejected or self.finished)

    @property
    def counts(self) -> Counter[str]:
        return Counter(row["name"] for row in self.objects.values())

    def outline(self, key: str) -> Outline:
        return decoded(self.objects[key], self.frame)

    def outlines(self) -> dict[str, Outline]:
        return {key: self.outline(key) for key in self.objects}

    def background(self) -> Mask | None:
        """What the user has said holds no object. An outline drawn there since has the last word."""
        if not self.rejected:
            return None
        marked = Mask.union([rle.decode(row["background"]) for row in self.rejected.values()], self.frame)
        return marked - Mask.union([o.mask for o in self.outlines().values()], self.frame) or None

    def example(self, image: Image) -> Example:
        return Example(image, tuple(self.outlines().values()), partial=not self.finished, background=self.background())

    def with_objects(self, rows: Mapping[str, Row | None]) -> ImageAnnotations:
        """With these rows added or replaced. None removes one."""
        return replace(self, objects={key: row for key, row in {**self.objects, **rows}.items() if row})

    def reverted(self, before: ImageAnnotations, after: ImageAnnotations) -> ImageAnnotations:
        """Without the one edit that made `after` from `before`. Edits made since, in another tab, are kept."""
        finished = self.finished if before.finished == after.finished else before.finished
        objects = _reverted(self.objects, before.objects, after.objects)
        return ImageAnnotations(
            self.frame, objects, _reverted(self.rejected, before.rejected, after.rejected), finished
        )

    @classmethod
    def from_coco(cls, data: Row) -> ImageAnnotations:
        (image,) = data["images"]
        labels = {row["id"]: row["name"] for row in data["categories"]}
        objects = {
            str(row.get("key", row["id"])): {
                **{name: value for name, value in row.items() if name not in LINKS},
                "name": labels[row["category_id"]],
            }
            for row in data["annotations"]
        }
        return cls((image["height"], image["width"]), objects, image.get("rejected", {}), not image.get("partial"))


def to_coco(sheets: Mapping[str, ImageAnnotations]) -> Row:
    """One file's content, from sheets by the paths of their images relative to that file."""
    images: list[Row] = []
    annotations: list[Row] = []
    classes: dict[str, int] = {}
    for number, (path, sheet) in enumerate(sheets.items(), 1):
        image: Row = {"id": number, "file_name": path, "height": sheet.frame[0], "width": sheet.frame[1]}
        image |= {"partial": not sheet.finished, "negative": sheet.finished and not sheet.objects}
        if background := sheet.background():
            image["background"] = rle.encode(background)
        images.append(image | ({"rejected": sheet.rejected} if sheet.rejected else {}))
        for key, row in sheet.objects.items():
            category = classes.setdefault(row["name"], len(classes) + 1)
            annotations.append({**dict(zip(LINKS, (len(annotations) + 1, number, category, key), strict=True)), **row})
    categories = [{"id": number, "name": label} for label, number in classes.items()]
    return {"images": images, "annotations": annotations, "categories": categories}


def encoded(mask: Mask, label: str, visible: Mask | None = None, **more: Sequence[Any] | float) -> Row:
    """An annotation. With `visible`, `mask` is known to be whole; without, `fit` works out which it is."""
    amodal = {} if visible is None else {"whole": True, "visible_mask": rle.encode(visible)}
    return {"name": label, **geometry(mask), "iscrowd": 0, **amodal, **more}


def decoded(row: Row, frame: Frame) -> Outline:
    (outline,) = coco.decode([row], {}, None, frame).outlines
    return outline


def _reverted(now: Mapping[str, Row], before: Mapping[str, Row], after: Mapping[str, Row]) -> dict[str, Row]:
    changed = [key for key in {**before, **after} if before.get(key) != after.get(key)]
    if any(now.get(key) != after.get(key) for key in changed):
        raise InputError("that object has been changed since, so this step cannot be taken back")
    return {key: row for key, row in {**now, **{key: before.get(key) for key in changed}}.items() if row}
