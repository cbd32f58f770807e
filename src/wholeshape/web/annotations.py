"""The user's work on one image, and the COCO file that holds it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from wholeshape.core.errors import InputError
from wholeshape.core.examples import Example, Outline
from wholeshape.core.image import Image, Position
from wholeshape.core.masks import Frame, Mask
from wholeshape.formats import coco, rle
from wholeshape.formats.records import geometry
from wholeshape.web.classes import Classes

Row = dict[str, Any]
LINKS = ("id", "image_id", "category_id", "key")  # the fields that only tie a row into its file


@dataclass(frozen=True)
class ImageAnnotations:
    """Rows stay encoded until they are needed, so an edit touches only its own object.

    `objects` are COCO annotations, each with its `class` id and its `rank` in the order of their making. `rejected` are
    deleted results: each has the `mask` by which it is known if it is found again, and the part of that which is
    `background`. Both are by keys that never change. Until the image is `finished`, whatever is not marked is unknown.
    Once it is, each object has its `final` shape and measures, and `order` lists their keys from the front.
    """

    frame: Frame
    objects: Mapping[str, Row] = field(default_factory=dict)
    rejected: Mapping[str, Row] = field(default_factory=dict)
    finished: bool = False
    order: Sequence[str] = ()
    superseded: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By the origin of one model's results, those that stay out of sight while a key that accounts for them is here."""
    position: Position | None = None

    def __bool__(self) -> bool:
        return bool(self.objects or self.rejected or self.finished)

    @property
    def counts(self) -> Counter[str]:
        """By class id."""
        return Counter(row["class"] for row in self.objects.values())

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
        rank = max((row["rank"] for row in self.objects.values()), default=0)
        objects = dict(self.objects)
        for key, row in rows.items():
            if row is None:
                objects.pop(key, None)
            else:
                objects[key] = row | {"rank": objects[key]["rank"] if key in objects else (rank := rank + 1)}
        return replace(self, objects=objects)

    def identified(self, classes: Classes) -> ImageAnnotations:
        """With a class id in each row that has only a name."""
        rows = self.objects.items()
        return replace(
            self, objects={k: r if "class" in r else r | {"class": classes.id_of(r["name"])} for k, r in rows}
        )

    def named(self, classes: Classes) -> ImageAnnotations:
        """With today's name for each row's class."""
        rows = self.objects.items()
        return replace(self, objects={k: r | {"name": classes.names.get(r["class"], r["name"])} for k, r in rows})

    def only(self, keys: Iterable[str]) -> ImageAnnotations:
        return replace(self, objects={key: self.objects[key] for key in keys if key in self.objects}, superseded={})

    def reverted(self, before: ImageAnnotations, after: ImageAnnotations) -> ImageAnnotations:
        """Without the one edit that made `after` from `before`. Edits made since, in another tab, are kept."""
        objects = _reverted(self.objects, before.objects, after.objects)
        return replace(
            self,
            objects=dict(sorted(objects.items(), key=lambda item: item[1]["rank"])),
            rejected=_reverted(self.rejected, before.rejected, after.rejected),
            finished=self.finished if before.finished == after.finished else before.finished,
            order=before.order if self.order == after.order else self.order,
        )

    @classmethod
    def from_coco(cls, data: Row) -> ImageAnnotations:
        """Rows from release 0.2.0 have no rank, and no class id until they are `identified`."""
        (image,) = data["images"]
        labels = {row["id"]: row["name"] for row in data["categories"]}
        objects = {
            str(row.get("key", row["id"])): {
                "rank": rank,
                **{name: value for name, value in row.items() if name not in LINKS},
                "name": labels[row["category_id"]],
            }
            for rank, row in enumerate(data["annotations"], 1)
        }
        return cls(
            (image["height"], image["width"]),
            objects,
            image.get("rejected", {}),
            not image.get("partial"),
            image.get("order", ()),
            image.get("superseded", {}),
            Position(**image["position"]) if "position" in image else None,
        )


def to_coco(annotated: Iterable[tuple[str, ImageAnnotations]]) -> Row:
    """One file's content, from images' annotations with the paths of those images relative to that file."""
    images: list[Row] = []
    listed: list[Row] = []
    classes: dict[str, int] = {}
    for number, (path, annotations) in enumerate(annotated, 1):
        image: Row = {"id": number, "file_name": path, "height": annotations.frame[0], "width": annotations.frame[1]}
        image |= {"partial": not annotations.finished, "negative": annotations.finished and not annotations.objects}
        background = annotations.background()
        more = {
            "background": background and rle.encode(background),
            "position": annotations.position and annotations.position.cells,
            **{name: getattr(annotations, name) for name in ("rejected", "order", "superseded")},
        }
        images.append(image | {name: value for name, value in more.items() if value})
        for key, row in annotations.objects.items():
            category = classes.setdefault(row["name"], len(classes) + 1)
            listed.append({**dict(zip(LINKS, (len(listed) + 1, number, category, key), strict=True)), **row})
    categories = [{"id": number, "name": label} for label, number in classes.items()]
    return {"images": images, "annotations": listed, "categories": categories}


def encoded(mask: Mask, label: str, visible: Mask | None = None, **more: Any) -> Row:
    """An annotation. With `visible`, `mask` is known to be whole; without, `fit` works out which it is."""
    amodal = {} if visible is None else {"whole": True, "visible_mask": rle.encode(visible)}
    return {"name": label, **geometry(mask), "iscrowd": 0, **amodal, **more}


def decoded(row: Row, frame: Frame) -> Outline:
    (outline,) = coco.decode([row], {}, None, frame).outlines
    return outline


def without(row: Row, *names: str) -> Row:
    return {name: value for name, value in row.items() if name not in names}


def _reverted(now: Mapping[str, Row], before: Mapping[str, Row], after: Mapping[str, Row]) -> dict[str, Row]:
    changed = [key for key in {**before, **after} if before.get(key) != after.get(key)]
    if any(without(now.get(key, {}), "final") != without(after.get(key, {}), "final") for key in changed):
        raise InputError("that object has been changed since, so this step cannot be taken back")
    return {key: row for key, row in {**now, **{key: before.get(key) for key in changed}}.items() if row}
