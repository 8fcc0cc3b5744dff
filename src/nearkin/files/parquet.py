"""Reads a Parquet file, or a folder of them, in batches."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from nearkin.errors import NearkinError
from nearkin.files.atomic import PathLike
from nearkin.files.names import listed

_ENDINGS = (".parquet", ".pq", ".parq")
_CELLS_IN_A_BATCH = 1 << 22
_CELLS_IN_A_LIST = 256  # a guess, since the schema does not say


def is_parquet(path: PathLike) -> bool:
    """Whether this is a Parquet file, or a folder of them."""
    return bool(parquet_files(path)) if Path(path).is_dir() else Path(path).suffix.lower() in _ENDINGS


def parquet_files(path: PathLike) -> list[Path]:
    """The file itself, or those under a folder, with part.2 before part.10."""
    if not Path(path).is_dir():
        return [Path(path)]
    files = (
        file for file in Path(path).rglob("[!._]*.[pP]*[qQtT]") if file.suffix.lower() in _ENDINGS and file.is_file()
    )
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def parquet_batches(path: PathLike, rows: int | None = None) -> Iterator[pl.DataFrame]:
    """At most `rows` at a time. All the files must have the same columns."""
    scans = {file: pl.scan_parquet(file.resolve(strict=True), glob=False) for file in parquet_files(path)}
    if not scans:
        raise NearkinError(f"{path} holds no Parquet files")
    file = first = next(iter(scans))
    try:
        schema = scans[first].collect_schema()
        for file, scan in scans.items():
            if odd := sorted(set(schema) ^ set(scan.collect_schema())):
                raise NearkinError(f"{file} and {first.name} have different columns: only one has {listed(odd)}")
        rows = rows or 1 + _CELLS_IN_A_BATCH // max(sum(map(_cells_in, schema.values())), 16)
        for file in scans:
            for start in range(0, scans[file].select(pl.len()).collect().item() or 1, rows):
                yield scans[file].slice(start, rows).collect()[schema.names()]
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise NearkinError(f"{file} cannot be read as Parquet: {str(error).splitlines()[0]}") from None


def _cells_in(dtype: pl.DataType) -> int:
    return dtype.size if isinstance(dtype, pl.Array) else _CELLS_IN_A_LIST if dtype == pl.List else 1
