"""`report.html`: one file that needs no network. It shows the first of each long list, so it is small for any batch."""

import base64
import io
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, NamedTuple

from markupsafe import Markup

from wholeshape.analysis.measures import image_label
from wholeshape.analysis.study import Study
from wholeshape.analysis.summary import ALL_CLASSES, Group
from wholeshape.core.examples import DEFAULT_LABEL
from wholeshape.core.units import PIXEL
from wholeshape.pictures import charts
from wholeshape.pictures.canvas import Picture
from wholeshape.pictures.markup import render

MOST_SECTIONS, MOST_FOLDERS, MOST_OVERLAYS, MOST_SKIPPED = 12, 96, 24, 20
THUMBNAIL_SIDE, THUMBNAIL_QUALITY = 512, 70

Thumbnails = Callable[[int], bytes | None]
"""Given an image's place in the study, the `thumbnail` of its overlay. It is called for a few images only."""


@dataclass(frozen=True)
class Methods:
    """What the methods paragraph tells, besides the version and the scale."""

    command: str | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    model: str = ""
    """The name of its file."""
    preset: str = ""
    fingerprint: str = ""
    taught: Sequence[tuple[str, str]] = ()
    pretrained: bool = False
    """Pretrained networks took part, and are to be cited."""


class Report(NamedTuple):
    html: str
    charts: dict[str, str]
    """SVG files by their names."""


class _First(NamedTuple):
    shown: Sequence[Any]
    more: int

    @classmethod
    def of(cls, items: Sequence[Any], most: int) -> _First:
        return cls(items[:most], max(len(items) - most, 0))


@dataclass(frozen=True)
class _Section:
    """One class in one unit. Counts are shown `per` so many square units."""

    title: str
    group: Group
    folders: _First
    per: int
    count_label: str
    charts: dict[str, Markup]


def report(study: Study, methods: Methods, thumbnails: Thumbnails) -> Report:
    scales = _scales(study)
    groups, places = _First.of(study.overall, MOST_SECTIONS), _First.of(study.doubtful_first, MOST_OVERLAYS)
    sections = [_section(study, group, len(scales) > 1) for group in groups.shown]
    overlays = [(study.rows[at], base64.b64encode(thumbnails(at) or b"").decode()) for at in places.shown]
    html = render(
        "report.html",
        objects=sum(len(image.total.objects) for image in study.samples.values()),
        images=len(study.samples),
        to_check=len(study.to_check),
        skipped=_First.of([row for row in study.rows if row["error"]], MOST_SKIPPED),
        sections=groups._replace(shown=sections),
        overlays=places._replace(shown=[(row, Markup(picture)) for row, picture in overlays]),
        units=list(scales),
        scales=scales,
        pixels=PIXEL,
        image_label=image_label,
        methods=methods,
        version=version("wholeshape"),
    )
    files = {
        f"{name}{f'-{number}' if number > 1 else ''}.svg": str(svg)
        for number, section in enumerate(sections, 1)
        for name, svg in section.charts.items()
    }
    return Report(str(html), files)


def thumbnail(picture: Picture) -> bytes:
    """A small JPEG file. The picture itself is shrunk."""
    buffer = io.BytesIO()
    picture.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    picture.save(buffer, "JPEG", quality=THUMBNAIL_QUALITY)
    return buffer.getvalue()


def _section(study: Study, group: Group, several_units: bool) -> _Section:
    folders = _First.of([g for g in study.by_folder if (g.label, g.unit) == (group.label, group.unit)], MOST_FOLDERS)
    density = group.row["count_per_area"] or group.row["count_per_area_high"]
    per = 1000 ** max(0, math.ceil(-math.log10(density) / 3))
    drawn = {"histogram": charts.histogram, "cumulative": charts.cumulative} if group.row["sized"] else {}
    svgs = {name: draw(group) for name, draw in drawn.items()}
    if folders.shown:
        svgs["subfolders"] = charts.comparison(folders.shown, per)
    title = "All objects" if group.label in (ALL_CLASSES, DEFAULT_LABEL) else f"Class: {group.label}"
    title += f", in {group.unit}" if several_units else ""
    return _Section(title, group, folders, per, charts.count_label(per, group.unit), svgs)


def _scales(study: Study) -> dict[str, tuple[float, float]]:
    """For each unit, the smallest and the largest side of a pixel."""
    sides = defaultdict(list)
    for at in study.samples:
        sides[study.rows[at]["unit"]].append(study.rows[at]["pixel_size"])
    return {unit: (min(found), max(found)) for unit, found in sides.items()}
