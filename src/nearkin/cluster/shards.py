"""Builds each shard's index once, keeps it on its worker, and sends the work to it."""

from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from dask import delayed
from distributed import Client

from nearkin.cluster.connection import working_client
from nearkin.cluster.sources import pieces_of
from nearkin.errors import NearkinError
from nearkin.files.points import as_points
from nearkin.search.index import Index
from nearkin.search.matrices import column_names
from nearkin.search.metrics import metric_named

_WATCH_SECONDS = 0.5
_VALUES_AT_ONCE = 1 << 20


@dataclass
class Shard:
    index: Index | None  # None if the piece has no rows
    targets: np.ndarray | None
    columns: list[str] | int
    size: int  # in bytes

    def __sizeof__(self) -> int:
        return self.size


class Shards:
    def __init__(self, points: Any, targets: Any, metric: str, p: float | None, client: Client | None) -> None:
        if metric_named(metric, p).name == "mahalanobis":
            raise NearkinError("each shard would have its own covariance; whiten the points, and use euclidean")
        self._client = working_client(client)
        workers = sorted(self._client.nthreads())
        pieces = pieces_of(points, targets, len(workers))
        self._futures = [
            self._client.compute(
                delayed(_build)(piece, name, metric, p),
                workers=workers[number % len(workers)],
                allow_other_workers=True,
            )
            for number, (name, piece) in enumerate(pieces.items())
        ]
        found = [(*facts, *place) for facts, *place in zip(self.ask(_facts), pieces, self._futures, strict=True)]
        if not (filled := [shard for shard in found if shard[0]]):
            raise NearkinError("the points are empty; an index needs at least one row")
        counts, columns, names, futures = zip(*filled, strict=True)
        for own, name in zip(columns, names, strict=True):
            if own != columns[0]:
                raise NearkinError(
                    f"the shards differ: {name} has {_spelt(own)}, but {names[0]} has {_spelt(columns[0])}"
                )
        self._futures, self.starts, self.columns = list(futures), np.cumsum([0, *counts]), columns[0]

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def width(self) -> int:
        return self.columns if isinstance(self.columns, int) else len(self.columns)

    def batches(self, count: int, k: int) -> list[slice]:
        """Batches of queries small enough that neither they nor their answers burden the scheduler or the client."""
        step = 1 + _VALUES_AT_ONCE // max(self.width, k * len(self._futures) // 4)
        return [slice(start, start + step) for start in range(0, max(count, 1), step)]

    def ask(self, work: Callable[..., Any], *arguments: Any, each: list[tuple] | None = None) -> list[Any]:
        """Run `work(shard, *arguments)` beside each shard, with any arguments of its own from `each`.

        Tasks are pinned to their shard's worker, or Dask would balance the load by copying shards. If that worker
        dies, Dask builds its shards again elsewhere, and the tasks are sent again.
        """
        client = self._client
        shared = [client.submit(lambda value=value: value, pure=False) for value in arguments]
        with ThreadPoolExecutor(1) as waiter:
            while True:
                for future in self._futures:
                    if error := future.exception():
                        raise error
                homes = client.who_has(self._futures)
                tasks = [
                    client.submit(work, future, *shared, *own, workers=homes[future.key][:1] or None, pure=False)
                    for future, own in zip(self._futures, each or [()] * len(self._futures), strict=True)
                ]
                answers, needed = waiter.submit(client.gather, tasks), {home[0] for home in homes.values() if home}
                try:
                    while needed <= client.nthreads().keys():
                        try:
                            return answers.result(_WATCH_SECONDS)
                        except TimeoutError:
                            continue
                except CancelledError:
                    raise NearkinError("the connection to the Dask scheduler was lost") from None
                finally:
                    if not answers.done():
                        client.cancel(tasks)


def _build(piece: list[Any], name: str, metric: str, p: float | None) -> Shard:
    rows, targets = piece
    if not len(rows):
        return Shard(None, None, 0, 0)
    try:
        rows = as_points(rows)
        index = Index(rows, metric, p=p)
    except NearkinError as error:
        raise NearkinError(f"{name}: {error}") from None
    size = 0 if isinstance(rows, np.memmap) else index.points([0]).nbytes * len(index)
    return Shard(index, targets, column_names(rows) or index.width, size + (index.width + 16) * len(index))


def _facts(shard: Shard) -> tuple[int, list[str] | int]:
    return len(shard.index or ()), shard.columns


def _spelt(columns: list[str] | int) -> str:
    return f"{columns} columns" if isinstance(columns, int) else f"the columns {', '.join(columns)}"
