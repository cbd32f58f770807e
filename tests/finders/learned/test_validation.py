import numpy as np
import pytest

from wholeshape.core.training import Estimate
from wholeshape.demonstration import gallery
from wholeshape.finders.learned.holdout import split
from wholeshape.finders.learned.validation import _bias
from wholeshape.teaching.prepare import prepare
from wholeshape.teaching.report import report


def test_one_image_gives_up_a_strip_with_a_fifth_of_its_objects(rng):
    (example,) = gallery.heaps(1, seed=1, frame=(160, 224), objects=50)
    (kept,), (held,) = split([example], rng)
    assert (kept.box & held.box).empty
    counts = [sum(region.holds(outline.seen) for outline in example.outlines) for region in (kept, held)]
    assert sum(counts) == len(example.outlines)
    assert counts[1] / sum(counts) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize(("shift", "moved"), [(0, False), (-0.3, False), (-3, True), (2.5, True)])
def test_scores_are_shifted_only_if_the_count_is_far_off(shift, moved):
    odds = np.r_[np.linspace(0.2, 3, 30), np.linspace(-2.2, -0.2, 60)] + shift
    bias = _bias(odds, 30)
    assert bool(bias) == moved
    assert not moved or (odds + bias >= 0).sum() == 30


def test_the_estimate_says_what_it_could_not_check():
    def lines(estimate):
        return dict(report(prepare(gallery.scenes(1)), (), estimate).lines)

    outlined, partial = lines(Estimate(40, 36, 2, 0.8, (0.1, 0.0, -0.05))), lines(Estimate(5, 4, None, 0.8))
    assert (outlined["Count"], outlined["Sizes"]) == ("38 for 40 held-back objects (-5%)", "D10 +10%, D50 +0%, D90 -5%")
    assert partial["Count"].startswith("not checked") and partial["Sizes"].startswith("not checked")
    assert "false alarm" not in partial["Accuracy"] and "rough" in partial["Accuracy"]
