"""Turns a long table, a wide sheet or a matrix into events: a user, an item, and perhaps a rating, plays and a time."""

import logging
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, RowError
from nearkin.files.atomic import PathLike
from nearkin.files.cells import as_numbers
from nearkin.files.frames import is_pandas, to_polars, to_series
from nearkin.files.names import are_numbered, find_column, folded, listed
from nearkin.files.streams import opened, utf8_blocks
from nearkin.files.tables import read_table
from nearkin.recommend.ids import as_ids
from nearkin.recommend.sheets import is_sheet, unpivoted

FEEDBACKS = ("auto", "explicit", "implicit")
# The names that a column may have, folded, and with or without "id" at the end. An earlier name beats a later one.
_NAMES = {
    "user": "user username customer member viewer listener reader reviewer rater critic person visitor client who uid",
    "item": "item movie film artist track song album book isbn product asin sku game joke show video anime iid title",
    "rating": "rating ratings stars star score bookrating grade vote overall",
    "plays": "plays playcount listens listencount minutes minuteswatched watched watchtime hours views clicks count",
    "time": "timestamp time date datetime ts ratedat createdat when",
}


class Feedback(NamedTuple):
    kind: str  # one of FEEDBACKS
    usual: str | None = None  # "rating" or "plays": what a column is, if neither its name nor the kind says


class Events(NamedTuple):
    table: pl.DataFrame  # user, item, and those of rating, plays and time that there are
    users: pl.Series  # every id, even that of an empty row or column
    items: pl.Series


@contextmanager
def table_of(source: Any) -> Iterator[pl.DataFrame]:
    """The table in a file or a frame. The errors that a file's content causes start with its name."""
    if not isinstance(source, str | os.PathLike):
        yield to_polars(source)
        return
    table = read_table(source)
    try:
        yield table
    except NearkinError as error:
        raise NearkinError(f"{source}: {error}") from None


def named_columns(columns: list[str], names: Mapping[str, str] = _NAMES) -> dict[str, str]:
    """For each role, the column whose name says that it has it."""
    free, found = {folded(column): column for column in reversed(columns)}, {}
    for role, words in names.items():
        spellings = [word + end for word in words.split() for end in ("id", "")]
        if name := next((name for name in spellings if name in free), None):
            found[role] = free.pop(name)
    return found


def read_events(
    source: Any, feedback: Feedback, columns: Mapping[str, str] | None = None, layout: str | None = None
) -> Events:
    if layout not in (None, "long", "wide"):
        raise NearkinError(f"the layout is long or wide, not {layout!r}")
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(source):
        matrix = source.tocoo()
        table = pl.DataFrame({"user": matrix.row, "item": matrix.col, "value": matrix.data.astype(np.float64)})
        return _events(table, feedback, *(pl.Series(np.arange(size)) for size in matrix.shape))
    if isinstance(source, Mapping) and source and all(isinstance(rated, Mapping) for rated in source.values()):
        rows = [(user, item, value) for user, rated in source.items() for item, value in rated.items()]
        source, layout = rows, "long"
    if isinstance(source, list | tuple | dict) and not source:
        raise NearkinError("there are no ratings")
    if is_pandas(source):
        source, layout = _with_index(source, layout)
    with table_of(source) as table:
        if table.is_empty():
            raise NearkinError("there are no ratings")
        roles = _roles_given(table.columns, columns or {})
        if layout == "wide" or (not layout and not columns and is_sheet(table, roles)):
            first = 1 if isinstance(source, str | os.PathLike) else 0
            table, users, items = _sheet(table, roles, first)
            return _events(table, feedback, users, items)
        return _events(_long(table, roles), feedback)


def _with_index(frame: Any, layout: str | None) -> tuple[Any, str | None]:
    """A pandas index holds ids, unless it only counts rows. `pivot` names the columns' axis, and so marks a sheet."""
    if frame.ndim == 2 and frame.columns.name and not {"user", "item"} <= set(named_columns(list(map(str, frame)))):
        return frame.rename_axis(index="user").reset_index(), layout or "wide"
    counts_rows = frame.index.names == [None] and frame.index.dtype.kind in "iu"
    if counts_rows or (frame.ndim == 2 and "user" in named_columns(list(map(str, frame)))):
        return frame, layout
    return frame.reset_index(), layout


def _roles_given(names: list[str], columns: Mapping[str, str]) -> dict[str, str]:
    if unknown := [role for role in columns if role not in _NAMES]:
        raise NearkinError(f"a column cannot be the {unknown[0]!r}; choose from {', '.join(_NAMES)}")
    given = {role: find_column(names, str(name)) for role, name in columns.items()}
    return named_columns([name for name in names if name not in given.values()]) | given


def _sheet(table: pl.DataFrame, roles: dict[str, str], first: int) -> tuple[pl.DataFrame, pl.Series, pl.Series]:
    user = roles.get("user") or named_columns(table.columns, {"user": "name"}).get("user")
    leader = table[user or table.columns[0]]
    values = (column if column.dtype.is_integer() else as_numbers(column) for column in table.drop(leader.name))
    return unpivoted(pl.DataFrame([leader, *values]), user is not None, first)


