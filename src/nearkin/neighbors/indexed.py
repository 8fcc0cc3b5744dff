"""scikit-learn's metrics, as far as `Index` can measure them."""

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.metrics import DistanceMetric

from nearkin.errors import NearkinError
from nearkin.search.index import Index
from nearkin.search.matrices import is_sparse
from nearkin.search.ragged import Neighbours

# The metrics that take no parameters, each with its name in `Index`.
_PLAIN = {
    **{name: name for name in ("euclidean", "manhattan", "chebyshev", "haversine", "hamming", "jaccard")},
    **{name: name for name in ("cosine", "correlation", "nan_euclidean", "l1", "l2", "cityblock")},
    "infinity": "chebyshev",
    "sqeuclidean": "euclidean",
}
_NAME_OF_TYPE = {
    type(DistanceMetric.get_metric(name, dtype)): name
    for name in ("euclidean", "manhattan", "chebyshev", "haversine", "hamming", "jaccard")
    for dtype in (np.float32, np.float64)
}


class Indexed:
    """An `Index` that reports distances as scikit-learn does. `scales` multiplies each column."""

    def __init__(self, points: Any, metric: str, scales: np.ndarray | None = None, **options: Any) -> None:
        self._metric, self._scales = metric, scales
        self._origin = None if scales is None else points[0].astype(np.float64)
        self._dtype, self._sparse = points.dtype, is_sparse(points)
        self._index = Index(self._scaled(points), _PLAIN.get(metric, metric), **options)

    def nearest(self, queries: Any, k: int, allow: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        distances, ids = self._index.search(self._scaled(queries), k, allow=allow)
        return self._reported(distances, queries), ids

    def within(self, queries: Any, radius: Any) -> Neighbours:
        reach = np.sqrt(radius) if self._metric == "sqeuclidean" else radius
        if self._metric == "nan_euclidean":  # rows that share no column are within no radius
            reach = np.minimum(radius, np.finfo(np.float64).max)
        found = self._index.neighbours_within(self._scaled(queries), reach)
        return found._replace(distances=self._reported(found.distances, queries))

    def _scaled(self, rows: Any) -> Any:
        if self._scales is None or rows is None:
            return rows
        return ((rows.toarray() if is_sparse(rows) else rows) - self._origin) * self._scales

    def _reported(self, distances: np.ndarray, queries: Any) -> np.ndarray:
        if self._metric == "sqeuclidean":
            return np.square(distances)
        if self._metric == "nan_euclidean":
            distances[distances == np.inf] = np.nan
        if self._dtype == np.float32 and (queries is None or queries.dtype == np.float32):
            all_sparse = self._sparse and (queries is None or is_sparse(queries))
            if self._metric in ("cosine", "nan_euclidean") or (self._metric == "euclidean" and all_sparse):
                return distances.astype(np.float32)  # the only cases in which scikit-learn keeps to float32
        return distances


def indexed(points: Any, metric: Any, parameters: dict[str, Any]) -> Indexed | None:
    """An index of the points, or None if it has no such metric."""
    metric = _NAME_OF_TYPE.get(type(metric), metric)
    given = {name: value for name, value in parameters.items() if value is not None}
    if not isinstance(metric, str) or (metric == "haversine" and points.shape[1] != 2):
        return None
    if metric in _PLAIN and given.keys() <= {"p"}:
        return Indexed(points, metric)
    if metric in ("minkowski", "p") and given.keys() <= {"p", "w"}:
        p = given.get("p", 2)
        if "w" not in given:
            return Indexed(points, "minkowski", p=p)
        weights = _for_each_column(given["w"], "w", points)
        return Indexed(points, "minkowski", (weights > 0) * weights ** (1 / p), p=p)
    if metric == "seuclidean" and given.keys() == {"V"}:
        variances = _for_each_column(given["V"], "V", points)
        return Indexed(points, "euclidean", variances**-0.5) if variances.all() else None
    if metric == "mahalanobis" and given.keys() in ({"V"}, {"VI"}):
        inverse = given["VI"] if "VI" in given else np.linalg.inv(given["V"])
        with suppress(NearkinError):  # scikit-learn also takes a matrix that is not positive semi-definite
            return Indexed(points, metric, inverse_covariance=inverse)
    return None


def _for_each_column(values: Any, name: str, points: Any) -> np.ndarray:
    values = np.asarray(values, np.float64)
    if values.shape != points.shape[1:] or not (np.isfinite(values) & (values >= 0)).all():
        raise NearkinError(f"{name} must hold a number of 0 or more for each of the {points.shape[1]} columns")
    return values
