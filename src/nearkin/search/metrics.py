"""The distances that an `Index` can measure."""

from dataclasses import dataclass

import numpy as np

from nearkin.errors import NearkinError
from nearkin.search.records import AS_IS, EUCLIDEAN, HALF_SQUARED, UNIT
from nearkin.search.summation import ordered_sum, scaled_lengths


@dataclass(frozen=True)
class Metric:
    name: str
    formula: int
    form: int = AS_IS

    def columns_of(self, rows: np.ndarray) -> np.ndarray:
        """The rows as the formula sees them, in float64, transposed."""
        columns = np.array(rows.T, np.float64, order="C")
        if self.form == UNIT:
            lengths, gains = scaled_lengths(columns)
            with np.errstate(invalid="ignore", under="ignore"):
                return columns * gains / lengths
        return columns

    def between(self, queries: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Every distance between two results of `columns_of`, as (queries, points)."""
        gaps = queries[:, :, None] - points[:, None, :]
        if self.formula == HALF_SQUARED:
            with np.errstate(under="ignore"):
                return np.nan_to_num(ordered_sum(gaps * gaps) / 2, copy=False, nan=1.0)
        lengths, gains = scaled_lengths(gaps)
        return lengths / gains


_METRICS = {metric.name: metric for metric in (Metric("euclidean", EUCLIDEAN), Metric("cosine", HALF_SQUARED, UNIT))}


def metric_named(name: str) -> Metric:
    if not isinstance(name, str) or name.lower() not in _METRICS:
        raise NearkinError(f"there is no metric {name!r}; choose from {', '.join(_METRICS)}")
    return _METRICS[name.lower()]
