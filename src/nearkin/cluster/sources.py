"""Cuts points into pieces that workers read for themselves, so that the client never holds them."""

import os
from itertools import pairwise
from pathlib import Path
from typing import Any

import dask.array
import numpy as np
from dask import delayed
from dask.delayed import Delayed

from nearkin.errors import NearkinError
from nearkin.files.arrays import read_array
from nearkin.files.frames import to_polars
from nearkin.files.names import find_column
from nearkin.files.parquet import is_parquet, parquet_files
from nearkin.files.tables import read_table

_SHARD_BYTES = 1 << 30


def pieces_of(points: Any, targets: Any, workers: int) -> dict[str, Delayed]:
    """For each piece's name, a task that gives its rows and their targets. `targets` is an array or a column's name."""
    if isinstance(points, str | os.PathLike):
        path = Path(points).resolve(strict=True)
        if is_parquet(path):
            return {str(file): delayed(_split)(delayed(read_table)(file), targets) for file in parquet_files(path)}
        if path.suffix.lower() != ".npy":
            raise NearkinError(f"a cluster reads Parquet or .npy files, which {points} is not")
        mapped = read_array(path)
        edges = np.linspace(0, len(mapped), max(workers, -(-mapped.nbytes // _SHARD_BYTES)) + 1).astype(int).tolist()
        blocks, sizes = [delayed(_rows_of)(path, *span) for span in pairwise(edges)], np.diff(edges)
    elif isinstance(points, dask.array.Array):
        if points.ndim != 2:
            raise NearkinError(f"the points must be a matrix with a row for each, but their shape is {points.shape}")
        blocks, sizes = list(points.rechunk({1: -1}).to_delayed().ravel()), np.array(points.chunks[0])
    elif hasattr(points, "npartitions"):
        return {f"partition {i}": delayed(_split)(part, targets) for i, part in enumerate(points.to_delayed())}
    else:
        raise NearkinError("the points must be a Dask array or frame, a Parquet file or folder, or a .npy file")
    labels = [None] * len(blocks)
    if targets is not None:
        if np.shape(targets) != (sizes.sum(),):
            raise NearkinError("there must be an array of one target for each row, and the chunks' sizes must be known")
        labels = dask.array.asarray(targets).rechunk((tuple(sizes.tolist()),)).to_delayed()
    return {f"chunk {i}": delayed(list(pair)) for i, pair in enumerate(zip(blocks, labels, strict=True))}


def _rows_of(path: Path, start: int, stop: int) -> np.ndarray:
    return read_array(path)[start:stop]


def _split(table: Any, target: str | None) -> list[Any]:
    table = to_polars(table)
    if target is None:
        return [table, None]
    if not isinstance(target, str):
        raise NearkinError("the targets of a table are given by the name of their column")
    name = find_column(table.columns, target)
    return [table[:, [column != name for column in table.columns]], table[name].to_numpy()]
