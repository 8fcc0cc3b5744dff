"""What there is to tell a user about a fitted table model."""

import numpy as np

from nearkin.files.names import listed
from nearkin.learn.table_model import FEWEST_ROWS_TO_TUNE, TableModel

_LEADING_COLUMNS = 6


def remarks(model: TableModel) -> list[str]:
    """Its expected error and its advice on columns, a line each."""
    if model.held_out is None:
        few = not model.settings.plain and len(model.examples.masses) < FEWEST_ROWS_TO_TUNE
        return [f"Not tuned, which takes {FEWEST_ROWS_TO_TUNE} distinct rows"] * few
    held_out, advice, columns = model.held_out, model.advice, model.columns.used
    if model.classes is None:
        error = f"RMSE {_rounded(held_out.error, 4)} ± {_rounded(held_out.doubt, 2)}"
    else:
        error = f"error rate {held_out.error:.1%} ± {held_out.doubt:.1%}"
    lines = [f"Expected {error}, measured on {held_out.rows:,} rows that tuning did not use"]
    if len(columns) > 1:
        order = np.argsort(-advice.importances, kind="stable")[:_LEADING_COLUMNS]
        lines += ["Matter most: " + ", ".join(f"{columns[at].name} {advice.importances[at]:.0%}" for at in order)]
    if advice.useless:
        lines += [f"Useless, or nearly: {listed(advice.useless)}"]
    if advice.redundant:
        lines += ["Redundant: " + listed([f"{copy} (repeats {other})" for copy, other in advice.redundant.items()])]
    advised = "alone gives the target almost exactly; drop it unless it is known before the target is"
    return lines + [f"Probable leak: {name} {advised}" for name in advice.leaking]


def _rounded(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):,.12g}"
