"""The general path, for precomputed, callable and rare metrics: every distance, a few queries at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.neighbors import VALID_METRICS

from nearkin.errors import NearkinError
from nearkin.search.matrices import is_sparse
from nearkin.search.ragged import Neighbours

_DISTANCES_AT_ONCE = 1 << 21


class Pairwise:
    """Answers as `Indexed` does: by (distance, id), and with each point left out of its own answer by id."""

    def __init__(self, points: Any, metric: Any, parameters: dict[str, Any], jobs: int | None = None) -> None:
        if isinstance(metric, str) and metric in VALID_METRICS["ball_tree"] and not is_sparse(points):
            metric = DistanceMetric.get_metric(metric, **parameters)
        self._points, self._metric, self._parameters, self._jobs = points, metric, parameters, jobs

    def nearest(self, queries: Any, k: int, allow: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        last = min(k - (queries is not None), self._points.shape[0] - 1)

        def may_be_nearest(distances: np.ndarray, _: slice) -> np.ndarray:
            if allow is not None:
                distances = np.where(allow, distances, np.nan)
            # Written so that undefined distances, which sort last, can still fill the last places.
            close = ~(distances > np.partition(distances, last)[:, last, None])
            return close if allow is None else close & allow

        found = self._select(queries, may_be_nearest, k)
        if len(found.ids) < k * (len(found.offsets) - 1):
            raise NearkinError(
                f"{k} neighbors per samples are required, but some samples have only {np.diff(found.offsets).min()} "
                "in the precomputed graph; ask for fewer, or compute the graph with more"
            )
        return found.distances.reshape(-1, k), found.ids.reshape(-1, k)

    def within(self, queries: Any, radius: Any) -> Neighbours:
        radii = np.broadcast_to(radius, (self._points if queries is None else queries).shape[0])
        return self._select(queries, lambda distances, rows: distances <= radii[rows, None], radii=radii)

    def _select(
        self,
        queries: Any,
        choose: Callable[[np.ndarray, slice], np.ndarray],
        most: float = np.inf,
        radii: np.ndarray | None = None,
    ) -> Neighbours:
        """The first `most` of the pairs that `choose` picks from dense distances, or that a graph holds."""
        rows = self._points if queries is None else queries
        is_graph = self._metric == "precomputed" and is_sparse(rows)
        count, pieces = rows.shape[0], []
        step = 1 + _DISTANCES_AT_ONCE // (1 + rows.nnz // count if is_graph else self._points.shape[0])
        for start in range(0, count, step):
            part = slice(start, start + step)
            block = self._measure(rows[part])
            if is_graph:
                owners = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
                ids, distances = block.indices.astype(np.intp), block.data
            else:
                owners, ids = np.nonzero(choose(block, part))
                distances = block[owners, ids]
            wanted = np.full(len(ids), True) if radii is None else distances <= radii[owners + start]
            if queries is None:
                wanted &= ids != owners + start
            order = np.lexsort((ids, distances, owners))
            order = order[wanted[order]]
            owners = owners[order]
            first = np.arange(len(owners)) - np.searchsorted(owners, owners) < most
            pieces.append((distances[order[first]], ids[order[first]], owners[first] + start))
        distances, ids, owners = map(np.concatenate, zip(*pieces, strict=True))
        return Neighbours(distances, ids, np.searchsorted(owners, np.arange(count + 1)))

    def _measure(self, queries: Any) -> Any:
        if self._metric == "precomputed":
            return queries
        if isinstance(self._metric, DistanceMetric):
            return self._metric.pairwise(queries, self._points).astype(np.float64, copy=False)
        return pairwise_distances(queries, self._points, self._metric, n_jobs=self._jobs, **self._parameters)
