"""Reads spreadsheets (xlsx, xls and ods), and writes xlsx."""

import datetime
import io
import logging
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain
from typing import IO, Any

import polars as pl
import python_calamine

from nearkin.errors import NearkinError
from nearkin.files.frames import to_series
from nearkin.files.layout import SAMPLE_ROWS, find_layout
from nearkin.files.names import numbered_names

_LARGEST_EXACT = 2**53
_MOST_ROWS = 1 << 20
_TIME_FORMATS = {datetime.date: "yyyy-mm-dd", datetime.datetime: "yyyy-mm-dd hh:mm:ss", datetime.time: "hh:mm:ss"}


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
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            rows = [row for row in sheet.to_python() if any(_text(cell).strip() for cell in row)]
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


def write_workbook(batches: Iterable[pl.DataFrame], count: int, file: IO[bytes], scratch: str) -> None:
    """Write `count` rows as one sheet. Text is always text, never a formula or a link."""
    import xlsxwriter

    if count >= _MOST_ROWS:
        raise NearkinError(
            f"{count:,} rows do not fit in a sheet, which holds {_MOST_ROWS - 1:,}; write CSV or Parquet"
        )
    content = io.BytesIO()
    book = xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": scratch, "remove_timezone": True})
    sheet, row = book.add_worksheet(), 0
    looks = {kind: book.add_format({"num_format": look}) for kind, look in _TIME_FORMATS.items()}
    sheet.freeze_panes(1, 0)
    for batch in batches:
        if not row:
            for column, name in enumerate(batch.columns):
                sheet.set_column(
                    column, column, min(max(len(name) + 2, 18 if batch[name].dtype == pl.Datetime else 12), 40)
                )
        for values in chain([] if row else [batch.columns], batch.iter_rows()):
            for column, value in enumerate(values):
                if type(value) in looks:
                    failed = sheet.write_datetime(row, column, value, looks[type(value)])
                elif isinstance(value, int | float | Decimal) and _fits(value):
                    failed = sheet.write(row, column, value)
                else:
                    failed = value is not None and sheet.write_string(row, column, str(value))
                if failed:
                    raise NearkinError(
                        "a sheet holds 16,384 columns and 32,767 characters a cell; write CSV or Parquet"
                    )
            row += 1
    book.close()
    file.write(content.getbuffer())


def _fits(number: int | float | Decimal) -> bool:
    """A spreadsheet keeps 15 digits, and has no infinity."""
    return math.isfinite(number) if isinstance(number, float) else -(10**15) < number < 10**15
