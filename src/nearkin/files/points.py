"""Reads a file's rows as points, without holding more than a batch of them in memory."""

import tempfile
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, RowError, rows_counted_from
from nearkin.files.atomic import writing_to
from nearkin.files.datasets import dataset_batches, is_table, read_dataset
from nearkin.files.names import are_numbered


def as_points(rows: Any) -> Any:
    """A frame of numbers, or a matrix. Pictures and lists are spread out, and `row_names` are dropped."""
    if not isinstance(rows, pl.DataFrame):
        return rows if getattr(rows, "ndim", None) == 2 else np.asarray(rows).reshape(len(rows), -1)
    parts = []
    for column in rows if row_names(rows) is None else rows[:, 1:]:
        if column.dtype == pl.List:
            lengths = column.list.len().fill_null(0)
            if (odd := (lengths != lengths[0]).arg_true()).len():
                raise RowError(odd[0], f"has {lengths[odd[0]]} values in column {column.name!r}, not {lengths[0]}")
            column = column.list.to_array(lengths[0])
        inner = column.dtype.inner if isinstance(column.dtype, pl.Array) else column.dtype
        if not (inner.is_numeric() or inner in (pl.Boolean, pl.Null)):
            raise NearkinError(f"column {column.name!r} does not hold numbers alone; remove it, or use `nearkin fit`")
        parts.append(column)
    if any(part.dtype == pl.Array for part in parts):
        return np.hstack([part.to_numpy().reshape(len(rows), -1) for part in parts])
    points = pl.DataFrame(parts)
    return points.to_numpy() if are_numbered(points.columns) else points


def row_names(rows: Any) -> pl.Series | None:
    """A first column of words, such as GloVe's; but not one of numbers with a slip among them."""
    if not isinstance(rows, pl.DataFrame) or rows.width < 2 or (first := rows.to_series()).dtype != pl.String:
        return None
    numbers = first.cast(pl.Float64, strict=False).count()
    return None if len(rows) / 2 < numbers < first.count() else first


def read_points(path: Path) -> tuple[np.ndarray, list[str] | None, np.ndarray | None]:
    """The points, and the names of their columns and rows.

    A table of many batches is copied to a temporary file, and mapped.
    """
    if not is_table(path):
        return as_points(read_dataset(path, "train").rows), None, None
    batches = dataset_batches(path)
    first, second = next(batches), next(batches, None)
    sample, named = as_points(first.rows), row_names(first.rows) is not None
    columns = sample.columns if isinstance(sample, pl.DataFrame) else None
    sample = np.asarray(sample)
    from_text = first.source and first.source.from_text  # whole numbers may then meet a fraction in a later batch
    dtype = np.dtype(np.float64) if from_text or sample.dtype == object else sample.dtype
    if second is None:
        return sample.astype(dtype, copy=False), columns, first.rows[:, 0].to_numpy() if named else None
    with writing_to(f"{tempfile.gettempdir()} (set TMPDIR to use another folder)"), tempfile.TemporaryFile() as file:
        names: list[str] = []
        for batch in chain([first, second], batches):
            with rows_counted_from(batch.first):
                matrix = np.asarray(as_points(batch.rows[:, int(named) :]))
            if matrix.shape[1] != sample.shape[1] or not (dtype == np.float64 or np.can_cast(matrix.dtype, dtype)):
                raise NearkinError(f"{path}: from row {batch.first} on, some rows have another length, text or gaps")
            file.write(np.ascontiguousarray(matrix, dtype).data)
            names += batch.rows[:, 0].cast(pl.String).to_list() if named else []
        file.flush()
        points = np.memmap(file, dtype, "r").reshape(-1, sample.shape[1])
    return points, columns, np.array(names, object) if named else None
