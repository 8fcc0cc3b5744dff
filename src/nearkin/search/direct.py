"""Small searches in NumPy, which finish before Numba would have loaded."""

from functools import cached_property

import numpy as np

from nearkin.search.metrics import Metric
from nearkin.search.records import EUCLIDEAN, HALF_SQUARED, Nearest

_VALUES_AT_ONCE = 1 << 17
# From this many values compared, a matrix product that rules most pairs out repays its overhead.
_WORTH_SCREENING = 1 << 15


class Direct:
    def __init__(self, metric: Metric, points: np.ndarray) -> None:
        self._metric, self._columns = metric, metric.columns_of(points)

    def search(self, queries: np.ndarray, nearest: Nearest) -> None:
        metric, columns, k = self._metric, self._columns, nearest.ids.shape[1]
        count, squared = columns.shape[1], metric.formula.code in (EUCLIDEAN, HALF_SQUARED)
        nearest.distances.fill(np.inf)
        nearest.ids.fill(-1)
        screened = squared and len(queries) * columns.size > _WORTH_SCREENING
        step = max(1, _VALUES_AT_ONCE // (count if screened else columns.size))
        for start in range(0, len(queries), step):
            asked, rules = metric.columns_of(queries[start : start + step]), nearest.queries[start : start + step]
            if screened:
                scores, margins = self._rough_scores(asked)
            else:
                scores, margins = metric.between(asked[:, :, None], columns[:, None, :]), np.zeros(1)
            _strike_forbidden(scores, rules, nearest)
            limits = np.fmin(np.partition(scores, k - 1)[:, k - 1] + margins, np.inf)
            rows, ids = np.divmod(np.flatnonzero(scores <= limits[:, None]), count)
            found = self._measure(asked, rows, ids) if screened else scores[rows, ids]
            order = np.lexsort((found, rows))  # stable, so ties stay in id order
            ranks = np.arange(len(rows)) - rows.searchsorted(rows)
            kept = (ranks < k) & (found[order] <= rules["reach"][rows])
            places = start + rows[kept], ranks[kept]
            nearest.distances[places], nearest.ids[places] = found[order[kept]], ids[order[kept]]

    @cached_property
    def _centred(self) -> tuple[np.ndarray, np.ndarray]:
        """The points less the first, and their squared norms."""
        points = self._columns - self._columns[:, :1]
        return points, np.einsum("ij,ij->j", points, points)

    def _rough_scores(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Squared distances less each query's own square, and a margin that covers the rounding of any two of them."""
        with np.errstate(all="ignore"):
            queries, (points, norms) = queries - self._columns[:, :1], self._centred
            margins = (np.einsum("ij,ij->j", queries, queries) + norms.max()) * 2.0**-32 + 2.0**-900
            if not margins.max() < 2.0**900:  # too large for the product, or a row with no direction: keep every pair
                return np.zeros((len(margins), len(norms))), np.zeros(len(margins))
            scores = (-2 * queries.T) @ points
            scores += norms
        return scores, margins

    def _measure(self, queries: np.ndarray, rows: np.ndarray, ids: np.ndarray) -> np.ndarray:
        found, step = np.empty(len(rows)), 1 + _VALUES_AT_ONCE // len(queries)
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            found[part] = self._metric.between(queries.take(rows[part], 1), self._columns.take(ids[part], 1))
        return found


def _strike_forbidden(scores: np.ndarray, rules: np.ndarray, nearest: Nearest) -> None:
    own = rules["own"]
    if len(rows := np.flatnonzero((own >= 0) & (own < scores.shape[1]))):
        scores[rows, own[rows]] = np.nan
    if len(nearest.allow):
        scores[:, ~nearest.allow] = np.nan
    if len(nearest.tags):
        scores[(nearest.tags - rules["first"][:, None]).view(np.uint64) < rules["span"][:, None]] = np.nan
