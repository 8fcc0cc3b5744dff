"""Reads a column of dates, however they are spelt. It never guesses between day first and month first."""

import polars as pl

from nearkin.errors import NearkinError, RowError

_TIME = r"(?:[T ]|, | at )\s*(\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[AaPp][Mm])?)\s?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$"
_WEEKDAY = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_MONTH = r"(?i)\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
# With every separator turned into a hyphen: a spelling's shape, and its formats, the day-first one before the other.
_SPELLINGS = {
    r"^\d{4}-\d\d?-\d\d?$": ["%Y-%m-%d"],
    r"^\d\d?-\d\d?-\d{4}$": ["%d-%m-%Y", "%m-%d-%Y"],
    r"^\d\d?-\d\d?-\d\d$": ["%d-%m-%y", "%m-%d-%y"],
    r"^\d\d?-\pL{3}-\d{4}$": ["%d-%b-%Y"],
    r"^\d\d?-\pL{3}-\d\d$": ["%d-%b-%y"],
    r"^\pL{3}-\d\d?-\d{4}$": ["%b-%d-%Y"],
    r"^\d{4}-\pL{3}-\d\d?$": ["%Y-%b-%d"],
    r"^(19|20)\d{6}$": ["%Y%m%d"],
}
_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%p", "%I:%M%p")
_SAMPLE = 200


class AmbiguousDatesError(NearkinError):
    """Dates such as 01/02/2024, in a column where nothing shows which number is the day."""


def looks_like_dates(column: pl.Series) -> bool:
    """Whether this is a column of dates, or of text in which nearly every value is spelt as one."""
    if column.dtype in (pl.Date, pl.Datetime):
        return True
    if column.dtype != pl.String:
        return False
    sample = column.drop_nulls().head(_SAMPLE)
    if not sample.str.contains(r"\d[-/., 年].*\d\d|\pL{3}[- ]\d{4}|\d[/年]\d").any():
        return False
    dated = pl.DataFrame(_readings(_days(sample))).select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    versions = sample.str.contains(r"^\d+\.(\d+|\d\.\d\d|\d+\.\d)$")
    return (dated & ~versions).sum() >= 0.9 * len(sample)


def to_dates(column: pl.Series, day_first: bool | None = None) -> pl.Series:
    """Return Date values, or Datetime ones if any has a time. Times with offsets become UTC, and nulls stay.

    `day_first` settles a column that could be read either way. Without it, such a column is an AmbiguousDatesError.
    """
    if column.dtype in (pl.Date, pl.Datetime):
        return column
    text = column.cast(pl.String).str.strip_chars().replace("", None)
    days = _days(text)
    by_day, by_month = _readings(days)
    dates = _settle(text, by_day, by_month, day_first)
    clock = text.str.extract(_TIME, 1).str.replace(r"\s", "").str.replace(",", ".")
    if clock.null_count() < len(clock):
        times = pl.select(pl.coalesce(clock.str.to_time(form, strict=False) for form in _CLOCKS)).to_series()
        offset = text.str.extract(_TIME, 2).str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64, strict=False)
        minutes = (offset.sign() * (offset.abs() // 100 * 60 + offset.abs() % 100)).fill_null(0)
        moments = pl.lit(dates).dt.combine(pl.when(clock.is_null()).then(pl.time(0)).otherwise(times))
        dates = pl.select(moments - pl.duration(minutes=pl.lit(minutes))).to_series()
    if len(unread := (dates.is_null() & text.is_not_null()).arg_true()):
        problem = f"holds {text[unread[0]]!r} in column {column.name!r}, which is not a date such as 2024-01-31"
        raise RowError(unread[0], problem)
    return dates.alias(column.name)


def is_day_first(column: pl.Series) -> bool | None:
    """Which way round this column's dates are, or None if they do not show it. Keep it to read later rows alike."""
    if column.dtype != pl.String:
        return None
    day_first, month_first = _readings(_days(column))
    return (
        None
        if day_first.null_count() == month_first.null_count()
        else len(day_first.drop_nulls()) > month_first.count()
    )


def _days(text: pl.Series) -> pl.Series:
    """The date without its time, as three parts between hyphens. A month alone means its first day."""
    days = text.str.strip_chars().str.replace(_TIME, "").str.replace(_WEEKDAY, "")
    days = days.str.replace(r"(\d)(?:st|nd|rd|th)\b", "${1}").str.replace(_MONTH, "${1}")
    days = days.str.replace_all(r"[-/.,\s年月日]+", "-").str.strip_chars("-")
    days = days.str.replace(r"^(\d{4}-\d\d?)$", "${1}-1").str.replace(r"^(\d\d?)-(\d{4})$", "${2}-${1}-1")
    return days.str.replace(r"^(\pL{3}-\d{4})$", "1-${1}")


def _readings(days: pl.Series) -> list[pl.Series]:
    """The dates if the day comes first, and if the month does."""
    readings = [pl.repeat(None, len(days), dtype=pl.Date, eager=True).alias(name) for name in ("day", "month")]
    for shape, formats in _SPELLINGS.items():
        if (fits := days.str.contains(shape).fill_null(False)).any():
            read = [days.str.to_date(form, strict=False) for form in formats]
            readings = [read[side].zip_with(fits, readings[side]).alias(readings[side].name) for side in (0, -1)]
    return readings


def _settle(text: pl.Series, by_day: pl.Series, by_month: pl.Series, day_first: bool | None) -> pl.Series:
    if by_day.null_count() != by_month.null_count() or by_day.equals(by_month):
        return min(by_day, by_month, key=pl.Series.null_count)
    if day_first is None and text.str.contains(r"^\d\d?\.\s?\d\d?\.").any():
        day_first = True  # no country puts the month first between points
    if day_first is not None:
        return by_day if day_first else by_month
    example = text[by_day.ne_missing(by_month).arg_true()[0]]
    raise AmbiguousDatesError(
        f"the dates in column {text.name!r}, such as {example!r}, could have the day or the month first; "
        "write them as 2024-01-31"
    )
