import numpy as np
import pytest

from nearkin.learn import kriging
from nearkin.learn.kriging import Surface, gradients, shares

RNG = np.random.default_rng(0)
GAPS, MASSES = RNG.normal(size=(4, 7, 3)), RNG.uniform(0.5, 2, (4, 7))
SURFACE = Surface(0.3, 0.5, 0.7, np.array([0.2, 1.0, 0.5]))


def test_the_shares_are_a_gaussian_process_s_with_an_unknown_mean():
    for gaps, masses, found in zip(GAPS, MASSES, shares(GAPS, MASSES, SURFACE), strict=True):
        points = np.vstack([np.zeros(3), gaps])
        squares = np.square(points[:, None] - points).sum(axis=2)
        covariance = np.exp(-(squares**0.7)) + points * SURFACE.slopes**2 @ points.T + 1e7
        noises = 0.3 * np.exp(0.5 * (squares[0, 1:] / squares[0, 1:].mean() - 1)) / masses
        expected = np.linalg.solve(covariance[1:, 1:] + np.diag(noises), covariance[0, 1:])
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_gradients_match_finite_differences():
    values, truths, weights = RNG.normal(size=(4, 7, 2)), RNG.normal(size=(4, 2)), RNG.random(4)

    def loss(logs):
        scales, slopes, settings = np.exp(logs).reshape(3, 3)
        found = shares(GAPS * scales, MASSES, Surface(*settings * SURFACE[:3], SURFACE.slopes * slopes / scales))
        return weights @ np.square(np.einsum("qk,qko->qo", found, values) - truths).sum(axis=1) / 2

    by_scale, by = gradients(GAPS, MASSES, SURFACE, values, truths, weights)
    expected = [(loss(step) - loss(-step)) / 2e-2 for step in 1e-2 * np.eye(9)]
    assert [*by_scale, *by.slopes, *by[:3]] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("size", "width"), [(1, 1), (7, 3), (16, 40), (33, 5), (64, 16)])
@pytest.mark.parametrize("spread", [1e-4, 0.2, 30])
def test_both_fast_methods_solve_the_equations_that_are_tuned(size, width, spread):
    rng = np.random.default_rng(size)
    gaps, masses = (spread * rng.normal(size=(20, size, width))).astype(np.float32), rng.lognormal(0, 2, (20, size))
    gaps[0, 0] = 0
    surface = Surface(10 ** rng.uniform(-6, 0), 0.5, rng.uniform(0.4, 1), rng.random(width).astype(np.float32))
    expected = kriging._solved(kriging._with_query(gaps.astype(np.float64)), masses, surface).shares[:, 1:]
    for method in (kriging._compiled, kriging._in_numpy):
        found = method(gaps, masses, surface)
        np.testing.assert_allclose(found / found.sum(axis=1, keepdims=True), expected, rtol=0, atol=1e-8)
