"""The user's tables, joined and checked, and split into series."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.files.cells import as_numbers
from nearkin.files.dates import is_day_first
from nearkin.files.model_file import State
from nearkin.files.names import find_column
from nearkin.files.soundness import require_sound
from nearkin.forecast import sheets
from nearkin.forecast.leaks import DECLARED, SUPPLIED, UNSAID
from nearkin.forecast.occasions import public_holidays
from nearkin.forecast.series import Series

FEWEST_ROWS = 14
RESULT_NAMES = ("date", "actual", "prediction", "low", "high", "quantity", "probability", "rank", "weight")


@dataclass(frozen=True)
class Options:
    """`Forecaster`'s arguments."""

    date: str | None = None
    target: str | None = None
    by: list[str] = field(default_factory=list)
    country: str | None = None
    known: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    direction: bool = False
    day_first: bool | None = None


@dataclass(frozen=True)
class History:
    options: Options  # with the columns' names as the table spells them
    date: str
    target: str
    clock: str | None
    table: pl.DataFrame  # the keys, the target and the columns that may be known in advance, in date order
    extras: list[pl.DataFrame]  # the other tables, kept for the days that the first does not reach
    walks: dict[str, Any] = field(default_factory=dict, init=False, compare=False, repr=False)  # kept by `outlook`

    @classmethod
    def read(cls, source: Any, extras: Sequence[Any], options: Options) -> Self:
        table = sheets.as_table(source)
        if table.is_empty():
            raise NearkinError(f"the history has no rows; supply at least {FEWEST_ROWS}")
        date = find_column(table.columns, options.date) if options.date else sheets.date_column(table)
        by, clock = [find_column(table.columns, name) for name in options.by], sheets.clock_column(table, date)
        target = _target_column(table, options.target, [date, clock, *by])
        if clash := set(by) & {date, *RESULT_NAMES}:
            raise NearkinError(f"the column {clash.pop()!r} cannot name the series; choose another, or rename it")
        day_first = is_day_first(table[date]) if options.day_first is None else options.day_first
        table = table.with_columns(as_numbers(table[target]))
        table = sheets.as_known(sheets.with_dates(table, date, clock, day_first), [*by, date])
        sheets.refuse_repeats(table, date, by, may_split=True)
        history = cls(replace(options, by=by, day_first=day_first), date, target, clock, table, [])
        history = replace(history, extras=[history.other_table(extra) for extra in extras])
        table = history.filled(table).sort(date, maintain_order=True)
        known, ignore = (
            [find_column(table.columns, name) for name in names] for names in (options.known, options.ignore)
        )
        if options.direction:  # whatever else a file of prices holds, it was not known the day before
            ignore += set(table.columns) - {*known, *history._in_extras}
        table = table.drop(set(ignore) - {*by, date, target})
        return replace(history, options=replace(history.options, known=known), table=table)

    @property
    def by(self) -> list[str]:
        return self.options.by

    @property
    def columns(self) -> list[str]:
        return [name for name in self.table.columns if name not in (*self.by, self.date, self.target)]

    @property
    def _in_extras(self) -> set[str]:
        return {name for extra in self.extras for name in extra.columns}

    def other_table(self, source: Any) -> pl.DataFrame:
        """A table of coming days or of further columns, with the history's names and types."""
        table, ours = sheets.as_table(source), {name.casefold(): name for name in self.table.columns}
        table = table.rename(
            {c: ours[c.casefold()] for c in table.columns if ours.get(c.casefold(), c) not in table.columns}
        )
        if self.date not in table.columns:
            table = table.rename({sheets.date_column(table): self.date})
        by = [name for name in self.by if name in table.columns]
        clock = self.clock if self.clock in table.columns else None
        table = sheets.with_dates(table, self.date, clock, self.options.day_first).drop(self.target, strict=False)
        table = sheets.as_known(table.with_columns(self._typed(table)), [*by, self.date])
        sheets.refuse_repeats(table, self.date, by)
        return table

    def filled(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows, with what the other tables say about their dates."""
        for number, extra in enumerate(self.extras, 1):
            keys = [name for name in (*self.by, self.date) if name in extra.columns]
            if keys == extra.columns:  # a plain list of special days
                extra = extra.with_columns(pl.lit(1.0).alias(f"listed_{number}"))
            if extra[self.date].dtype == pl.Datetime and not (extra[self.date].dt.time().cast(pl.Int64) > 0).any():
                extra = extra.with_columns(pl.col(self.date).cast(pl.Date))  # a day's weather serves all of its hours
            wanted = rows.select(keys).with_columns(pl.col(self.date).cast(extra[self.date].dtype))
            found = wanted.join(extra, keys, "left", maintain_order="left", nulls_equal=True).drop(keys)
            rows = rows.with_columns(rows[c.name].fill_null(c) if c.name in rows.columns else c for c in found)
        return rows

    def groups(self) -> Iterator[tuple[tuple, pl.DataFrame, pl.DataFrame]]:
        """Each series' name, its rows that have a target, and the rows after those. Other empty rows are gaps."""
        parts = self.table.partition_by(self.by, as_dict=True) if self.by else {(): self.table}
        for name, rows in parts.items():
            observed = rows[self.target].is_not_null()
            past = rows.filter(observed)
            launch = (past[self.target] != 0).arg_max() or 0  # a long run of zeros first: it was not on sale yet
            yield (
                name,
                past[launch * (launch >= FEWEST_ROWS) :],
                rows[observed.arg_true()[-1] + 1 if observed.any() else 0 :],
            )

    def series(self, rows: pl.DataFrame) -> Series:
        times, columns = rows[self.date].to_numpy().astype("M8[s]"), np.empty((len(rows), len(self.columns)))
        is_text = np.array([rows[name].dtype == pl.String for name in self.columns], bool)
        for number, name in enumerate(self.columns):
            column = rows[name]
            if is_text[number]:
                column = column.str.to_lowercase()
                column = column.cast(pl.Enum(column.drop_nulls().unique(maintain_order=True))).to_physical()
            columns[:, number] = column.cast(pl.Float64).to_numpy()
        years = rows[self.date].dt.year()
        holidays = public_holidays(self.options.country, years[0], years[-1])
        return Series(times, rows[self.target].to_numpy(), columns, is_text, *holidays)

    def trust(self, coming: pl.DataFrame | None = None) -> np.ndarray:
        supplied = self._in_extras | {column.name for column in (() if coming is None else coming) if column.count()}
        levels = (DECLARED if c in self.options.known else SUPPLIED if c in supplied else UNSAID for c in self.columns)
        return np.fromiter(levels, np.int64)

    def state(self) -> State:
        tables = [np.frombuffer(table.write_ipc(None).getvalue(), np.uint8) for table in (self.table, *self.extras)]
        return {"options": vars(self.options), "names": [self.date, self.target, self.clock], "tables": tables}

    @classmethod
    def from_state(cls, state: State) -> Self:
        try:
            table, *extras = (pl.read_ipc(io.BytesIO(content.tobytes())) for content in state["tables"])
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise ValueError("a table is not in Arrow's format") from error
        date, target, clock = state["names"]
        require_sound(history := cls(Options(**state["options"]), date, target, clock, table, extras))
        return history

    def is_sound(self) -> bool:
        types = self.table.schema
        return {*self.by} <= {*types} and types[self.date].is_temporal() and types[self.target].is_numeric()

    def _typed(self, table: pl.DataFrame) -> Iterator[pl.Series]:
        for column in table.drop(self.date):
            kind = self.table.schema.get(column.name)
            if column.name in self.by:
                names = column.cast(self.table[column.name].dtype, strict=False)
                if len(odd := column.filter(names.is_null()).drop_nulls()):
                    raise NearkinError(f"there is no history of {odd[0]!r}; supply it, or remove those rows")
                yield names
            elif kind is not None:
                yield sheets.as_text(column) if kind == pl.String else as_numbers(column)


def _target_column(table: pl.DataFrame, target: str | None, keys: list[str | None]) -> str:
    if target:
        target = find_column(table.columns, target)
        if target in keys:
            raise NearkinError(f"the column {target!r} is the date or names the series, so it cannot be the target")
        return target
    numeric = [column.name for column in table if column.dtype.is_numeric() and column.name not in keys]
    if len(numeric) != 1:
        raise NearkinError(f"name the column to forecast with --target; the columns are {', '.join(table.columns)}")
    return numeric[0]
