"""`evaluate`."""

import json
import os
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import wholeshape
from wholeshape.cli.options import check_writable
from wholeshape.cli.terminal import complain, progress_bars, say
from wholeshape.core.errors import InputError


def evaluate(
    truth: Path,
    result: Path,
    /,
    *,
    curve: Path | None = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
) -> None:
    """Score a result against true outlines, and draw the recall-precision curve.

    Args:
        truth: Annotations in any format that fit reads.
        result: An output folder, or annotations in any such format.
        curve: A PNG file for the curve. Without it, the curve goes into the result's folder if wholeshape made that.
        as_json: Print the figures as one JSON object.
    """
    from wholeshape.batch.folder import opened
    from wholeshape.formats.atomic import atomic
    from wholeshape.formats.outputs import CURVE, STATE

    if curve:
        if curve.suffix.lower() != ".png":
            raise InputError(f"{curve}: the curve is a PNG file, so its name must end in .png")
        check_writable(curve, "curve", _is_curve)
    with progress_bars():
        scores = wholeshape.evaluate(truth, result)
    say(json.dumps(dict(scores)) if as_json else scores)
    if scores.missing:
        complain(f"images with no result count as missed: {len(scores.missing)}, such as {scores.missing[0]}")

    home = result if result.is_dir() else result.parent
    if curve:
        with atomic(curve) as file:
            file.write(scores.picture())
    elif os.access(home / STATE, os.W_OK):
        with opened(home) as folder, folder.writing(CURVE) as draft:
            draft.write_bytes(scores.picture())
        curve = home / CURVE
    if curve and not as_json:
        say(f"Drew {curve}")


def _is_curve(path: Path) -> bool:
    from wholeshape.pictures.recall_precision import SOFTWARE

    return f"Software\0{SOFTWARE}".encode() in path.read_bytes()
