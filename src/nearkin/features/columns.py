"""A table's columns as numbers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nearkin.errors import NearkinError
from nearkin.search.matrices import as_matrix, column_names


@dataclass
class Columns:
    names: list[str] | None
    width: int
    spreads: np.ndarray | None  # what each column is divided by

    @classmethod
    def fit(cls, rows: Any, weights: np.ndarray, standardise: bool) -> Self:
        matrix = as_matrix(rows, "rows")
        spreads = np.array([_spread(column, weights) for column in matrix.T]) if standardise else None
        return cls(column_names(rows), matrix.shape[1], spreads)

    def encode(self, rows: Any) -> np.ndarray:
        if self.names and (names := column_names(rows)):
            if missing := [name for name in self.names if name not in names]:
                raise NearkinError(f"the rows have no column {missing[0]!r}, which the model needs")
            rows = rows[self.names]
        matrix = as_matrix(rows, "rows")
        if matrix.shape[1] != self.width:
            raise NearkinError(f"the rows have {matrix.shape[1]} columns, but the model was fitted on {self.width}")
        return matrix if self.spreads is None else matrix / self.spreads


def _spread(column: np.ndarray, weights: np.ndarray) -> float:
    """The standard deviation, summed in sorted order so that the order of the rows cannot change it."""
    values, places = np.unique(column[weights > 0], return_inverse=True)
    totals = np.bincount(places, weights[weights > 0])
    deviations = values - np.average(values, weights=totals)
    return float(np.sqrt(np.average(deviations**2, weights=totals))) if len(values) > 1 else 1.0
