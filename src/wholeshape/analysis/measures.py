"""What is measured in one image: its rows of `objects.csv` and `images.csv`, and its part in the summary."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, TypedDict

from wholeshape.analysis.checks import Signs, signs
from wholeshape.analysis.field import Field
from wholeshape.analysis.intensity import intensities
from wholeshape.analysis.shape import describe, equivalent_diameter
from wholeshape.core.image import Image, Position
from wholeshape.core.scene import Scene, Thing
from wholeshape.core.training import Traits
from wholeshape.core.units import PIXEL

Row = dict[str, Any]

OBJECT_COLUMNS = (
    *("image", "object", "class", "score", "order", "center_x", "center_y"),
    *("visible_area", "whole_area", "whole_area_low", "whole_area_high", "hidden_share", "touches_edge"),
    *("length", "width", "perimeter", "unit", "mean_intensity", "mean_red", "mean_green", "mean_blue", "shape_fit"),
    *("equivalent_diameter", "visible_equivalent_diameter", "feret_max", "feret_min"),
    *("ellipse_major", "ellipse_minor", "ellipse_angle", "aspect_ratio", "feret_ratio", "circularity", "solidity"),
    "edge_weight",
)
_LENGTHS = ("length", "width", "perimeter", "feret_max", "feret_min", "ellipse_major", "ellipse_minor")


class Tally(TypedDict):
    """Of some objects in a field: their count as the count per area takes it, and the area that they cover."""

    count: float
    covered: float


class Measurement(TypedDict):
    """All that the tables and the report need of one image, as plain JSON values. Areas are in the image's unit."""

    objects: list[Row]
    counts: Row
    area: float
    """Of the field: the region, or else the image."""
    total: Tally
    classes: dict[str, Tally]
    signs: Signs


def measure(scene: Scene, field: Field, traits: Traits | None = None, *, depth: bool = False) -> Measurement:
    """Measure the objects of a field. `traits` are the model's, whose taught sizes the check compares with."""
    inside, pixel = field.select(scene), _side(scene.image) ** 2

    def tally(*labels: str) -> Tally:
        count = sum(field.count_weight(thing) for thing in inside if thing.label in labels)
        return {"count": count, "covered": pixel * field.covered(thing for thing in scene if thing.label in labels)}

    labels = sorted({thing.label for thing in scene})
    classes = {label: tally(label) for label in labels}
    return {
        "objects": _rows(inside, field, depth),
        "counts": counts(inside, ()),
        "area": pixel * field.area,
        "total": classes[labels[0]] if len(labels) == 1 else tally(*labels),
        "classes": classes,
        "signs": signs(scene, traits),
    }


def table(scenes: Scene | Iterable[Scene], *, depth: bool = False) -> list[Row]:
    """A row for each object, as in `objects.csv`. `pandas.DataFrame` takes the list as it is.

    Lengths are in the image's unit and areas in its square; centres stay in pixels. If the images hold `depth`, a
    zero is a missing reading and stays out of the mean.
    """
    scenes = [scenes] if isinstance(scenes, Scene) else scenes
    return [row for scene in scenes for row in _rows(scene, Field.of(scene.image), depth)]


def image_columns(labels: Sequence[str]) -> list[str]:
    """The keys of `counts`. A model of several classes gets a count for each."""
    by_class = class_counts((), labels)
    return ["image", "objects", *by_class, "partly_hidden", "touching_edge", "width", "height", "pixel_size", "unit"]


def class_counts(found: Iterable[str], labels: Sequence[str]) -> Row:
    """The cells of `images.csv` that count each class, given the class of each object."""
    number = Counter(found)
    return {f"objects_{label}": number[label] for label in labels} if len(labels) > 1 else {}


def counts(scene: Scene, labels: Sequence[str]) -> Row:
    """The row of one image, for a model of these classes."""
    image = scene.image
    return {
        "image": image.name,
        "objects": len(scene),
        **class_counts((thing.label for thing in scene), labels),
        "partly_hidden": sum(thing.visible.area < thing.whole.area for thing in scene),
        "touching_edge": sum(map(Field.of(image).touches_edge, scene)),
        "width": image.frame[1],
        "height": image.frame[0],
        "pixel_size": _side(image),
        "unit": _unit(image),
        **({"scale_from": image.scale_source} if image.scale_source else {}),
        **(image.position.cells if image.position else {}),
    }


def image_label(row: Row) -> str:
    """The name of a row's image, with its place in a file of many planes."""
    place = {axis: row[axis] for axis in Position._fields if axis in row}
    return f"{row['image']} ({Position(**place).label})" if place else row["image"]


def _side(image: Image) -> float:
    return image.pixel_size or 1


def _unit(image: Image) -> str:
    return image.unit if image.pixel_size else PIXEL


def _rows(scene: Scene, field: Field, depth: bool) -> list[Row]:
    rows = []
    for number, thing in enumerate(scene, 1):
        row = {
            "image": scene.image.name,
            "object": number,
            "class": thing.label,
            "score": float(thing.score),
            "order": thing.order,
            "center_x": float(thing.center[0]),
            "center_y": float(thing.center[1]),
            "hidden_share": thing.hidden_share,
            "touches_edge": field.touches_edge(thing),
            "unit": _unit(scene.image),
            "shape_fit": None if math.isnan(thing.shape_fit) else float(thing.shape_fit),
            "edge_weight": field.edge_weight(thing),
            **_geometry(thing, _side(scene.image)),
            **(scene.image.position.cells if scene.image.position else {}),
            **(thing.track.cells if thing.track else {}),
            **intensities(scene.image, thing.visible, depth),
        }
        rows.append(dict.fromkeys(OBJECT_COLUMNS) | row)
    return rows


def _geometry(thing: Thing, side: float) -> Row:
    shape, (low, high) = describe(thing.whole), thing.area_interval
    whole, visible = side**2 * thing.whole.area, side**2 * thing.visible.area
    return {
        **{name: side * value if name in _LENGTHS else value for name, value in vars(shape).items()},
        "visible_area": visible,
        "whole_area": whole,
        "whole_area_low": side**2 * low,
        "whole_area_high": side**2 * high,
        "equivalent_diameter": equivalent_diameter(whole),
        "visible_equivalent_diameter": equivalent_diameter(visible),
        "aspect_ratio": shape.ellipse_major / shape.ellipse_minor,
        "feret_ratio": shape.feret_min / shape.feret_max,
    }
