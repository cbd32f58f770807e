"""A suite's test images laid side by side as one large image: its time, its memory, and whether its count holds."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from bench import Bench, saved, show
from processes import wholeshape

from wholeshape import Example, Image
from wholeshape.core.masks import Box
from wholeshape.formats.read import read_annotations, read_examples

FRAME = (4000, 6000)
SUITES = ("micrographs", "pebbles", "worms")
JOIN = 32  # pixels: objects that come this near to their image's edge are not compared


def mosaic(bench: Bench, names: Sequence[str]) -> None:
    rows = []
    for name in [name for name in names if name in SUITES]:
        singles = bench.first_images(bench.data / name / "test.json", bench.limit)
        images = [example.image.pixels for example in read_examples(singles)[0]]
        pixels = np.zeros((*FRAME, max(image.shape[2] for image in images)), images[0].dtype)
        places = list(_places([image.shape[:2] for image in images]))
        for index, box in places:
            pixels[box.slices] = images[index]
        joined = saved(bench.fresh("mosaic"), [Example(Image(pixels, "mosaic.png"), ())])
        for preset in bench.presets:
            model = bench.model(bench.data / name / "train.json", preset)
            apart, together = bench.fresh("singles"), bench.fresh("joined")
            wholeshape("segment", model, singles, "-o", apart)
            usage = wholeshape("segment", model, joined, "-o", together)
            alone, (found,) = _boxes(apart), _boxes(together)
            rows.append(
                {
                    "Suite": name,
                    "Preset": preset,
                    "Counted singly": sum(_inside(alone[index], Box.of(box.shape)) for index, box in places),
                    "In the mosaic": sum(_inside(found, box) for _, box in places),
                    "Seconds": usage.seconds,
                    "Peak, GB": usage.gigabytes,
                }
            )
    show(f"A mosaic of {FRAME[1]}×{FRAME[0]} pixels", rows)


def _places(frames: Sequence[tuple[int, int]]) -> Iterator[tuple[int, Box]]:
    """The images take turns, row by row, until the next would not fit."""
    top = left = bottom = 0
    for index, frame in cycle(enumerate(frames)):
        if left + frame[1] > FRAME[1]:
            top, left = bottom, 0
        box = Box.of(frame, top, left)
        if box.bottom > FRAME[0]:
            return
        yield index, box
        left, bottom = box.right, max(bottom, box.bottom)


def _boxes(output: Path) -> list[list[Box]]:
    entries = read_annotations(output / "annotations.json").entries
    return [[outline.seen.box for outline in entry.outlines()] for entry in entries]


def _inside(boxes: Sequence[Box], image: Box) -> int:
    return sum(box & image.grown(-JOIN) == box for box in boxes)
