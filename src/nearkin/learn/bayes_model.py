"""Naive Bayes on the rows of a table."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.features.column import CATEGORY, TEXT
from nearkin.features.columns import Cells, Columns, as_table
from nearkin.features.media import are_media
from nearkin.files.frames import to_series
from nearkin.files.model_file import State
from nearkin.files.soundness import is_table
from nearkin.learn.bayes import posterior
from nearkin.learn.bayes_tally import Tally
from nearkin.learn.model import Model, Settings

_LEAST_WEIGHT_TO_TUNE = 25
_MOST_COUNTS = 10**8
_PRIOR = "(prior)"


@dataclass
class Reasons:
    """Why each row got its class rather than the next likeliest."""

    lines: pl.DataFrame

    def frame(self) -> pl.DataFrame:
        return self.lines


@dataclass
class BayesModel(Model):
    kind = "bayes"

    columns: Columns
    tallies: list[Tally]  # one for each used column
    totals: np.ndarray  # each class's weight
    weights: np.ndarray  # what each column's evidence is multiplied by
    priors: np.ndarray  # each class's score before any evidence

    @classmethod
    def fit(
        cls,
        rows: Any,
        targets: np.ndarray,
        weights: np.ndarray,
        classes: np.ndarray | None,
        settings: Settings,
        target: str | None,
    ) -> Self:
        if classes is None:
            raise NearkinError("naive Bayes predicts labels; for a quantity use knn, or else --task classification")
        if settings.k or settings.metric or settings.weights or settings.features != "auto" or are_media(rows):
            raise NearkinError("naive Bayes reads a table and has no neighbours, so it takes no k, metric or features")
        columns, cells = Columns.fit(rows, weights, selective=not settings.plain)
        if len(classes) * sum(max(len(column.levels), 64) for column in columns.used) > _MOST_COUNTS:
            raise NearkinError(f"{len(classes):,} classes are too many for naive Bayes on these columns; use knn")
        totals = np.bincount(targets, weights, len(classes))
        tallies = [
            Tally.of(column, cells, place, targets, weights, len(classes), settings.plain)
            for place, column in enumerate(columns.used)
        ]
        column_weights, priors = np.ones(len(tallies)), _log_shares(totals)
        if not settings.plain and totals.sum() >= _LEAST_WEIGHT_TO_TUNE and np.count_nonzero(totals) > 1:
            from nearkin.learn.bayes_tuning import tune

            tallies, column_weights, priors = tune(tallies, cells, targets, weights, totals, priors)
        return cls(settings, classes, target, columns, tallies, totals, column_weights, priors)

    def outcome(self, rows: Any) -> np.ndarray:
        return self._probabilities(self.columns.read(rows))

    def describe(self) -> str:
        columns = len(self.tallies)
        return f"naive Bayes for {len(self.totals):,} classes from {columns:,} column{'s' * (columns != 1)}"

    @property
    def importances(self) -> np.ndarray:
        """How far each column's evidence favours an example's own class over the average class."""
        result = np.zeros(len(self.columns.all))
        for place, weight, tally in zip(self.columns.places, self.weights, self.tallies, strict=True):
            result[place] = weight * tally.separation(self.totals)
        return result / result.sum() if result.any() else np.full(len(result), 1 / len(result))

    def explain(self, rows: Any) -> Reasons:
        """A line for the prior and for each column. A row's `evidence` adds up to the log of the two classes' odds."""
        rows = as_table(rows)
        cells, given, classes = self.columns.read(rows), self.columns.frame(rows), np.asarray(self.classes)
        probabilities = self._probabilities(cells)
        pair = np.argsort(-probabilities, axis=1, kind="stable")[:, [0, min(1, len(classes) - 1)]]
        common = pl.DataFrame(
            {
                "row": np.arange(len(pair)),
                "prediction": to_series(classes).gather(pair[:, 0]),
                "probability": probabilities.max(axis=1),
                "rival": to_series(classes).gather(pair[:, 1]),
            }
        )

        def lines(name: str, values: Any, likelihoods: np.ndarray, evidence: np.ndarray) -> pl.DataFrame:
            return common.with_columns(
                column=pl.lit(name),
                value=values.cast(pl.String),
                likelihood=pl.Series(likelihoods[:, 0], nan_to_null=True),
                rival_likelihood=pl.Series(likelihoods[:, 1], nan_to_null=True),
                evidence=pl.Series(evidence[:, 0] - evidence[:, 1]),
            )

        parts = []
        for column, weight, logs in zip(self.columns.used, self.weights, self._evidence(cells), strict=True):
            logs = np.take_along_axis(logs, pair, axis=1)
            values = given[column.name]
            values = values.dt.total_seconds() if values.dtype == pl.Duration else values
            parts.append(lines(column.name, values, np.where(logs, np.exp(logs), np.nan), weight * logs))
        prior = lines(_PRIOR, pl.lit(None), (self.totals / self.totals.sum())[pair], self.priors[pair])
        by_size = pl.concat(parts).sort(pl.col("evidence").abs(), descending=True, maintain_order=True)
        return Reasons(pl.concat([prior, by_size]).sort("row", maintain_order=True))

    def extended(self, rows: Any, targets: np.ndarray, weights: np.ndarray) -> Self:
        cells, totals = self.columns.read(rows), self.totals + np.bincount(targets, weights, len(self.totals))
        tallies = [tally.counting(cells, place, targets, weights) for place, tally in enumerate(self.tallies)]
        tuned = np.where(self.totals > 0, self.priors - _log_shares(self.totals), 0)
        return replace(self, tallies=tallies, totals=totals, priors=tuned + _log_shares(totals))

    def with_classes(self, classes: np.ndarray) -> Self:
        known = np.asarray(self.classes)[:, None] == classes  # moves each class to its new place
        tallies = [replace(tally, counts=tally.counts @ known) for tally in self.tallies]
        return replace(self, classes=classes, tallies=tallies, totals=self.totals @ known, priors=self.priors @ known)

    def _evidence(self, cells: Cells) -> Iterator[np.ndarray]:
        for place, (tally, logs) in enumerate(zip(self.tallies, self._logs, strict=True)):
            table, lines = tally.cases(tally.find(cells, place), logs)
            yield table.take(lines, axis=0)

    @cached_property
    def _logs(self) -> list[np.ndarray]:
        return [tally.logs(self.totals) for tally in self.tallies]

    def _probabilities(self, cells: Cells) -> np.ndarray:
        scores = np.tile(np.where(self.totals > 0, self.priors, -np.inf), (len(cells.values), 1))
        for weight, logs in zip(self.weights, self._evidence(cells), strict=True):
            scores += weight * logs
        return np.stack(posterior(scores.T, np.exp, np.maximum), axis=1)

    def is_sound(self) -> bool:
        count = len(self.totals)
        for column, tally in zip(self.columns.used, self.tallies, strict=True):
            if column.kind == TEXT:
                levels = len(tally.vocabulary or ())
            else:
                levels = len(column.levels) + 1 if column.kind == CATEGORY else len(np.asarray(tally.edges)) + 2
            if not is_table(tally.counts, levels, count) or (column.kind == TEXT) == (tally.vocabulary is None):
                return False
        by_class = is_table(self.totals, count) and is_table(self.priors, count)
        return by_class and is_table(self.weights, len(self.tallies)) and np.asarray(self.classes).shape == (count,)

    def _state(self) -> State:
        tallies = [{field.name: getattr(tally, field.name) for field in fields(Tally)} for tally in self.tallies]
        arrays = {"totals": self.totals, "weights": self.weights, "priors": self.priors}
        return {"columns": self.columns.state(), "tallies": tallies, **arrays}

    @classmethod
    def _restored(cls, state: State) -> dict[str, Any]:
        return {"columns": Columns.from_state(state["columns"]), "tallies": [Tally(**one) for one in state["tallies"]]}


def _log_shares(totals: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(totals / totals.sum(), np.finfo(float).tiny))
