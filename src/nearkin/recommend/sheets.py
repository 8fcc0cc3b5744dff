"""Wide sheets: a row for each user and a column for each item."""

import logging

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.files.names import are_numbered
from nearkin.recommend.ids import as_ids

_LONGEST_LONG = 4  # user, item, rating, time
_MARKS_FOR_UNRATED = (99, 999, -99, -999)


def is_sheet(table: pl.DataFrame, roles: dict[str, str]) -> bool:
    """`roles` are those that the header's names suggest. A film may well be called Time, but not Movie."""
    if set(roles) - {"user", "time"} or table.width < 3:
        return False
    first = table[roles.get("user", table.columns[0])]
    if are_numbered(table.columns):
        return table.width > _LONGEST_LONG
    if table.width > _LONGEST_LONG:
        return "user" not in roles or first.is_unique().all()
    numeric = all(column.dtype.is_numeric() or not column.count() for column in table.drop(first.name))
    return numeric and set(roles) <= {"user"} and first.is_unique().all()


def unpivoted(table: pl.DataFrame, labelled: bool, first: int) -> tuple[pl.DataFrame, pl.Series, pl.Series]:
    """The filled cells as user, item and value; then all the users and items. Nameless ones count from `first`.

    `labelled` says that the first column surely holds the users.
    """
    names, leader = table.columns, table[:, 0]
    values = table[:, 1:].cast(pl.Float64).to_numpy(order="c")
    users = pl.Series(np.arange(len(table)) + first)
    if labelled or not leader.dtype.is_numeric() or (are_numbered(names[:1]) and not are_numbered(names)):
        users, names = leader, names[1:]
    elif np.array_equal(leader.to_numpy(), (~np.isin(values, _MARKS_FOR_UNRATED) & ~np.isnan(values)).sum(axis=1)):
        names = names[1:]  # as in Jester, the first column counts each user's ratings
    elif _are_ids(leader, values):
        users, names = leader, names[1:]
    else:
        values = np.column_stack([leader.cast(pl.Float64).to_numpy(), values])
    items = pl.Series(np.arange(len(names)) + first) if are_numbered(names) else _headings(names)
    rows, columns = np.nonzero(_are_rated(values))
    _refuse_unlike(values)
    users = as_ids(users)
    return (
        pl.DataFrame({"user": users[rows], "item": items[columns], "value": values[rows, columns]}),
        users.drop_nulls(),
        items,
    )


def _are_ids(column: pl.Series, values: np.ndarray) -> bool:
    whole = as_ids(column)
    if whole.dtype != pl.Int64 or whole.has_nulls() or not whole.is_unique().all():
        return False
    return whole.to_numpy().max() > np.nanmax(values, initial=0) or (len(whole) > 3 and (whole.diff() == 1).all())


def _headings(names: list[str]) -> pl.Series:
    text = pl.Series(names)
    whole = text.cast(pl.Int64, strict=False)
    return whole if (whole.cast(pl.String) == text).fill_null(False).all() else text


def _are_rated(values: np.ndarray) -> np.ndarray:
    """A sheet marks what is unrated with a blank, with a number far off the scale, or else with 0."""
    filled = ~np.isnan(values)
    marked = np.isin(values, _MARKS_FOR_UNRATED)
    if marked.any() and np.abs(values[filled & ~marked]).max(initial=0) <= 20:
        mark, rated = values[marked][0], filled & ~marked
    elif filled.all() and values.min() == 0:
        mark, rated = 0, values != 0
    else:
        return filled
    logging.getLogger("nearkin").info(f"Took {mark:g} to mean unrated.")
    return rated


def _refuse_unlike(values: np.ndarray) -> None:
    """Times or large ids in a column show that the table may be a long one after all."""
    if np.nanmax(values, initial=0) > 1e8:
        raise NearkinError("it is too wide for a long table, with numbers too large for a sheet; name its item column")
