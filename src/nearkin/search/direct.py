"""Small searches in NumPy, which finish before Numba would have loaded."""

import numpy as np

from nearkin.search.metrics import Metric
from nearkin.search.records import EUCLIDEAN, HALF_SQUARED, Nearest

_VALUES_AT_ONCE = 1 << 17
# From this many values compared, a matrix product that rules most pairs out repays its overhead.
_WORTH_SCREENING = 1 << 15


def search_directly(metric: Metric, columns: np.ndarray, queries: np.ndarray, nearest: Nearest) -> None:
    """Fill `nearest`. `columns` is the points through `metric.columns_of`."""
    k, (width, count) = nearest.ids.shape[1], columns.shape
    nearest.distances.fill(np.inf)
    nearest.ids.fill(-1)
    screened = metric.formula.code in (EUCLIDEAN, HALF_SQUARED) and len(queries) * columns.size > _WORTH_SCREENING
    step = max(1, _VALUES_AT_ONCE // (count if screened else columns.size))
    for start in range(0, len(queries), step):
        asked, rules = metric.columns_of(queries[start : start + step]), nearest.queries[start : start + step]
        if screened:
            scores, margins = _rough_scores(asked, columns)
        else:
            scores, margins = metric.between(asked[:, :, None], columns[:, None, :]), np.zeros(1)
        own = np.flatnonzero((rules["own"] >= 0) & (rules["own"] < count))
        scores[own, rules["own"][own]] = np.nan
        if len(nearest.allow):
            scores[:, ~nearest.allow] = np.nan
        if len(nearest.tags):
            scores[(nearest.tags - rules["first"][:, None]).view(np.uint64) < rules["span"][:, None]] = np.nan
        limits = np.fmin(np.partition(scores, k - 1)[:, k - 1] + margins, np.inf)
        rows, ids = np.divmod(np.flatnonzero(scores <= limits[:, None]), count)
        if screened:
            parts = np.array_split(np.arange(len(rows)), 1 + len(rows) * width // _VALUES_AT_ONCE)
            found = np.concatenate(
                [metric.between(asked[:, rows[i]], columns[:, ids[i]]) for i in parts if len(i)] or [np.empty(0)]
            )
        else:
            found = scores[rows, ids]
        order = np.lexsort((found, rows))  # stable, so ties stay in id order
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
        kept = (ranks < k) & (found[order] <= rules["reach"][rows])
        places = start + rows[kept], ranks[kept]
        nearest.distances[places], nearest.ids[places] = found[order[kept]], ids[order[kept]]


def _rough_scores(queries: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Squared distances less each query's own square, and a margin that covers the rounding of any two of them."""
    with np.errstate(all="ignore"):
        queries, points = queries - points[:, :1], points - points[:, :1]
        norms = np.einsum("ij,ij->j", points, points)
        margins = (np.einsum("ij,ij->j", queries, queries) + norms.max()) * 2.0**-32 + 2.0**-900
        if not (margins < 2.0**900).all():  # too large for the product, or a row with no direction: keep every pair
            return np.zeros((len(margins), len(norms))), np.zeros(len(margins))
        scores = (-2 * queries.T) @ points
        scores += norms
    return scores, margins
