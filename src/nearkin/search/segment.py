"""A run of points that never changes, and the choice of how to search it."""

import sys
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from nearkin.files.model_file import Deferred
from nearkin.search.direct import search_directly
from nearkin.search.metrics import Metric
from nearkin.search.records import Nearest, Rows, as_rows
from nearkin.search.twins import distinct_rows

# Work is counted in values compared. Loading the compiled kernels takes as long as NumPy needs for this much.
_WORK_OF_LOADING = 10**8
_WORK_OF_A_CALL = 10**4
# Above this many values a segment is prepared at once, so that the first search is as fast as the rest.
_LARGE = 1 << 20


class Strategy(Protocol):
    def search(self, points: Rows, queries: Rows, nearest: Nearest) -> None: ...


class Segment:
    _work_in_numpy = 0

    def __init__(self, stored: Deferred, metric: Metric) -> None:
        self.stored, self._metric = stored, metric
        self._prepared: tuple[Strategy, np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self.stored.array)

    def __reduce__(self) -> Any:
        return Segment, (Deferred(self.stored.check()), self._metric)

    def prepare_if_large(self) -> None:
        if self.stored.array.size > _LARGE:
            self._prepare()

    def search(self, queries: np.ndarray, nearest: Nearest) -> None:
        if self._suits_numpy(len(queries)):
            search_directly(self._metric, self._columns, queries, nearest)
            return
        strategy, twins = self._prepare()
        form = self._metric.form
        strategy.search(as_rows(self.stored.array, form), as_rows(queries, form), nearest._replace(twins=twins))

    def _suits_numpy(self, queries: int) -> bool:
        """NumPy is used until it has cost the process as much as loading the kernels would."""
        size = self.stored.array.size
        if self._prepared or size > _LARGE:
            return False
        work = queries * (size + 8 * len(self))
        if work <= _WORK_OF_A_CALL:
            return True
        Segment._work_in_numpy += work
        return Segment._work_in_numpy < _WORK_OF_LOADING and "nearkin.search.kernels.jit" not in sys.modules

    @cached_property
    def _columns(self) -> np.ndarray:
        return self._metric.columns_of(self.stored.check())

    def _prepare(self) -> tuple[Strategy, np.ndarray]:
        if self._prepared is None:
            from nearkin.search.screen import Screen

            points = self.stored.check()
            ids, twins = distinct_rows(points)
            self._prepared = Screen.build(points, ids, self._metric), twins
            self.__dict__.pop("_columns", None)
        return self._prepared
