import numpy as np
import pytest
from scipy import ndimage

from wholeshape.finders.shape import poisson
from wholeshape.finders.shape.boundaries import HARD, INNER, SOFT, STEPS, Level, across

Y, X = np.mgrid[-50:50, -50:50] + 0.5


def level_of(labels):
    """Sharp against segment 0, and soft elsewhere."""
    labels = labels.astype(np.int32)
    beyond = across(labels)
    return Level(labels, np.select([beyond == labels, beyond == 0], [INNER, HARD], SOFT).astype(np.uint8))


def solved(labels, **options):
    level = level_of(labels)
    return poisson.solve(level, np.arange(len(level.areas)) > 0, **options)


def test_a_disc_has_the_analytic_solution_and_a_soft_cut_changes_nothing():
    disc = np.hypot(Y, X) < 40
    whole = solved(disc)
    assert np.abs(whole - (40**2 - Y**2 - X**2) / 4)[disc].max() < 0.03 * whole.max()
    assert np.allclose(solved(disc * (1 + (X > 0))), whole, atol=0.002 * whole.max())


def test_a_piece_with_no_sharp_boundary_is_left_at_zero():
    u = solved((np.hypot(Y, X) < 40) * 1 + (np.hypot(Y, X) < 20))
    assert np.isfinite(u).all()
    assert u[50, 50] == 0 < u[50, 80]


@pytest.mark.parametrize("seed", range(3))
def test_multigrid_agrees_with_a_dense_solve(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(36, 36)), 2)
    labels = ndimage.label(np.pad(noise > -0.03, 1))[0]
    level, places = level_of(labels), np.argwhere(labels > 0)
    number = {tuple(place): n for n, place in enumerate(places)}
    matrix = np.zeros((len(places), len(places)))
    for (y, x), n in number.items():
        for (down, right), side in zip(STEPS, level.sides[:, y, x], strict=True):
            matrix[n, n] += {INNER: 1, HARD: 2, SOFT: 0}[side]
            if side == INNER:
                matrix[n, number[y + down, x + right]] = -1
    assert len(places) > poisson.COARSEST
    assert np.allclose(solved(labels, tolerance=1e-9)[labels > 0], np.linalg.solve(matrix, np.ones(len(places))))


def test_work_grows_about_as_the_area(monkeypatch):
    relax, work = poisson._relax, []
    monkeypatch.setattr(poisson, "_relax", lambda *given: work.append(len(given[-2])) or relax(*given))
    costs = []
    for side in (60, 240):
        work.clear()
        solved(np.pad(np.ones((side, side)), 1))
        costs.append(sum(work) / side**2)
    assert costs[1] < 2.5 * costs[0]  # without the coarse grids it would be 4 times


@pytest.mark.parametrize("angle", [0, 0.5, -1.1, np.pi / 2])
def test_orientation_follows_an_ellipse_even_beside_a_soft_cut(angle):
    along = (X + 1j * Y) * np.exp(-1j * angle)
    labels = (np.hypot(along.real / 45, along.imag / 12) < 1) * (1 + (along.real > 0))
    z = poisson.orientation(level_of(labels), solved(labels))
    assert (z[labels > 0] * np.exp(-2j * angle)).real.mean() > 0.93
    assert not z[labels == 0].any()
