"""Which of a model's results stay out of sight, each with the key of the outline or deletion that accounts for it."""

from collections.abc import Mapping

from wholeshape.core.contract import ACCEPTED, SAME_OBJECT
from wholeshape.core.masks import Box, Mask, neighbours
from wholeshape.core.scene import Thing
from wholeshape.formats import rle
from wholeshape.web.annotations import Row

EXPLAINED = 0.7  # an opaque result is no object of its own if marked objects show over this share of it

Things = Mapping[str, Thing]


def superseded(found: Things, own: Things, rejected: Mapping[str, Row], see_through: bool) -> dict[str, str]:
    """Of the results of a model that came after the user's rulings."""
    results = {key: thing for key, thing in found.items() if key not in own and key not in rejected}
    owners = {}
    for key, near in _near({key: thing.whole.box for key, thing in results.items()}, own).items():
        thing = results[key]
        shares = {other: thing.visible.overlap(own[other].visible) / thing.visible.area for other in near}
        if (twin := _best({other: _alike(thing, own[other]) for other in near})) is not None:
            owners[key] = twin
        elif not see_through and sum(shares.values()) >= EXPLAINED:
            owners[key] = max(shares, key=shares.__getitem__)
    left = {key: thing for key, thing in results.items() if key not in owners}
    deleted = {key: rle.decode(row["mask"]) for key, row in rejected.items() if key not in found}
    for key, near in _near({key: mask.box for key, mask in deleted.items()}, left).items():
        mask, fits = deleted[key], {other: deleted[key].iou(left[other].visible) for other in near}
        if 2 * rle.decode(rejected[key]["background"]).area > mask.area:
            owners |= {other: key for other, fit in fits.items() if fit >= SAME_OBJECT}
        elif (again := _best(fits)) is not None:
            # It was a second result for an object. It must not take away the only one that this model has for that.
            others = [
                *own.values(),
                *(left[other] for other in near if other != again and left[other].score >= ACCEPTED),
            ]
            if 2 * mask.overlap(Mask.union([other.whole for other in others], mask.frame)) >= mask.area:
                owners[again] = key
    return owners


def redrawn(results: Things, drawn: Things) -> dict[str, str]:
    """An outline takes the place of the one result that it is most like."""
    near = _near({key: thing.whole.box for key, thing in drawn.items()}, results)
    twins = {key: _best({other: _alike(drawn[key], results[other]) for other in near[key]}) for key in drawn}
    return {twin: key for key, twin in twins.items() if twin is not None}


def _near(boxes: Mapping[str, Box], things: Things) -> dict[str, list[str]]:
    """For each box, the things whose own boxes meet it."""
    keys, near = list(things), neighbours([*boxes.values(), *(thing.whole.box for thing in things.values())])
    return {
        key: [keys[j - len(boxes)] for j in others if j >= len(boxes)] for key, others in zip(boxes, near, strict=False)
    }


def _alike(a: Thing, b: Thing) -> float:
    return max(a.visible.iou(b.visible), a.whole.iou(b.whole))


def _best(fits: Mapping[str, float]) -> str | None:
    return max((key for key in fits if fits[key] >= SAME_OBJECT), key=fits.__getitem__, default=None)
