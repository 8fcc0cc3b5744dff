import numpy as np
import pytest

from nearkin.forecast.local_fit import local_weights


@pytest.mark.parametrize("neighbours", [2, 30])
def test_the_weights_give_a_ridge_fit_s_intercept(neighbours):
    rng = np.random.default_rng(0)
    gaps, shares = rng.normal(size=(5, neighbours, 4)), rng.random((5, neighbours))
    targets, queries, ridge = rng.normal(size=(5, neighbours)), rng.normal(size=(5, 4)), 0.3
    shares[:, 0] = 0
    weights = local_weights(gaps + queries[:, None], queries, shares, ridge)
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    for gap, share, target, weight in zip(gaps, shares, targets, weights, strict=True):
        design, share = np.c_[np.ones(neighbours), gap], share / share.sum()
        normal = design.T * share @ design + np.diag([0, *[ridge] * 4])
        assert weight @ target == pytest.approx(np.linalg.solve(normal, design.T * share @ target)[0])
