"""Outline objects by simulated clicks through the page's own requests, and time those. Prints Markdown.

    python benchmarks/clicks.py DATA -o clicked/annotations.json
    wholeshape fit clicked/annotations.json -o clicked.wsm

The simulated user takes objects at random, from each teaching image in turn, and always clicks in the middle of the
largest error. They give up on an object after PATIENCE clicks, and those clicks count too.
"""

import argparse
import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import zip_longest
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient
from PIL import Image as Pillow
from scipy import ndimage

from wholeshape import Mask
from wholeshape.formats.atomic import atomic
from wholeshape.formats.paths import relative
from wholeshape.formats.read import read_annotations
from wholeshape.web.annotations import to_coco
from wholeshape.web.app import create_app
from wholeshape.web.editor import Editor
from wholeshape.web.worker import FIRST_DRAFT
from wholeshape.web.workspace import Options, key_of

PATIENCE = 8
LARGE = (6000, 4000)
FOLDER_SIZES = (50, 5000)


@contextmanager
def served(folder: Path) -> Iterator[tuple[Editor, TestClient]]:
    with closing(Editor(folder, Options())) as editor:
        editor.configure(learn=False)
        yield editor, TestClient(create_app(editor, "token"), base_url="http://localhost/token/api/")


def timed(request, *arguments, **options) -> float:
    start = time.perf_counter()
    request(*arguments, **options).raise_for_status()
    return time.perf_counter() - start


def next_click(truth: Mask, mask: Mask) -> dict:
    clicks = []
    for error, on in ((truth - mask, True), (mask - truth, False)):
        box = error.box.grown(1)
        depth = ndimage.distance_transform_edt(error.window(box))
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        clicks.append((depth.max(), {"x": int(x) + box.left, "y": int(y) + box.top, "on": on}))
    return max(clicks, key=lambda click: click[0])[1]


def outline(editor: Editor, page: TestClient, name: str, truth: Mask, label: str, goal: float) -> tuple[float, list]:
    """The IoU reached, and each click's seconds. An outline that falls short of the goal is deleted."""
    edits, key = f"images/{key_of(name)}/edits", key_of(str(truth.box))
    mask, seconds = Mask.blank(truth.frame), []
    while mask.iou(truth) < goal and len(seconds) < PATIENCE:
        click = {"kind": "click", "key": key, "label": label, **next_click(truth, mask)}
        seconds.append(timed(page.post, edits, json=click))
        mask = editor.workspace.annotations(name, truth.frame).outline(key).mask
    if mask.iou(truth) < goal:
        page.post(edits, json={"kind": "delete", "key": key}).raise_for_status()
    return mask.iou(truth), seconds


def clicking(source: Path, folder: Path, count: int, goal: float, output: Path | None) -> None:
    entries, rng = read_annotations(source).entries, np.random.default_rng(0)
    paths = {entry.image_path.name: entry.image_path for entry in entries}
    for path in paths.values():
        shutil.copy(path, folder)
    shuffled = [[(entry.image_path.name, o) for o in rng.permutation(np.array(entry.outlines()))] for entry in entries]
    waiting = [item for turn in zip_longest(*shuffled) for item in turn if item]
    reached, abandoned, clicks, analyses = [], 0, [], []
    with served(folder) as (editor, page):
        while waiting and (missing := count - len(reached)):
            turn, waiting = sorted(waiting[:missing], key=lambda item: item[0]), waiting[missing:]
            for name, truth in turn:
                analyses.append(timed(page.post, f"images/{key_of(name)}/analyse"))
                iou, seconds = outline(editor, page, name, truth.mask, truth.label, goal)
                clicks += seconds
                reached += [iou] * (iou >= goal)
                abandoned += iou < goal
        if output:
            annotated = {relative(paths[n], output.parent): editor.workspace.stored(n) for n in editor.workspace.work}
            with atomic(output, "ascii") as file:
                json.dump(to_coco(annotated.items()), file)
    row(f"{source.parent.name}: objects outlined to IoU ≥ {goal}; given up", len(reached), abandoned)
    row("Clicks for each; mean IoU", len(clicks) / len(reached), np.mean(reached))
    row("Seconds a click: mean; median; slowest", np.mean(clicks), np.median(clicks), max(clicks))
    row("Seconds to analyse the first image, with loading; the slowest other", analyses[0], max(analyses[1:]))


