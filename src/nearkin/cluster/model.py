"""A classifier or regressor whose examples are spread over a cluster."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client

from nearkin.cluster.index import in_memory
from nearkin.cluster.shards import Shards
from nearkin.errors import NearkinError, rows_counted_from
from nearkin.files.frames import to_polars
from nearkin.files.model_file import State
from nearkin.files.parquet import parquet_files
from nearkin.files.points import as_points
from nearkin.learn import votes
from nearkin.learn.model import DEFAULT_K, Model, Settings
from nearkin.learn.targets import CLASSIFICATION, REGRESSION, encode_targets, guess_task
from nearkin.search.index import check_k
from nearkin.search.ragged import Neighbours


@dataclass
class ShardedModel(Model):
    """Votes as `plain=True` does. Its file names the Parquet files, and holds none of their rows."""

    kind = "sharded"

    source: str | None
    file_sizes: list[int]
    shards: Shards | None = field(default=None, repr=False)

    def outcome(self, rows: Any) -> np.ndarray:
        shards = self._connected()
        rows, outcomes = in_memory(rows, shards.width), []
        if hasattr(rows, "columns") and isinstance(shards.columns, int):  # fitted on a column of lists, or an array
            rows = as_points(to_polars(rows).drop(self.target or [], strict=False))
        for part in shards.batches(len(rows), self._k):
            with rows_counted_from(part.start):
                outcomes.append(self._vote(shards.ask(_voters, rows[part], self._k)))
        return np.concatenate(outcomes)

    def predict_proba(self, rows: Any) -> np.ndarray:
        """Each class's share of the vote, in the order of `classes`."""
        if self.classes is None:
            raise NearkinError("a regressor has no probabilities")
        return self.outcome(rows)

    def describe(self) -> str:
        return f"{self.task} from {len(self._connected()):,} rows on a cluster, k = {self._k}"

    @property
    def _k(self) -> int:
        return self.settings.k or DEFAULT_K

    def _vote(self, answers: list[tuple[Neighbours, np.ndarray]]) -> np.ndarray:
        """A point within the k-th distance of the whole is within that of its own shard, so no voter is missing."""
        count = len(answers[0][0].offsets) - 1
        queries, distances, targets = (
            np.concatenate(side)
            for side in zip(*((found.queries, found.distances, own) for found, own in answers), strict=True)
        )
        values = targets.astype(np.float64) if self.classes is None else np.searchsorted(self.classes, targets)
        order = np.lexsort((values, distances, queries))
        edges = distances[order[np.searchsorted(queries[order], np.arange(count)) + self._k - 1]]
        order = order[distances[order] <= edges[queries[order]]]
        voters = Neighbours(distances[order], order, np.searchsorted(queries[order], np.arange(count + 1)))
        ballots = votes.cast(voters, np.ones(len(values)), self._k, self.settings.weights or "uniform")
        return (
            votes.average(ballots, values) if self.classes is None else votes.tally(ballots, values, len(self.classes))
        )

    def _connected(self) -> Shards:
        if self.shards is None:
            if self.source is None or _file_sizes(self.source) != self.file_sizes:
                raise NearkinError(f"the files in {self.source} have changed since the model was fitted; fit it again")
            self.shards = Shards(self.source, self.target, self.settings.metric or "euclidean", None, None)
        return self.shards

    def _state(self) -> State:
        if self.source is None:
            raise NearkinError("only a model fitted on Parquet files can be saved; write the rows there first")
        return {"source": self.source, "file_sizes": self.file_sizes}

    @classmethod
    def _restored(cls, state: State) -> dict[str, Any]:
        return {"shards": None}


def fit(
    points: Any,
    targets: Any,
    k: int | None = None,
    *,
    task: str | None = None,
    weights: str | None = None,
    metric: str | None = None,
    client: Client | None = None,
) -> ShardedModel:
    """Index labelled rows of numbers where they lie.

    `points` is what `ShardedIndex` takes. `targets` is an array, or for a table a column's name. `task` is
    "classification" or "regression"; left out, the first shard's targets decide.
    """
    settings = Settings(k=k, plain=True, weights=weights, metric=metric)
    votes.check_kernel(weights or "uniform")
    if targets is None or task not in (None, CLASSIFICATION, REGRESSION):
        raise NearkinError(f"a model needs targets, and a task of {CLASSIFICATION}, {REGRESSION} or None")
    shards = Shards(points, targets, metric or "euclidean", None, client)
    check_k(k or DEFAULT_K, len(shards))
    task = task or shards.ask(_task)[0]
    labels = shards.ask(_classes, task)
    classes = None if task == REGRESSION else np.unique(np.concatenate(labels))
    target = targets if isinstance(targets, str) else None
    source = str(Path(points).resolve()) if target and isinstance(points, str | os.PathLike) else None
    return ShardedModel(settings, classes, target, source, _file_sizes(source) if source else [], shards)


def _file_sizes(source: str) -> list[int]:
    return [file.stat().st_size for file in parquet_files(source)]


def _task(shard: Any) -> str:
    return guess_task(shard.targets)


def _classes(shard: Any, task: str) -> np.ndarray | None:
    return encode_targets(shard.targets, len(shard.index), task)[1]


def _voters(shard: Any, rows: Any, k: int) -> tuple[Neighbours, np.ndarray]:
    found = shard.index.neighbours_with_ties(rows, k)
    return found, shard.targets[found.ids]
