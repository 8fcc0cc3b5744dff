"""Lines a file's columns up with those that a model was fitted on."""

from dataclasses import dataclass, field, replace

import polars as pl

from nearkin.errors import NearkinError
from nearkin.files.labels import respellings
from nearkin.files.names import are_numbered, find_column, listed, match_columns
from nearkin.files.tables import Batch


@dataclass
class Inputs:
    """What a model expects of a table."""

    names: list[str]  # every column that it was fitted on but the target, in order
    kinds: dict[str, str | None]  # the columns that it needs: a kind from `cells`, or None for as they come
    target: str | None = None
    target_kind: str | None = None
    levels: dict[str, list[str]] = field(default_factory=dict)  # the categories that it knows, by column
    are_pixels: bool = False  # each row was a picture, so pictures will do too


def conform(
    batch: Batch, inputs: Inputs, target: str | None = None, labelled: bool = False
) -> tuple[pl.DataFrame, pl.Series]:
    """Return the needed columns, with the model's names and types, and, if `labelled`, the targets.

    Columns go by name if both sides have a header, and otherwise by position.
    """
    columns = batch.cells.columns
    found = match_columns(columns, [*inputs.names, *filter(None, [inputs.target])]) if batch.has_header else {}
    # Numbered names are only places, so column_0 and column_1 must not pass for column_1 and column_2.
    shifted = "column_0" in columns and "column_0" not in [*inputs.names, inputs.target]
    renamed = are_numbered(inputs.names) and (shifted or not set(inputs.names) <= set(found))
    if renamed:
        found = {name: column for name, column in found.items() if not are_numbered([name])}
    truth = find_column(columns, target) if target else found.get(inputs.target or "")
    if not batch.has_header or renamed:
        truth = truth or _unnamed_target(batch, inputs)
        found = _by_position([name for name in columns if name != truth], inputs, batch.has_header)
    if missing := [name for name in inputs.kinds if name not in found]:
        raise NearkinError(f"it has no column {missing[0]!r}, which the model needs; its columns are {listed(columns)}")
    if labelled and truth is None:
        spare = [name for name in columns if name not in found.values()]
        if (inputs.target and not are_numbered([inputs.target])) or len(spare) != 1:
            named = f" {inputs.target!r}" if inputs.target and batch.has_header else ""
            raise NearkinError(f"it has no column{named} of true values; name one with --target, or give --labels")
        truth = spare[0]
    rows = _typed(batch, {found[name]: kind for name, kind in inputs.kinds.items()})
    rows.columns = list(inputs.kinds)
    for name, levels in inputs.levels.items():
        if rows[name].dtype == pl.String and (respelt := respellings(rows[name].drop_nulls().unique(), levels)):
            rows = rows.with_columns(rows[name].replace(respelt))
    return rows, _typed(batch, {truth: inputs.target_kind}).to_series() if labelled and truth else pl.Series()


def _typed(batch: Batch, kinds: dict[str, str | None]) -> pl.DataFrame:
    chosen = replace(batch, cells=pl.DataFrame([batch.cells[name] for name in kinds]))
    return chosen.typed({name: kind for name, kind in kinds.items() if kind})


def _by_position(columns: list[str], inputs: Inputs, has_header: bool) -> dict[str, str]:
    if len(columns) != len(inputs.names):
        why = "the model was fitted without column names" if has_header else "it has no header"
        raise NearkinError(
            f"{why}, so columns go by position, but it has {len(columns):,} where the model has {len(inputs.names):,}"
        )
    return dict(zip(inputs.names, columns, strict=True))


def _unnamed_target(batch: Batch, inputs: Inputs) -> str | None:
    """Which column is the target, if there is one more than the model needs."""
    columns = batch.cells.columns
    if len(columns) != len(inputs.names) + 1:
        return None
    if len(named := [name for name in columns if not are_numbered([name])]) == 1:
        return named[0]
    if inputs.target and are_numbered([inputs.target, *inputs.names]) and inputs.target not in inputs.names:
        return columns[min(int(inputs.target.removeprefix("column_")), len(columns)) - 1]
    if are_numbered(inputs.names):
        return columns[-1]
    fitting = [end for end in (columns[0], columns[-1]) if _fits(batch, inputs, end)]
    if len(fitting) != 1:
        raise NearkinError(
            f"it has no header, and nothing shows which of its {len(columns):,} columns is the target; add a header"
        )
    return fitting[0]


def _fits(batch: Batch, inputs: Inputs, target: str) -> bool:
    places = _by_position([name for name in batch.cells.columns if name != target], inputs, False)
    kinds = {places[name]: kind for name, kind in inputs.kinds.items()} | {target: inputs.target_kind}
    try:
        _typed(replace(batch, cells=batch.cells.head(100)), kinds)
    except NearkinError:
        return False
    return True
