"""Principal axes, which shorten long rows of features."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_SAMPLE = 20_000


@dataclass
class Axes:
    directions: np.ndarray  # (features, axes)

    @classmethod
    def fit(cls, rows: np.ndarray, count: int) -> Self:
        sample = rows[:: -(-len(rows) // _SAMPLE)]
        sample = sample - sample.mean(axis=0)
        directions = np.linalg.eigh((sample.T @ sample).astype(np.float64))[1][:, ::-1][:, :count]
        return cls(np.ascontiguousarray(directions, np.float32))

    def project(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.directions
