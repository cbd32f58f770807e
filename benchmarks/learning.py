"""A simulated user on the page, from bare images: five outlines, and then rounds in which they mend the worst errors.

    python benchmarks/learning.py DATA --suite worms

An action outlines one object by clicks, deletes one result, or finishes an image. Prints Markdown.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from clicks import outline, row, served
from fastapi.testclient import TestClient

import wholeshape
from wholeshape.core.contract import ACCEPTED, SAME_OBJECT
from wholeshape.formats.read import read_annotations
from wholeshape.web.editor import Editor, View
from wholeshape.web.worker import FIRST_DRAFT
from wholeshape.web.workspace import key_of

GOOD_ENOUGH = 0.7  # IoU


def next_model(editor: Editor, name: str) -> tuple[float, float]:
    """The seconds from now until the page has another model, and until it has its suggestions on this image."""
    before, start = editor.worker.taught, time.perf_counter()
    while editor.worker.taught is before:
        if editor.worker.error:
            raise SystemExit(editor.worker.error)
        time.sleep(0.05)
    taught = time.perf_counter() - start
    editor.review(name, View())
    return taught, time.perf_counter() - start


def act(editor: Editor, page: TestClient, name: str, waiting: list[wholeshape.Outline], truth: list) -> bool:
    """Mends the largest error, or else finishes the image and says so. Each true object is outlined at most once."""
    review, edits = editor.review(name, View()), f"images/{key_of(name)}/edits?results=true"
    shown = {key: thing.visible for key, thing in review.things.items() if thing.score >= ACCEPTED}
    missed = [o for o in waiting if all(o.seen.iou(mask) < SAME_OBJECT for mask in shown.values())]
    false = [
        k
        for k, m in shown.items()
        if k not in review.annotations.objects and all(o.seen.iou(m) < SAME_OBJECT for o in truth)
    ]
    worst_false = max(false, key=lambda key: shown[key].area, default=None)
    worst_missed = max(missed, key=lambda one: one.seen.area, default=None)
    if worst_false and (not worst_missed or shown[worst_false].area > worst_missed.seen.area):
        page.post(edits, json={"kind": "delete", "key": worst_false}).raise_for_status()
    elif worst_missed:
        waiting.remove(worst_missed)
        outline(editor, page, name, worst_missed.seen, worst_missed.label, GOOD_ENOUGH)
    else:
        page.post(edits, json={"kind": "finish", "accept": ACCEPTED}).raise_for_status()
    return not (worst_false or worst_missed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of suites")
    parser.add_argument("--suite", default="worms")
    parser.add_argument("--actions", type=int, default=60)
    parser.add_argument("--round", type=int, default=11, help="actions between two pauses")
    parser.add_argument("--limit", type=int, help="score on at most this many test images")
    parser.add_argument("--teach", action="store_true", help="end with a full teaching, and score that model")
    given = parser.parse_args()
    entries = read_annotations(given.data / given.suite / "train.json").entries
    truth = {entry.image_path.name: list(entry.outlines()) for entry in entries}
    waiting, names, pauses = {name: list(own) for name, own in truth.items()}, list(truth), []
    print("| Measure | Value |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for entry in entries:
            shutil.copy(entry.image_path, folder)
        with served(Path(folder)) as (editor, page):
            for action in range(1, given.actions + 1):
                name = names[0]
                if act(editor, page, name, waiting[name], truth[name]):
                    names.pop(0)
                outlines = sum(work.counts.total() for work in editor.workspace.work.values())
                due = action % given.round == FIRST_DRAFT % given.round if pauses else outlines >= FIRST_DRAFT
                if due or not names:
                    editor.configure(learn=True)
                    pauses.append(next_model(editor, names[0] if names else name))
                    editor.configure(learn=False)
                if not names:
                    break
            if given.teach:
                editor.worker.teach()
                next_model(editor, name)
            model = editor.worker.taught.model
    tests = read_annotations(given.data / given.suite / "test.json")
    examples = [tests.example(entry) for entry in tests.entries[: given.limit]]
    scores = wholeshape.evaluate(examples, [model.segment(example.image, 0.05) for example in examples])
    row("Seconds to the first draft; to its suggestions", *pauses[0])
    row("The same for the slowest later round", *max(pauses[1:], key=lambda pause: pause[1], default=(0, 0)))
    row("Actions; images finished; objects saved", action, len(truth) - len(names), outlines)
    row("`count_error`; `f1`; `ap`", scores["count_error"], scores["f1"], scores["ap"])


if __name__ == "__main__":
    main()
