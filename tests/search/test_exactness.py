"""Every strategy gives the oracle's ids, and its distances to the last bit."""

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import SHAPES, assert_same, sample
from scipy.sparse import csr_array

import nearkin
from nearkin import Index

EDGES = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129]


@pytest.mark.parametrize("metric", oracle.FORMULAS)
@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=4, database=None)
@given(st.integers(0, 9999), st.integers(70, 1500), st.sampled_from(EDGES), st.sampled_from([1, 10, 60]), st.booleans())
def test_hard_data(strategies, shape, metric, seed, points, width, k, single):
    points, queries = sample(shape, seed, points, width, dtype=np.float32 if single else np.float64)
    expected = oracle.nearest(points, queries, k, metric)
    for _ in strategies():
        assert_same(Index(points, metric).search(queries, k), expected)
    assert_same(Index(csr_array(points), metric).search(csr_array(queries), k), expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "inner_product"])
@pytest.mark.parametrize("shape", SHAPES)
def test_hard_data_large_enough_for_cells(shape, metric):
    points, queries = sample(shape, 0, 9000, 20, queries=20)
    assert_same(Index(points, metric).search(queries, 10), oracle.nearest(points, queries, 10, metric))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_principal_axes(metric):
    points, queries = sample("low rank", 0, 8200, 200, queries=12)
    queries[:3] = np.random.default_rng(0).normal(size=(3, 200)) * [[0], [1], [1e9]]  # not in the axes' span
    points[:3] = queries[1] * [[1.1], [0], [1e30]]
    index = Index(points, metric)
    assert len(index._segments[0]._prepared.strategy.parts[0].axes)
    assert_same(index.search(queries, 10), oracle.nearest(points, queries, 10, metric))


@pytest.mark.parametrize("metric", ["euclidean", "inner_product", "manhattan"])
@pytest.mark.parametrize("width", [63, 64, 65, 128, 200, 1030])
def test_rows_whose_products_all_agree_do_not_overflow_narrow_sums(strategies, metric, width):
    rng = np.random.default_rng(width)
    signs = rng.choice([-1, 1], (40, width))
    signs[:8] = 1
    halves = np.arange(width) % 4 < 2
    queries = signs * rng.choice([0.0, 1.0], (40, 1)) ** halves * rng.uniform(0.98, 1, signs.shape)
    points = np.concatenate([queries, -queries, 0.99 * queries, -0.99 * queries])
    for _ in strategies():
        assert_same(Index(points, metric).search(queries, 3), oracle.nearest(points, queries, 3, metric))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "inner_product"])
@pytest.mark.parametrize(("dtype", "scale"), [("f4", 1), ("f8", 1), ("f4", 1e-21), ("f4", 1e18), ("f8", 1e-44)])
def test_distances_that_float32_cannot_tell_apart(strategies, metric, dtype, scale):
    rng = np.random.default_rng(0)
    row = rng.normal(size=70) * scale
    points = (row * (1 + 2e-7 * rng.normal(size=(400, 70)))).astype(dtype)
    queries = row + scale * rng.normal(size=(12, 70)) * np.repeat([1e-7, 1e-3, 1], 4)[:, None]
    for _ in strategies():
        assert_same(Index(points, metric).search(queries, 5), oracle.nearest(points, queries, 5, metric))


def test_many_queries_that_share_wide_rows():
    points, queries = sample("gaussian", 0, 1300, 1024, queries=24)
    assert_same(Index(points).search(queries, 100), oracle.nearest(points, queries, 100))


def test_manhattan_codes_counts_with_no_error():
    counts = np.random.default_rng(0).poisson(20 / np.arange(1, 201), (6000, 200))
    index = Index(counts, "manhattan")
    assert np.median(index._segments[0]._prepared.strategy.parts[1].terms[:, 1]) < 1
    assert_same(index.search(counts[:8] + 1, 5), oracle.nearest(counts, counts[:8] + 1, 5, "manhattan"))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sorted_points(metric):
    points, queries = sample("gaussian", 0, 40_000, 24, queries=9)
    points = points[points[:, 0].argsort()]
    assert_same(Index(points, metric).search(queries, 3), oracle.nearest(points, queries, 3, metric))


@pytest.mark.parametrize("points", EDGES)
def test_every_size_around_a_tile(strategy, points):
    for count in range(1, 15):
        rows, queries = sample("gaussian", count, points, EDGES[count], count)
        k = points if count % 2 else 1
        assert_same(Index(rows).search(queries, k), oracle.nearest(rows, queries, k))


@pytest.mark.parametrize("dtype", ["bool", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", ">f4"])
def test_every_type_over_its_whole_range(strategy, dtype):
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    if dtype.kind in "iu":
        rows = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (300, 11), dtype, endpoint=True)
    else:
        rows = rng.integers(3, size=(300, 11)).astype(dtype)
    assert_same(Index(rows[9:]).search(rows[:9], 5), oracle.nearest(rows[9:], rows[:9], 5))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("scale", [2.0**-900, 2.0**-520, 2.0**520, 2.0**900])
def test_scales_whose_squares_leave_float64(strategy, metric, scale):
    points, queries = sample("gaussian", 0, 500, 9, dtype=np.float64)
    distances, ids = oracle.nearest(points, queries, 5, metric)
    expected = distances * (scale if metric == "euclidean" else 1), ids
    assert_same(Index(points * scale, metric).search(queries * scale, 5), expected)


def test_cancellation(strategy):
    points = np.full((50, 128), 10000, np.float32)
    points[:, 0] += [3, 2, 1, *range(4, 51)]
    distances, ids = Index(points).search(np.full((1000, 128), 10000, np.float32), 3)
    assert (ids == [2, 1, 0]).all()
    assert (distances == [1, 2, 3]).all()


def test_the_textbook_distances(strategy):
    assert Index([(2, 1), (4, 5)]).search([(2, 2)], 1)[0] == 1
    distances, _ = Index([(4, 3, 5, 1, 5), (2, 5, 1, 3, 1)]).search([(3, 4, 4, 1, 4)], 2)
    assert distances.tolist() == [[2, np.sqrt(24)]]
    rater = np.array([[5, 3, 4, 1, 2]])
    assert Index(rater, "cosine").search(0.8 * rater, 1)[0] < 1e-12


def test_execution_changes_nothing(strategy):
    points, queries = sample("ties", 0, 5000, 20, queries=200)
    index, expected = Index(points), oracle.nearest(points, queries, 6)
    try:
        for threads in (1, None):
            nearkin.set_threads(threads)
            assert_same(index.search(queries, 6), expected)
    finally:
        nearkin.set_threads(None)
    assert_same(index.search(queries[7:8], 5), [side[7:8, :5] for side in expected])
