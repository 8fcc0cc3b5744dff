"""Regression of one column of a sparse matrix on its nearest columns, with no matrix of columns by columns.

Each regression needs the dot products among its few members. Columns are ranked by their number of entries, and a
product is taken from the row of the rarer column, which is cheap to make. Only the products among the commonest
columns are dear, and a table of fixed size remembers those.
"""

from itertools import pairwise

import numpy as np

from nearkin.recommend.kernels import cholesky, products
from nearkin.recommend.rows import Rows, from_padded, offsets_of, stacked
from nearkin.search.records import new_nearest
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

        def work(part: slice) -> Rows:
            best = new_nearest(len(targets[part]), k)
            products.best_candidates(
                self.columns, targets[part], self.rows, candidates, choices[part], self._sums(), best
            )
            return from_padded(best.ids, -best.distances)

        found = stacked(run_parallel(work, slices(len(targets), 4096, 64)))
        return found._replace(ids=candidates.ids[found.ids]), found.ids

    def solve(self, systems: Rows) -> np.ndarray:
        """Given each system's members and their products with its target, return the members' weights."""
        # A key holds a member and its place, since sorting numbers is several times as fast as `argsort`.
        owners, sizes = systems.owners, systems.sizes
        starts, widest = systems.offsets[owners], int(sizes.max(initial=1))
        keys = (owners.astype(np.int64) * len(self.order) + systems.ids) * widest + (np.arange(len(owners)) - starts)
        order = np.sort(keys) % widest + starts
        systems = Rows(systems.offsets, systems.ids[order], systems.values[order].astype(np.float32))
        self._fill_head(systems.ids)
        lengths = (np.arange(1, len(owners) + 1) - starts) * (systems.ids >= len(self._head))
        batches = offsets_of(lengths)[systems.offsets[:-1]] // _PRODUCTS_AT_ONCE
        edges = [0, *np.flatnonzero(np.diff(batches)) + 1, systems.height]
        for first, end in pairwise(edges):
            here = slice(systems.offsets[first], systems.offsets[end])
            batch = Rows(systems.offsets[first : end + 1] - here.start, systems.ids[here], systems.values[here])
            self._solve_in_place(batch, lengths[here], widest)
        weights = np.empty_like(systems.values)
        weights[order] = systems.values
        return weights

    def _sums(self) -> np.ndarray:
        return np.zeros(len(self.order))

    def _fill_head(self, members: np.ndarray) -> None:
        needed = np.bincount(members, minlength=len(self._head))[: len(self._head)] > 0
        missing = np.flatnonzero(needed & ~self._in_head)
        run_parallel(
            lambda part: products.lower_rows(self.columns, missing[part], self.rows, self._sums(), self._head),
            slices(len(missing), 256, 8),
        )
        self._in_head[missing] = True

    def _solve_in_place(self, systems: Rows, lengths: np.ndarray, widest: int) -> None:
        bounds, wanted = offsets_of(lengths), np.flatnonzero(lengths)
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
    return (
        rows.where(np.arange(len(rows.ids)) < np.repeat(rows.offsets[:-1] + longest, sizes))
        if (sizes > longest).any()
        else rows
    )
