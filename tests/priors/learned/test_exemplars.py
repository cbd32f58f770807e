import numpy as np
import pytest

from wholeshape.priors.learned.exemplars import BITS, STRETCH, TEMPERATURE, _search, contradictions
from wholeshape.priors.poses import surprise
from wholeshape.priors.view import EMPTY, SEEN


def test_contradictions_count_seen_cells_outside_and_empty_cells_inside(rng):
    codes, shapes = rng.integers(4, size=(BITS, BITS)).astype(np.uint8), rng.random((9, BITS, BITS)) < 0.5
    bits = np.packbits(shapes.reshape(9, -1), axis=1, bitorder="little").view("<u8").T.copy()
    plain = ((codes == SEEN) & ~shapes | (codes == EMPTY) & shapes).sum((1, 2))
    assert np.array_equal(contradictions(codes, np.array([0.0, 0, BITS, BITS]), bits), plain)


def test_the_search_gives_each_exemplar_the_energy_of_its_box_and_more_poses_never_do_worse(rng):
    codes, shapes = rng.integers(4, size=(40, 50)).astype(np.uint8), rng.random((9, BITS * BITS)) < 0.5
    bits = np.packbits(shapes, axis=1, bitorder="little").view("<u8").T.copy()
    aspects, fills = rng.normal([[0], [-0.3]], 0.1, (2, 9)).astype(np.float32)
    seen, room, barred = np.array([10.0, 10, 25, 30]), np.array([0.0, 0, 40, 50]), np.arange(9) == 4
    given = codes, seen, room, 300.0, 20.0, 0.2, bits, aspects, fills, barred
    energies, misses, chosen, tried = _search(*given, 32)
    for k, box in enumerate(tried[chosen]):
        height, width = box[2:] - box[:2]
        miss = contradictions(codes, box, bits)[k] * height * width / BITS**2
        stretch, size = np.log(height / width) - aspects[k], np.log(np.sqrt(height * width) / 20) + fills[k]
        plain = miss / (TEMPERATURE * 300) + (stretch / STRETCH) ** 2 / 2 + surprise(size / 0.2) + 1e6 * barred[k]
        assert (energies[k], misses[k]) == pytest.approx((plain, miss), rel=1e-4)
    assert (energies <= _search(*given, 1)[0]).all()
