"""Reads spreadsheets: xlsx, xls and ods."""

import datetime
import io
import logging
from collections.abc import Sequence
from typing import Any

import polars as pl
import python_calamine

from nearkin.errors import NearkinError
from nearkin.files.frames import to_series
from nearkin.files.layout import SAMPLE_ROWS, find_layout
from nearkin.files.names import numbered_names

_LARGEST_EXACT = 2**53


def read_workbook(
    content: bytes, header: bool | None, expected: Sequence[str]
) -> tuple[pl.DataFrame, list[str] | None]:
    """The cells of the first visible sheet that holds a table, and its header."""
    rows = _table_sheet(content)
    if not rows:
        return pl.DataFrame(), None
    layout = find_layout([[_text(cell) for cell in row] for row in rows[:SAMPLE_ROWS]], header, expected)
    names = numbered_names(len(rows[0]))
    columns = [_column([row[place] for row in rows[layout.first :]], name) for place, name in enumerate(names)]
    return pl.DataFrame(columns), layout.header


def _table_sheet(content: bytes) -> list[list[Any]]:
    first: list[list[Any]] = []
    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [one.name for one in book.sheets_metadata if one.visible == python_calamine.SheetVisibleEnum.Visible]
        for name in names:
            rows = [row for row in book.get_sheet_by_name(name).iter_rows() if any(_text(cell).strip() for cell in row)]
            if sum(sum(cell != "" for cell in row) > 1 for row in rows[:SAMPLE_ROWS]) > 1:
                if len(names) > 1:
                    logging.getLogger("nearkin").info(f"Read the sheet {name!r}, of {len(names)}.")
                return rows
            first = first or rows
    except python_calamine.CalamineError as error:
        raise NearkinError(f"it cannot be read as a workbook: {error}") from None
    return first


def _value(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _LARGEST_EXACT:
        return int(cell)
    return None if cell == "" else cell


def _text(cell: Any) -> str:
    return "" if cell == "" else str(_value(cell))


def _column(cells: list[Any], name: str) -> pl.Series:
    values = [_value(cell) for cell in cells]
    if {datetime.date, datetime.datetime} <= set(map(type, values)):  # midnight comes as a date
        values = [datetime.datetime(v.year, v.month, v.day) if type(v) is datetime.date else v for v in values]
    return to_series(values, name)
