"""GeoJSON as QuPath exports and imports it: a file for each image, in pixels."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wholeshape.core.examples import Outline
from wholeshape.core.image import Position
from wholeshape.formats import polygons, sidecars
from wholeshape.formats.annotations import Annotations
from wholeshape.formats.atomic import atomic
from wholeshape.formats.drawing import IGNORE_LABELS, Drawing, Tally
from wholeshape.formats.limits import checked_frame, reading
from wholeshape.formats.polygons import Ring
from wholeshape.formats.records import Record, image_reference, stored_outlines
from wholeshape.formats.sidecars import Slice

Feature = dict[str, Any]

NOT_OUTLINES = {"Point": "point", "MultiPoint": "point", "LineString": "line", "MultiLineString": "line"}
DETECTIONS = ("detection", "cell")


def recognises(data: Any) -> bool:
    first = data[0] if isinstance(data, list) and data else data
    return isinstance(first, dict) and first.get("type") in ("Feature", "FeatureCollection")


def read(path: Path, files: Mapping[Path, Any]) -> Annotations:
    root, images = sidecars.images_near(path)
    tally, entries = Tally(), []
    for file, data in files.items():
        with reading(file, "GeoJSON file"):
            features = data if isinstance(data, list) else data.get("features", [data])
            about = data.get("image") if isinstance(data, dict) else None  # only our own files say
            drawings: dict[Slice | Position | None, Drawing] = defaultdict(partial(Drawing, tally))
            own = Position(**about["position"]) if about and about.get("position") else None
            found = (f for f in features if f.get("geometry") and _properties(f).get("objectType") in DETECTIONS)
            detected = np.reshape([rings[0].mean(0) for f in found if (rings := _rings(f["geometry"]))], (-1, 2))
            for feature in filter(lambda feature: feature.get("geometry"), features):
                plane = feature["geometry"].get("plane") or {}
                _draw(drawings[own or Slice(int(plane.get("t", 0)), int(plane.get("z", 0)))], feature, detected)
            meant = file.parent / about["path"] if about else None
            image = meant if meant and meant.exists() else sidecars.image_of(file, images, list(files))
            key = image or meant or file
            name = key.relative_to(root).as_posix() if key.is_relative_to(root) else key.name
            stated = checked_frame(about["height"], about["width"]) if about and not image else None
            own_entries = sidecars.entries(name, file, image, drawings or {own: Drawing(tally)})
            entries += [replace(entry, stated=stated) for entry in own_entries]
    return Annotations(path, "GeoJSON", entries, tuple(tally.labels), tally.notes(path))


def _properties(feature: Feature) -> dict[str, Any]:
    return feature.get("properties") or {}


def _rings(geometry: dict[str, Any]) -> list[Ring]:
    shapes = geometry.get("geometries", [geometry])
    pieces = [shape["coordinates"] for shape in shapes if shape["type"] == "Polygon"]
    pieces += [piece for shape in shapes if shape["type"] == "MultiPolygon" for piece in shape["coordinates"]]
    return [polygons.as_ring([point[:2] for point in ring]) for piece in pieces for ring in piece]


def _draw(drawing: Drawing, feature: Feature, detected: Ring) -> None:
    """`detected` holds the middles of the detections. An annotation around some is where they were sought."""
    from skimage.measure import points_in_poly

    geometry, about = feature["geometry"], _properties(feature)
    named = about.get("classification") or {}
    label = named if isinstance(named, str) else named.get("name") or ": ".join(named.get("names", ()))
    kind, rings = about.get("objectType"), _rings(geometry)
    around = kind == "annotation" and any(points_in_poly(detected, ring).any() for ring in rings)
    if geometry["type"] in NOT_OUTLINES:
        drawing.skip(NOT_OUTLINES[geometry["type"]])
    elif kind in ("tile", "tmaCore") or label == "Region*" or around:
        drawing.skip("region")
    else:
        fields = {"label": IGNORE_LABELS[0] if label == "Ignore*" else label}
        if about.get("masks") == "whole":
            numbers = about["measurements"]
            fields |= {"whole": True, "score": float(numbers["score"]), "order": int(numbers["order"]) or None}
        if len(rings) == 1 and polygons.is_box(rings[0]) and "whole" not in fields:
            drawing.rectangle(rings[0], **fields)
        else:
            drawing.polygon(polygons.join(rings) if rings else [], **fields)


def write(base: Path, record: Record) -> None:
    """Whole shapes, from the front."""
    position = record.get("position") or {}
    plane = {"c": -1, "z": 0 if position.get("z") == "max" else position.get("z", 0), "t": position.get("time", 0)}
    image = {"path": image_reference(record, base.parent), "height": record["height"], "width": record["width"]}
    features = [_feature(outline, number, plane) for number, outline in enumerate(stored_outlines(record), 1)]
    with atomic(f"{base}.geojson", "ascii") as file:
        json.dump({"type": "FeatureCollection", "image": image | {"position": position}, "features": features}, file)


def _feature(outline: Outline, number: int, plane: dict[str, int]) -> Feature:
    pieces = [[np.vstack([ring, ring[:1]]).tolist() for ring in piece] for piece in polygons.trace(outline.mask)]
    shape = {"type": "MultiPolygon", "coordinates": pieces}
    if len(pieces) == 1:
        shape = {"type": "Polygon", "coordinates": pieces[0]}
    properties = {
        "objectType": "annotation",
        "name": str(number),
        "classification": {"name": outline.label},
        "measurements": {"score": outline.score, "order": outline.order or 0},
        "masks": "whole",
    }
    return {"type": "Feature", "geometry": {**shape, "plane": plane}, "properties": properties}
