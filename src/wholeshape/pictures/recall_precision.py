"""The recall-precision curve."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from wholeshape.analysis.evaluation.precision import Curve
from wholeshape.core.contract import ACCEPTED

SOFTWARE = "wholeshape"  # written into the file, so that a later run can tell that it may replace it
LISTED = 12  # more names than this would cover the curves


def recall_precision(curves: Mapping[str, Curve]) -> bytes:
    """A PNG file with a line for each curve, and a dot where the scores fall below 0.5."""
    figure = Figure(figsize=(5.5, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 100], [0, 100], ":", color="0.7")  # where precision equals recall
    lines = []
    for curve in curves.values():
        recall, precision = 100 * curve.recall, 100 * curve.precision
        (line,) = axes.plot([*recall[:1] * 0, *recall], [*precision[:1], *precision])
        lines.append(line)
        last = np.flatnonzero(curve.scores >= ACCEPTED)[-1:]
        axes.plot(recall[last], precision[last], "o", color=line.get_color())
    axes.set(xlim=(0, 101), ylim=(0, 101), xlabel="Recall (%)", ylabel="Precision (%)", aspect="equal")
    axes.set_title(f"Recall and precision (dots: score {ACCEPTED})")
    axes.grid(alpha=0.3)
    for text in axes.legend(lines[:LISTED], list(curves)[:LISTED], loc="lower left").get_texts():
        text.set_parse_math(False)  # a class may have a $ in its name
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=120, metadata={"Software": SOFTWARE})
    return buffer.getvalue()
