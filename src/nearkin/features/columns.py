"""A table's columns, matched by name: any frame, array or dict in, one matrix of cells out."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, RowError
from nearkin.features.column import BOOLEAN, CATEGORY, DATE, NUMBER, TEXT, Column, as_text, distinct_values
from nearkin.files.frames import is_pandas, to_polars
from nearkin.files.model_file import State
from nearkin.files.names import numbered_names

CONSTANT, IDENTIFIER = "constant", "id-like"
LARGEST_VALUE = 1e150  # its square must be finite

# Up to this many rows, reading cell by cell is quicker than making a frame.
_FEW_ROWS = 16
# A column of one of these sets of types holds the same values in a frame as out of one.
_EVERYDAY = ({"float", "int", "float64", "int64"}, {"str"}, {"bool"}, {"date"}, {"datetime"}, {"Timestamp"})
_MOST_SPARSE_CELLS = 10**8
_FEWEST_IDS = 10
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key)$|^id[\W_]|^(index|idx|row|unnamed: 0)$)|[a-z](Id|ID)$|^$")
_TIME_NAME = re.compile(r"(?i)^[tx]\d?$|time|year|month|week|day|hour|age|step|period")


class Cells(NamedTuple):
    """A row for each of the user's, and a column for each of `Columns.used`, as `Column` describes."""

    values: np.ndarray
    texts: dict[int, list[str]]  # for each column of text, the texts that its cells are places in

    def take(self, rows: Any) -> "Cells":
        return Cells(self.values[rows], self.texts)

    def fingerprints(self) -> np.ndarray:
        """A number for each row that is equal for equal rows, and otherwise as good as random."""
        result = np.zeros(len(self.values), np.uint64)
        for column in self.values.T:
            result ^= np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64)
            for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
                result ^= result >> 31
                result = result * np.uint64(factor) + np.uint64(1)
        return result


