"""A patch of foreground that stands alone is a candidate too.

Asked about a leaf, the decoder cannot tell a part of one plant from the whole of another that touches it, so it
answers in doubtful pieces. Whether such a patch is usually one object is learned from the examples.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from wholeshape.core.masks import Belief
from wholeshape.finders.learned.candidates import Candidate

GAP = 2  # cells of background that do not part a patch, as where a stalk is too thin to see
SUREST = 0.8  # the most quality that a patch gets, so that any good answer outranks it
RIVAL = 0.75  # of a patch's quality: a second candidate with this much makes it a crowd
SLIVER = 0.12  # of a patch's area: too little to tell two masks apart


def with_patches(
    candidates: Sequence[Candidate], foreground: NDArray[np.float32], cohesion: float, longest: int
) -> list[Candidate]:
    """Each patch takes the place of the candidates in it, unless they explain it better.

    `cohesion` is the chance that a patch is one object, and none of more than `longest` cells is.
    """
    quality = min(cohesion, SUREST)
    patches, _ = ndimage.label(ndimage.maximum_filter(foreground > 0.5, GAP + 1))
    shown, members = foreground.copy(), dict[int, list[Candidate]]()
    for candidate in candidates:
        where, mask = candidate.visible.box.slices, candidate.mask
        shown[where] = np.maximum(shown[where], candidate.visible.values)
        members.setdefault(int(np.bincount(mask.pick(patches)).argmax()), []).append(candidate)
    found, extents = members.pop(0, []), ndimage.find_objects(patches)
    for patch, inside in members.items():
        y, x = extents[patch - 1]
        belief = Belief.from_crop(shown[y, x] * (patches[y, x] == patch), y.start, x.start, foreground.shape)
        whole = Candidate(inside[0].place, belief, belief.above(), belief, quality)
        found += [whole] if max(belief.box.shape) <= longest and _outranks(whole, inside) else inside
    return found


def _outranks(patch: Candidate, inside: Sequence[Candidate]) -> bool:
    """Not if an answer is better, or the best goes on beyond the patch, or a second object is likely."""
    best, *others = sorted(inside, key=lambda candidate: -candidate.quality)
    sliver = SLIVER * patch.mask.area
    if best.quality >= patch.quality or ((best.mask | best.whole.above()) - patch.mask).area >= sliver:
        return False
    rivals = (other.mask for other in others if other.quality >= RIVAL * patch.quality)
    return all(min((rival - best.mask).area, (best.mask - rival).area) <= sliver for rival in rivals)
