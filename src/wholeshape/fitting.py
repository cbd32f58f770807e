"""`fit`: from examples to a model."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from wholeshape.core.errors import InputError
from wholeshape.core.examples import Example, Outline
from wholeshape.core.image import ChannelChoice
from wholeshape.core.masks import Mask
from wholeshape.core.training import Effort, Progress, silent
from wholeshape.formats.images import PathLike, PlaneChoice, Reading, as_image
from wholeshape.formats.read import read_examples
from wholeshape.interop import as_outlines
from wholeshape.model import Model
from wholeshape.presets import Preset, teach_stages
from wholeshape.teaching.prepare import MaskKind, prepare
from wholeshape.teaching.report import Report, conclusions, report


def fit(
    examples: PathLike | Iterable[Any],
    *,
    preset: Preset = "default",
    effort: Effort = "normal",
    seed: int = 0,
    start: Model | None = None,
    masks: MaskKind | None = None,
    see_through: bool | None = None,
    rotate: bool | None = None,
    size: tuple[float, float] | None = None,
    partial: bool = False,
    channel: ChannelChoice = None,
    plane: PlaneChoice = None,
    weights: PathLike | None = None,
    device: str | None = None,
    progress: Progress = silent,
    concluded: Callable[[Report], None] = lambda report: None,
) -> Model:
    """Teach a model. `model.report` says what was read and concluded.

    `examples` is an annotation file or a folder, or an iterable whose items are each an (image, masks) pair, a bare
    silhouette as an array, or an `Example`. `masks`, `see_through`, `rotate` and `size` (the least and greatest square
    root of an area, in pixels) are worked out from the examples unless given. With `partial`, unmarked pixels are
    unknown rather than background. `channel` and `plane` choose within many-channel files and stacks, and the
    model remembers them.
    The default finder carries on from that of `start`, an earlier model of the same classes, in place of starting anew.
    `weights` is a folder of pretrained weights, and `device` a torch device name. `concluded` is given the first
    part of the report before the long work starts.
    """
    _check_choice("preset", preset, get_args(Preset))
    _check_choice("effort", effort, get_args(Effort))
    _check_choice("masks", masks, (None, *get_args(MaskKind)))
    if seed < 0:
        raise InputError(f"seed: expected 0 or more, not {seed}")
    notes: Sequence[str] = ()
    if isinstance(examples, str | os.PathLike):
        examples, notes = read_examples(Path(examples), channel=channel, plane=plane)
    given = [_as_example(item, Reading(channel, plane)) for item in examples]
    reading = Reading(channel, plane, any(example.image and example.image.channel_files for example in given))
    training_set = prepare(
        given, effort, masks=masks, see_through=see_through, rotate=rotate, size=size, partial=partial
    )
    concluded(conclusions(training_set, notes))
    finder, prior, estimate = teach_stages(
        preset, training_set, seed, weights, device, progress, (start.finder, start.prior) if start else None
    )
    return Model(preset, training_set.traits, finder, prior, report(training_set, notes, estimate), reading)


def _check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise InputError(f"{name}: expected one of {', '.join(map(repr, choices))}, not {value!r}")


def _as_example(item: Any, reading: Reading) -> Example:
    if isinstance(item, Example):
        return replace(item, image=item.image and item.image.showing(reading.channel))
    if isinstance(item, tuple | list) and len(item) == 2:
        image = as_image(item[0], reading)
        return Example(image, tuple(as_outlines(item[1], image.frame)))
    if np.ndim(item) != 2:
        raise InputError("examples: each must be an (image, masks) pair, a 2-D silhouette or an Example")
    return Example(None, (Outline(Mask.from_array(item)),))
