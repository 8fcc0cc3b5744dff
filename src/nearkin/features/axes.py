"""Principal axes, which shorten long rows of features.

Sums are in float64, so that once rounded to float32 a row's place does not depend on the rows that came with it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

_AT_ONCE = 2048


@dataclass
class Axes:
    directions: np.ndarray  # (features, axes)

    @classmethod
    def fit(cls, rows: np.ndarray, count: int) -> Self:
        mean, scatter = rows.mean(axis=0, dtype=np.float64), np.zeros((rows.shape[1],) * 2)
        for start in range(0, len(rows), _AT_ONCE):
            centred = rows[start : start + _AT_ONCE] - mean
            scatter += centred.T @ centred
        return cls(np.ascontiguousarray(np.linalg.eigh(scatter)[1][:, ::-1][:, :count]))

    def project(self, rows: np.ndarray) -> np.ndarray:
        points = np.empty((len(rows), self.directions.shape[1]), np.float32)
        for start in range(0, len(rows), _AT_ONCE):
            points[start : start + _AT_ONCE] = rows[start : start + _AT_ONCE].astype(np.float64) @ self.directions
        return points
