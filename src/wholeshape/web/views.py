"""What the page is sent: the state of the folder, a stretch of its images, and one image's objects."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import starmap
from typing import Any, Literal

from wholeshape.analysis.checks import reasons
from wholeshape.analysis.measures import table
from wholeshape.core.masks import Mask
from wholeshape.core.scene import Scene, Thing
from wholeshape.formats.polygons import trace
from wholeshape.pictures.canvas import PALETTE
from wholeshape.web.editor import Editor, View, signature
from wholeshape.web.recent import Recent
from wholeshape.web.review import Review, innermost
from wholeshape.web.tally import Tally, distribution
from wholeshape.web.worker import FIRST_DRAFT, LOWEST_SHOWN
from wholeshape.web.workspace import key_of

Json = dict[str, Any]
Order = Literal["name", "doubt"]

UNSURE = 0.25  # the chance of being wrong from which a result is pointed out
MEASURED = 20_000  # objects whose outlines and measures are remembered, so that an edit pays only for its own
SHOWN = ("whole_area", "whole_area_low", "whole_area_high", "visible_area", "hidden_share", "length", "width", "unit")

_measured = Recent[Json](MEASURED)


def status(editor: Editor) -> Json:
    workspace, worker = editor.workspace, editor.worker
    taught, teaching, names, classes = worker.taught, worker.teaching, workspace.places.keys(), workspace.classes
    work = [work for name, work in workspace.work.items() if name in names]
    counts = Counter[str | None]()
    for id_, count in (item for one in work for item in one.counts.items()):
        counts[classes.names.get(id_)] += count
    model = taught and {
        "id": taught.model.fingerprint,
        "draft": taught.draft,
        "saves": taught.completes,
        "report": taught.model.report.lines,
        "seeThrough": taught.model.traits.see_through,
        "searched": len(names & {*taught.tallies.copy(), *taught.failures.copy()}),
    }
    return {
        "folder": workspace.root.name,
        "changes": editor.changes,
        "surveys": worker.surveys,
        "images": len(names),
        "outlined": len(work),
        "finished": sum(one.finished for one in work),
        "classes": [
            {
                "id": classes.id_of(name),
                "merged": [id_ for id_, own in classes.names.items() if own == name],
                "name": name,
                "count": counts[name],
            }
            for name in classes.listed
        ],
        "minScore": workspace.settings.min_score,
        "lowestScore": LOWEST_SHOWN,
        "unsure": UNSURE,
        "palette": ["#{:02x}{:02x}{:02x}".format(*colour) for colour in PALETTE],
        "teaching": teaching and teaching._asdict(),
        "learns": worker.learns,
        "learning": worker.drafting,
        "firstDraft": FIRST_DRAFT,
        "loading": worker.loading,
        "error": worker.error,
        "model": model,
    }


def ordered(editor: Editor, order: Order) -> Json:
    """The keys of all the images, and of the finished ones. A page keeps this order until it asks for another."""
    names, work, tallies = editor.workspace.names, editor.workspace.work, _tallies(editor)
    finished = {key for key, name in names.items() if name in work and work[name].finished}

    def urgency(key: str) -> tuple[bool, bool, float]:
        tally = tallies.get(names[key])
        return key in finished, tally is None, -tally.signs["doubt"] if tally else 0

    return {"keys": sorted(names, key=urgency) if order == "doubt" else list(names), "finished": sorted(finished)}


def listing(editor: Editor, keys: Sequence[str]) -> list[Json]:
    workspace, taught, tallies = editor.workspace, editor.worker.taught, _tallies(editor)
    names, min_score = workspace.names, workspace.settings.min_score
    folders = defaultdict(list)
    for name, place in workspace.places.items():
        if name in tallies:
            folders[place.file.rpartition("/")[0]].append(name)

    @cache
    def checks(folder: str) -> dict[str, list[str]]:
        return dict(zip(folders[folder], reasons([tallies[name].signs for name in folders[folder]]), strict=True))

    def described(key: str) -> Json:
        name = names[key]
        work, tally, folder = (
            workspace.work.get(name),
            tallies.get(name),
            workspace.places[name].file.rpartition("/")[0],
        )
        return {
            "key": key,
            "name": name,
            "outlined": work.counts.total() if work else 0,
            "finished": bool(work and work.finished),
            "found": tally and int((tally.scores >= min_score).sum()),
            "unsure": tally and int((abs(tally.scores - 0.5) <= 0.5 - UNSURE).sum()),
            "check": "; ".join(checks(folder)[name]) if tally else "",
            "unreadable": name in workspace.unreadable,
            "failed": bool(taught and name in taught.failures),
        }

    return [described(key) for key in keys if key in names]


def sizes(editor: Editor) -> Json:
    """The count and the size distribution of the images that have been searched so far."""
    tallies = [tally for name, tally in _tallies(editor).items() if name in editor.workspace.places]
    return {"images": len(tallies), **distribution(tallies, editor.workspace.settings.min_score)}


def _tallies(editor: Editor) -> dict[str, Tally]:
    return editor.worker.taught.tallies.copy() if editor.worker.taught else {}


def objects(editor: Editor, name: str, view: View) -> Json:
    taught = editor.worker.model(view.model) if view.results else None
    view = View(True, taught.model.fingerprint) if taught else View(False)
    review, stamp = editor.review(name, view), editor.workspace.stamp(name)
    image, annotations = review.image, review.annotations

    def described(key: str, thing: Thing) -> Json:
        drawn = _drawn(review, thing, stamp, image.pixel_size)
        final = {name: value for name, value in review.final_measures(key).items() if name in SHOWN}
        about = {"key": key, "label": thing.label, "score": thing.score, "own": key in annotations.objects}
        around = {"hiders": review.hiders[key], "overlaps": review.overlapping[key]}
        return about | around | drawn | {"row": drawn["row"] | final}

    return {
        "key": key_of(name),
        "name": name,
        "file": image.name,
        "stamp": stamp,
        "model": view.model,
        "height": image.frame[0],
        "width": image.frame[1],
        "channels": list(image.channels),
        "finished": annotations.finished,
        "objects": list(starmap(described, review.things.items())),
    }


def _drawn(review: Review, thing: Thing, *context: object) -> Json:
    def measure() -> Json:
        (row,) = table(Scene(review.image, (thing,)))
        seen, hidden = thing.visible or thing.whole, thing.hidden
        paths = {"visible": _path(thing.visible), "hidden": _path(hidden)}
        return {"row": {name: row[name] for name in SHOWN}, "box": thing.whole.box, "tag": innermost(seen), **paths}

    return _measured.get((*context, signature(thing.whole), signature(thing.visible), thing.area_interval), measure)


def _path(mask: Mask) -> str:
    """SVG path data, in which pixel (y, x) is the unit square whose corner is there."""
    rings = (ring for piece in (trace(mask) if mask else ()) for ring in piece)
    return "".join("M" + " ".join(f"{value:.8g}" for value in ring.ravel()) + "Z" for ring in rings)
