"""Any caller's table to Polars, and results back to the caller's library. pandas is never imported unasked."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.files.names import distinct_names, literal_name, numbered_names


def is_pandas(table: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(table, pandas.DataFrame | pandas.Series)


def to_polars(table: Any) -> pl.DataFrame:
    """Take a frame, a dict of columns, a list of dicts, or a matrix, whose columns become column_1 and so on."""
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return _with_literal_names(table.collect() if isinstance(table, pl.LazyFrame) else table)
    if isinstance(table, list | tuple) and table and all(isinstance(row, Mapping) for row in table):
        table = {name: [row.get(name) for row in table] for name in dict.fromkeys(n for row in table for n in row)}
    if isinstance(table, np.ndarray) and table.dtype.names:
        table = {name: table[name] for name in table.dtype.names}
    if isinstance(table, Mapping) or (is_pandas(table) and table.ndim == 2):
        pairs = list(table.items())
        names, columns = distinct_names([str(name) for name, _ in pairs]), [column for _, column in pairs]
    else:
        matrix = np.asarray(table, object if isinstance(table, list | tuple) else None)
        if matrix.ndim != 2:
            hint = "; give one row as [row]" if matrix.ndim == 1 and not any(map(np.ndim, matrix)) else ""
            raise NearkinError(f"a table needs rows of one length, but the shape of this one is {matrix.shape}{hint}")
        names, columns = numbered_names(matrix.shape[1]), list(matrix.T)
    series = [to_series(column, name) for name, column in zip(names, columns, strict=True)]
    for one in series:
        if len(one) != len(series[0]):
            raise NearkinError(f"column {one.name!r} has {len(one):,} values, but {names[0]!r} has {len(series[0]):,}")
    return pl.DataFrame(series)


def _with_literal_names(frame: pl.DataFrame) -> pl.DataFrame:
    if all(name == literal_name(name) for name in frame.columns):
        return frame
    return pl.DataFrame(dict(zip(distinct_names(frame.columns), frame, strict=True)))


def to_series(values: Any, name: str = "") -> pl.Series:
    """One column. NaN, NaT and pandas' NA become null, and a mixture of text and numbers, or a huge id, text."""
    name = literal_name(name)
    if isinstance(values, pl.Series):
        return values.alias(name)
    if is_pandas(values):
        if getattr(values.dtype, "tz", None):
            values = values.dt.tz_localize(None)
        plain = isinstance(values.dtype, np.dtype) and values.dtype != object
        values = values.to_numpy() if plain else values.astype(object).where(values.notna(), None).to_numpy()
    array = np.fromiter(values, object, len(values)) if isinstance(values, list | tuple) else np.asarray(values)
    if array.ndim != 1 or array.dtype.kind == "c":
        raise NearkinError(f"column {name!r} must hold one real number, date or text for each row")
    if array.dtype.kind in "mM" and np.datetime_data(array.dtype)[0] not in ("ms", "us", "ns"):
        array = array.astype(f"{array.dtype.kind}8[us]")
    if array.dtype.kind != "O":
        return pl.Series(name, array.astype(str) if array.dtype.kind == "S" else array, nan_to_null=True)
    cells = array.tolist()
    if any(issubclass(kind, float | np.generic) for kind in set(map(type, cells))):
        cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
        cells = [None if isinstance(cell, float) and cell != cell else cell for cell in cells]
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {int, float, bool} and float in kinds:
        return pl.Series(name, cells, pl.Float64, strict=False)
    too_large = kinds == {int} and max(map(abs, filter(None, cells)), default=0) >= 2**63
    if too_large or (len(kinds) > 1 and kinds != {int, bool}):
        cells = [None if cell is None else str(cell) for cell in cells]
    return pl.Series(name, cells, strict=False)


def like_input(result: pl.DataFrame, source: Any) -> Any:
    """The result as a pandas frame if the caller passed one, and otherwise as it is."""
    return in_library(result, is_pandas(source))


def in_library(result: pl.DataFrame, pandas: bool) -> Any:
    """The result as a pandas frame if that is wanted and the program uses pandas, and otherwise as it is."""
    if not pandas or "pandas" not in sys.modules:
        return result
    columns = {column.name: column.to_list() if column.dtype.is_nested() else column.to_numpy() for column in result}
    return sys.modules["pandas"].DataFrame(columns)
