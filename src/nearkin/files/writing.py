"""Writes a table of results."""

from typing import IO

import polars as pl

from nearkin.files.atomic import PathLike, replacing


def write_table(table: pl.DataFrame, path: PathLike) -> None:
    with replacing(path) as file:
        write_csv(table, file)


def write_csv(table: pl.DataFrame, stream: IO[bytes]) -> None:
    stream.write(table.write_csv().encode())
