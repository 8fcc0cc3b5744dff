import numpy as np
import pytest

from nearkin.learn.local_fit import local_weights, robust_local_weights


@pytest.mark.parametrize("neighbours", [2, 30])
def test_the_weights_give_a_ridge_fit_s_intercept(neighbours):
    rng = np.random.default_rng(0)
    gaps, shares = rng.normal(size=(5, neighbours, 4)), rng.random((5, neighbours))
    targets, ridges = rng.normal(size=(5, neighbours)), rng.random(5)
    shares[:, 0] = 0
    weights = local_weights(gaps, shares, ridges)
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    for gap, share, target, ridge, weight in zip(gaps, shares, targets, ridges, weights, strict=True):
        design, share = np.c_[np.ones(neighbours), gap], share / share.sum()
        normal = design.T * share @ design + np.diag([0, *[ridge] * 4])
        assert weight @ target == pytest.approx(np.linalg.solve(normal, design.T * share @ target)[0])


def test_a_robust_fit_resists_a_wild_target():
    rng = np.random.default_rng(0)
    gaps, shares = rng.random((20, 60, 2)), np.ones((20, 60))
    targets = 5 + gaps @ [1, 2] + rng.normal(0, 0.01, (20, 60))
    targets[:, 0] += 30
    assert np.abs((local_weights(gaps, shares, 1e-6) * targets).sum(axis=1) - 5).max() > 1
    assert np.abs((robust_local_weights(gaps, shares, 1e-6, targets) * targets).sum(axis=1) - 5).max() < 0.05
