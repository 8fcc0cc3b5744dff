"""Plain search, neighbour graphs and outliers: all scikit-learn's logic, over nearkin's search."""

from typing import Any

from sklearn import neighbors
from sklearn.neighbors import kneighbors_graph as _kneighbors_graph
from sklearn.neighbors import radius_neighbors_graph as _radius_neighbors_graph

from nearkin.neighbors.base import ByCount, ByRadius


class NearestNeighbors(ByCount, ByRadius, neighbors.NearestNeighbors):
    """`sklearn.neighbors.NearestNeighbors`, with nearkin's search."""


class KNeighborsTransformer(ByCount, neighbors.KNeighborsTransformer):
    """`sklearn.neighbors.KNeighborsTransformer`, with nearkin's search."""


class RadiusNeighborsTransformer(ByRadius, neighbors.RadiusNeighborsTransformer):
    """`sklearn.neighbors.RadiusNeighborsTransformer`, with nearkin's search."""


class LocalOutlierFactor(ByCount, neighbors.LocalOutlierFactor):
    """`sklearn.neighbors.LocalOutlierFactor`, with nearkin's search."""


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """`sklearn.neighbors.kneighbors_graph`, with nearkin's search."""
    options = {"metric": metric, "p": p, "metric_params": metric_params, "n_jobs": n_jobs}
    fitted = X if hasattr(X, "get_params") else NearestNeighbors(**options).fit(X)
    return _kneighbors_graph(fitted, n_neighbors, mode=mode, include_self=include_self, **options)


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """`sklearn.neighbors.radius_neighbors_graph`, with nearkin's search."""
    options = {"metric": metric, "p": p, "metric_params": metric_params, "n_jobs": n_jobs}
    fitted = X if hasattr(X, "get_params") else NearestNeighbors(**options).fit(X)
    return _radius_neighbors_graph(fitted, radius, mode=mode, include_self=include_self, **options)
