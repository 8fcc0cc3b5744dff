import sys
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl

from nearkin.cli import options
from nearkin.cli.notes import note
from nearkin.cli.printing import emit_batches, print_table
from nearkin.errors import NearkinError, about, rows_counted_from
from nearkin.files.datasets import read_dataset, read_media_files
from nearkin.learn.explanation import Explanation, largest_shares
from nearkin.learn.inputs import inputs_of
from nearkin.learn.model import Model

_ROWS_ON_A_SCREEN, _COLUMNS_ON_A_SCREEN = 5, 4
_ROWS_AT_ONCE = 2048


@click.command()
@options.model
@options.data
@click.option(
    "--row", "chosen", type=click.IntRange(0), multiple=True, metavar="N", help="Only row N, from 0. Repeatable."
)
@click.option(
    "-n", "--top", type=click.IntRange(1), default=8, metavar="N", help="The neighbours to show on a terminal."
)
@options.output
@options.as_json
def explain(
    model_path: Path, paths: tuple[Path, ...], chosen: tuple[int, ...], top: int, output: Path | None, as_json: bool
) -> None:
    """Show the examples behind the prediction for each row of DATA. A pipe or a file gets every row and neighbour."""
    model = options.model_of_kind(model_path, Model, "nearkin fit")
    inputs, name = inputs_of(model), paths[0] if len(paths) == 1 else ""
    with about(name):
        rows = (read_dataset(paths[0], inputs=inputs) if name else read_media_files(paths, inputs)).rows
        if chosen and max(chosen) >= len(rows):
            raise NearkinError(f"it has no row {max(chosen)}; its rows are 0 to {len(rows) - 1}")

        def explained(start: int, count: int) -> tuple[Any, pl.DataFrame]:
            with rows_counted_from(start):
                explanation = model.explain(rows[start : start + count])
            return explanation, explanation.frame().with_columns(pl.col("row") + start)

        if output or as_json or not sys.stdout.isatty():
            starts = chosen or range(0, len(rows), _ROWS_AT_ONCE)
            emit_batches((explained(start, 1 if chosen else _ROWS_AT_ONCE)[1] for start in starts), output, as_json)
            return
        for row in chosen or range(min(len(rows), _ROWS_ON_A_SCREEN)):
            explanation, lines = explained(row, 1)
            if isinstance(explanation, Explanation):
                _show(model, rows[row : row + 1], explanation, lines, top)
            else:
                print_table(lines.columns, lines.rows())
            click.echo()
    if not chosen and len(rows) > _ROWS_ON_A_SCREEN:
        note(f"These are {_ROWS_ON_A_SCREEN} of {len(rows):,} rows. Pick others with --row, or write all with -o.")


def _show(model: Model, query: Any, explanation: Explanation, lines: pl.DataFrame, top: int) -> None:
    """One row's prediction, its weightiest neighbours under its own values, and the rest as one line."""
    target, prediction = model.target or "target", explanation.predictions[0]
    if explanation.probabilities is None:
        verdict = f"{prediction:.6g}"
    else:
        verdict = f"{prediction}, with probability {explanation.probabilities[0]:.1%}"
    oddity = f" This row is unusual: {explanation.oddities[0]}." if explanation.oddities[0] else ""
    print_table([f"Row {lines['row'][0]}: {target} is {verdict}.{oddity}"], [])
    shown = largest_shares(explanation.shares, top)
    header, asked = ["neighbour", "distance", "share", target, "adds"], []
    own: list[Any] = [()] * len(shown)
    if explanation.examples and not explanation.columns:  # pictures or sounds, which have only a file's name
        header, own = [*header, "file"], explanation.examples(explanation.neighbours[shown]).rows()
    elif explanation.examples:
        weights = dict(zip(model.columns.names, model.importances, strict=True))  # type: ignore[attr-defined]
        names = sorted(explanation.columns, key=lambda name: -weights[name])[:_COLUMNS_ON_A_SCREEN]
        examples = explanation.examples(explanation.neighbours[shown])[names]
        header, own = [*header, *names, "far in"], examples.hstack([lines["far"].gather(shown).alias("")]).rows()
        asked = [*model.columns.frame(query)[names].row(0), ""]  # type: ignore[attr-defined]
    table = [["this row", None, None, None, None, *asked]] if asked else []
    votes = lines[shown].select("neighbour", "distance", "share", "target", "contribution").rows()
    for (neighbour, distance, share, value, added), values in zip(votes, own, strict=True):
        table.append([neighbour, float(f"{distance:.3g}"), round(share, 3), value, float(f"{added:.5g}"), *values])
    if left := len(lines) - len(shown):
        share, added = (np.delete(values, shown).sum() for values in (explanation.shares, explanation.contributions))
        table.append([f"{left:,} more", None, round(share, 3), None, float(f"{added:.5g}"), *[None] * len(own[0])])
    print_table(header, table)
