"""How much an image is enlarged for the networks, and at which other scales it is searched."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from skimage.measure import perimeter

from wholeshape.core.contract import Proposal
from wholeshape.core.examples import Example
from wholeshape.core.image import Image
from wholeshape.finders.learned.backbones.features import PATCH
from wholeshape.finders.learned.regions import SMALLEST

THICKNESS = 40  # working pixels across the thinner objects: an outline's error counts against this, not the length
LARGEST_SCALE = 2.0  # more would only enlarge pixels, but specks are made `THICKNESS` long all the same
WINDOW = 1.7  # lengths of a longer object: it holds most of them, wherever on them the prompt is
WIDEST = 14  # patches a side of a window
LONGEST = (WIDEST - 1) * PATCH  # working pixels along the longer objects, so that they fit one
FAMILIAR = 4 / 3  # times larger or smaller than the taught sizes: objects within this need no second search
LIKELY = 0.1  # the score from which a result is more than noise
STEP = 2.5  # the zoom from one level to the next, and at most from one search to the next


@dataclass(frozen=True)
class Geometry:
    scale: float
    """Working pixels to a taught image's pixel."""
    window: int
    """Patches a side around each prompt."""
    sizes: Sequence[float]
    """The least, the median and the greatest of the taught images' usual sizes, in their pixels."""
    longest: float
    """Of the taught objects, in those pixels."""
    pixel: float | None = None
    """Their side in metres, if the images agree on it."""

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Geometry:
        shown = [example for example in examples if example.shows_objects]
        masks = [outline.mask for example in shown for outline in example.outlines]
        thickness = np.quantile([2 * m.area / max(perimeter(np.pad(m.values, 1)), 4) for m in masks], 0.25)
        length, longest = np.quantile([max(m.box.shape) for m in masks], [0.75, 1])
        scale = float(max(min(THICKNESS / thickness, LONGEST / length, LARGEST_SCALE), THICKNESS / length))
        window = int(np.clip(math.ceil(WINDOW * scale * length / PATCH), SMALLEST, WIDEST))
        usual = [_usual([outline.seen.size for outline in example.outlines]) for example in shown]
        pixels = {example.image.pixel_metres for example in shown if example.image}
        pixel = pixels.pop() if len(pixels) == 1 else None
        return cls(scale, window, np.quantile(usual, [0, 0.5, 1]).tolist(), float(longest), pixel)

    def searching_once(self) -> Geometry:
        """With every size taken for a familiar one."""
        return replace(self, sizes=[0, self.sizes[1], sys.float_info.max])

    def stated_zoom(self, image: Image) -> float:
        """What gives the image's pixels the taught size. A file's scale that is far off is a mere print setting."""
        zoom = image.pixel_metres / self.pixel if image.pixel_metres and self.pixel else 1.0
        return zoom if STEP**-2 <= zoom <= STEP**2 else 1.0

    def found_zoom(self, proposals: Sequence[Proposal], zoom: float) -> float:
        """What gives the objects found at this zoom the taught size, unless they have it nearly."""
        likely = [proposal for proposal in proposals if proposal.score >= LIKELY]
        if not likely:
            return zoom
        usual = zoom * _usual([p.belief.above().size for p in likely], [p.score for p in likely])
        least, middle, greatest = self.sizes
        if least / FAMILIAR <= usual <= greatest * FAMILIAR:
            return zoom
        return zoom * float(np.clip(middle / usual, 1 / STEP, STEP))

    @property
    def levels(self) -> list[float]:
        """The zooms at which objects too long for a window fit one."""
        count = math.ceil(math.log(self.longest * self.scale / (self.window * PATCH), STEP))
        return [STEP**-level for level in range(1, count + 1)]


def confidence(proposals: Sequence[Proposal]) -> float:
    """The mean score, weighted by area and score. It is highest at the scale that suits an image."""
    weights = [proposal.score * float(proposal.belief.values.sum()) for proposal in proposals]
    return float(np.dot(weights, [proposal.score for proposal in proposals]) / (sum(weights) + 1))


def _usual(sizes: Sequence[float], scores: Sequence[float] | float = 1.0) -> float:
    """The median, weighted by size and score, so that neither specks, doubtful pieces nor one giant decide."""
    return float(np.quantile(sizes, 0.5, weights=np.multiply(sizes, scores), method="inverted_cdf"))