@dataclass
class Columns:
    all: list[Column]
    named: bool  # False if the table was an array, whose columns are known by their places

    @classmethod
    def fit(cls, rows: Any, weights: np.ndarray, selective: bool = True) -> tuple[Self, Cells]:
        """Find each column's kind, and read the rows. `selective` sets constant and id-like columns aside."""
        counted = weights > 0
        if _is_matrix(rows := _listed(rows)):
            columns = cls([Column(name, NUMBER) for name in numbered_names(rows.shape[1])], named=False)
        else:
            named, declared = _has_names(rows), _declared_categories(rows)
            rows = to_polars(rows)
            frame = rows if counted.all() else rows.filter(counted)
            coded = {series.name for series in frame if selective and _is_coded(series)}
            columns = cls([Column.of(series, series.name in declared | coded) for series in frame], named)
        if not columns.all:
            raise NearkinError("the table has no columns to learn from")
        cells = columns.read(rows)
        seen = cells if counted.all() else cells.take(counted)
        lows, highs = np.fmin.reduce(seen.values), np.fmax.reduce(seen.values)
        for column, low, high in zip(columns.all, lows.tolist(), highs.tolist(), strict=True):
            if column.kind in (NUMBER, DATE, BOOLEAN) and low <= high:
                column.low, column.high = low, high
        if selective:
            _set_aside(columns.all, seen, (lows == highs) & ~np.isnan(seen.values).any(axis=0) | np.isnan(lows))
        kept = [place for place, column in enumerate(columns.all) if not column.set_aside]
        if len(kept) < len(columns.all):
            cells = Cells(cells.values[:, kept], {kept.index(at): cells.texts[at] for at in cells.texts if at in kept})
        return cls(columns.all, columns.named), cells

    @cached_property
    def used(self) -> list[Column]:
        return [column for column in self.all if not column.set_aside]

    @cached_property
    def places(self) -> np.ndarray:
        """Where each used column stands among all."""
        return np.flatnonzero([not column.set_aside for column in self.all])

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.all]

    def read(self, rows: Any) -> Cells:
        """Take a frame, an array, a list of rows or of dicts, a dict of columns, or one row as a dict."""
        rows = _listed(rows)
        if _is_matrix(rows) and self._all_numbers:
            self._check_width(rows.shape[1])
            cells = Cells(np.asarray(rows if len(self.used) == len(self.all) else rows[:, self.places], np.float64), {})
        elif len(rows) <= _FEW_ROWS and (few := self._read_few(rows)):
            cells = few
        else:
            cells = self._read_frame(self.frame(rows))
        if len(cells.values) and np.fmax.reduce(np.abs(cells.values), axis=None) >= LARGEST_VALUE:
            row, place = np.argwhere(np.abs(cells.values) >= LARGEST_VALUE)[0]
            raise RowError(
                row, f"holds infinity, or nearly, in column {self.used[place].name!r}; empty the cell or drop the row"
            )
        return cells

    def frame(self, rows: Any) -> pl.DataFrame:
        """The rows as a Polars frame under the model's column names. Columns that were set aside may be absent."""
        rows = _listed(rows)
        frame = to_polars(rows)
        missing = [column.name for column in self.used if column.name not in frame.columns]
        # Polars numbers an array's columns from 0, and nearkin from 1.
        if not _has_names(rows) or (not self.named and (missing or "column_0" in frame.columns)):
            self._check_width(frame.width)
            return frame.rename(dict(zip(frame.columns, self.names, strict=True)))
        if missing:
            raise NearkinError(f"the rows have no column {missing[0]!r}, which the model needs")
        return frame[[name for name in self.names if name in frame.columns]]

    def widened(self, cells: Cells) -> Self:
        """The same columns, with ranges that take in these cells."""
        columns = list(self.all)
        for place, column, values in zip(self.places, self.used, cells.values.T, strict=True):
            if column.low is not None and column.high is not None:
                low, high = np.fmin.reduce(values, initial=column.low), np.fmax.reduce(values, initial=column.high)
                columns[place] = replace(column, low=float(low), high=float(high))
        return type(self)(columns, self.named)

    def is_sound(self) -> bool:
        return bool(self.used) and all(column.kind in (NUMBER, BOOLEAN, DATE, CATEGORY, TEXT) for column in self.used)

    def state(self) -> State:
        columns = [{field.name: getattr(column, field.name) for field in fields(Column)} for column in self.all]
        return {"all": columns, "named": self.named}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls([Column(**column) for column in state["all"]], state["named"])

    @cached_property
    def _all_numbers(self) -> bool:
        return all(column.kind in (NUMBER, BOOLEAN) for column in self.used)

    def _read_few(self, rows: Any) -> Cells | None:
        """A short cut for rows of everyday values. It returns None for all else, and leaves errors to `_read_frame`."""
        if isinstance(rows, pl.DataFrame):
            rows = rows.rows(named=True)
        elif is_pandas(rows) and self.named and rows.ndim == 2 and list(rows.columns) == self.names:
            rows = rows.to_numpy(object)
        if isinstance(rows, np.ndarray) and rows.shape[1:] == (len(self.all),):
            given = rows.T[self.places].tolist()
        elif isinstance(rows, list) and rows and (self.named or "column_0" not in rows[0]):
            given = [[row.get(column.name, NotImplemented) for row in rows] for column in self.used]
        else:
            return None
        cells: list[Any] = []
        texts = {}
        for place, (column, values) in enumerate(zip(self.used, given, strict=True)):
            kinds = {type(value).__name__ for value in values if value is not None}
            if not any(map(kinds.issubset, _EVERYDAY)):
                return None
            if column.kind == TEXT:
                texts[place] = list(map(as_text, values))
            try:
                cells += range(len(values)) if column.kind == TEXT else map(column.cell, values)
            except NearkinError:
                return None
        return Cells(np.array(cells, np.float64).reshape(len(given), len(rows)).T, texts)

    def _read_frame(self, frame: pl.DataFrame) -> Cells:
        cells = Cells(np.empty((len(frame), len(self.used)), order="F"), {})
        for place, column in enumerate(self.used):
            column.check(frame[column.name])
            if column.kind == TEXT:
                texts, cells.values[:, place] = distinct_values(frame[column.name])
                cells.texts[place] = list(map(as_text, texts))
            else:
                cells.values[:, place] = column.cells(frame[column.name])
        return cells

    def _check_width(self, width: int) -> None:
        if width != len(self.all):
            raise NearkinError(f"the rows have {width} columns, but the model was fitted on {len(self.all)}")


