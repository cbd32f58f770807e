"""The report's charts, as SVG whose text can be edited. Loading Matplotlib would take longer than many a batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from wholeshape.analysis.distribution import Distribution, Values
from wholeshape.analysis.summary import Group
from wholeshape.pictures.markup import render

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 420, 290, 52, 400, 30, 246
WIDE, ROW, NAME_LETTERS = 840, 20, 26  # the comparison of subfolders
TICKS = 6
WIDE_RANGE = 12  # if the largest size is this many times the median, the axis is logarithmic
FEWEST_BINS, MOST_BINS = 8, 40
CURVE_POINTS = 200


@dataclass(frozen=True)
class Axis:
    """Maps values from the first tick to the last onto places from `start` to `end`."""

    label: str
    ticks: Values
    start: float
    end: float
    logarithmic: bool = False

    @classmethod
    def up_to(cls, label: str, highest: float, start: float, end: float) -> Axis:
        least = (highest or 1) / TICKS
        steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least))
        step = steps[steps.searchsorted(least)]
        return cls(label, step * np.arange(np.ceil((highest or 1) / step) + 1), start, end)

    def places(self, values: ArrayLike) -> Values:
        scale = np.log if self.logarithmic else np.asarray
        return np.interp(scale(np.maximum(values, self.ticks[0])), scale(self.ticks[[0, -1]]), (self.start, self.end))

    def at(self, value: float) -> float:
        return round(float(self.places(value)), 1)

    @property
    def marks(self) -> list[tuple[float, str]]:
        return [(self.at(tick), f"{tick:,.10g}") for tick in self.ticks]


def histogram(group: Group) -> Markup:
    whole, visible = _sizes(group)
    x = _size_axis(whole, group.unit)
    count = int(np.clip(2 * len(whole) ** 0.4, FEWEST_BINS, MOST_BINS))
    each = max(1, round(count / (len(x.ticks) - 1)))  # so that every tick is a bin's edge
    edges = np.linspace(x.start, x.end, each * (len(x.ticks) - 1) + 1)
    heights = [100 * np.histogram(x.places(d.values), edges, weights=d.weights)[0] for d in (whole, visible)]
    y = Axis.up_to("Objects (%)", np.max(heights), BOTTOM, TOP)
    steps = [_points(edges.repeat(2), y.places(np.pad(height.repeat(2), 1))) for height in heights]
    series = [("Whole shapes", "filled", steps[0]), ("Visible parts", "visible", steps[1])]
    return _plot("Histogram of size", x, y, series)


def cumulative(group: Group) -> Markup:
    whole, visible = _sizes(group)
    x, y = _size_axis(whole, group.unit), Axis.up_to("Smaller than this (%)", 100, BOTTOM, TOP)

    def curve(sizes: Distribution) -> str:
        shares = np.linspace(0, 1, CURVE_POINTS + 1)
        return _points(x.places(np.interp(shares, sizes.shares, sizes.values)), y.places(100 * shares))

    series = [
        ("Whole shapes", "whole", curve(whole)),
        ("Visible parts", "visible", curve(visible)),
        ("Whole, by volume", "volume", curve(group.sample.distribution("equivalent_diameter", by_volume=True))),
    ]
    return _plot("Cumulative curve of size", x, y, series)


def comparison(folders: Sequence[Group], per: int) -> Markup:
    """A line for each subfolder: its count in `per` square units, and its sizes."""
    rows, unit = [group.row for group in folders], folders[0].unit
    counts = Axis.up_to(count_label(per, unit), per * max(row["count_per_area_high"] for row in rows), 190, 450)
    largest = max(row[name] or 0 for row in rows for name in ("d90", "d50_high"))
    sizes = Axis.up_to(f"Equivalent diameter ({unit}): D50, and D10 to D90", largest, 500, WIDE - 20)
    lines = [(ROW * place, _shortened(row["name"]), row) for place, row in enumerate(rows, 1)]
    bottom = ROW * (len(rows) + 1)
    return render("comparison.svg", width=WIDE, bottom=bottom, lines=lines, counts=counts, sizes=sizes, per=per)


def count_label(per: int, unit: str) -> str:
    return f"Count per {f'{per:,} ' if per > 1 else ''}{unit}²"


def _shortened(name: str) -> str:
    return name if len(name) <= NAME_LETTERS else f"…{name[1 - NAME_LETTERS :]}"


def _sizes(group: Group) -> tuple[Distribution, Distribution]:
    return group.sample.distribution("equivalent_diameter"), group.sample.distribution("visible_equivalent_diameter")


def _size_axis(sizes: Distribution, unit: str) -> Axis:
    label, smallest, largest = f"Equivalent diameter ({unit})", sizes.values[0], sizes.values[-1]
    if largest < WIDE_RANGE * np.median(sizes.values):
        return Axis.up_to(label, largest, LEFT, RIGHT)
    decades = np.arange(np.floor(np.log10(smallest)), np.ceil(np.log10(largest)) + 1)
    return Axis(label, 10**decades, LEFT, RIGHT, logarithmic=True)


def _points(xs: Values, ys: Values) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))


def _plot(title: str, x: Axis, y: Axis, series: Sequence[tuple[str, str, str]]) -> Markup:
    return render("plot.svg", title=title, width=WIDTH, height=HEIGHT, x=x, y=y, series=series)
