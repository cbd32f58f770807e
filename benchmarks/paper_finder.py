"""Print Gorelick and Basri's experiments on the paper preset's finder as Markdown, without the layers stage.

python benchmarks/paper_finder.py DATA [--limit 20]
"""

import argparse
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

import numpy as np
from bench import show
from scipy import ndimage
from skimage.segmentation import find_boundaries
from skimage.transform import resize
from suites import EVERY_PEAK

from wholeshape.core.examples import Example, Outline
from wholeshape.core.masks import Mask
from wholeshape.evaluating import evaluate
from wholeshape.finders.shape import voting
from wholeshape.finders.shape.finder import ShapeFinder
from wholeshape.finders.shape.fitting import fit_shape_finder
from wholeshape.finders.shape.resolution import stretched
from wholeshape.formats.read import read_examples
from wholeshape.layers.ownership import settle
from wholeshape.teaching.prepare import prepare

HORSES = "horses/test.json"
RUNS = {  # name: (teaching file, truth, p(d) if it is not the usual one)
    "50 examples": ("train", HORSES, None),
    "20 examples": ("train20", HORSES, None),
    "10 examples": ("train10", HORSES, None),
    "boundary only": ("train", HORSES, (1, 0)),
    "region only": ("train", HORSES, (0, 1)),
    "herds": ("train", "horses-occluded/herds.json", None),
    "bars": ("train", "horses-occluded/bars.json", None),
}
NEAR = 0.3  # of an object's size: a peak this close to its centroid is a peak on it
DEVIATION = 5  # pixels by which Table 2 lets a boundary be off
CUTS = np.geomspace(0.004, 0.9, 25)  # each map is cut at the one of these that suits it best over the suite


def run(data: Path, name: str, limit: int | None) -> tuple[dict, dict, dict]:
    """The detection figures, Table 2's measures by row, and the overlaps of each kind of map."""
    teaching, suite, kinds = RUNS[name]
    truth = read_examples(data / suite)[0][:limit]
    results, hierarchy, maps = [], defaultdict(list), defaultdict(list)
    with mock.patch.object(voting, "KIND_WEIGHTS", np.array(kinds or voting.KIND_WEIGHTS)):
        training_set = prepare(read_examples(data / "horses" / f"{teaching}.json")[0])
        finder = fit_shape_finder(training_set, np.random.default_rng(0))
        for example in truth:
            searched = list(finder.hypothesise(example.image.rgb()))
            candidates = [candidate for *_, found in searched for candidate in found]
            parts = settle(finder.proposals(candidates, example.frame, EVERY_PEAK), see_through=False)
            outlines = (Outline(part.visible, part.label, score=part.score, center=part.center) for part in parts)
            results.append(Example(example.image, tuple(outlines)))
            if teaching == "train" and not kinds:
                for outline in example.outlines:
                    for kind, overlaps in delineations(finder, candidates, outline):
                        maps[kind].append(overlaps)
            if name == "50 examples":
                hit = evaluate([example], results[-1:])["top1"]
                for depth, level in enumerate(searched[0][0].levels):
                    row = "right" if hit else "wrong", depth + 1
                    hierarchy[row].append(table_2(level.labels, np.asarray(example.outlines[0].mask)))
    return dict(evaluate(truth, results)), hierarchy, maps


def delineations(finder: ShapeFinder, candidates: list, outline: Outline):
    """For the highest peak on an object, each map's pixels (right, wrong, missed) at each cut, over the true area."""
    frame, true = outline.mask.frame, outline.seen
    on = [
        c
        for c in candidates
        if np.hypot(*np.subtract(c.center(frame), outline.mask.centroid)) < NEAR * outline.mask.size
    ]
    if not on or not true:
        return
    best = max(on, key=lambda candidate: candidate.peak.height)
    coverage = best.hypothesis.coverage
    masks = {}
    for kind, values in {"back-projection": coverage.back_projection, "competition": coverage.top_down}.items():
        values, box = stretched(values.astype(np.float32), best.hypothesis.box, best.working, frame)
        masks[kind] = [Mask.from_crop(values > cut, box.top, box.left, frame) for cut in CUTS]
    masks["competition and own colours"] = [best.belief(frame, finder.threshold).above()]
    for kind, cut in masks.items():
        shared, areas = np.array([[mask.overlap(true), mask.area] for mask in cut]).T
        yield kind, np.array([shared, areas - shared, true.area - shared]) / true.area


def table_2(labels: np.ndarray, true: np.ndarray) -> list[float]:
    """Boundary recall and precision, the boundary inside and outside, and the leaked area (section 4.1.1)."""
    labels = resize(labels, true.shape, order=0, preserve_range=True)
    areas, inside = np.bincount(labels.ravel()), np.bincount(labels.ravel(), true.ravel())
    large = inside >= 0.1 * true.sum()
    ours = find_boundaries(np.where(((inside >= 0.9 * areas) | large)[labels], labels + 1, 0), mode="inner")
    theirs = find_boundaries(true, mode="inner")
    if not ours.any():
        return [0, 0, 0, 0, 0]
    near_ours, near_theirs = (ndimage.distance_transform_edt(~edge) <= DEVIATION for edge in (ours, theirs))
    leaking = large & (areas - inside >= 0.1 * true.sum())
    leaked = (areas - inside)[leaking].sum() / max(areas[leaking].sum(), 1)
    astray = [(side & ~near_theirs)[ours].mean() for side in (true, ~true)]
    return [near_ours[theirs].mean(), near_theirs[ours].mean(), *astray, leaked]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of suites")
    parser.add_argument("--limit", type=int, help="use at most this many images of each suite, for a trial run")
    given = parser.parse_args()
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        jobs = {name: pool.submit(run, given.data, name, given.limit) for name in RUNS}
        done = {name: job.result() for name, job in jobs.items()}

    shown = ("top1", "eer", "pixel_accuracy", "ap50", "f1")
    rows = [
        {"Run": name, **{f: f"{found[f]:.1f}" if f in found else None for f in shown}}
        for name, (found, *_) in done.items()
    ]
    show("Detection, in per cent (what shows of each object is scored against its whole shape)", rows)

    rows = []
    for (peak, depth), values in sorted(done["50 examples"][1].items()):
        means = dict(zip(("rc.", "pr.", "ib.", "ob.", "oa."), (f"{v:.2f}" for v in np.mean(values, 0)), strict=True))
        rows.append({"Highest peak": peak, "Images": len(values), "Level": depth, **means})
    show("The hierarchy on the horses, as in the paper's Table 2", rows)

    rows = []
    for suite, name in {"horses": "50 examples", "bars": "bars", "herds": "herds"}.items():
        for kind, overlaps in done[name][2].items():
            right, wrong, missed = np.moveaxis(overlaps, 1, 0)
            iou = (right / (1 + wrong)).mean(0)
            shares = {"IoU": iou, "Ghost area": wrong.mean(0), "Missed area": missed.mean(0)}
            cells = {title: f"{100 * share[iou.argmax()]:.1f}" for title, share in shares.items()}
            rows.append({"Suite": suite, "Objects": len(overlaps), "Map": kind, **cells})
    show("Delineation of the highest peak on each object, in per cent of what shows of it", rows)


if __name__ == "__main__":
    main()
