"""Cross-validation: each row is predicted by a model that was fitted, and tuned, without it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, RowError
from nearkin.learn.fitting import fit_model
from nearkin.learn.model import Model, Settings
from nearkin.learn.scoring import comparable, error_of, measure
from nearkin.learn.targets import CLASSIFICATION, encode_targets

DEFAULT_FOLDS = 5
_FEWEST_GROUPS = 50


class Trial(NamedTuple):
    """A model, and its answers for some of the rows."""

    model: Model
    tested: np.ndarray  # their row numbers
    predictions: np.ndarray
    trained: np.ndarray | None = None  # the row number of each of its examples, if they came from the same data


@dataclass
class Evaluation:
    """Every row's prediction beside its truth."""

    trials: list[Trial]
    rows: Any
    names: list[Any]  # for each row, its file, or its number in the table
    classes: np.ndarray | None
    truth: np.ndarray  # numbers, or labels as text
    predictions: np.ndarray

    @classmethod
    def of(cls, trials: list[Trial], rows: Any, truth: Any, names: list[Any]) -> Self:
        known = [trial.model.classes for trial in trials if trial.model.classes is not None]
        classes = np.unique(np.concatenate(known)) if known else None
        order = np.argsort(np.concatenate([trial.tested for trial in trials]))
        predictions = np.concatenate([trial.predictions for trial in trials])[order]
        return cls(trials, rows, names, classes, comparable(truth, classes), predictions)

    def scores(self) -> dict[str, Any]:
        folds = [error_of(self.truth[trial.tested], trial.predictions) for trial in self.trials]
        return measure(self.truth, self.predictions, self.classes) | ({"folds": folds} if len(folds) > 1 else {})


def labelled_rows(targets: pl.Series) -> np.ndarray:
    """The numbers of the rows that have a target."""
    kept = targets.is_not_null().arg_true().to_numpy().astype(np.int64)
    if not len(kept):
        raise NearkinError(f"its column {targets.name!r} is empty, so there is nothing to compare predictions with")
    if left := len(targets) - len(kept):
        logging.getLogger("nearkin").info(f"Left out {left:,} of {len(targets):,} rows, which have no target.")
    return kept


def cross_validate(rows: Any, targets: pl.Series, task: str, settings: Settings, folds: int) -> list[Trial]:
    """One trial for each fold. The folds are seeded, and each has its share of every class or range of values."""
    values = encode_targets(targets, len(rows), task)[0]
    groups = _copies(rows, values)
    firsts = np.unique(groups, return_index=True)[1]
    if len(firsts) < folds:
        raise NearkinError(f"{folds} folds need at least {folds} rows, but there are {len(firsts)}; lower --folds")
    random = np.random.default_rng(0)
    strata = values[firsts] if task == CLASSIFICATION else values[firsts].argsort().argsort() // (4 * folds)
    fold_of = np.empty(len(firsts), int)
    fold_of[np.lexsort((random.random(len(firsts)), strata))] = np.arange(len(firsts)) % folds
    trials = []
    said: set[str] = set()
    for fold in range(folds):
        tested, trained = np.flatnonzero(fold_of[groups] == fold), np.flatnonzero(fold_of[groups] != fold)
        with rows_numbered(trained), _saying_once(said):
            model = fit_model(rows[trained], targets[trained], task, settings)
        with rows_numbered(tested):
            trials.append(Trial(model, tested, model.predict(rows[tested]), trained))
    return trials


@contextmanager
def rows_numbered(numbers: np.ndarray) -> Iterator[None]:
    """Wrap the work on some of the rows, so that an error gives the row's place among all."""
    try:
        yield
    except RowError as error:
        raise RowError(numbers[error.args[0]], error.args[1]) from None


@contextmanager
def _saying_once(said: set[str]) -> Iterator[None]:
    """Keep each fold from repeating the notes of those before it."""

    def is_new(record: logging.LogRecord) -> bool:
        known = record.getMessage() in said
        said.add(record.getMessage())
        return not known

    logging.getLogger("nearkin").addFilter(is_new)
    try:
        yield
    finally:
        logging.getLogger("nearkin").removeFilter(is_new)


def _copies(rows: Any, values: np.ndarray) -> np.ndarray:
    """A number for each row, shared by copies of one example, which would otherwise grade each other.

    Where equal rows often have different targets, or there are few kinds of row, they are separate cases.
    """
    apart = np.arange(len(rows))
    if isinstance(rows, np.ndarray):
        flat = np.ascontiguousarray(rows).reshape(len(rows), -1)
        keys = flat.view(np.dtype((np.void, flat[0].nbytes))).ravel()
    elif isinstance(rows, pl.DataFrame):
        keys = rows.hash_rows().to_numpy()
    else:
        return apart
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    copies = len(rows) - len(firsts)
    if not copies or len(firsts) < _FEWEST_GROUPS or np.count_nonzero(values != values[firsts][groups]) > copies / 50:
        return apart
    logging.getLogger("nearkin").info(f"{copies:,} rows are copies of others; each stays in the fold of its original.")
    return np.unique(firsts[groups], return_inverse=True)[1]
