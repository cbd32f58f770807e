"""What the page is sent: the state of the folder, a stretch of its images, and one image's objects."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

from wholeshape.analysis.measures import table
from wholeshape.core.masks import Mask
from wholeshape.core.scene import Scene, Thing
from wholeshape.formats.polygons import trace
from wholeshape.pictures.canvas import PALETTE, backdrop, jpeg
from wholeshape.web.editor import Editor, Recent, signature
from wholeshape.web.review import Review, innermost
from wholeshape.web.worker import LOWEST_SCORE
from wholeshape.web.workspace import Workspace, key_of

Json = dict[str, Any]
Order = Literal["name", "doubt"]

LONGEST_SIDE = 8192  # pixels: browsers show larger images badly or not at all
THUMBNAIL = 112
UNSURE = 0.25  # the chance of being wrong from which a result is pointed out
MEASURED = 20_000  # objects whose outlines and measures are remembered, so that an edit pays only for its own
SHOWN = ("whole_area", "whole_area_low", "whole_area_high", "visible_area", "hidden_share", "length", "width", "unit")

_measured = Recent[Json](MEASURED)


def status(editor: Editor) -> Json:
    workspace, worker = editor.workspace, editor.worker
    taught, teaching, names = worker.taught, worker.teaching, set(workspace.names.values())
    work = [work for name, work in workspace.work.copy().items() if name in names]
    counts = sum((one.counts for one in work), Counter[str]())
    model = taught and {
        "id": taught.model.fingerprint,
        "report": taught.model.report.lines,
        "seeThrough": taught.model.traits.see_through,
        "searched": len(names & {*taught.scores.copy(), *taught.failures.copy()}),
    }
    return {
        "folder": workspace.root.name,
        "changes": editor.changes,
        "images": len(names),
        "outlined": len(work),
        "finished": sum(one.finished for one in work),
        "classes": [{"name": label, "count": counts[label]} for label in workspace.settings.classes],
        "minScore": workspace.settings.min_score,
        "lowestScore": LOWEST_SCORE,
        "palette": ["#{:02x}{:02x}{:02x}".format(*colour) for colour in PALETTE],
        "teaching": teaching and teaching._asdict(),
        "loading": worker.loading,
        "error": worker.error,
        "model": model,
    }


def listing(editor: Editor, order: Order, start: int, count: int, current: str | None) -> Json:
    """`count` images from `start` on, and the place of the `current` one among all."""
    workspace, taught = editor.workspace, editor.worker.taught
    names, work = workspace.names, workspace.work
    scores, failures = (taught.scores, taught.failures) if taught else ({}, {})
    keys = list(names)

    def urgency(key: str) -> tuple[bool, bool, float]:
        name = names[key]
        return (one := work.get(name)) is not None and one.finished, name not in scores, -doubt(scores.get(name, ()))

    def described(key: str) -> Json:
        name, one = names[key], work.get(names[key])
        return {
            "key": key,
            "name": name,
            "outlined": one.counts.total() if one else 0,
            "finished": bool(one and one.finished),
            "found": sum(s >= workspace.settings.min_score for s in scores[name]) if name in scores else None,
            "unsure": sum(doubt([score]) >= UNSURE for score in scores.get(name, ())),
            "failed": name in failures,
        }

    if order == "doubt":
        keys.sort(key=urgency)
    place = keys.index(current) if current and current in names else None
    return {
        "total": len(keys),
        "start": start,
        "place": place,
        "images": [*map(described, keys[start : start + count])],
    }


def doubt(scores: Sequence[float]) -> float:
    """How many of an image's results are expected to be wrongly kept or wrongly dropped."""
    return sum(min(score, 1 - score) for score in scores)


def picture(workspace: Workspace, name: str, thumbnail: bool) -> bytes:
    shown = backdrop(workspace.read(name) if thumbnail else workspace.image(name))
    shown.thumbnail((THUMBNAIL if thumbnail else LONGEST_SIDE,) * 2)
    return jpeg(shown)


def objects(workspace: Workspace, review: Review) -> Json:
    image, sheet = review.image, review.sheet
    stamp = workspace.stamp(image.name)
    return {
        "key": key_of(image.name),
        "name": image.name,
        "stamp": stamp,
        "height": image.frame[0],
        "width": image.frame[1],
        "finished": sheet.finished,
        "objects": [
            {
                "key": key,
                "label": thing.label,
                "score": thing.score,
                "own": key in sheet.objects,
                "hiders": review.hiders[key],
                **_drawn(review, thing, stamp, image.pixel_size),
            }
            for key, thing in review.things.items()
        ],
    }


def _drawn(review: Review, thing: Thing, *context: object) -> Json:
    def measure() -> Json:
        (row,) = table(Scene(review.image, (thing,)))
        seen, hidden = thing.visible or thing.whole, thing.hidden
        paths = {"whole": _path(thing.whole), "visible": _path(thing.visible), "hidden": _path(hidden)}
        return {"row": {name: row[name] for name in SHOWN}, "box": thing.whole.box, "tag": innermost(seen), **paths}

    return _measured.get((*context, signature(thing.whole), signature(thing.visible), thing.area_interval), measure)


def _path(mask: Mask) -> str:
    """SVG path data, in which pixel (y, x) is the unit square whose corner is there."""
    rings = (ring for piece in (trace(mask) if mask else ()) for ring in piece)
    return "".join("M" + " ".join(f"{value:.8g}" for value in ring.ravel()) + "Z" for ring in rings)