def while_learning(source: Path, folder: Path, goal: float) -> None:
    """The same objects of one image are clicked at a user's pace, with the page idle and with a draft under way."""
    entry = read_annotations(source).entries[0]
    name, truths = entry.image_path.name, entry.outlines()[: 2 * FIRST_DRAFT + 2]
    for learn in (False, True):
        shutil.copy(entry.image_path, own := Path(tempfile.mkdtemp(dir=folder)))
        with served(own) as (editor, page):
            seconds = []
            for truth in truths:
                drafting = editor.worker.drafting
                taken = outline(editor, page, name, truth.mask, truth.label, goal)[1][0]
                if sum(work.counts.total() for work in editor.workspace.work.values()) > FIRST_DRAFT:
                    seconds += [taken] * (drafting == learn)
                    editor.configure(learn=learn)
                    time.sleep(1.5)
        when = "while a draft is learned" if learn else "with nothing else to do"
        row(f"Seconds for an object's first click, {when}: mean; slowest", np.mean(seconds), max(seconds))


def large_image(data: Path, folder: Path) -> None:
    """A horse photo, enlarged to 24 megapixels."""
    entry = read_annotations(data / "horses/train.json").entries[0]
    Pillow.open(entry.image_path).resize(LARGE, Pillow.Resampling.BICUBIC).save(folder / "large.jpg")
    truth = Mask.from_array(Pillow.fromarray(np.asarray(entry.outlines()[0].mask)).resize(LARGE))
    with served(folder) as (editor, page):
        first = timed(page.post, f"images/{key_of('large.jpg')}/analyse")
        iou, seconds = outline(editor, page, "large.jpg", truth, "horse", 0.85)
    row("24 megapixels: clicks; IoU", len(seconds), iou)
    row("24 megapixels: seconds to analyse; for the slowest click", first, max(seconds))


def opening(folder: Path, count: int) -> None:
    Pillow.effect_noise((320, 240), 40).save(folder / "0.png")
    for number in range(1, count):
        (folder / f"{number}.png").hardlink_to(folder / "0.png")
    start, image = time.perf_counter(), f"images/{key_of('0.png')}"
    with served(folder) as (_, page):
        started = time.perf_counter() - start
        opened = min(sum(timed(page.get, p) for p in ("status", "order", image, f"{image}/picture")) for _ in range(5))
        stroke = {"kind": "stroke", "mode": "brush", "points": [[50, 50]], "radius": 9, "label": "object"}
        edited = min(timed(page.post, f"{image}/edits", json=stroke | {"key": str(n)}) for n in range(5))
    row(f"{count:,} images: seconds to start; to open the page; to save an edit", started, opened, edited)


def row(measure: str, *values: float) -> None:
    print(f"| {measure} | {'; '.join(f'{value:.3g}' for value in values)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of suites")
    parser.add_argument("-o", "--output", type=Path, help="a COCO file for the clicked outlines")
    parser.add_argument("--suite", default="worms")
    parser.add_argument("--count", type=int, default=30, help="how many objects to outline")
    parser.add_argument("--iou", type=float, default=0.75, help="the IoU at which the user is content")
    given = parser.parse_args()
    print("| Measure | Value |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:

        def fresh() -> Path:
            return Path(tempfile.mkdtemp(dir=scratch))

        clicking(given.data / given.suite / "train.json", fresh(), given.count, given.iou, given.output)
        while_learning(given.data / given.suite / "train.json", fresh(), given.iou)
        large_image(given.data, fresh())
        for count in FOLDER_SIZES:
            opening(fresh(), count)


if __name__ == "__main__":
    main()
