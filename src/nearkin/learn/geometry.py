"""Turns a table's cells into points: each column's own coordinates, its curve in the trend, and the trend's total."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nearkin.features.basis import Basis, Described
from nearkin.features.columns import Cells
from nearkin.features.numbers import Numbers
from nearkin.files.model_file import State
from nearkin.files.soundness import is_table
from nearkin.search.threads import run_parallel, slices

TOTAL = -1  # the owner of a coordinate that every column has a part in

_VALUES_AT_ONCE = 1 << 18
# Spreads within this ratio, in a table too small to tune on, are taken to be one unit of measure.
_ONE_UNIT = 4


@dataclass
class Geometry:
    basis: Basis
    trend: np.ndarray | None  # a row for the constant and for each slot, and a column for each output
    logistic: bool
    scales: np.ndarray  # of each coordinate; 0 leaves it out

    @classmethod
    def untuned(cls, basis: Basis, cells: Cells, weights: np.ndarray, standardise: bool) -> Self:
        scales = np.ones(basis.block_widths.sum())
        if standardise and (count := len(basis.numbers.owners)):
            values = basis.describe(cells).coordinates[:, :count]
            sizes = np.abs(values).max(axis=0) + 1e-300
            values = values / sizes
            spreads = np.sqrt(np.average((values - np.average(values, 0, weights)) ** 2, 0, weights)) * sizes
            spreads[np.ptp(values, axis=0) == 0] = spreads.max() or 1
            if spreads.max() <= _ONE_UNIT * spreads.min():
                spreads[:] = spreads.mean()
            # With few digits in a scale, whole numbers are scaled exactly, and rows that were tied stay tied.
            digits, exponents = np.frexp(1 / spreads)
            scales[:count] = np.ldexp(np.round(digits, 12).astype(np.float16).astype(np.float64), exponents)
        return cls(basis, None, False, scales)

    @cached_property
    def blocks(self) -> np.ndarray:
        """Each coordinate's block. A block has one scale."""
        widths = [*self.basis.block_widths, *[1] * self._curve_count]
        widths += [] if self.trend is None else [self.trend.shape[1]]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def block_owners(self) -> np.ndarray:
        """The column that each block comes from."""
        return np.array([*self.basis.block_owners, *range(self._curve_count), *[TOTAL] * (self.trend is not None)])

    @cached_property
    def kept(self) -> np.ndarray:
        return np.flatnonzero(self.scales)

    def points(self, cells: Cells) -> np.ndarray:
        step = 1 + _VALUES_AT_ONCE // (len(self.scales) + len(self.basis.slot_owners))
        if len(cells.values) <= step:
            return self._scaled(cells)
        result = np.empty((len(cells.values), len(self.kept)), self._kept_scales.dtype)

        def fill(part: slice) -> None:
            result[part] = self._scaled(cells.take(part))

        run_parallel(fill, slices(len(result), step))
        return result

    def coordinates(self, rows: Described) -> np.ndarray:
        """All of them, before scaling."""
        if self.trend is None:
            return rows.coordinates
        if self._curve_count:
            curves = self.curves(rows)[:, :, 0]
            total = curves.sum(axis=1, keepdims=True) + self.trend[0]
            total = 0.5 + 0.5 * np.tanh(total / 2) if self.logistic else total
            return np.concatenate([rows.coordinates, curves, total], axis=1, dtype=np.float32)
        total = np.einsum("ns,nso->no", rows.amounts, self.trend[1:][rows.slots]) + self.trend[0]
        return np.concatenate([rows.coordinates, total], axis=1, dtype=np.float32)

    def curves(self, rows: Described) -> np.ndarray:
        """Each column's part in the trend, as (rows, columns, outputs)."""
        assert self.trend is not None
        _, order, starts = self._slots_by_column
        return np.add.reduceat((rows.amounts[:, :, None] * self.trend[1:][rows.slots])[:, order], starts, axis=1)

    def by_column(self, squares: np.ndarray) -> np.ndarray:
        """Add up rows of squared gaps between points by column. The trend's total is left out."""
        owners, order, starts = self._kept_by_column
        totals = np.zeros((*squares.shape[:-1], self.block_owners.max() + 2))  # the last place is TOTAL's
        totals[..., owners] = np.add.reduceat(squares[..., order], starts, axis=-1)
        return totals[..., :-1]

    def is_sound(self) -> bool:
        trending = self.trend is None or is_table(self.trend, self.basis.slot_starts[-1] + 1, self.trend.shape[1])
        return trending and is_table(self.scales, len(self.blocks))

    def state(self) -> State:
        basis, numbers = ({f.name: getattr(it, f.name) for f in fields(it)} for it in (self.basis, self.basis.numbers))
        own = {"trend": self.trend, "logistic": self.logistic, "scales": self.scales}
        return {"basis": basis | {"numbers": numbers}, **own}

    @classmethod
    def from_state(cls, state: State) -> Self:
        basis: State = state["basis"] | {"numbers": Numbers(**state["basis"]["numbers"])}
        return cls(Basis(**basis), state["trend"], state["logistic"], state["scales"])

    def _scaled(self, cells: Cells) -> np.ndarray:
        return self.coordinates(self.basis.describe(cells))[:, self.kept] * self._kept_scales

    @cached_property
    def _kept_scales(self) -> np.ndarray:
        return self.scales[self.kept].astype(np.float64 if self.trend is None else np.float32)

    @cached_property
    def _curve_count(self) -> int:
        return len(self._slots_by_column.owners) if self.trend is not None and self.trend.shape[1] == 1 else 0

    @cached_property
    def _slots_by_column(self) -> "_Groups":
        return _grouped(self.basis.slot_owners)

    @cached_property
    def _kept_by_column(self) -> "_Groups":
        return _grouped(self.block_owners[self.blocks[self.kept]])


class _Groups(NamedTuple):
    """For `np.add.reduceat`: the distinct owners, the order that brings each one's places together, and its start."""

    owners: np.ndarray
    order: np.ndarray
    starts: np.ndarray


def _grouped(owners: np.ndarray) -> _Groups:
    order = np.argsort(owners, kind="stable")
    distinct, starts = np.unique(owners[order], return_index=True)
    return _Groups(distinct, order, starts)
