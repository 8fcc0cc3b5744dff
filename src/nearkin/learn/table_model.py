"""Nearest neighbours on the rows of a table."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from nearkin.errors import RowError
from nearkin.features.basis import Basis
from nearkin.features.column import BOOLEAN, CATEGORY, NUMBER, TEXT, UNSEEN
from nearkin.features.columns import Cells, Columns
from nearkin.files.model_file import State
from nearkin.files.names import listed
from nearkin.files.soundness import is_table
from nearkin.learn.advice import Advice
from nearkin.learn.assessment import Assessment
from nearkin.learn.distinct import DistinctRows
from nearkin.learn.examples import Examples
from nearkin.learn.explanation import Explanation
from nearkin.learn.geometry import Geometry
from nearkin.learn.model import DEFAULT_K, Settings
from nearkin.learn.nearest_model import NearestModel, untuned_vote
from nearkin.learn.own_rows import OwnRows
from nearkin.learn.tuned_vote import FITTED, TunedVote
from nearkin.learn.votes import Ballots, check_kernel
from nearkin.search.metrics import metric_named

FEWEST_ROWS_TO_TUNE = 25
_LARGEST_SAMPLE, _CELLS_IN_A_SAMPLE = 60_000, 4_000_000
# Other metrics, such as cosine, mean something only on the numbers as they are.
_SCALED_METRICS = ("euclidean", "manhattan", "chebyshev")
# A number is odd when it is outside the training range by this share of it; a new level, when there were few.
_FAR_OUTSIDE, _FEW_LEVELS = 0.5, 20


@dataclass
class TableModel(NearestModel):
    kind = "table"

    columns: Columns
    own_rows: OwnRows
    geometry: Geometry | None  # None takes the numbers as they are
    advice: Advice
    # Only when tuned.
    vote: TunedVote | None = None
    held_out: Assessment | None = None
    errors_by_k: dict[str, dict[int, float]] | None = None  # for each kernel that was tried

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
        metric = metric_named(settings.metric or "euclidean").name
        check_kernel(settings.weights or "uniform")
        columns, cells, own = _read(rows, weights, settings.plain)
        class_count = 0 if classes is None else len(classes)
        numeric = all(column.kind in (NUMBER, BOOLEAN) for column in columns.used)
        geometry, importances = None, np.full(len(columns.used), 1 / len(columns.used))
        if not (settings.plain and numeric and not np.isnan(cells.values).any()):
            most = min(_LARGEST_SAMPLE, max(_CELLS_IN_A_SAMPLE // len(columns.used), FEWEST_ROWS_TO_TUNE))
            distinct = DistinctRows.of(cells, targets, weights, class_count, most)
            tunable = not settings.plain and len(distinct) >= FEWEST_ROWS_TO_TUNE and np.ptp(distinct.outputs) > 0
            if not tunable or metric != "euclidean":
                sample, masses = cells.take(distinct.firsts[:most]), distinct.masses[:most]
                basis = Basis.fit(columns.used, sample, masses, even=False)
                geometry = Geometry.untuned(basis, sample, masses, not settings.plain and metric in _SCALED_METRICS)
            if tunable:
                from nearkin.learn.tuning import Table, tune

                cells = cells.take(distinct.firsts)
                table = Table(columns.used, cells, distinct, targets, weights, class_count)
                geometry, examples, vote, held_out, advice, errors = tune(
                    table, replace(settings, metric=metric), geometry
                )
                examples.check_k(settings.k or 0)
                common = settings, classes, target, examples, vote.k, vote.kernel
                return cls(*common, columns, own, geometry, advice, vote, held_out, errors)
        points = geometry.points(cells) if geometry else cells.values
        examples = Examples.gather(points, targets, weights, class_count, metric)
        k, kernel = untuned_vote(settings, examples)
        if settings.k:
            kernel = settings.weights or "uniform"
        elif not settings.plain:
            k = min(DEFAULT_K, round(len(examples.masses) ** 0.5))
        advice = Advice(importances, [], {}, [])
        return cls(settings, classes, target, examples, k, kernel, columns, own, geometry, advice)

    def encode(self, rows: Any) -> np.ndarray:
        return self._points(self.columns.read(rows))

    def ballots(self, points: np.ndarray) -> Ballots:
        return self.vote.ballots(self.examples, points) if self.vote else super().ballots(points)

    def tallied(self, ballots: Ballots) -> np.ndarray:
        outcome = self.examples.outcome(ballots)
        if self.vote is None or self.classes is None:
            return outcome
        return self.vote.probabilities(outcome, self.vote.twin_trust(ballots, self.examples.masses))

    @property
    def assessment(self) -> Assessment:
        return self.held_out or super().assessment

    @property
    def importances(self) -> np.ndarray:
        """For each of `columns.all`; they add up to 1."""
        importances = np.zeros(len(self.columns.all))
        importances[self.columns.places] = self.advice.importances
        return importances

    def explain(self, rows: Any) -> Explanation:
        cells = self.columns.read(rows)
        points = self._points(cells)
        explanation = self.explained(self.ballots(points))
        near = self.examples.index.points(self.examples.points[explanation.neighbours])
        squares = self._by_column(np.square(near - points[explanation.rows], dtype=np.float64))
        centre, variances = self._cloud
        explanation.closeness = self._by_column((points - centre) ** 2 + variances)[explanation.rows] / 2 - squares
        explanation.parts = squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
        explanation.columns = [column.name for column in self.columns.used]
        explanation.examples = partial(self.own_rows.take, columns=self.columns)
        lows, highs = self._usual_range
        for row, place in np.argwhere((cells.values < lows) | (cells.values > highs))[::-1].tolist():
            column = self.columns.used[place]
            problem = "a value that no example has" if column.kind == CATEGORY else "far outside the examples' range"
            explanation.oddities[row] = f"its {column.name} is {problem}"
        return explanation

    def extended(self, rows: Any, targets: np.ndarray, weights: np.ndarray) -> Self:
        cells = self.columns.read(rows)
        own_rows = self.own_rows.extended(rows, self.columns)
        examples = self.examples.extended(self._points(cells), targets, weights)
        return replace(self, examples=examples, own_rows=own_rows, columns=self.columns.widened(cells))

    def describe(self) -> str:
        size = f"{len(self.examples.points):,} rows of {len(self.columns.used):,} column"
        return f"{self.task} from {size}{'s' * (len(self.columns.used) > 1)}, k = {self.k}, {self.kernel} votes"

    def _points(self, cells: Cells) -> np.ndarray:
        if self.geometry:
            return self.geometry.points(cells)
        if (missing := np.isnan(cells.values)).any():
            row, place = np.argwhere(missing)[0]
            name = self.columns.used[place].name
            raise RowError(row, f"holds NaN, or nothing, in column {name!r}; fill it in, or fit without plain")
        return cells.values

    def _by_column(self, squares: np.ndarray) -> np.ndarray:
        return self.geometry.by_column(squares) if self.geometry else squares

    @cached_property
    def _cloud(self) -> tuple[np.ndarray, np.ndarray]:
        points = self.examples.index.points(self.sampled_points).astype(np.float64)
        return points.mean(axis=0), points.var(axis=0)

    @cached_property
    def _usual_range(self) -> np.ndarray:
        ends = np.array([[-np.inf, np.inf]] * len(self.columns.used))
        for place, column in enumerate(self.columns.used):
            if column.low is not None and column.high is not None:
                margin = _FAR_OUTSIDE * (column.high - column.low)
                ends[place] = column.low - margin, column.high + margin
            elif column.kind == CATEGORY and len(column.levels) <= _FEW_LEVELS:
                ends[place, 0] = UNSEEN + 1
        return ends.T

    def is_sound(self) -> bool:
        used, width = self.columns.used, self.examples.index.width
        if basis := self.geometry and self.geometry.basis:
            levels = [len(used[at].levels) + 2 for at in basis.categories]
            if levels != list(map(len, basis.category_directions)):
                return False
        values = np.array([[UNSEEN if column.kind == CATEGORY else 0.0 for column in used]])
        blank = Cells(values, {at: [""] for at, column in enumerate(used) if column.kind == TEXT})
        voting = self.vote is None or self.vote.kernel != FITTED or is_table(self.vote.surface.slopes, width)
        return super().is_sound() and voting and self._points(blank).shape == (1, width)

    def _state(self) -> State:
        parts = {name: getattr(self, name) for name in ("columns", "own_rows", "geometry", "vote")}
        state = {name: part and part.state() for name, part in parts.items()}
        records = {"advice": vars(self.advice), "held_out": self.held_out and vars(self.held_out)}
        return super()._state() | state | records | {"errors_by_k": self.errors_by_k}

    @classmethod
    def _restored(cls, state: State) -> dict[str, Any]:
        return super()._restored(state) | {
            "columns": Columns.from_state(state["columns"]),
            "own_rows": OwnRows(**state["own_rows"]),
            "geometry": state["geometry"] and Geometry.from_state(state["geometry"]),
            "advice": Advice(**state["advice"]),
            "vote": state["vote"] and TunedVote.from_state(state["vote"]),
            "held_out": state["held_out"] and Assessment(**state["held_out"]),
        }


def _read(rows: Any, weights: np.ndarray, plain: bool) -> tuple[Columns, Cells, OwnRows]:
    columns, cells = Columns.fit(rows, weights, selective=not plain)
    if aside := [f"{column.name} ({column.set_aside})" for column in columns.all if column.set_aside]:
        logging.getLogger("nearkin").info("Set aside: %s", listed(aside))
    return columns, cells, OwnRows.of(rows, columns)
