"""Many images' measurements together: their subfolders, their checks and their summary."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import PurePath

from wholeshape.analysis import checks
from wholeshape.analysis.measures import OBJECT_COLUMNS, Measurement, Row, class_counts, image_columns
from wholeshape.analysis.summary import Group, ImageSamples, groups
from wholeshape.analysis.tracks import TrackTable


@dataclass(frozen=True)
class Entry:
    """One image, with its measurement or else the reason why it has none. `path` tells its subfolder."""

    name: str
    path: PurePath
    measurement: Measurement | None = None
    error: str | None = None
    cells: Row | None = None
    """More cells for its row of `images.csv`."""


@dataclass(frozen=True)
class Study:
    """`rows` are those of `images.csv`. The two mappings hold the images that were measured, by their row's index."""

    labels: tuple[str, ...]
    rows: Sequence[Row]
    folders: dict[str, list[int]]
    samples: dict[int, ImageSamples]
    signs: dict[int, checks.Signs]
    object_columns: Sequence[str]
    tracks: Sequence[Row]
    """The rows of `tracks.csv`."""

    @classmethod
    def of(cls, entries: Iterable[Entry], labels: Sequence[str] = ()) -> Study:
        """It passes over the entries once, and keeps little of each. Classes not in `labels` follow those that are."""
        rows: list[Row] = []
        samples, signs, parents = {}, {}, defaultdict(list)
        columns, tracks = dict.fromkeys(OBJECT_COLUMNS), TrackTable()
        for at, entry in enumerate(entries):
            # Tables and reports get passed on, and should not tell where the user keeps their files.
            error = entry.error and entry.error.replace(f"{entry.path}: ", f"{entry.name}: ")
            rows.append({"image": entry.name, "error": error, **(entry.cells or {})})
            if measured := entry.measurement:
                rows[at] |= measured["counts"]
                columns |= dict.fromkeys(next(iter(measured["objects"]), ()))
                tracks.add(measured["objects"], measured["counts"]["pixel_size"])
                samples[at], signs[at] = ImageSamples.of(measured), measured["signs"]
                parents[PurePath(os.path.normpath(entry.path)).parent.parts].append(at)
        labels = tuple(dict.fromkeys([*labels, *sorted({label for s in samples.values() for label in s.classes})]))
        shared = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*parents, strict=False))))
        folders = {"/".join(parts[shared:]) or ".": members for parts, members in parents.items()}
        for members in folders.values():
            for at, reasons in zip(members, checks.reasons([signs[at] for at in members]), strict=True):
                found = (label for label, sample in samples[at].classes.items() for _ in sample.objects)
                rows[at] |= {**class_counts(found, labels), "check": "; ".join(reasons)}
        return cls(labels, rows, folders, samples, signs, list(columns), list(tracks.rows()))

    @property
    def image_columns(self) -> list[str]:
        more = (column for row in self.rows for column in row if column != "check")
        return [*dict.fromkeys([*image_columns(self.labels), "error", *more]), "check"]

    @cached_property
    def overall(self) -> list[Group]:
        return list(groups("run", "", list(self.samples.values()), self.labels))

    @cached_property
    def by_folder(self) -> list[Group]:
        """Empty if all the images lie in one folder."""
        members = {name: [self.samples[at] for at in places] for name, places in self.folders.items()}
        found = (group for name, images in members.items() for group in groups("folder", name, images, self.labels))
        return list(found) if len(members) > 1 else []

    def by_image(self) -> Iterator[Group]:
        return (group for image in self.samples.values() for group in groups("image", image.name, [image], self.labels))

    def summary(self) -> Iterator[Row]:
        """The rows of `summary.csv`."""
        return (group.row for level in (self.overall, self.by_folder, self.by_image()) for group in level)

    @cached_property
    def doubtful_first(self) -> list[int]:
        """The measured images: those to check, then the others, each by the finder's doubt."""
        return sorted(self.signs, key=lambda at: (not self.rows[at]["check"], -checks.doubt_share(self.signs[at])))

    @property
    def to_check(self) -> list[Row]:
        return [self.rows[at] for at in self.doubtful_first if self.rows[at]["check"]]
