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
from wholeshape.formats.paths import IMAGE_SUFFIXES, walk
from wholeshape.formats.records import Record, image_reference, stored_outlines
from wholeshape.formats.sidecars import Slice

Feature = dict[str, Any]

NOT_OUTLINES = {"Point": "point", "MultiPoint": "point", "LineString": "line", "MultiLineString": "line"}
DETECTIONS = ("detection", "cell")


def recognises(data: Any) -> bool:
    first = data[0] if isinstance(data, list) and data else data
    return isinstance(first, dict) and first.get("type") in ("Feature", "FeatureCollection")


def read(path: Path, files: Mapping[Path, Any]) -> Annotations:
    root = path if path.is_dir() else path.parent
    images, tally, entries = list(walk(root, IMAGE_SUFFIXES, 32 if path.is_dir() else 0)), Tally(), []
    for file, data in files.items():
        with reading(file, "GeoJSON file"):
            features = data if isinstance(data, list) else data.get("features", [data])
            about = data.get("image") if isinstance(data, dict) else None  # only our own files say
            drawings: dict[Slice | Position | None, Drawing] = defaultdict(partial(Drawing, tally))
            own = Position(**about["position"]) if about and about.get("position") else None
            detected = any(_properties(feature).get("objectType") in DETECTIONS for feature in features)
            for feature in filter(lambda feature: feature.get("geometry"), features):
                plane = feature["geometry"].get("plane") or {}
                _draw(drawings[own or Slice(int(plane.get("t", 0)), int(plane.get("z", 0)))], feature, detected)
            meant = file.parent / about["path"] if about else None
            image = meant if meant and meant.exists() else sidecars.image_of(file, images, list(files))
            key = image or meant or file
            name = key.relative_to(root).as_posix() if key.is_relative_to(root) else key.name
            stated = checked_frame(about["height"], about["width"]) if about and not image else None
            found = sidecars.entries(name, file, image, drawings or {own: Drawing(tally)})
            entries += [replace(entry, stated=stated) for entry in found]
    return Annotations(path, "GeoJSON", entries, tuple(tally.labels), tally.notes(path))


def _properties(feature: Feature) -> dict[str, Any]:
    return feature.get("properties") or {}


def _draw(drawing: Drawing, feature: Feature, detected: bool) -> None:
    """Among detections, an annotation with no class is the region in which they were sought."""
    geometry, about = feature["geometry"], _properties(feature)
    named = about.get("classification") or {}
    label = named if isinstance(named, str) else named.get("name") or ": ".join(named.get("names", ()))
    kind = about.get("objectType")
    if geometry["type"] in NOT_OUTLINES:
        drawing.skip(NOT_OUTLINES[geometry["type"]])
    elif kind in ("tile", "tmaCore") or label == "Region*" or (detected and kind == "annotation" and not label):
        drawing.skip("region")
    else:
        shapes = geometry.get("geometries", [geometry])
        pieces = [s["coordinates"] for s in shapes if s["type"] == "Polygon"]
        pieces += [piece for s in shapes if s["type"] == "MultiPolygon" for piece in s["coordinates"]]
        rings = [polygons.as_ring([point[:2] for point in ring]) for piece in pieces for ring in piece]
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
