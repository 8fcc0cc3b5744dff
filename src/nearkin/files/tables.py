"""The one table reader."""

import csv

import polars as pl

from nearkin.errors import NearkinError
from nearkin.files.atomic import PathLike
from nearkin.files.streams import opened


def read_table(path: PathLike) -> pl.DataFrame:
    """Read delimited text. With no header, the columns are named column_1, column_2 and so on."""
    with opened(path) as stream:
        content = stream.read()
    lines = content[:65536].decode("utf-8-sig", "replace").strip().splitlines()
    if not lines:
        raise NearkinError(f"{path} is empty")
    separator = max(",;\t|", key=lines[0].count)
    has_header = not any(_is_number(cell) for cell in next(csv.reader(lines, delimiter=separator)))
    try:
        return pl.read_csv(content, separator=separator, has_header=has_header, infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        raise NearkinError(f"{path} cannot be read as a table: {str(error).splitlines()[0]}") from None


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True
