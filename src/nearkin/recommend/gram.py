"""Regression of one column of a sparse matrix on its nearest columns, with no matrix of columns by columns.

Each regression needs the dot products among its few members. Columns are ranked by their number of entries, and a
product is taken from the row of the rarer column, which is cheap to make. Only the products among the commonest
columns are dear, and a table of fixed size remembers those.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np

from nearkin.recommend.kernels import cholesky, products
from nearkin.recommend.rows import Rows, from_padded, offsets_of, stacked
from nearkin.search.threads import run_parallel, slices

_HEAD = 2048
_PRODUCTS_AT_ONCE = 1 << 27
_WORK_ALWAYS_DONE, _WORK_FOR_AN_ENTRY = 4e9, 400


class Gram:
    """The products of `columns`, plus `constant`, with `ridge` on the diagonal. Its methods name columns by `rank`."""

    def __init__(self, columns: Rows, length: int, ridge: np.ndarray, constant: float = 0) -> None:
        self.order = np.argsort(-columns.sizes, kind="stable").astype(np.int32)
        self.rank = np.argsort(self.order).astype(np.int32)
        self.columns = columns.take(self.order)
        self.rows = self.columns.transposed(length)
        if (kept := _affordable(self.rows)) is not self.rows:
            self.rows, self.columns = kept, kept.transposed(columns.height)
        self._ridge, self._constant = ridge[self.order].astype(np.float32), np.float32(constant)
        self._head = np.zeros((min(_HEAD, columns.height),) * 2, np.float32)
        self._in_head = np.zeros(len(self._head), bool)

    def nearest_among(
        self, targets: np.ndarray, candidates: Rows, choices: np.ndarray, k: int
    ) -> tuple[Rows, np.ndarray]:
        """Each of the sorted targets' k nearest in its row of `candidates`, and their places there."""
        left, right = self._factors

        def work(part: slice) -> Rows:
            shape, scratch = (len(targets[part]), k), (self._sums(), self._sums())
            found = np.empty(shape, np.int32), np.empty(shape, np.float32)
            products.best_candidates(left, targets[part], right, candidates, choices[part], *scratch, *found)
            return from_padded(*found)

        found = stacked(run_parallel(work, slices(len(targets), 4096, 64)))
        return found._replace(ids=candidates.ids[found.ids]), found.ids

    def solve(self, systems: Rows) -> np.ndarray:
        """Given each system's members, in rising order, and their products with its target, return their weights."""
        systems = systems.holding(systems.values)
        self._fill_head(np.bincount(systems.ids, minlength=len(self._head))[: len(self._head)] > 0)
        in_tail, lengths = np.flatnonzero(systems.ids >= len(self._head)), np.zeros(len(systems.ids), np.int32)
        lengths[in_tail] = (
            in_tail + 1 - np.repeat(systems.offsets[:-1], np.diff(np.searchsorted(in_tail, systems.offsets)))
        )
        bounds = offsets_of(lengths)
        edges = np.flatnonzero(np.diff(bounds[systems.offsets[:-1]] // _PRODUCTS_AT_ONCE)) + 1
        for first, end in pairwise([0, *edges, systems.height]):
            start, stop = systems.offsets[[first, end]]
            batch = Rows(systems.offsets[first : end + 1] - start, systems.ids[start:stop], systems.values[start:stop])
            self._solve_in_place(batch, bounds[start : stop + 1] - bounds[start])
        return systems.values

    @cached_property
    def _factors(self) -> tuple[Rows, Rows]:
        """Two matrices whose product is the products. If the head holds them all, they need not be made again."""
        size = len(self.order)
        if size > len(self._head):
            return self.columns, self.rows
        self._fill_head(np.ones(size, bool))
        numbers = np.arange(size, dtype=np.int32)
        whole = from_padded(np.broadcast_to(numbers, self._head.shape), self._head + np.tril(self._head, -1).T)
        return from_padded(numbers[:, None], np.ones((size, 1), np.float32)), whole

    def _sums(self) -> np.ndarray:
        return np.zeros(len(self.order))

    def _fill_head(self, needed: np.ndarray) -> None:
        missing = np.flatnonzero(needed & ~self._in_head)

        def work(part: slice) -> None:
            rows = missing[part][~self._in_head[missing[part]]]  # another batch may have got there first
            products.lower_rows(self.columns, rows, self.rows, self._sums(), self._head)
            self._in_head[rows] = True

        run_parallel(work, slices(len(missing), len(missing) // 16 + 8, 8))

    def _solve_in_place(self, systems: Rows, bounds: np.ndarray) -> None:
        wanted, widest = np.flatnonzero(systems.ids >= len(self._head)), int(systems.sizes.max(initial=1))
        # By member. Sorting numbers is several times as fast as `argsort`.
        wanted = np.sort(systems.ids[wanted].astype(np.int64) << 32 | wanted) & 0xFFFFFFFF
        tail = np.empty(bounds[-1], np.float32)
        run_parallel(
            lambda part: products.block_rows(
                self.columns, self.rows, systems.ids, wanted[part], bounds, self._sums(), tail
            ),
            slices(len(wanted), max(4096, len(wanted) // 16), 256),
        )
        numbers = np.argsort(-systems.sizes, kind="stable")

        def work(part: slice) -> None:
            cells = np.empty((widest + 2, widest, cholesky.LANES), np.float32)
            cholesky.solve(systems, numbers[part], self._head, tail, bounds, self._ridge, self._constant, cells)

        run_parallel(work, slices(len(numbers), 512, 64, cholesky.LANES))


def _affordable(rows: Rows) -> Rows:
    """A row's cost is its length squared. If that adds up to too much, the longest rows lose their rarest columns."""
    sizes = rows.sizes
    longest, budget = sizes.max(initial=0), max(_WORK_ALWAYS_DONE, _WORK_FOR_AN_ENTRY * len(rows.ids))
    while np.square(np.minimum(sizes, longest), dtype=np.float64).sum() > budget:
        longest = int(0.9 * longest)
    if longest == sizes.max(initial=0):
        return rows
    return rows.where(np.arange(len(rows.ids)) < np.repeat(rows.offsets[:-1] + longest, sizes))
