"""Kihara et al.'s Tables 1 and 2 with the default beside them, IoU against hidden share, and timings. Prints Markdown.

    python benchmarks/layer_baselines.py DATA

A cell of the first table is the IoU of the second of two shapes / the second of three / the third of three.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from bench import show
from scipy.ndimage import gaussian_filter
from skimage.segmentation import chan_vese

from wholeshape.core.examples import Example
from wholeshape.core.image import Image
from wholeshape.core.scene import Scene
from wholeshape.core.training import STEPS, silent
from wholeshape.depth.segmentation import find_layers
from wholeshape.evaluating import evaluate
from wholeshape.formats.read import read_examples
from wholeshape.priors.boltzmann.prior import BoltzmannPrior
from wholeshape.priors.learned.prior import LearnedPrior
from wholeshape.teaching.prepare import prepare

SUITES = ("bikes", "horses", "mixed")
METHODS = {
    "no SP": (BoltzmannPrior, "no SP"),
    "SP (single)": (BoltzmannPrior, "SP (single)"),
    "SP (multi)": (BoltzmannPrior, "SP (multi)"),
    "SP (multi) without Algorithm 1": (BoltzmannPrior, "poses only"),
    "Default": (LearnedPrior, "SP (multi)"),
}
HIDDEN_SHARES = (0.05, 0.2, 0.4, 0.6, 0.8)
TIMED = 20


def milliseconds(call: Callable[[Image], object], examples: Sequence[Example]) -> float:
    call(examples[0].image)
    start = time.perf_counter()
    for example in examples:
        call(example.image)
    return 1000 * (time.perf_counter() - start) / len(examples)


def degraded(example: Example, blur: float, noise: float, rng: np.random.Generator) -> Example:
    pixels = rng.normal(gaussian_filter(example.image.pixels.astype(float), (blur, blur, 0)), noise)
    return replace(example, image=Image(pixels.round().clip(0, 255).astype(np.uint8), example.image.name))


def by_hidden_share(examples: Sequence[Example], scenes: Sequence[Scene], ious: dict[float, list[float]]) -> None:
    for example, scene in zip(examples, scenes, strict=True):
        for outline in example.outlines:
            share = 1 - outline.seen.area / outline.mask.area
            if share >= HIDDEN_SHARES[0]:
                best = max((thing.whole.iou(outline.mask) for thing in scene), default=0)
                ious[max(low for low in HIDDEN_SHARES if low <= share)].append(best)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds layers-bikes, layers-horses and layers-mixed")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("--effort", choices=STEPS, default="normal")
    parser.add_argument("--limit", type=int, help="score only the first scenes of each test")
    parser.add_argument("--paper-only", action="store_true", help="leave out the default prior")
    parser.add_argument("--noise", type=float, default=0, help="the deviation of noise to add, in grey levels")
    parser.add_argument("--blur", type=float, default=0, help="the deviation of a blur before it, in pixels")
    options = parser.parse_args()
    methods = {name: way for name, way in METHODS.items() if way[0] is BoltzmannPrior or not options.paper_only}

    tables = {name: {"Method": name} for name in methods}
    ious = {name: defaultdict(list) for name in methods}
    checks, timings = [], []
    for suite in options.suites:
        folder = options.data / f"layers-{suite}"
        training_set = prepare(read_examples(folder / "shapes")[0], options.effort)
        tests = [read_examples(folder / f"test{count}.json")[0][: options.limit] for count in (2, 3)]
        rng = np.random.default_rng(0)
        tests = [[degraded(example, options.blur, options.noise, rng) for example in test] for test in tests]
        priors, teaching = {}, {}
        for kind in dict.fromkeys(kind for kind, _ in methods.values()):
            start = time.perf_counter()
            priors[kind] = kind.fit(training_set, np.random.default_rng(0), silent)
            teaching[kind] = time.perf_counter() - start
        peer = milliseconds(lambda image: chan_vese(image.pixels[..., 0]), tests[1][:TIMED])
        for name, (kind, setting) in methods.items():
            layers = partial(find_layers, prior=priors[kind], traits=training_set.traits, setting=setting)
            results = [[layers(example.image) for example in test] for test in tests]
            two, three = map(evaluate, tests, results, strict=True)
            tables[name][suite] = f"{two['iou_layer2']:.1f} / {three['iou_layer2']:.1f} / {three['iou_layer3']:.1f}"
            for test, scenes in zip(tests, results, strict=True):
                by_hidden_share(test, scenes, ious[name])
            if setting == "SP (multi)":
                row, ours = {"Suite": suite, "Method": name}, milliseconds(layers, tests[1][:TIMED])
                keys = "iou_layer1", "order", "f1", "interval_coverage"
                checks.append(row | {key: f"{two[key]:.1f} / {three[key]:.1f}" for key in keys})
                speed = {"Scene (ms)": ours, "`chan_vese` (ms)": peer, "Times as fast": peer / ours}
                timings.append(row | {"Teaching (s)": teaching[kind]} | speed)

    show("IoU of the hidden layers", list(tables.values()))
    show("The front shape, order and intervals, on scenes of two / three", checks)
    rows = [
        {"Method": name} | {f"From {low:.0%}": 100 * float(np.mean(found[low])) for low in sorted(found)}
        for name, found in ious.items()
    ]
    show("IoU against the hidden share", rows)
    show("Time, on scenes of three", timings)


if __name__ == "__main__":
    main()
