"""The rows of `summary.csv`: counts and size distributions of the whole run, each subfolder and each image."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from wholeshape.analysis.distribution import Distribution, Estimate, Values, rate
from wholeshape.analysis.measures import Measurement, Row, Tally, image_label
from wholeshape.core.contract import PERCENTILES

Level = Literal["run", "folder", "image"]

ALL_CLASSES = "(all)"

_KEPT = ("edge_weight", "equivalent_diameter", "visible_equivalent_diameter", "length", "track_id")


def _with_bounds(*names: str) -> list[str]:
    return [name + end for name in names for end in ("", "_low", "_high")]


SUMMARY_COLUMNS = (
    *("level", "name", "class", "unit", "images", "count", "cut_by_edge", "sized"),
    *("area", *_with_bounds("count_per_area"), "covered_area", "covered_share"),
    *_with_bounds(*(basis + name for basis in ("", "volume_") for name in ("mean", "sd", *PERCENTILES))),
    *(f"visible_{name}" for name in PERCENTILES),
    *_with_bounds("length_mean", "length_sd"),
)


@dataclass(frozen=True)
class Sample:
    """The objects of one class, or of all, in some fields. `objects` has a row for each, with the columns `_KEPT`."""

    images: int
    area: float
    count: float
    covered: float
    objects: Values
    independent: float = 1.0
    """The share of `count` that is not a second sight of an object."""

    @classmethod
    def of(cls, area: float, tally: Tally, rows: Sequence[Row]) -> Sample:
        objects = np.array([[row.get(name, np.nan) for name in _KEPT] for row in rows], float).reshape(-1, len(_KEPT))
        return cls(1, area, tally["count"], tally["covered"], objects)

    @classmethod
    def pooled(cls, samples: Sequence[Sample]) -> Sample:
        """A track counts once, as it was in the frame of its median size among those in which it was not cut."""
        every = np.concatenate([sample.objects for sample in samples])
        objects = _each_track_once(every)
        return cls(
            sum(sample.images for sample in samples),
            sum(sample.area for sample in samples),
            sum(sample.count for sample in samples),
            sum(sample.covered for sample in samples),
            objects,
            len(objects) / len(every) if len(every) else 1.0,
        )

    def distribution(self, measure: str, by_volume: bool = False) -> Distribution:
        """Of the objects that the edge does not cut. A volume is that of a sphere of the equivalent diameter."""
        column = dict(zip(_KEPT, self.objects.T, strict=True))
        volume = column["equivalent_diameter"] ** 3 if by_volume else 1
        return Distribution.of(column[measure], column["edge_weight"] * volume)


def _each_track_once(objects: Values) -> Values:
    weight, size, *_, track = objects.T
    if np.isnan(track).all():
        return objects
    order = np.lexsort((size, weight == 0, track))
    starts = np.unique(track[order], return_index=True, equal_nan=False)[1]
    uncut = np.add.reduceat((weight[order] > 0).astype(int), starts)
    return objects[order[starts + np.maximum(uncut - 1, 0) // 2]]


@dataclass(frozen=True)
class ImageSamples:
    """What the summary keeps of one image: a few numbers for each object."""

    name: str
    unit: str
    total: Sample
    classes: Mapping[str, Sample]

    @classmethod
    def of(cls, measurement: Measurement) -> ImageSamples:
        rows, area, counts = measurement["objects"], measurement["area"], measurement["counts"]
        classes = {
            label: Sample.of(area, tally, [row for row in rows if row["class"] == label])
            for label, tally in measurement["classes"].items()
        }
        return cls(image_label(counts), counts["unit"], Sample.of(area, measurement["total"], rows), classes)

    def sample(self, label: str | None) -> Sample:
        if label is None:
            return self.total
        return self.classes.get(label) or Sample.of(self.total.area, {"count": 0, "covered": 0}, ())


@dataclass(frozen=True)
class Group:
    """One row's objects. They share a unit, so that pixels are never pooled with micrometres."""

    level: Level
    name: str
    label: str
    unit: str
    sample: Sample

    @cached_property
    def row(self) -> Row:
        sample = self.sample
        sizes, lengths = sample.distribution("equivalent_diameter"), sample.distribution("length")
        visible = sample.distribution("visible_equivalent_diameter")
        estimates = {
            "count_per_area": rate(sample.independent * sample.count, sample.independent * sample.area),
            **_statistics("", sizes),
            **_statistics("volume_", sample.distribution("equivalent_diameter", by_volume=True)),
            "length_mean": lengths.mean(),
            "length_sd": lengths.deviation(),
        }
        cells: Row = {
            "level": self.level,
            "name": self.name,
            "class": self.label,
            "unit": self.unit,
            "images": sample.images,
            "count": len(sample.objects),
            "cut_by_edge": len(sample.objects) - len(sizes),
            "sized": len(sizes),
            "area": sample.area,
            "covered_area": sample.covered,
            "covered_share": sample.covered / sample.area,
            **{f"visible_{name}": visible.percentile(share).value for name, share in PERCENTILES.items()},
        }
        for name, estimate in estimates.items():
            cells |= zip(_with_bounds(name), estimate, strict=True)
        return {column: cells[column] for column in SUMMARY_COLUMNS}


def _statistics(prefix: str, sizes: Distribution) -> dict[str, Estimate]:
    percentiles = {prefix + name: sizes.percentile(share) for name, share in PERCENTILES.items()}
    return {f"{prefix}mean": sizes.mean(), f"{prefix}sd": sizes.deviation(), **percentiles}


def groups(level: Level, name: str, images: Sequence[ImageSamples], labels: Sequence[str]) -> Iterator[Group]:
    """These images together: for each unit, all classes if there are several, and then each class."""
    by_unit = defaultdict(list)
    for image in images:
        by_unit[image.unit].append(image)
    for unit, members in by_unit.items():
        for label in labels if len(labels) == 1 else (None, *labels):
            sample = Sample.pooled([image.sample(label) for image in members])
            yield Group(level, name, ALL_CLASSES if label is None else label, unit, sample)
