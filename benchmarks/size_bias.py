"""How far D10, D50 and D90 are from the truth on generated heaps, for whole shapes and for visible parts.

    python benchmarks/size_bias.py                    the true visible masks, through `complete`
    python benchmarks/size_bias.py --through segment  the images alone, through `segment`

Each figure is that of `summary.csv`, against the same figure of the particles' true shapes. Prints Markdown.
"""

import argparse

from bench import show

import wholeshape
from wholeshape.core.contract import PERCENTILES
from wholeshape.core.training import STEPS
from wholeshape.demonstration import gallery
from wholeshape.interop import to_scene

SEED = 100  # not the demo's or the tests'
TAUGHT = {"frame": (160, 224), "objects": 50}
HEAPS = {"loose": {"objects": 80}, "dense": {"objects": 200}, "dense, of many sizes": {"objects": 200, "spread": 0.45}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--through", default="complete", choices=("complete", "segment"))
    parser.add_argument("--preset", default="default", choices=("default", "paper"))
    parser.add_argument("--effort", default="normal", choices=STEPS)
    parser.add_argument("--images", type=int, default=4, help="of each kind of heap")
    given = parser.parse_args()

    # The model learns from what shows of one small heap, as a user would outline it.
    (taught,) = gallery.heaps(1, seed=SEED, **TAUGHT)
    examples = [(taught.image, [outline.seen for outline in taught.outlines])]
    model = wholeshape.fit(examples, preset=given.preset, effort=given.effort)

    rows = []
    for number, (name, kind) in enumerate(HEAPS.items(), 1):
        heaps = gallery.heaps(given.images, seed=SEED + number, **kind)
        true = wholeshape.summary(to_scene(heap.image, heap.outlines) for heap in heaps)[0]
        found = wholeshape.summary(_scene(model, heap, given.through) for heap in heaps)[0]
        row = {"Heap": name, "Particles": true["count"], "Found": found["count"]}
        for title, prefix in ("Whole", ""), ("Visible", "visible_"):
            row |= {f"{title} {d.upper()}": f"{100 * (found[prefix + d] / true[d] - 1):+.1f}" for d in PERCENTILES}
        rows.append(row)
    show(f"Bias of size in per cent, through `{given.through}` ({given.preset} preset, {given.effort} effort)", rows)


def _scene(model: wholeshape.Model, heap: wholeshape.Example, through: str) -> wholeshape.Scene:
    if through == "segment":
        return model.segment(heap.image)
    visible = sorted((outline.seen for outline in heap.outlines), key=lambda mask: mask.box)  # hides the true order
    return model.complete(heap.image, visible)


if __name__ == "__main__":
    main()
