"""`KNNImputer`. One search for each incomplete row finds the donors for nearly all its gaps at once."""

from typing import Any, Self

import numpy as np
from sklearn import impute
from sklearn.neighbors._base import _get_weights
from sklearn.utils._mask import _get_mask
from sklearn.utils._missing import is_scalar_nan
from sklearn.utils.validation import FLOAT_DTYPES, check_is_fitted, validate_data

from nearkin.neighbors.base import Finder, HasFinder
from nearkin.neighbors.indexed import Indexed
from nearkin.neighbors.pairwise import Pairwise

# Neighbours taken for each donor needed, since some lack the same column.
_SPARE = 6
_NEIGHBOURS_AT_ONCE = 1 << 18


class KNNImputer(HasFinder, impute.KNNImputer):
    """`sklearn.impute.KNNImputer`, with nearkin's search."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the rows, as donors."""
        super().fit(X, y)
        self._categorical = _categorical_columns(X)
        self._finder = self._new_finder()
        return self

    def transform(self, X: Any) -> Any:
        """Fill each gap with the mean of the nearest fitted rows that have a value in its column.

        In a frame's categorical column, where a mean would be no category at all, those rows vote.
        """
        check_is_fitted(self)
        options = {"dtype": FLOAT_DTYPES, "force_writeable": True, "ensure_all_finite": self._finite}
        X = validate_data(self, X, reset=False, copy=self.copy, **options)
        gaps, usable = _get_mask(X, self.missing_values), self._valid_mask
        incomplete = np.flatnonzero((gaps & usable).any(axis=1))
        step = 1 + _NEIGHBOURS_AT_ONCE // (_SPARE * self.n_neighbors)
        for start in range(0, len(incomplete), step):
            rows = incomplete[start : start + step]
            X[rows] = self._filled(X[rows], gaps[rows])
        if self.keep_empty_features:
            X[:, ~usable] = 0
        kept = X if self.keep_empty_features else X[:, usable]
        return self._concatenate_indicator(kept, self._transform_indicator(gaps))

    @property
    def _finite(self) -> bool | str:
        return "allow-nan" if is_scalar_nan(self.missing_values) else True

    def _marked(self, rows: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """A copy of the rows with their gaps as the metric expects them."""
        return np.where(gaps, self.missing_values if callable(self.metric) else np.nan, rows)

    def _new_finder(self) -> Finder:
        points = self._marked(self._fit_X, self._mask_fit_X)
        if callable(self.metric):
            parameters = {"missing_values": self.missing_values, "ensure_all_finite": self._finite}
            return Pairwise(points, self.metric, parameters)
        return Indexed(points, self.metric)

    def _filled(self, rows: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        queries = self._marked(rows, gaps)
        distances, ids = self._finder.nearest(queries, min(_SPARE * self.n_neighbors, len(self._fit_X)))
        for column in np.flatnonzero(gaps.any(axis=0) & self._valid_mask):
            takers, known = np.flatnonzero(gaps[:, column]), ~self._mask_fit_X[:, column]
            k = min(self.n_neighbors, int(np.count_nonzero(known)))
            places = takers[:, None], np.argsort(~known[ids[takers]], axis=1, kind="stable")[:, :k]
            donor_distances, donors = distances[places], ids[places]
            if (short := ~known[donors[:, -1]]).any():
                donor_distances[short], donors[short] = self._finder.nearest(queries[takers[short]], k, known)
            fill = self._winner if column in self._categorical else self._mean
            rows[takers, column] = fill(donor_distances, donors, self._fit_X[:, column], known)
        return rows

    def _mean(self, distances: np.ndarray, donors: np.ndarray, values: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Donors that share no column with a row have no say; with no others, it gets the column's mean."""
        weights = self._says(distances)
        sums, totals = (values[donors] * weights).sum(axis=1), weights.sum(axis=1)
        if not totals.all():
            sums[totals == 0] = values[known].mean(dtype=np.float64)
        return sums / np.where(totals == 0, 1, totals)

    def _winner(self, distances: np.ndarray, donors: np.ndarray, values: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The category with most weight; of several, the nearest donor's; and with no donors, the commonest."""
        weights, given = self._says(distances), values[donors]
        backing = np.column_stack([(weights * (given == one[:, None])).sum(axis=1) for one in given.T])
        winners = given[np.arange(len(given)), backing.argmax(axis=1)]
        levels, counts = np.unique(values[known], return_counts=True)
        return np.where(weights.any(axis=1), winners, levels[counts.argmax()])

    def _says(self, distances: np.ndarray) -> np.ndarray:
        weights = _get_weights(distances, self.weights)
        return np.where(np.isnan(distances), 0, 1.0 if weights is None else np.nan_to_num(weights))


def _categorical_columns(table: Any) -> set[int]:
    """The places of a pandas or Polars frame's columns of categories or of truth values."""
    kinds = table.dtypes if hasattr(table, "columns") and hasattr(table, "dtypes") else []
    return {place for place, kind in enumerate(kinds) if str(kind).lower().startswith(("categor", "enum", "bool"))}
