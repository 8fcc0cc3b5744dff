"""Tidies the tables that people bring: finds the dates, checks the numbers and refuses repeated dates."""

import os
from typing import Any

import polars as pl

from nearkin.errors import NearkinError, RowError
from nearkin.files.cells import as_numbers
from nearkin.files.dates import AmbiguousDatesError, looks_like_dates, to_dates
from nearkin.files.frames import is_pandas, to_polars
from nearkin.files.names import find_column
from nearkin.files.tables import read_table

_DATE_WORDS = ("date", "day", "ds", "time", "timestamp", "month", "week", "datum")
_CLOCK_WORDS = ("hr", "hour", "time")
_UTC_OFFSET = r"(:\d\d(?:\.\d+)?) ?[+-]\d\d(?::?\d\d)?$"
# The clocks go back in the small hours of a Sunday in these months, and an hour then comes twice.
_CLOCK_CHANGE_MONTHS = (3, 4, 9, 10, 11)


def as_table(source: Any) -> pl.DataFrame:
    """A file or a frame. pandas users keep their dates in the index."""
    if isinstance(source, str | os.PathLike):
        return read_table(source)
    if is_pandas(source) and hasattr(source.index, "to_timestamp"):
        source = source.to_timestamp()
    if is_pandas(source) and (source.index.dtype.kind == "M" or any(source.index.names)):
        source = source.reset_index(drop=source.ndim == 2 and source.index.name in source.columns)
    return to_polars(source)


def date_column(table: pl.DataFrame) -> str:
    """The column of dates that has the most of them, or else one named like a date, which may be spelt 20240131."""
    dated = [column.name for column in table if looks_like_dates(column) and column.count()]
    dated = dated or [name for name in table.columns if name.casefold() in _DATE_WORDS][:1]
    if not dated:
        raise NearkinError("no column holds dates; add one, with dates such as 2024-01-31, or name it with --date")
    return max(dated, key=lambda name: table[name].n_unique())


def clock_column(table: pl.DataFrame, date: str) -> str | None:
    """A column with the time of day, where the date's own column has none."""
    named = (c.name for c in table if c.name != date and (c.dtype == pl.Time or c.name.casefold() in _CLOCK_WORDS))
    return next(named, None) if table[date].is_duplicated().any() else None


def with_dates(table: pl.DataFrame, date: str, clock: str | None, day_first: bool | None) -> pl.DataFrame:
    """With real dates, by the local clock, in the column `date`, and without the rows that are wholly empty."""
    column = table[date]
    if column.dtype == pl.String:  # seasons and holidays follow the local clock, not UTC
        column = column.str.replace(_UTC_OFFSET, "${1}")
    if clock and column.dtype != pl.Datetime:
        hours = table[find_column(table.columns, clock)]
        hours = hours.cast(pl.Int64).cast(pl.String) + ":00" if hours.dtype.is_numeric() else hours.cast(pl.String)
        column, table = column.cast(pl.String) + " " + hours, table.drop(hours.name)
    try:
        dates = to_dates(column, day_first)
    except AmbiguousDatesError as error:
        raise AmbiguousDatesError(
            f"{error}, or choose with --day-first or --month-first (day_first= in Python)"
        ) from None
    if dates.dtype == pl.Datetime:
        dates = dates.dt.replace_time_zone(None).dt.cast_time_unit("us")
    empty = table.select(pl.all_horizontal(pl.all().is_null())).to_series()
    if len(undated := (dates.is_null() & ~empty).arg_true()):
        raise RowError(undated[0], f"has no date in column {date!r}; fill it in or remove the row")
    return table.with_columns(dates).filter(~empty)


def as_text(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).str.strip_chars().replace("", None)


def as_known(table: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """The keys, and every other column that can be used, as floats or as text."""
    columns = []
    for column in table.drop(keys):
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            columns.append(as_numbers(column))
        elif column.dtype in (pl.String, pl.Categorical, pl.Enum) and not looks_like_dates(column):
            columns.append(as_text(column))
    return table.select(keys).with_columns(columns)


def refuse_repeats(table: pl.DataFrame, date: str, by: list[str], may_split: bool = False) -> None:
    keys = [*by, date]
    repeats = table.group_by(keys).len("__rows").filter(pl.col("__rows") > 1).sort(keys)
    if may_split and table[date].dtype == pl.Datetime and table[date].dt.hour().n_unique() > 4:
        moment = pl.col(date).dt
        clock_change = (moment.weekday() == 7) & (moment.hour() < 4) & moment.month().is_in(_CLOCK_CHANGE_MONTHS)
        repeats = repeats.filter(~clock_change | (pl.col("__rows") > 2))
    if repeats.is_empty():
        return
    *names, when, count = repeats.row(0)
    advice = "supply one row for each date"
    if may_split:
        splitting = [c for c in table.columns if c not in keys and table[c].n_unique() <= len(table) / 3]
        splitting = [c for c in splitting if not table.select(*keys, c).is_duplicated().any()]
        column = min(splitting, key=lambda name: table[name].n_unique(), default="COLUMN")
        advice += f" by adding them up, or, if they are different series, name the column with --by {column}"
    raise NearkinError(f"the date {shown(when)} is repeated: it has {count} rows{of_series(names)}; {advice}")


def shown(when: Any) -> str:
    return str(when).removesuffix(" 00:00:00")


def of_series(names: Any) -> str:
    return f" of {' / '.join(map(str, names))!r}" if names else ""
