"""Fits and evaluates on examples as a file gives them: the task may be unstated, and some rows may have no target."""

import logging
from collections.abc import Callable
from typing import Any

import polars as pl

from nearkin.features.media import are_media
from nearkin.learn.fitting import fit_model
from nearkin.learn.model import Model, Settings
from nearkin.learn.scoring import label_texts
from nearkin.learn.targets import CLASSIFICATION, REGRESSION, guess_task
from nearkin.learn.validation import Evaluation, Trial, labelled_rows, rows_numbered

_log = logging.getLogger("nearkin")


def likely_task(rows: Any, targets: pl.Series) -> str:
    if are_media(rows):
        return CLASSIFICATION
    task = guess_task(targets.drop_nulls())
    if targets.dtype.is_integer():
        other = CLASSIFICATION if task == REGRESSION else REGRESSION
        _log.info(f"Took the target's whole numbers for a {task}; --task {other} overrules that")
    return task


def fit_labelled(rows: Any, targets: pl.Series, task: str | None, settings: Settings) -> Model:
    """Rows with no target stay, with no weight, so that the model's row numbers are the file's."""
    known = targets.is_not_null().to_numpy()
    if known.any() and not known.all():
        _log.info(f"Left out {len(known) - known.sum():,} of {len(known):,} rows, which have no target")
    filled = targets.fill_null(strategy="forward").fill_null(strategy="backward")
    return fit_model(rows, filled, task or likely_task(rows, targets), settings, known)


def evaluate_labelled(
    rows: Any, truth: pl.Series, names: list[str] | None, trials_on: Callable[[Any, pl.Series], list[Trial]]
) -> Evaluation:
    """Run the trials on the rows that have a target. Rows without `names` go by their numbers in the file."""
    kept = labelled_rows(truth)
    if len(kept) < len(truth):
        rows, truth = rows[kept], truth[kept]
    with rows_numbered(kept):
        trials = trials_on(rows, truth)
        return Evaluation.of(trials, rows, truth, [names[row] for row in kept] if names else kept.tolist())


def each_prediction(evaluation: Evaluation) -> list[dict[str, Any]]:
    truth, predictions = evaluation.truth, evaluation.predictions
    pairs = pl.DataFrame({"row": evaluation.names})
    if evaluation.classes is None:
        return pairs.with_columns(truth=truth, prediction=predictions).to_dicts()
    said = label_texts(predictions)
    return pairs.with_columns(truth=truth, prediction=said, correct=truth == said).to_dicts()