def _with_ids(names: list[str], roles: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    """The roles, with the first free columns as user and item unless those are named; and the columns still free."""
    free = [name for name in names if name not in roles.values()]
    if roles and not are_numbered(names):  # a nameless column among named ones only counts the rows
        free = [name for name in free if not are_numbered([name]) and not name.startswith("Unnamed:")]
    for role in ("user", "item"):
        if role not in roles and not free:
            raise NearkinError(f"there is no column of {role}s among {listed(names)}")
        roles = roles | {role: roles.get(role) or free.pop(0)}
    return roles, free


def _long(table: pl.DataFrame, roles: dict[str, str]) -> pl.DataFrame:
    """Columns with no telling name are taken in the usual order: user, item, value, time."""
    roles, free = _with_ids(table.columns, roles)
    if free and not {"rating", "plays"} & set(roles):
        roles["value"] = free.pop(0)
    if free and "time" not in roles and are_numbered(table.columns):
        roles["time"] = free.pop(0)
    chosen = {role: table[name] for role, name in roles.items()}
    for role in {"value", "rating", "plays"} & set(chosen):
        chosen[role] = as_numbers(chosen[role])
    return pl.DataFrame(chosen)


def _events(table: pl.DataFrame, feedback: Feedback, users: Any = None, items: Any = None) -> Events:
    table = _with_feedback(table, feedback).with_columns(user=as_ids(table["user"]), item=as_ids(table["item"]))
    for role in ("user", "item"):
        _refuse(table[role].is_null(), table[role], f"has no {role}; fill the cell or delete the row")
    if measures := [name for name in ("rating", "plays") if name in table]:
        table = table.with_columns(as_numbers(table[name]) for name in measures)
        empty = table.select(pl.all_horizontal(pl.col(measures).is_null())).to_series()
        _refuse(
            empty, table["item"], f"has no number as the {measures[0]} of item {{!r}}; fill the cell or delete the row"
        )
    events = Events(table, table["user"] if users is None else users, table["item"] if items is None else items)
    if "plays" in table:
        _refuse(table["plays"] < 0, table["plays"], "has {:g} plays; plays and minutes cannot be below 0")
        table = table.with_columns(pl.col("plays").replace(0, None))
        table = table.filter(pl.any_horizontal(pl.col(measures).is_not_null()))
    if table.is_empty():
        raise NearkinError("there are no ratings")
    return events._replace(table=table)


def _with_feedback(table: pl.DataFrame, feedback: Feedback) -> pl.DataFrame:
    """Name the columns of numbers for what they measure."""
    measures = [name for name in ("value", "rating", "plays") if name in table]
    if feedback.kind in ("explicit", "implicit") and measures:
        name, kept = ("rating", measures[0]) if feedback.kind == "explicit" else ("plays", measures[-1])
        return table.drop(set(measures) - {kept}).rename({kept: name})
    if measures != ["value"]:
        return table
    if feedback.usual:
        return table.rename({"value": feedback.usual})
    values = table["value"].drop_nulls().to_numpy()
    # No rating scale has a long tail.
    if len(values) and values.min() >= 0 and values.max() > 10 and values.max() > min(100, 10 * np.median(values)):
        logging.getLogger("nearkin").info(
            f"Took the numbers, up to {values.max():,.0f}, as plays or minutes, not ratings."
        )
        return table.rename({"value": "plays"})
    return table.rename({"value": "rating"})


def _refuse(wrong: pl.Series, values: pl.Series, problem: str) -> None:
    if wrong.any():
        row = wrong.arg_true()[0]
        raise RowError(row, problem.format(values[row]))


def read_weights(source: Any) -> tuple[pl.Series, np.ndarray]:
    """Users and their weights, from a dictionary or from a table of two columns."""
    if isinstance(source, Mapping) or (is_pandas(source) and source.ndim == 1):
        source = pl.DataFrame(
            {"user": to_series(list(source.keys())), "weight": to_series([w for _, w in source.items()])}
        )
    with table_of(source) as table:
        if table.width != 2:
            raise NearkinError(f"the weights need two columns, user and weight, but have {table.width}")
        users, weights = as_ids(table[:, 0]), as_numbers(table[:, 1])
        _refuse(~weights.is_between(1e-6, 1e6).fill_null(False), users, "gives user {!r} a weight outside 1e-6 to 1e6")
    return users, weights.to_numpy()


def read_ids(path: PathLike) -> pl.Series:
    """The items in a table, or in a file with an id or a title on each line."""
    with opened(path) as stream:
        lines = [line.strip() for line in b"".join(utf8_blocks(stream)).decode().splitlines() if line.strip()]
    if lines and "item" in named_columns(re.split("[,;\t|]", lines[0].replace('"', ""))):
        table = read_table(path, header=True)
        return table[named_columns(table.columns)["item"]].drop_nulls()
    return pl.Series(lines, dtype=pl.String)


def pair_columns(path: PathLike) -> tuple[pl.DataFrame, pl.Series, pl.Series]:
    """A table of pairs, and its users and items."""
    with table_of(path) as table:
        roles, _ = _with_ids(table.columns, named_columns(table.columns))
    return table, table[roles["user"]], table[roles["item"]]
