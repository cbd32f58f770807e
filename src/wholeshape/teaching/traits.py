"""Conclusions about the taught objects, drawn from their outlines and pixels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from wholeshape.core.examples import Example, Outline
from wholeshape.core.masks import Mask, neighbours

CONTACT = 2  # pixels: outlines this close touch, given how roughly people draw
REAL_OVERLAP = 0.05  # of the smaller mask; less is two outlines drawn along one edge
# Between small objects even a generous line gives that much. So an overlap must also be thicker than such lines make
# it, or else this share of the thinner object.
REAL_THICKNESS = 1 / 3
WHOLE_SHARE = 0.25  # of touching pairs must really overlap for the masks to be whole
# An opaque overlap looks like one of its two objects, so it passes both in contrast about a third of the time.
SEE_THROUGH_SHARE = 0.65
FEWEST_OVERLAPS = 3
# Shapes that turn freely have a pose concentration near 1/√n, and upright ones near 1.
UPRIGHT_CONCENTRATION = 0.5
HARMONICS = np.array([2, 3, 4])  # the axis, then the three- and four-fold layout of the parts


def touching(outlines: Sequence[Outline]) -> Iterator[tuple[Outline, Outline]]:
    """Each ordered pair of outlines that overlap or abut."""
    for outline, near in zip(outlines, neighbours([o.mask.box for o in outlines], CONTACT), strict=True):
        if near:
            reach = outline.mask.grown(CONTACT)
            yield from ((outline, outlines[j]) for j in near if reach.overlap(outlines[j].mask))


def share_alone(examples: Sequence[Example]) -> float:
    """Of the objects, those that touch no other. One in a partly outlined image may touch any number."""
    touches = (len({id(first) for first, _ in touching(example.outlines)}) for example in examples)
    alone = sum(len(e.outlines) - count for e, count in zip(examples, touches, strict=True) if not e.partial)
    return alone / sum(len(example.outlines) for example in examples)


def masks_are_whole(examples: Sequence[Example]) -> bool:
    """Of the outlines that do not say: whether those that touch tend to share real area."""
    silent = ([o for o in example.outlines if o.whole is None] for example in examples)
    pairs = [(a.mask, b.mask) for outlines in silent for a, b in touching(outlines) if a.label == b.label]
    return bool(pairs) and bool(np.mean([_really_overlap(a, b) for a, b in pairs]) >= WHOLE_SHARE)


def are_see_through(examples: Sequence[Example]) -> bool:
    """See-through if overlaps mostly stand out from the background more than either object does alone."""
    verdicts = []
    for example in examples:
        pairs = [(a, b) for a, b in touching(example.outlines) if _really_overlap(a.mask, b.mask)]
        if example.image is not None and pairs:
            grey = example.image.rgb().mean(2)
            layers = np.zeros(example.frame, np.uint16)
            for outline in example.outlines:
                layers[outline.mask.box.slices] += outline.mask.values
            verdicts += [_adds_up(a, b, layers, grey) for a, b in pairs]
    known = [verdict for verdict in verdicts if verdict is not None]
    return len(known) >= 2 * FEWEST_OVERLAPS and bool(np.mean(known) >= SEE_THROUGH_SHARE)


def turn_freely(outlines: Sequence[Outline]) -> bool:
    """Whether the shapes of a class disagree on their axis and on where their parts lie, mirror images apart."""
    moments = defaultdict(list)
    for outline in outlines:
        moments[outline.label].append(_harmonics(outline.mask))
    concentrations = [_concentration(np.array(rows)) for rows in moments.values()]
    return bool(np.average(concentrations, weights=[len(rows) for rows in moments.values()]) < UPRIGHT_CONCENTRATION)


def _really_overlap(a: Mask, b: Mask) -> bool:
    shared = a & b
    if shared.area < REAL_OVERLAP * min(a.area, b.area):
        return False
    radius = _inner_radius(shared)
    return radius > 2 * CONTACT or radius > REAL_THICKNESS * min(_inner_radius(a), _inner_radius(b))


def _inner_radius(mask: Mask) -> float:
    """Of the largest disc that it holds."""
    return float(ndimage.distance_transform_edt(np.pad(mask.values, 1)).max())


def _adds_up(a: Outline, b: Outline, layers: NDArray[np.uint16], grey: NDArray[np.float32]) -> bool | None:
    """Whether the overlap has more contrast than both objects beside it. None if there is nothing to compare."""
    shared = a.mask & b.mask
    if 2 * a.seen.overlap(b.seen) < shared.area:  # the annotation itself says that one hides the other
        return False
    beside = shared.grown(max(CONTACT, round(shared.size / 2)))
    regions = [(shared, 2), (beside & a.mask, 1), (beside & b.mask, 1), ((a.mask | b.mask).grown(2 * CONTACT), 0)]
    samples = [grey[r.box.slices][r.values & (layers[r.box.slices] == depth)] for r, depth in regions]
    if not all(map(len, samples)):
        return None
    both, only_a, only_b, background = map(np.median, samples)
    sign = np.sign(only_a + only_b - 2 * background)
    return bool(sign * both > max(sign * only_a, sign * only_b))


def _harmonics(mask: Mask) -> NDArray[np.complex128]:
    """Σ zᵐ / Σ |z|ᵐ about the centroid, with z = 1 pointing down, so that a mirror image gives the conjugate."""
    rows, columns = np.nonzero(mask.values)
    powers = ((rows - rows.mean()) + 1j * (columns - columns.mean()))[:, None] ** HARMONICS
    return powers.sum(0) / np.maximum(np.abs(powers).sum(0), 1)


def _concentration(moments: NDArray[np.complex128]) -> float:
    """The mean pose's strength over the strength of the poses, as far as mirroring leaves them alone."""
    return float(np.linalg.norm(moments.real.mean(0)) / max(np.sqrt((moments.real**2).sum(1).mean()), 1e-9))
