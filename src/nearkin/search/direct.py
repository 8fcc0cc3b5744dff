"""Small searches in NumPy, which finish before Numba would have loaded."""

import numpy as np

from nearkin.search.metrics import Metric
from nearkin.search.records import Nearest

_VALUES_AT_ONCE = 1 << 17


def search_directly(metric: Metric, columns: np.ndarray, queries: np.ndarray, nearest: Nearest) -> None:
    """Fill `nearest` by measuring every pair. `columns` is the points through `metric.columns_of`."""
    k = nearest.ids.shape[1]
    nearest.distances.fill(np.inf)
    nearest.ids.fill(-1)
    step = max(1, _VALUES_AT_ONCE // columns.size)
    for start in range(0, len(queries), step):
        distances = metric.between(metric.columns_of(queries[start : start + step]), columns)
        rules = nearest.queries[start : start + step]
        own = np.flatnonzero((rules["own"] >= 0) & (rules["own"] < distances.shape[1]))
        distances[own, rules["own"][own]] = np.nan
        if len(nearest.allow):
            distances[:, ~nearest.allow] = np.nan
        if len(nearest.tags):
            distances[(nearest.tags - rules["first"][:, None]).view(np.uint64) < rules["span"][:, None]] = np.nan
        reach = np.fmin(np.partition(distances, k - 1)[:, k - 1], rules["reach"])
        rows, ids = np.nonzero(distances <= reach[:, None])
        found = distances[rows, ids]
        order = np.lexsort((found, rows))  # stable, so ties stay in id order
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
        kept = ranks < k
        places = start + rows[kept], ranks[kept]
        nearest.distances[places], nearest.ids[places] = found[order[kept]], ids[order[kept]]
