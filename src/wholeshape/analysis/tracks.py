"""Films, and the tracks in them: which images follow each other, and the rows of `tracks.csv`."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import PurePath
from statistics import median

from wholeshape.analysis.linking import Detection, Linker
from wholeshape.analysis.measures import Row, table
from wholeshape.analysis.shape import equivalent_diameter
from wholeshape.core.image import Position
from wholeshape.core.scene import Scene, Track

TRACK_COLUMNS = (
    *("track_id", "parent_id", "class", "image", "first_frame", "last_frame", "frames_found"),
    *("path_length", "displacement", "speed", "median_area", "median_equivalent_diameter", "unit"),
)
_TIME = re.compile(r"(?<![a-z])t\d+", re.IGNORECASE)  # as in A01_t003.tif


def films(images: Sequence[tuple[PurePath, Position | None]]) -> list[Hashable]:
    """Which film each image belongs to, given its file and, if the file gave several images, its place in it.

    A file's frames are its time points or, without any, its planes. Other images form a film for each folder. Where
    their names count time as t1, t2 and so on, the rest of the name tells films apart.
    """
    timed = Counter((path.parent, _TIME.sub("", path.name)) for path, position in images if position is None)

    def film(path: PurePath, position: Position | None) -> Hashable:
        if position:
            return path, position.series, None if position.time is None else position.z
        return key if timed[key := (path.parent, _TIME.sub("", path.name))] > 1 else path.parent

    return [film(*image) for image in images]


class Tracker:
    """Takes the frames of several films, each film's in order, and numbers all their tracks from 1."""

    def __init__(self) -> None:
        ids = count(1)
        self._linkers: dict[Hashable, Linker] = defaultdict(lambda: Linker(ids))
        self._frames = Counter[Hashable]()

    def next_frame(self, film: Hashable, rows: Sequence[Row], pixel_size: float, at: Position | None) -> list[Track]:
        """The track of each row of `objects.csv`. A frame that could not be read has no rows, and still counts."""
        found = [
            Detection(
                *(row["center_x"], row["center_y"], row["whole_area"] / pixel_size**2),
                *(row["aspect_ratio"], row["class"], not row["edge_weight"]),
            )
            for row in rows
        ]
        stated = at and (at.time if at.time is not None else at.z if isinstance(at.z, int) else None)
        frame = max(stated or 0, self._frames[film])
        self._frames[film] = frame + 1
        return self._linkers[film].link(frame, found)


def track(scenes: Iterable[Scene]) -> Iterator[Scene]:
    """The scenes of a film, in order, with each object's `track`. Each series and z plane is a film."""
    tracker = Tracker()
    for scene in scenes:
        image = scene.image
        at = image.position or Position(0)
        tracks = tracker.next_frame(
            (at.series, None if at.time is None else at.z), table(scene), image.pixel_size or 1, at
        )
        yield replace(scene, things=tuple(replace(t, track=one) for t, one in zip(scene, tracks, strict=True)))


@dataclass
class _Path:
    first: Row
    last: Row
    pixel_size: float
    length: float = 0.0
    areas: list[tuple[bool, float]] = field(default_factory=list)
    """Whether the edge cut it, and its area, in each frame."""
    labels: Counter[str] = field(default_factory=Counter)


class TrackTable:
    """Gathers `tracks.csv` from the rows of `objects.csv`, frame by frame."""

    def __init__(self) -> None:
        self._paths: dict[int, _Path] = {}

    def add(self, rows: Iterable[Row], pixel_size: float) -> None:
        for row in (row for row in rows if "track_id" in row):
            path = self._paths.setdefault(row["track_id"], _Path(row, row, pixel_size))
            path.length += _distance(path.last, row)
            path.last = row
            path.areas.append((not row["edge_weight"], row["whole_area"]))
            path.labels[row["class"]] += 1

    def rows(self) -> Iterator[Row]:
        """Lengths are in the image's unit, and speed in that unit for each frame."""
        for number, path in sorted(self._paths.items()):
            span, uncut = path.last["frame"] - path.first["frame"], [area for cut, area in path.areas if not cut]
            yield {
                "track_id": number,
                "parent_id": path.first["parent_id"],
                "class": path.labels.most_common(1)[0][0],
                "image": path.first["image"],
                "first_frame": path.first["frame"],
                "last_frame": path.last["frame"],
                "frames_found": len(path.areas),
                "path_length": path.pixel_size * path.length,
                "displacement": path.pixel_size * _distance(path.first, path.last),
                "speed": path.pixel_size * path.length / span if span else None,
                "median_area": median(uncut) if uncut else None,
                "median_equivalent_diameter": median(map(equivalent_diameter, uncut)) if uncut else None,
                "unit": path.first["unit"],
            }


def _distance(a: Row, b: Row) -> float:
    return math.hypot(a["center_x"] - b["center_x"], a["center_y"] - b["center_y"])
