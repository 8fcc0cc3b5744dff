"""Nearest neighbours on the rows of a table."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nearkin.features.columns import Columns
from nearkin.files.model_file import State
from nearkin.learn.examples import Examples
from nearkin.learn.model import Settings
from nearkin.learn.nearest_model import NearestModel, untuned_vote


@dataclass
class TableModel(NearestModel):
    kind = "table"

    columns: Columns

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
        columns = Columns.fit(rows, weights, standardise=not settings.plain)
        class_count = 0 if classes is None else len(classes)
        examples = Examples.gather(columns.encode(rows), targets, weights, class_count, settings.metric or "euclidean")
        return cls(settings, classes, target, examples, *untuned_vote(settings, examples), columns)

    def encode(self, rows: Any) -> np.ndarray:
        return self.columns.encode(rows)

    def describe(self) -> str:
        return f"{self.task} from {len(self.examples.points):,} rows of {self.columns.width:,} columns, k = {self.k}"

    def _state(self) -> State:
        return super()._state() | {"columns": vars(self.columns)}

    @classmethod
    def _restored(cls, state: State) -> dict[str, Any]:
        return super()._restored(state) | {"columns": Columns(**state["columns"])}
