"""Accuracy and speed on the real suites, beside the peer and scikit-image's `chan_vese`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from bench import Bench, from_python, scores, show
from processes import python, wholeshape

EVERY_PEAK = 0.05  # AP and the first paper's figures use weak results too
FIGURES = {
    "segment": "count_error d10_bias d50_bias ap ap50 visible_ap f1 "
    "iou hidden_iou order interval_coverage top1 eer pixel_accuracy",
    "layers": "iou iou_layer1 iou_layer2 iou_layer3 f1 order interval_coverage",
    "complete": "iou hidden_iou area_error order interval_coverage",
}


@dataclass(frozen=True)
class Suite:
    """Paths are in the data folder. `swap` is the folder and extension of the inputs, if not the truth's images."""

    command: str
    teach: str
    truth: str
    against_peer: bool = False
    swap: tuple[str, str] | None = None

    def inputs(self, bench: Bench, count: int | None) -> Path:
        source = self.truth.replace(".json", ".visible.json") if self.command == "complete" else self.truth
        return bench.first_images(bench.data / source, count, self.swap)


SUITES = {
    "horses": Suite("segment", "horses/train.json", "horses/test.json", True),
    "horses-20": Suite("segment", "horses/train20.json", "horses/test.json"),
    "horses-10": Suite("segment", "horses/train10.json", "horses/test.json"),
    **{n: Suite("segment", "horses/train.json", f"horses-occluded/{n}.json", True) for n in ("herds", "bars")},
    **{
        n: Suite("segment", f"{n}/train.json", f"{n}/test.json", n != "cars")
        for n in ("worms", "cells", "tabletop", "balloons", "classes", "cars")
    },
    **{
        n: Suite("segment", f"{n}/train.json", f"{n}/test.json", True)
        for n in ("titania", "pebbles", "phase-cells", "nuclei", "micrographs")
    },
    **{
        f"layers-{n}-{k}": Suite("layers", f"layers-{n}/shapes", f"layers-{n}/test{k}.json")
        for n in ("bikes", "horses", "mixed")
        for k in (2, 3)
    },
    "layers-tabletop": Suite("layers", "tabletop/train.json", "tabletop/test.json", swap=("depth", ".png")),
    **{f"complete-{n}": Suite("complete", "horses/train.json", f"horses-occluded/{n}.json") for n in ("herds", "bars")},
    "complete-tabletop": Suite("complete", "tabletop/train.json", "tabletop/test.json"),
}


def accuracy(bench: Bench, names: Sequence[str]) -> None:
    for command, figures in FIGURES.items():
        rows = []
        for name, suite in [(name, SUITES[name]) for name in names if SUITES[name].command == command]:
            truth, inputs = bench.first_images(bench.data / suite.truth, bench.limit), suite.inputs(bench, bench.limit)
            for preset in bench.presets:
                model, output = bench.model(bench.data / suite.teach, preset), bench.fresh(f"{name}-{preset}")
                weak = ["--min-score", EVERY_PEAK] if command == "segment" else []
                usage, found = wholeshape(command, model, inputs, "-o", output, *weak), scores(truth, output)
                cells = {figure: f"{found[figure]:.1f}" for figure in figures.split() if figure in found}
                rows.append({"Suite": name, "Preset": preset, **dict.fromkeys(figures.split()), **cells})
                rows[-1] |= {"Teaching, s": bench.taught[model].seconds, "Run, s": usage.seconds}
                rows[-1] |= {"Peak, GB": usage.gigabytes}
        show(f"Accuracy of `{command}`, in per cent", rows)


def speed(bench: Bench, names: Sequence[str]) -> None:
    """Suites with one teaching set are timed together, right after the peer has run on them."""
    groups = defaultdict(dict)
    for name in names:
        groups[bench.data / SUITES[name].teach][name] = SUITES[name].inputs(bench, bench.timed)
    teaching, running, ratios = [], [], defaultdict(list)
    for examples, inputs in groups.items():
        peer = _peer(bench, examples, {name: path for name, path in inputs.items() if SUITES[name].against_peer})
        peer_fit = next((row["fit_s"] for row in peer.values()), None)
        for preset in bench.presets:
            model = bench.model(examples, preset)
            cost = bench.taught[model]
            teaching.append(
                {
                    "Examples": examples.relative_to(bench.data),
                    "Preset": preset,
                    "Ours, s": cost.seconds,
                    "Peer, s": peer_fit,
                    "Times as long": peer_fit and cost.seconds / peer_fit,
                    "Peak, GB": cost.gigabytes,
                }
            )
            for name, path in inputs.items():
                flat = SUITES[name].command == "layers" and not SUITES[name].swap
                ours = from_python(SUITES[name].command, model, path, *["chan_vese"] * flat)
                # The peer's time includes its files and so must ours; `chan_vese` is called on an array.
                theirs = peer[name]["s_per_image"] if name in peer else ours.get("chan_vese")
                ratio = theirs and theirs / ours["warm" if flat else "batch"]
                if name in peer:
                    ratios[preset].append(ratio)
                running.append(
                    {
                        "Suite": name,
                        "Preset": preset,
                        "Model alone": ours["warm"],
                        "With files": ours["batch"],
                        "Files alone": ours["files"],
                        "Peer": None if flat else theirs,
                        "`chan_vese`": ours.get("chan_vese"),
                        "Times as fast": ratio,
                    }
                )
    for preset, values in ratios.items():
        label = f"geometric mean of {len(values)} against the peer"
        running.append({"Suite": label, "Preset": preset, "Times as fast": geometric_mean(values)})
    show("Teaching, with start-up" + " (as measured when the models were made)" * bench.reuse, teaching)
    show(f"Seconds an image, warm, on the first {bench.timed} of each suite", running)


def _peer(bench: Bench, examples: Path, inputs: dict[str, Path]) -> dict[str, dict]:
    if not (bench.peer and inputs):
        return {}
    pairs = [path for test in inputs.values() for path in (test, test.with_name("peer.json"))]
    return dict(zip(inputs, python(bench.peer, examples, *pairs).rows, strict=True))
