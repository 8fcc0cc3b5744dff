"""The strategy for sparse rows. Its answers are those that the same rows would give if they were dense."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from nearkin.files.model_file import State, require
from nearkin.search.kernels.postings import Postings, Sparse, sweep_postings, to_unit_rows
from nearkin.search.kernels.shortlist import new_shortlists
from nearkin.search.kernels.tile import TILE
from nearkin.search.matrices import WIDEST_SPARSE
from nearkin.search.metrics import Metric
from nearkin.search.records import MANHATTAN, UNIT, Nearest, frozen, read_only
from nearkin.search.summation import LANES
from nearkin.search.threads import run_parallel, slices

_MOST_WORK, _LEAST_WORK = 10**8, 10**5


class SparseSegment:
    """As `Segment`, for a checked CSR array."""

    def __init__(self, matrix: sparse.csr_array, metric: Metric) -> None:
        self._matrix, self._metric = matrix, metric
        self.width = matrix.shape[1]

    def __len__(self) -> int:
        return self._matrix.shape[0]

    def __reduce__(self) -> Any:
        return SparseSegment, (self._matrix, self._metric)

    @classmethod
    def of(cls, matrices: list[Any], metric: Metric) -> Self:
        segment = cls(sparse.vstack(matrices, format="csr") if len(matrices) > 1 else matrices[0], metric)
        _ = segment._index
        return segment

    def points(self, ids: np.ndarray | None = None) -> sparse.csr_array:
        return self._matrix if ids is None else self._matrix[ids]

    def search(self, queries: sparse.csr_array, nearest: Nearest) -> None:
        index, (rows, sizes) = self._index, self._prepared(queries)
        longest = _longest(rows) + self._longest

        def answer(part: slice) -> None:
            lists = new_shortlists(1, nearest.ids.shape[1], 0)
            scratch = np.full(len(index.sizes), -0.0, np.float32), *_room(longest)
            sweep_postings(index, self._metric.formula, rows, sizes, part.start, part.stop, nearest, lists, *scratch)

        work = len(self) + self._matrix.nnz // 16 + 1000 * nearest.ids.shape[1]
        run_parallel(answer, slices(len(sizes), 1 + _MOST_WORK // work, 1 + _LEAST_WORK // work))

    def state(self) -> State:
        matrix = self._matrix
        return {"sparse": [matrix.data, matrix.indices, matrix.indptr], "shape": matrix.shape}

    @classmethod
    def from_state(cls, state: State, metric: Metric) -> Self:
        matrix = sparse.csr_array(tuple(state["sparse"]), shape=tuple(state["shape"]))
        matrix.check_format()
        require(matrix.has_canonical_format and matrix.dtype.kind in "biuf" and matrix.shape[1] <= WIDEST_SPARSE)
        return cls(matrix, metric)

    @cached_property
    def _longest(self) -> int:
        return _longest(self._index.rows)

    @cached_property
    def _index(self) -> Postings:
        rows, sizes = self._prepared(self._matrix)
        matrix = self._matrix
        with np.errstate(over="ignore", under="ignore"):
            values = rows.values.astype(np.float32)
        columns = _as_record(
            sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape).tocsc(), np.float32
        )
        return Postings(rows, columns, read_only(np.pad(sizes, (0, -len(sizes) % TILE))), self.width)

    def _prepared(self, matrix: sparse.csr_array) -> tuple[Sparse, np.ndarray]:
        """The rows in float64 and in their metric's form, and their sizes."""
        rows = _as_record(matrix, np.float64)
        if self._metric.form == UNIT:
            values = np.empty(len(rows.values))
            to_unit_rows(rows, self.width, values, *_room(_longest(rows)))
            return rows._replace(values=read_only(values)), read_only(np.ones(matrix.shape[0], np.float32))
        with np.errstate(over="ignore", under="ignore"):
            terms = np.abs(rows.values) if self._metric.formula.code == MANHATTAN else np.square(rows.values)
        owners = np.arange(matrix.shape[0]).repeat(np.diff(rows.starts))
        sizes = np.bincount(owners, terms, matrix.shape[0])
        return rows, read_only(np.where(sizes < 2.0**100, sizes, np.nan).astype(np.float32))


def _as_record(matrix: Any, dtype: type) -> Sparse:
    places = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return frozen(Sparse(matrix.indptr.astype(np.int64), places, matrix.data.astype(dtype, copy=False)))


def _longest(rows: Sparse) -> int:
    return int(np.diff(rows.starts).max(initial=0))


def _room(entries: int) -> tuple[np.ndarray, np.ndarray]:
    """Scratch in which to lay out a pair of rows, even if all their columns fall to one running sum."""
    return np.zeros((2, LANES * (entries + 1))), np.empty(LANES + 1, np.int64)