def as_table(rows: Any) -> Any:
    """Rows in a form whose length is their number."""
    rows = _listed(rows)
    return to_polars(rows) if isinstance(rows, Mapping) else rows


def _listed(rows: Any) -> Any:
    """A frame, an array, a dict of columns or a list of dicts."""
    if isinstance(rows, np.ndarray | pl.DataFrame):
        return rows
    if not is_pandas(rows) and hasattr(rows, "toarray"):
        if math.prod(rows.shape) > _MOST_SPARSE_CELLS:
            raise NearkinError("this sparse matrix is too large to take as a table; use nearkin.neighbors or Index")
        return rows.toarray()
    if isinstance(rows, Mapping):
        first = next(iter(rows.values()), None)
        return rows if hasattr(first, "__len__") and not isinstance(first, str | bytes) else [rows]
    if isinstance(rows, pl.LazyFrame):
        return rows.collect()
    if is_pandas(rows):
        return rows if rows.ndim == 2 or not _are_names(rows.index) else [rows.to_dict()]
    if isinstance(rows, str | PathLike):
        raise NearkinError(f"the rows must be a frame or an array, not a file's name; read {rows} with Polars first")
    if not isinstance(rows, list | tuple):
        return np.asarray(rows)
    if rows and isinstance(rows[0], Mapping):
        return list(rows)
    try:
        matrix = np.asarray(rows)
    except ValueError:
        raise NearkinError("a table needs rows of one length") from None
    return matrix if matrix.dtype.kind in "biuf" else np.asarray(rows, object)


def _is_matrix(rows: Any) -> bool:
    return isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.dtype.kind in "biuf"


def _are_names(names: Any) -> bool:
    return any(isinstance(name, str) for name in names)


def _has_names(rows: Any) -> bool:
    if isinstance(rows, np.ndarray):
        return bool(rows.dtype.names)
    return _are_names(rows.columns) if hasattr(rows, "columns") else True


def _declared_categories(rows: Any) -> set[str]:
    if not is_pandas(rows) or rows.ndim != 2:
        return set()
    return {str(name) for name, dtype in rows.dtypes.items() if dtype.name == "category"}


def _is_coded(series: pl.Series) -> bool:
    """Whole numbers under a name such as store_id are labels, not amounts."""
    return series.dtype.is_integer() and bool(_ID_NAME.search(series.name))


def _set_aside(columns: list[Column], cells: Cells, constant: np.ndarray) -> None:
    """Mark the columns that are constant or only name their rows, unless that leaves none."""
    reasons = [CONSTANT if flag else None for flag in constant]
    rows = None
    for place, column in enumerate(columns):
        values = cells.values[:, place]
        if not reasons[place] and (column.kind == CATEGORY or (place == 0 and _may_count_rows(columns, values))):
            distinct = len(column.levels) or len(np.unique(values))
            if distinct >= _FEWEST_IDS or _ID_NAME.search(column.name):
                rows = rows or len(np.unique(cells.fingerprints()))
                # A column that decides the whole row may still repeat, as a product's code does in a list of sales.
                if distinct >= 0.9 * rows and 3 * distinct >= len(values):
                    reasons[place] = IDENTIFIER
    if not all(reasons):
        for column, reason in zip(columns, reasons, strict=True):
            column.set_aside = reason
            column.levels = [] if reason else column.levels


def _may_count_rows(columns: list[Column], values: np.ndarray) -> bool:
    """Whether the first column is a run of whole numbers with few gaps, and is not named as a time."""
    first = columns[0]
    if first.kind != NUMBER or len(columns) < 4 or _TIME_NAME.search(first.name):
        return False
    return bool((values == np.round(values)).all() and np.ptp(values) < 1.5 * len(np.unique(values)))
