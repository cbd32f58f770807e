"""Masks and results to and from plain arrays and supervision's `Detections`."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from wholeshape.core.errors import InputError
from wholeshape.core.examples import DEFAULT_LABEL, Outline
from wholeshape.core.image import Image
from wholeshape.core.masks import Belief, Frame, Mask
from wholeshape.core.scene import Scene, Thing
from wholeshape.formats import label_images
from wholeshape.formats.limits import reading
from wholeshape.formats.rasters.planes import Plane
from wholeshape.pictures.notebook import NotebookScene

Which = Literal["whole", "visible", "hidden"]


def as_outlines(masks: Any, frame: Frame | None = None) -> list[Outline]:
    """Objects from whatever a caller has, checked against the image's `frame`. Empty masks are left out.

    One height × width array is a label image, or a binary mask whose pieces are the objects. A stack (objects first)
    or a list holds arrays, `Mask`s, `Outline`s or `Thing`s, each one object unless it is itself a label image.
    """
    with reading("masks", "array, list of masks or Detections"):
        if hasattr(masks, "xyxy"):
            outlines = _detected(masks)
        elif isinstance(masks, Mask | Outline | Thing):
            outlines = _item(masks)
        elif hasattr(masks, "shape") and _is_picture(np.shape(masks), frame):
            _check(np.shape(masks)[:2], frame)
            outlines = list(label_images.objects(_labels(_array(masks))).outlines)
        else:
            outlines = [outline for item in masks for outline in _item(item)]
    for outline in outlines:
        _check(outline.mask.frame, frame or outlines[0].mask.frame)
    return [outline for outline in outlines if outline.mask]


def _is_picture(shape: tuple[int, ...], frame: Frame | None) -> bool:
    return len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3) and shape[:2] == frame != shape[1:])


def _check(shape: tuple[int, ...], frame: Frame | None) -> None:
    if frame and tuple(shape) != tuple(frame):
        raise InputError(f"masks: a mask is {shape[1]}×{shape[0]} pixels, but its image is {frame[1]}×{frame[0]}")


def _array(values: Any) -> NDArray[Any]:
    array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    if array.dtype.kind not in "buif":
        raise InputError(f"masks: expected numbers, not {type(values).__name__}")
    return array


def _labels(values: NDArray[Any]) -> NDArray[Any]:
    """Fractions are probabilities or, with values below 0, logits."""
    if values.dtype.kind == "f" and (np.nan_to_num(values) % 1).any():
        low, high = np.nanmin(values), np.nanmax(values)
        values = values > (0 if low < 0 else 0.5 if high <= 1 else high / 2)
    return label_images.to_labels(Plane(values))


def _item(item: Any) -> list[Outline]:
    if isinstance(item, Outline | Mask):
        return [item if isinstance(item, Outline) else Outline(item)]
    if isinstance(item, Thing):
        return [item.outline]
    values = _array(item)
    if values.ndim == 3 and 1 in (values.shape[0], values.shape[2]):
        values = values[0] if values.shape[0] == 1 else values[..., 0]
    if values.ndim != 2:
        raise InputError(f"masks: expected each mask as height × width, not of shape {values.shape}")
    if values.dtype == bool:
        return [Outline(Mask.from_array(values))]
    return list(label_images.objects(_labels(values), single=True).outlines)


def _detected(detections: Any) -> list[Outline]:
    count, data = len(detections), detections.data
    if count and detections.mask is None:
        raise InputError("masks: these Detections hold boxes but no outlines; masks are needed")

    def column(values: Iterable[Any] | None, default: Any) -> list[Any]:
        return [default] * count if values is None else list(values)

    labels = column(data.get("class_name", detections.class_id), DEFAULT_LABEL)
    scores, orders = column(detections.confidence, 1.0), column(data.get("order"), 0)
    visible = [None if mask is None else Mask.from_array(mask) for mask in column(data.get("visible_mask"), None)]
    return [
        Outline(
            Mask.from_array(detections.mask[i]),
            str(labels[i]),
            None if visible[i] is None else True,
            visible[i],
            int(orders[i]) or None,
            float(scores[i]),
        )
        for i in range(count)
    ]


def to_masks(scene: Scene, which: Which = "whole") -> NDArray[np.bool_]:
    """Objects × height × width, from front to back."""
    stack = np.zeros((len(scene), *scene.image.frame), bool)
    for plane, thing in zip(stack, scene, strict=True):
        mask = getattr(thing, which)
        plane[mask.box.slices] = mask.values
    return stack


def to_labels(scene: Scene) -> NDArray[Any]:
    """A label image of what shows: `scene[i]` is i + 1."""
    return label_images.paint(dict(enumerate((thing.visible for thing in scene), 1)), scene.image.frame, len(scene))


def to_scene(image: Image | NDArray[Any], masks: Any) -> Scene:
    """A scene of these masks as they are, for tables, pictures and files. `Model.complete` adds what is hidden."""
    image = image if isinstance(image, Image) else Image(image)
    outlines = sorted(as_outlines(masks, image.frame), key=lambda outline: outline.order or 0)
    return NotebookScene(image, tuple(map(to_thing, outlines)))


def to_thing(outline: Outline) -> Thing:
    whole = outline.mask | outline.seen
    hidden = whole - outline.seen
    return Thing(
        whole,
        outline.seen,
        outline.label,
        outline.score,
        outline.order,
        outline.center or whole.centroid,
        Belief(hidden.values.astype(np.float32), hidden.box, hidden.frame),
        outline.area_interval or (whole.area, whole.area),
        shape_fit=float("nan"),
    )


def to_detections(scene: Scene, labels: Iterable[str] = ()) -> Any:
    """A `supervision.Detections` of the whole shapes. Pass the model's `labels` for class ids that never change.

    Its `data` holds `class_name`, `visible_mask` and `order`, which is 0 for see-through objects.
    """
    from supervision import Detections

    names = [thing.label for thing in scene]
    classes = list(dict.fromkeys([*labels, *sorted(names)]))
    boxes = np.array([thing.whole.box for thing in scene], float).reshape(-1, 4)
    return Detections(
        xyxy=boxes[:, [1, 0, 3, 2]],
        mask=to_masks(scene),
        confidence=scene.scores,
        class_id=np.array([classes.index(name) for name in names], int),
        data={
            "class_name": np.array(names, str),
            "visible_mask": to_masks(scene, "visible"),
            "order": np.array([thing.order or 0 for thing in scene], int),
        },
    )
