"""Where scikit-learn's answer is arbitrary or wrong."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import pairwise_distances

from nearkin.neighbors import (
    KNeighborsClassifier,
    KNNImputer,
    NearestNeighbors,
    RadiusNeighborsRegressor,
    kneighbors_graph,
)


@pytest.mark.parametrize("metric", ["manhattan", "canberra", "precomputed"])
def test_ties_go_by_row_number_and_a_row_is_left_out_by_number(metric):
    X = np.random.default_rng(0).integers(2, size=(200, 4))
    distances = pairwise_distances(X, metric="manhattan")
    model = NearestNeighbors(n_neighbors=20, metric=metric).fit(distances if metric == "precomputed" else X)
    expected = (distances + 9 * np.eye(len(X))).argsort(axis=1, kind="stable")
    np.testing.assert_array_equal(model.kneighbors(return_distance=False), expected[:, :20])
    np.testing.assert_array_equal(model.kneighbors(None, 3, return_distance=False), expected[:, :3])


def test_a_graph_with_no_diagonal_keeps_its_nearest_neighbours():
    graph = kneighbors_graph([[0], [1], [3], [7]], 2, mode="distance")
    model = NearestNeighbors(metric="precomputed").fit(graph)
    assert model.kneighbors(None, 1)[1].tolist() == [[1], [0], [1], [2]]
    with pytest.raises(ValueError, match="some samples have only 2"):
        model.kneighbors(None, 3)


def test_large_values_do_not_cancel():
    X = np.full((3, 128), 1e9)
    X[:, 0] += [3, 2, 1]
    distances, ids = NearestNeighbors(n_neighbors=3).fit(X).kneighbors(np.full((1, 128), 1e9))
    assert (distances.tolist(), ids.tolist()) == ([[1, 2, 3]], [[2, 1, 0]])


def test_degrees_are_refused():
    with pytest.raises(ValueError, match="radians"):
        NearestNeighbors(metric="haversine").fit([[48, 2]])
    with pytest.raises(ValueError, match="radians"):
        NearestNeighbors(n_neighbors=1, metric="haversine").fit([[0.8, 0.03]]).kneighbors([[48, 2]])


def test_no_neighbours_is_nan_for_whole_targets_too():
    model = RadiusNeighborsRegressor().fit([[0], [1]], [1, 2])
    with pytest.warns(UserWarning, match="no neighbors"):
        np.testing.assert_array_equal(model.predict([[0.5], [9]]), [1.5, np.nan])


def test_an_undefined_distance_comes_last_and_has_no_weight():
    model = KNeighborsClassifier(2, metric="nan_euclidean", weights="distance").fit([[np.nan, 1], [2, 2]], ["a", "b"])
    np.testing.assert_allclose(model.kneighbors([[1, np.nan]])[0], [[2**0.5, np.nan]])
    assert model.predict_proba([[1, np.nan]]).tolist() == [[0, 1]]


def test_tied_donors_go_by_row_number():
    X = np.column_stack([np.zeros(50), np.arange(50.0)])
    assert KNNImputer(n_neighbors=3).fit(X).transform([[0, np.nan]]).tolist() == [[0, 1]]


def test_sparse_queries_of_dense_rows():
    assert NearestNeighbors(n_neighbors=1).fit(np.eye(9)).kneighbors(csr_array(np.eye(9)[[4]]))[1] == 4


@pytest.mark.parametrize(("k", "category"), [(2, 0), (3, 2)])
def test_a_missing_category_is_voted_on(k, category):
    places, codes = [0.0, 1, 3, 4], ["0", None, "2", "2"]
    for frame in (
        pd.DataFrame({"x": places, "c": pd.Categorical([0, None, 2, 2])}),
        pl.DataFrame({"x": places, "c": pl.Series(codes, dtype=pl.Categorical)}),
    ):
        assert KNNImputer(n_neighbors=k).fit_transform(frame)[1].tolist() == [1, category]
