"""`ShardedIndex`: an `Index` whose points are spread over a cluster."""

from typing import Any

import numpy as np
from distributed import Client

from nearkin.cluster.shards import Shards
from nearkin.errors import NearkinError, rows_counted_from
from nearkin.search.index import check_k
from nearkin.search.ragged import merge


class ShardedIndex:
    """Exact search over a Dask array or frame, a folder of Parquet files, or a .npy file that every worker can read.

    A point's id is its row number in the whole, and the answers are those of `Index`, ties included.
    """

    def __init__(
        self, points: Any, metric: str = "euclidean", *, p: float | None = None, client: Client | None = None
    ) -> None:
        self._shards = Shards(points, None, metric, p, client)

    def __len__(self) -> int:
        return len(self._shards)

    @property
    def width(self) -> int:
        return self._shards.width

    @property
    def ids(self) -> np.ndarray:
        return np.arange(len(self))

    def points(self, ids: Any) -> np.ndarray:
        """The points with these ids, fetched from their shards."""
        ids = np.asarray(ids, np.int64)
        if ids.ndim != 1 or ((ids < 0) | (ids >= len(self))).any():
            raise NearkinError(f"ids must be a list of numbers from 0 to {len(self) - 1}")
        owners = np.searchsorted(self._shards.starts, ids, "right") - 1
        wanted = [(ids[owners == shard] - start,) for shard, start in enumerate(self._shards.starts[:-1])]
        return np.concatenate(self._shards.ask(_points, each=wanted))[owners.argsort(kind="stable").argsort()]

    def search(self, queries: Any, k: int = 10) -> tuple[np.ndarray, np.ndarray]:
        """Return the distances and ids of each query's k nearest points, as two (queries, k) arrays."""
        check_k(k, len(self))
        queries, merged = in_memory(queries, self.width), []
        for part in self._shards.batches(len(queries), k):
            with rows_counted_from(part.start):
                answers = zip(self._shards.ask(_search, queries[part], k), self._shards.starts, strict=False)
            merged.append(merge([(distances, ids + start) for (distances, ids), start in answers], k))
        distances, ids = zip(*merged, strict=True)
        return np.concatenate(distances), np.concatenate(ids)

    def neighbours_of(self, ids: Any, k: int = 10) -> tuple[np.ndarray, np.ndarray]:
        """The k nearest to each of these points, itself left out."""
        check_k(k, len(self) - 1)
        if (points := self.points(ids)).shape[1] != self.width:
            raise NearkinError("on a cluster, a haversine search needs queries; give the points again as those")
        distances, found = self.search(points, k + 1)
        others = found != np.asarray(ids)[:, None]
        others[others.all(axis=1), -1] = False  # its twins have crowded the point itself out
        return distances[others].reshape(-1, k), found[others].reshape(-1, k)


def in_memory(queries: Any, width: int) -> Any:
    """Queries as rows that can be sliced."""
    if queries is None:
        raise NearkinError("a sharded index needs queries; `neighbours_of` takes the ids of its own points")
    queries = queries.compute() if hasattr(queries, "compute") else queries
    if hasattr(queries, "columns"):
        return queries
    return np.asarray(queries)[None] if np.shape(queries) == (width,) else np.asarray(queries)


def _search(shard: Any, queries: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
    return shard.index.search(queries, min(k, len(shard.index)))


def _points(shard: Any, ids: np.ndarray) -> np.ndarray:
    return shard.index.points(ids)
