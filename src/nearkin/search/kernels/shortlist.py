"""Each query's shortlist: the points that the screen could not rule out, with bounds on their distances.

The k-th smallest upper bound is a threshold that k points are sure to meet, so most of the shortlist is dropped later
without its rows ever being read. Only what is left at the end gets the true distance.
"""

from typing import NamedTuple

import numpy as np

from nearkin.search.kernels.collector import offer
from nearkin.search.kernels.distances import distance, prefetch_row, read_row, score_of
from nearkin.search.kernels.jit import helper, inline, int64
from nearkin.search.kernels.tile import TILE
from nearkin.search.records import Formula, Nearest, Rows

# Bounds and thresholds are scores (see `score_of`). `low` and `high` bound a query's own part of a score.
_SLOT = np.dtype([(name, "f8") for name in ("threshold", "low", "high")] + [("count", "i8"), ("review_at", "i8")])


class Shortlists(NamedTuple):
    slots: np.ndarray  # of _SLOT
    lower: np.ndarray  # (slots, capacity)
    upper: np.ndarray  # (slots, capacity), as `sortable` keys
    ids: np.ndarray  # (slots, capacity)
    vectors: np.ndarray  # (slots + 1, width): the queries in float64, and room for one point


def capacity(k: int) -> int:
    return 4 * k + 8 * TILE


def new_shortlists(slots: int, k: int, width: int) -> Shortlists:
    shape = (slots, capacity(k))
    bounds = np.empty(shape), np.empty(shape, np.int64), np.empty(shape, np.int32)
    return Shortlists(np.zeros(slots, _SLOT), *bounds, np.empty((slots + 1, width)))


@inline
def _flip(bits: int) -> int:
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


@inline
def sortable(score: float) -> int:
    """An integer that orders as the score does, so that bisection needs at most 64 steps whatever the scale."""
    return _flip(np.float64(score).view(np.int64))  # type: ignore[arg-type]


@inline
def _count_within(keys: np.ndarray, count: int, limit: int) -> int:
    total = 0
    for entry in range(count):
        total += keys[entry] <= limit
    return total


@helper
def tighten(lists: Shortlists, slot: int, k: int) -> None:
    """Lower the threshold to about the k-th upper bound, and drop what lies past it."""
    state, lower, upper, ids = lists.slots[slot], lists.lower[slot], lists.upper[slot], lists.ids[slot]
    count, high = state.count, sortable(state.threshold)
    within = _count_within(upper, count, high)
    if within > k:
        low, top = high, -high - 1
        for entry in range(count):
            low, top = min(low, upper[entry]), max(top, upper[entry])
        high = min(high, top)
        while within > k + k // 16 and low < high:
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            found = _count_within(upper, count, middle)
            if found >= k:
                high, within = middle, found
            else:
                low = middle + 1
        state.threshold = np.int64(_flip(high)).view(np.float64)
    kept, threshold = 0, state.threshold
    for entry in range(count):
        bound = lower[entry]
        lower[kept], upper[kept], ids[kept] = bound, upper[entry], ids[entry]
        kept += bound <= threshold
    state.count = kept
    state.review_at = min(kept + max(k, kept // 2), len(ids) - TILE)


@helper
def verify(
    lists: Shortlists, slot: int, keep: int, points: Rows, formula: Formula, zoom: float, nearest: Nearest, query: int
) -> None:
    """Give the true distance to shortlisted points, the most promising first, until at most `keep` are left."""
    state, lower, upper, ids = lists.slots[slot], lists.lower[slot], lists.upper[slot], lists.ids[slot]
    row, sure = lists.vectors[len(lists.slots)], sortable(state.threshold)
    first = state.count
    for entry in range(state.count - 1, -1, -1):  # the points that are sure to meet the threshold go to the end
        if upper[entry] <= sure:
            first -= 1
            lower[entry], lower[first] = lower[first], lower[entry]
            upper[entry], upper[first] = upper[first], upper[entry]
            ids[entry], ids[first] = ids[first], ids[entry]
    ahead = max(1, 1024 // points.content.shape[1])
    while state.count > keep:
        for entry in range(first, min(first + ahead, state.count)):
            prefetch_row(points, ids[entry])
        for entry in range(first, state.count):
            if entry + ahead < state.count:
                prefetch_row(points, ids[entry + ahead])
            if lower[entry] <= state.threshold:
                point = int64(ids[entry])
                read_row(points, point, row)
                offer(nearest, query, point, distance(formula, lists.vectors[slot], row))
                state.threshold = min(state.threshold, score_of(formula, nearest.queries[query].reach, len(row), zoom))
        state.count, first = first, 0
        tighten(lists, slot, nearest.ids.shape[1])
