"""One column of a user's table: what kind it is, and how its cells become numbers."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, RowError
from nearkin.features.words import plain, words
from nearkin.files.cells import NO_NUMBER
from nearkin.files.dates import is_day_first, looks_like_dates, to_dates

NUMBER, BOOLEAN, CATEGORY, DATE, TEXT = "number", "boolean", "category", "date", "text"
UNSEEN = -1.0  # the cell of a category that training did not hold

_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_SECONDS_A_DAY = 86_400
_FEWEST_TEXTS = 20
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?")


def words_of(text: str) -> list[str]:
    return [word.decode() for word in dict.fromkeys(words(plain(text)))]


@dataclass
class Column:
    """A cell is a number, 0 or 1, a place in `levels`, or days since 1970; NaN is a missing cell."""

    name: str
    kind: str
    levels: list[str] = field(default_factory=list)  # for a number, the stray words that stood for a missing one
    low: float | None = None
    high: float | None = None
    day_first: bool | None = None
    set_aside: str | None = None  # why the model does not read it

    @classmethod
    def of(cls, series: pl.Series, categorical: bool = False) -> Self:
        """Tell the kind from the values, whatever their order and however often each one repeats."""
        name, dtype = series.name, series.dtype
        if _is_opaque(dtype):
            raise NearkinError(f"column {name!r} holds {dtype.base_type()} values, not numbers, dates or text; drop it")
        if dtype == pl.Boolean:
            return cls(name, BOOLEAN)
        if dtype in (pl.Date, pl.Datetime):
            return cls(name, DATE)
        if not categorical and (dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Null):
            return cls(name, NUMBER)
        levels = sorted({as_text(value) for value in series.drop_nulls().unique().to_list()} - {""})
        if categorical or dtype != pl.String:
            return cls(name, CATEGORY, levels)
        texts = pl.Series(name, levels, pl.String)
        texts = texts.filter(~texts.str.to_lowercase().is_in(NO_NUMBER))
        strays = texts.filter(texts.cast(pl.Float64, strict=False).is_null())
        codes = texts.str.contains(r"^0\d").any() or (texts.str.contains(r"^\d{4,}$").all() and _one_length(texts))
        if len(strays) <= len(texts) // 10 and not codes:
            return cls(name, NUMBER, strays.to_list())
        if looks_like_dates(texts):
            return cls(name, DATE, day_first=is_day_first(texts))
        return cls(name, TEXT) if _is_prose(levels) else cls(name, CATEGORY, levels)

    def cell(self, value: Any) -> float:
        """One value, in any column but one of text. Of dates, it reads only the plainest."""
        if self.kind == CATEGORY:
            return self._places.get(as_text(value), UNSEEN)
        if self.kind == DATE:
            return self._day(value)
        try:
            return float(value)
        except (TypeError, ValueError, OverflowError):
            word = as_text(value)
        if word.lower() in NO_NUMBER or word in self.levels:
            return math.nan
        if self.kind == BOOLEAN and word.lower() in _TRUTHS:
            return _TRUTHS[word.lower()]
        raise RowError(0, f"holds {word!r} in column {self.name!r}, which needs a {self.kind}")

    def check(self, series: pl.Series) -> None:
        """Refuse a type that no cell of this column could have."""
        dtype = series.dtype
        if (_is_opaque(dtype) or (self.kind != NUMBER and dtype == pl.Duration)) and series.count():
            raise NearkinError(f"column {self.name!r} holds {dtype.base_type()} values, but needs a {self.kind}")

    def cells(self, series: pl.Series) -> np.ndarray:
        """As `cell`, for a whole column."""
        if self.kind == DATE and series.null_count() < len(series):
            moments = to_dates(series.alias(self.name), self.day_first)
            moments = moments.dt.replace_time_zone(None) if moments.dtype == pl.Datetime else moments
            moments = moments.dt.epoch("ms")
            return moments.cast(pl.Float64).to_numpy() / 1000 / _SECONDS_A_DAY
        if self.kind in (NUMBER, BOOLEAN):
            if series.dtype in (pl.Duration, pl.Time):
                return series.cast(pl.Duration("ms")).cast(pl.Int64).cast(pl.Float64).to_numpy() / 1000
            if series.dtype.is_numeric() or series.dtype == pl.Boolean:
                return series.cast(pl.Float64).to_numpy()
        values, places = distinct_values(series)
        cells = np.empty(len(values))
        for place, value in enumerate(values):
            try:
                cells[place] = self.cell(value)
            except RowError as error:
                raise RowError(int(np.argmax(places == place)), error.args[1]) from None
        return cells[places]

    @cached_property
    def _places(self) -> dict[str, float]:
        """Where that is not ambiguous, a level is also found as another file would spell it: TRUE, 1.0, 7 for 007."""
        exact = {level: float(place) for place, level in enumerate(self.levels)}
        loose: dict[str, float] = {}
        for level, place in exact.items():
            spellings = {level.lower(), level.upper(), level.title()}
            with suppress(ValueError):
                spellings |= {as_text(float(level)), str(float(level))}
            for spelling in spellings:
                loose[spelling] = UNSEEN if spelling in loose else place
        return loose | exact | {"": math.nan}

    def _day(self, value: Any) -> float:
        if not (text := as_text(value)):
            return math.nan
        if _ISO_MOMENT.fullmatch(text):  # reading one date through Polars takes a millisecond
            with suppress(ValueError):
                return (datetime.fromisoformat(text) - datetime(1970, 1, 1)).total_seconds() / _SECONDS_A_DAY
        raise NearkinError("this date must be read with its column")


def distinct_values(series: pl.Series) -> tuple[list[Any], np.ndarray]:
    """The values in sorted order, then None; and the place of each cell among them."""
    if series.null_count() == len(series):
        return [None], np.zeros(len(series), np.int64)
    series = series.cast(pl.String) if series.dtype in (pl.Categorical, pl.Enum) else series
    values = series.drop_nulls().unique().sort()
    places = series.replace_strict(values, np.arange(len(values)), default=len(values), return_dtype=pl.Int64)
    return [*values.to_list(), None], places.to_numpy()


def as_text(value: Any) -> str:
    """A value as text, with 7 and 7.0 alike, and "" for a missing one."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float | np.floating):
        return "" if value != value else str(int(value)) if value.is_integer() else str(value)
    text = str(value)
    return "" if text in ("None", "<NA>", "NaT") else text


def _is_opaque(dtype: pl.DataType) -> bool:
    return dtype.is_nested() or dtype in (pl.Object, pl.Binary)


def _one_length(texts: pl.Series) -> bool:
    return texts.str.len_bytes().n_unique() == 1


def _is_prose(levels: list[str]) -> bool:
    """Many values of several words each."""
    sample = levels[:: 1 + len(levels) // 1000]
    spaced = [level for level in sample if " " in level or not level.isascii()]
    return len(levels) >= _FEWEST_TEXTS and sum(len(words_of(level)) for level in spaced) >= 2 * len(sample)
