"""The drop-ins give scikit-learn's results, shapes and types, where ties leave it no choice."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.impute
import sklearn.neighbors
from joblib import parallel_config
from scipy.sparse import csr_array, issparse
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from nearkin import neighbors
from nearkin.neighbors import imputer, pairwise

generator = np.random.default_rng(0)
X, QUERIES = generator.random((120, 4)), generator.random((25, 4))
LABELS, NUMBERS = generator.integers(3, size=(120, 2)), generator.random((120, 2))
SCALES = np.array([0.5, 1, 2, 3])


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(pairwise, "_DISTANCES_AT_ONCE", 1300)
    monkeypatch.setattr(imputer, "_NEIGHBOURS_AT_ONCE", 1000)


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if issparse(ours):
        assert_same(ours.toarray(), theirs.toarray())
    elif isinstance(ours, tuple | list) or ours.dtype == object:
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif ours.dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6, strict=True)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def both(name, **options):
    library = sklearn.impute if name == "KNNImputer" else sklearn.neighbors
    return getattr(neighbors, name)(**options), getattr(library, name)(**options)


def fourth_powers(a, b):
    return np.sum((a - b) ** 4) ** 0.25


def fading(distances):
    return 1 / (1 + distances)


@pytest.mark.filterwarnings("ignore:Mind that")
@pytest.mark.parametrize(
    "options",
    [
        *({"metric": name} for name in ("l1", "infinity", "sqeuclidean", "cosine", "correlation", "nan_euclidean")),
        *({"metric": name} for name in ("canberra", "braycurtis", "p", fourth_powers)),
        *({"p": p} for p in (0.5, 2, 3)),
        {"p": 3, "metric_params": {"w": SCALES - 0.5}},
        {"metric": "seuclidean", "metric_params": {"V": SCALES}},
        {"metric": "mahalanobis", "metric_params": {"V": np.cov(X.T)}},
        {"metric": "pyfunc", "metric_params": {"func": fourth_powers}},
    ],
    ids=lambda options: str(options.get("metric", "minkowski")).split(" at ")[0],
)
def test_metrics(options):
    points = X[:40]
    ours, theirs = (model.fit(points) for model in both("NearestNeighbors", **options))
    radius = np.median(theirs.kneighbors()[0][:, -1]) * 1.01
    for queries in (QUERIES, None):
        assert_same(ours.kneighbors(queries), theirs.kneighbors(queries))
        assert_same(*(model.radius_neighbors(queries, radius, sort_results=True) for model in (ours, theirs)))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("fitted", [np.asarray, csr_array])
@pytest.mark.parametrize("asked", [np.asarray, csr_array])
def test_sparse_and_float32(metric, fitted, asked):
    models = [model.fit(fitted(np.float32(X))) for model in both("NearestNeighbors", metric=metric, algorithm="brute")]
    assert_same(*(model.kneighbors(asked(np.float32(QUERIES))) for model in models))


@pytest.mark.parametrize("as_graph", [False, True])
def test_precomputed(as_graph):
    transformer = sklearn.neighbors.KNeighborsTransformer(n_neighbors=30).fit(X)
    measure = transformer.transform if as_graph else lambda rows: pairwise_distances(rows, X)
    models = [model.fit(measure(X)) for model in both("NearestNeighbors", metric="precomputed", radius=0.4)]
    for queries in (measure(QUERIES), None):
        assert_same(*(model.kneighbors(queries)[0] for model in models))
        assert_same(*(model.kneighbors_graph(queries) for model in models))
        assert_same(*(model.radius_neighbors(queries, sort_results=True) for model in models))
    with pytest.raises(ValueError, match="4 features"):
        models[0].kneighbors(QUERIES)


def test_a_radius_for_each_query_and_row_order():
    radii = np.linspace(0, 0.5, len(QUERIES))
    for metric in ("euclidean", "canberra"):
        found = neighbors.NearestNeighbors(metric=metric).fit(X).radius_neighbors(QUERIES, radii, return_distance=False)
        inside = pairwise_distances(QUERIES, X, metric) <= radii[:, None]
        assert_same(list(found), [np.flatnonzero(row) for row in inside])


@pytest.mark.parametrize("name", ["manhattan", "canberra"])
def test_metric_objects(name):
    models = both("KNeighborsRegressor", metric=DistanceMetric.get_metric(name))
    assert_same(*(model.fit(X, NUMBERS).kneighbors(QUERIES) for model in models))


def test_a_fitted_tree_brings_its_metric():
    assert_same(
        *(
            model.fit(neighbors.BallTree(X, metric="manhattan")).kneighbors(QUERIES)
            for model in both("NearestNeighbors")
        )
    )


@pytest.mark.filterwarnings("ignore:(One or more|Outlier label)")
@pytest.mark.parametrize("weights", ["uniform", "distance", fading])
@pytest.mark.parametrize(
    ("name", "options", "y"),
    [
        ("KNeighborsClassifier", {"n_neighbors": 4}, np.array(["b", "a", "c"])[LABELS[:, 0]]),
        ("KNeighborsClassifier", {}, LABELS),
        ("KNeighborsClassifier", {"n_neighbors": 3}, X[:, 0].argsort().argsort() // 2),
        ("KNeighborsRegressor", {}, NUMBERS),
        ("RadiusNeighborsClassifier", {"radius": 0.25, "outlier_label": "most_frequent"}, LABELS),
        ("RadiusNeighborsClassifier", {"radius": 0.25, "outlier_label": -1}, LABELS[:, 0]),
        ("RadiusNeighborsRegressor", {"radius": 0.25}, NUMBERS),
        ("RadiusNeighborsRegressor", {"radius": 0.25}, np.float32(NUMBERS[:, 0])),
    ],
)
def test_votes(name, options, y, weights):
    models = [model.fit(X, y) for model in both(name, weights=weights, **options)]
    for queries in (np.vstack([QUERIES, X[:3]]), QUERIES[:1], None):
        ours, theirs = (model.predict(queries) for model in models)
        # Where no query has a neighbour, scikit-learn's type changes.
        assert_same(ours, theirs.astype(ours.dtype) if ours.dtype.kind == "f" and np.isnan(ours).all() else theirs)
        if name.endswith("Classifier"):
            assert_same(*(model.predict_proba(queries) for model in models))


def test_outliers_and_graphs():
    assert_same(*(model.fit(X).score_samples(QUERIES) for model in both("LocalOutlierFactor", novelty=True)))
    for name in ("KNeighborsTransformer", "RadiusNeighborsTransformer"):
        assert_same(*(model.fit_transform(X) for model in both(name)))
    for name, limit in (("kneighbors_graph", 3), ("radius_neighbors_graph", 0.3)):
        for options in ({"mode": "distance", "p": 1}, {"include_self": True}):
            assert_same(*(getattr(library, name)(X, limit, **options) for library in (neighbors, sklearn.neighbors)))


def largest_gap(a, b, missing_values):
    return np.fmax.reduce(np.abs(a - b)) + np.nansum(b) / 1000


@pytest.mark.parametrize("share", [0.2, 0.75])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": "distance", "n_neighbors": 2, "add_indicator": True},
        {"missing_values": -1, "keep_empty_features": True, "weights": fading},
        {"n_neighbors": 200, "copy": False},
        {"metric": largest_gap, "n_neighbors": 1},
    ],
)
def test_imputer(share, options):
    generator = np.random.default_rng(1)
    rows = generator.random((60, 6))
    gaps = generator.random(rows.shape) < [0.9, share, share, share, share, 1]
    rows[gaps] = options.get("missing_values", np.nan)
    assert_same(*(model.fit_transform(rows.copy()) for model in both("KNNImputer", **options)))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_checked_by_name(frame):
    table = frame(dict(zip("abcd", X.T, strict=True)))
    ours, theirs = (model.fit(table, LABELS[:, 0]) for model in both("KNeighborsClassifier"))
    assert_same(ours.predict(table[:3]), theirs.predict(table[:3]))
    with pytest.raises(ValueError, match="feature names should match"):
        ours.predict(table[list("bacd")][:1])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        ours.predict(X[:1])


@pytest.mark.parametrize(
    "rows", [[[0, 1, 2, np.nan]], np.full((1, 4), np.inf), X[0], X[:, :3], X[:0], [["a"] * 4], [[1, 2], [3]], X + 0j]
)
def test_bad_queries_get_scikit_learns_errors(rows):
    messages = []
    for model in both("KNeighborsClassifier"):
        with pytest.raises(ValueError) as error:
            model.fit(X, LABELS).predict(rows)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


def test_grid_search_in_workers_and_pickling():
    rows = np.where(np.random.default_rng(2).random(X.shape) < 0.05, np.nan, X)
    searches = [
        GridSearchCV(make_pipeline(*steps), {"kneighborsclassifier__n_neighbors": [1, 5]}, cv=2, n_jobs=jobs)
        for *steps, jobs in zip(both("KNNImputer"), both("KNeighborsClassifier"), (2, 1), strict=True)
    ]
    with parallel_config("multiprocessing"):
        assert_same(*(search.fit(rows, LABELS[:, 0]).cv_results_["mean_test_score"] for search in searches))
    saved = pickle.dumps(searches[0])
    assert b"nearkin.search" not in saved
    assert_same(pickle.loads(saved).predict_proba(rows), searches[1].predict_proba(rows))
