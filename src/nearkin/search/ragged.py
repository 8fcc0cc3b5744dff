"""Answers whose length differs from query to query, built from searches with a fixed k."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_PLACES_AT_ONCE = 1 << 21


class Neighbours(NamedTuple):
    """Query i's neighbours, nearest first, are at `offsets[i]:offsets[i + 1]`."""

    distances: np.ndarray
    ids: np.ndarray
    offsets: np.ndarray

    @property
    def queries(self) -> np.ndarray:
        """The query that each neighbour belongs to."""
        return np.arange(len(self.offsets) - 1).repeat(self.offsets[1:] - self.offsets[:-1])

    def split(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        edges = self.offsets.tolist()
        parts = list(map(slice, edges, edges[1:]))
        return [self.distances[part] for part in parts], [self.ids[part] for part in parts]


def widen(search: Callable[[np.ndarray, int], tuple[np.ndarray, ...]], count: int, k: int, most: int) -> Neighbours:
    """Search again, with a larger k, for each query that wanted all k of its neighbours.

    `search(queries, k)` returns distances, ids and a mask of those wanted, which come first in each row.
    """
    offsets, pieces, waiting = np.zeros(count + 1, np.int64), [], [np.arange(count)]
    sizes = offsets[1:]
    while waiting:
        k, asking, waiting = min(k, most), np.concatenate(waiting), []
        for start in range(0, len(asking), step := 1 + _PLACES_AT_ONCE // k):
            queries = asking[start : start + step]
            distances, ids, wanted = search(queries, k)
            if k < most and np.count_nonzero(full := wanted[:, -1]):
                waiting.append(queries[full])
                queries, distances, ids, wanted = (side[~full] for side in (queries, distances, ids, wanted))
            sizes[queries] = wanted.sum(axis=1)
            pieces.append((queries, distances[wanted], ids[wanted]))
        k *= 8
    offsets = offsets.cumsum()
    if len(pieces) == 1:
        return Neighbours(*pieces[0][1:], offsets)
    result = Neighbours(np.empty(offsets[-1]), np.empty(offsets[-1], np.int64), offsets)
    for queries, distances, ids in pieces:
        places = spans(offsets[queries], sizes[queries])
        result.distances[places], result.ids[places] = distances, ids
    return result


def spans(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The ranges `start:start + size`, joined."""
    ends = np.cumsum(sizes)
    return np.arange(ends[-1] if len(ends) else 0) + np.repeat(starts - (ends - sizes), sizes)


def merge(answers: list[tuple[np.ndarray, np.ndarray]], k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k best of several (distances, ids) answers, given in the order of their ids."""
    if len(answers) == 1 and answers[0][1].shape[1] == k:
        return answers[0]
    distances, ids = (np.concatenate(side, axis=1) for side in zip(*answers, strict=True))
    order = np.argsort(np.where(ids < 0, np.nan, distances), axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, order, axis=1), np.take_along_axis(ids, order, axis=1)
