"""Works out which days to forecast, and checks that what should be known about them is."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, checked_count
from nearkin.forecast.history import FEWEST_ROWS, History
from nearkin.forecast.notes import Notes
from nearkin.forecast.recipe import Recipe
from nearkin.forecast.series import Frequency, Series
from nearkin.forecast.sheets import of_series, shown

PLACE = "__place"
# In a column that was blank this often of late, such as "event", a blank means that nothing is on.
_OFTEN_BLANK, _OF_LATE = 0.1, 365


class Question(NamedTuple):
    """One series, with its coming rows at the end."""

    rows: pl.DataFrame  # with PLACE, a coming row's number in the caller's frame
    series: Series
    trust: np.ndarray
    known: int  # the rows of history
    horizons: np.ndarray


def questions(history: History, steps: Any, notes: Notes) -> Iterator[Question]:
    """`steps` is a number, the coming days as a frame or a list, or None for the empty rows or else one step."""
    frame = None
    if isinstance(steps, Integral | float | str):
        steps = checked_count(steps, "steps")
    elif steps is not None:
        if (isinstance(steps, list | tuple) or hasattr(steps, "dtype")) and not any(
            isinstance(row, Mapping) for row in steps
        ):
            steps = {history.date: steps}
        frame, steps = history.other_table(steps).with_row_index(PLACE), None
        keys = [name for name in history.by if name in frame.columns]
        if keys and len(strangers := frame.join(history.table, keys, "anti", nulls_equal=True)):
            raise NearkinError(
                f"there is no history{of_series(strangers.select(keys).row(0))}; supply it, or remove those rows"
            )
    asked = None if frame is None else _by_series(frame.sort(history.date), history.by)
    extras = [_by_series(extra, history.by) for extra in history.extras]
    for name, past, coming in history.groups():
        if asked and (coming := asked(name)).is_empty():
            continue
        count = steps or len(coming) or 1
        if len(past) < (needed := max(FEWEST_ROWS, count)):
            notes.too_short(name, len(past), needed, f"a forecast of {count} steps" if count > 1 else "a forecast")
            continue
        narrowed = replace(history, extras=[extra(name) for extra in extras])
        yield _question(narrowed, name, past, coming[:count], count, notes)
    notes.check()


def _by_series(table: pl.DataFrame, by: list[str]) -> Callable[[tuple], pl.DataFrame]:
    """Looks up a series' rows by its name. A table that lacks some of the `by` columns serves several series."""
    places = [place for place, key in enumerate(by) if key in table.columns]
    parts = table.partition_by([by[place] for place in places], as_dict=True) if places else {(): table}
    return lambda name: parts.get(tuple(name[place] for place in places), table.clear())


def _question(
    history: History, name: tuple, past: pl.DataFrame, coming: pl.DataFrame, count: int, notes: Notes
) -> Question:
    date, supplied = history.date, bool(len(coming) or history.extras)
    times = past[date].to_numpy().astype("M8[s]")
    frequency = Frequency.of(times)
    slots, given = frequency.following(times, len(times)), coming[date].to_numpy().astype("M8[s]")
    if len(given) and given[0] <= times[-1]:
        raise NearkinError(
            f"{shown(coming[date][0])} is not after the history{of_series(name)}, which ends on "
            f"{shown(past[date][-1])}; supply later dates, or use backtest"
        )
    margin = np.timedelta64(int(frequency.days * 86400 / 2), "s")
    further = slots[slots > given[-1] + margin] if len(given) else slots
    further = further[: count - len(given)]
    wanted = np.append(given, further)
    if len(wanted) < count or wanted[-1] > slots[-1] + margin:
        raise NearkinError(
            f"the history{of_series(name)} is too short to forecast so far ahead; supply as many rows of history as "
            f"steps ahead, or dates up to {shown(slots[-1].item())}"
        )
    coming = pl.concat(
        [coming.drop(date), pl.DataFrame({PLACE: pl.Series([None] * len(further), dtype=pl.UInt32)})], how="diagonal"
    )
    coming = coming.with_columns(
        pl.Series(date, wanted.astype("M8[us]")).cast(past[date].dtype),
        *(pl.lit(value, past[key].dtype).alias(key) for key, value in zip(history.by, name, strict=True)),
    )
    coming = history.filled(coming)
    rows = pl.concat([past, coming.select(c for c in (*past.columns, PLACE) if c in coming.columns)], how="diagonal")
    series, trust = history.series(rows), history.trust(coming)
    recipe = Recipe.learn(series.head(len(past)), trust)
    notes.learnt(recipe)

    blank = np.isnan(series.columns)
    lacking = [
        number
        for number in recipe.columns
        if blank[len(past) :, number].any() and blank[: len(past), number][-_OF_LATE:].mean() < _OFTEN_BLANK
    ]
    if lacking and supplied:
        column, row = history.columns[lacking[0]], int(blank[len(past) :, lacking[0]].argmax())
        raise NearkinError(
            f"the value of {column!r} is missing for {shown(coming[date][row])}{of_series(name)}; supply it, "
            f"or forecast without that column with --ignore {column} (ignore= in Python)"
        )
    notes.unsupplied |= dict.fromkeys(history.columns[number] for number in lacking)
    columns = series.columns.copy()
    columns[:, [*lacking, *recipe.leaks]] = np.nan
    horizons = np.maximum(np.searchsorted(slots, wanted + margin), 1)
    return Question(rows, replace(series, columns=columns), trust, len(past), horizons)
