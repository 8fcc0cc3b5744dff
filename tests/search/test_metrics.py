"""Each metric means what SciPy and scikit-learn mean by it."""

import numpy as np
import oracle
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances, nan_euclidean_distances

from nearkin import Index, NearkinError

RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(700, 6)) @ RNG.normal(size=(6, 6))
POINTS, QUERIES = ROWS[20:], ROWS[:20]


def assert_agrees(index, queries, matrix, k=7):
    distances, ids = index.search(queries, k)
    np.testing.assert_allclose(distances, np.sort(matrix)[:, :k], rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(distances, np.take_along_axis(matrix, ids, axis=1), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "cityblock", "chebyshev"])
def test_scipy_agrees(metric):
    assert_agrees(Index(POINTS, metric), QUERIES, cdist(QUERIES, POINTS, metric))


@pytest.mark.parametrize("p", [0.5, 1, 1.5, 2, 3, 40, np.inf])
@pytest.mark.parametrize("scale", [1, 2.0**-400, 2.0**400])
def test_minkowski(p, scale):
    distances, _ = Index(POINTS * scale, "minkowski", p=p).search(QUERIES * scale, 7)
    np.testing.assert_allclose(distances / scale, np.sort(cdist(QUERIES, POINTS, "minkowski", p=p))[:, :7], rtol=1e-9)


@pytest.mark.parametrize("given", [False, True])
def test_mahalanobis(given):
    scales = [1, 1e-9, 1e6, 1, 1, 1]
    inverse = np.linalg.inv(np.cov((ROWS if given else POINTS).T))
    options = {"inverse_covariance": inverse / np.outer(scales, scales)} if given else {}
    index = Index(POINTS * scales, "mahalanobis", **options)
    assert_agrees(index, QUERIES * scales, cdist(QUERIES, POINTS, "mahalanobis", VI=inverse))
    assert (index.search(POINTS[5:6] * scales, 1)[0] == 0).all()


def test_haversine():
    places = RNG.uniform([-np.pi / 2, -np.pi], [np.pi / 2, np.pi], (3000, 2))
    index, matrix = Index(places[20:], "haversine"), haversine_distances(places[:20], places[20:])
    assert_agrees(index, places[:20], matrix)
    assert [len(ids) for ids in index.within(places[:20], 2.5)[1]] == (matrix <= 2.5).sum(axis=1).tolist()


def test_degrees_are_refused():
    with pytest.raises(NearkinError, match="radians"):
        Index([(48, 2)], "haversine")


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
@pytest.mark.parametrize("width", [1, 31, 32, 33, 256])
def test_bits(metric, width):
    bits = RNG.random((700, width)) < 0.3
    assert_agrees(Index(bits[20:], metric), bits[:20], cdist(bits[:20], bits[20:], metric))
    others = RNG.integers(3, size=(5, width))
    oracle.assert_same(Index(bits, metric).search(others, 60), oracle.nearest(bits, others, 60, metric))


def test_missing_values():
    rows = np.where(RNG.random(ROWS.shape) < 0.4, np.nan, ROWS)
    rows[0] = np.nan
    index = Index(rows[20:300], "nan_euclidean")
    index.add(rows[300:310])
    oracle.assert_same(index.search(rows[:20], 290), oracle.nearest(rows[20:310], rows[:20], 290, "nan_euclidean"))
    assert_agrees(index, rows[:20], np.nan_to_num(nan_euclidean_distances(rows[:20], rows[20:310]), nan=np.inf))


def test_rows_at_right_angles_tie(strategy):
    points = np.c_[np.zeros(50), RNG.random((50, 9))]
    distances, ids = Index(points, "cosine").search([[1] + [0] * 9], 5)
    assert (ids == range(5)).all()
    assert (distances == 1).all()
