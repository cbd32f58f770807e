"""Speed and memory on generated inputs, which nothing was tuned to."""

import os
import time
from functools import cache
from pathlib import Path

from bench import Bench, from_python, saved, show
from processes import python, wholeshape

from wholeshape import write_report
from wholeshape.demonstration import gallery
from wholeshape.interop import to_scene

SEED = 100  # not the demo's or the tests'
SMALL = (160, 224)
INPUTS = {"small": (SMALL, 3), "large": ((1500, 2000), 10), "crowded": ((480, 640), 60)}
TENFOLD = {
    "pixels": (((480, 640), 6), ((1518, 2024), 6)),
    "objects": (((960, 1280), 15), ((960, 1280), 150)),
}
STYLES = {"segment": "photo", "layers": "depth", "complete": "photo"}
IMAGES_EACH = 3
LONG_BATCH = 5000
HEAP, REPORTED = 200, (1000, 10_000, 100_000)  # objects in one image, and in all
REPEATS = 5  # of a start-up, of which the quickest counts


@cache
def _scenes(work: Path, count: int, style: str, frame: tuple[int, int], objects: int, seed: int = SEED) -> Path:
    examples = gallery.scenes(count, seed=seed, style=style, frame=frame, objects=(objects, objects))
    return saved(work / f"{style}-{frame[1]}x{frame[0]}-{objects}-{count}", examples)


def _examples(bench: Bench) -> Path:
    return _scenes(bench.work, min(12, bench.limit or 12), "photo", SMALL, 2, SEED + 1)


def start_up(bench: Bench) -> None:
    pairs = [(wholeshape("--help").seconds, python("-c", "import numpy").seconds) for _ in range(REPEATS)]
    ours, numpy = map(min, zip(*pairs, strict=True))
    show(
        "Start-up, in seconds", [{"`wholeshape --help`": ours, "`import numpy`": numpy, "Times as long": ours / numpy}]
    )


def commands(bench: Bench) -> None:
    """Cold is a new process's first result. The command line is timed on one image, and on each further one."""
    rows = []
    for preset in bench.presets:
        model, ours = bench.model(_examples(bench), preset), from_python("fit", _examples(bench), preset, bench.effort)
        rows.append(_timings("fit", preset, "small", ours, bench.taught[model]))
        for command, style in STYLES.items():
            for name, (frame, objects) in INPUTS.items():
                scenes = _scenes(bench.work, min(IMAGES_EACH, bench.limit or IMAGES_EACH), style, frame, objects)
                usage = wholeshape(command, model, bench.first_images(scenes, 1), "-o", bench.fresh(name))
                described = f"{name}: {frame[1]}×{frame[0]}, {objects} objects"
                rows.append(_timings(command, preset, described, from_python(command, model, scenes), usage))
    show("Seconds for one image, or one teaching", rows)


def _timings(command, preset, described, ours, usage):
    return {
        "Command": command,
        "Preset": preset,
        "Input": described,
        "Python, cold": ours["cold"],
        "Python, warm": ours["warm"],
        "Command line, cold": usage.seconds,
        "Command line, warm": ours.get("batch"),
        "Peak, GB": usage.gigabytes,
    }


def scaling(bench: Bench) -> None:
    few = min(5, bench.limit or 5)
    pairs = {name: [_scenes(bench.work, 1, "photo", *case) for case in cases] for name, cases in TENFOLD.items()}
    pairs["images"] = [_scenes(bench.work, count, "photo", *INPUTS["small"]) for count in (few, 10 * few)]
    rows = []
    for preset in bench.presets:
        model = bench.model(_examples(bench), preset)
        for name, pair in pairs.items():
            counts = (few, 10 * few) if name == "images" else (1, 1)
            once, tenfold = (n * from_python("segment", model, p)["batch"] for n, p in zip(counts, pair, strict=True))
            rows.append({"Ten times the": name, "Preset": preset, "Before, s": once, "After, s": tenfold})
            rows[-1]["Times as long"] = tenfold / once
    show("Scaling of `segment`, warm", rows)


def memory(bench: Bench) -> None:
    total = min(LONG_BATCH, 10 * (bench.limit or LONG_BATCH))
    images = sorted(_scenes(bench.work, min(50, total), "photo", (96, 128), 1).parent.glob("*.png"))
    rows = []
    for count in (total // 10, total):
        folder = bench.fresh("many")
        for index in range(count):
            os.link(images[index % len(images)], folder / f"{index:05}.png")
        for preset in bench.presets:
            usage = wholeshape("segment", bench.model(_examples(bench), preset), folder, "-o", bench.fresh("many"))
            rows.append({"Images": count, "Preset": preset, "Seconds": usage.seconds, "Peak, GB": usage.gigabytes})
    show("Memory over a long batch", rows)


def report(bench: Bench) -> None:
    """From true shapes to the tables and the report, overlays included."""
    heap = gallery.heaps(1, seed=SEED, objects=HEAP)[0]
    scene, rows = to_scene(heap.image, heap.outlines), []
    for count in REPORTED:
        start = time.perf_counter()
        page = write_report([scene] * (count // HEAP), bench.fresh("report"))
        seconds, objects = time.perf_counter() - start, count // HEAP * len(scene)
        rows.append({"Objects": objects, "Seconds": seconds, "report.html, MB": page.stat().st_size / 1e6})
    show("Measures, summary and report", rows)
