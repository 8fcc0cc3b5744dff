"""Axes that shorten long rows of features, and discount what varies within a class.

Sums are in float64, so that once rounded to float32 a row's place does not depend on the rows that came with it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.search.exclusion import Exclude
from nearkin.search.index import Index

_AT_ONCE = 2048
_PROBES, _KIN = 3000, 10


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

    def discounting(self, rows: np.ndarray, classes: np.ndarray | None, shrinkage: float) -> Self:
        """Axes on which the ways that near examples of one class differ count for less.

        They whiten the scatter of those differences, once `shrinkage` times its mean variance is added on every axis.
        """
        if classes is None:
            return self
        points = self.project(rows)
        probes = np.argsort(points[:, 0], kind="stable")[:: -(-len(points) // _PROBES)]  # whatever the rows' order
        own_class = Exclude.other_groups(classes, classes[probes])
        kin = Index(points).neighbours_with_ties(points[probes], _KIN, exclude=own_class)
        first = np.arange(len(kin.ids)) - kin.offsets[kin.queries] < _KIN  # identical examples tie without limit
        differences = (points[kin.ids[first]] - points[probes[kin.queries[first]]]).astype(np.float64)
        variances, turned = np.linalg.eigh(differences.T @ differences)
        if not variances.any():
            return self
        return type(self)(self.directions @ turned / np.sqrt(1 + variances / variances.mean() / shrinkage))

    def project(self, rows: np.ndarray) -> np.ndarray:
        points = np.empty((len(rows), self.directions.shape[1]), np.float32)
        for start in range(0, len(rows), _AT_ONCE):
            points[start : start + _AT_ONCE] = rows[start : start + _AT_ONCE].astype(np.float64) @ self.directions
        return points
