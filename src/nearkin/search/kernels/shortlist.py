"""Each query's shortlist: the points that the screen could not rule out, with bounds on their distances.

The k-th smallest upper bound is a threshold that k points are sure to meet, so most of the shortlist is dropped later
without its rows ever being read. Only what is left at the end gets the true distance.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from nearkin.search.kernels.collector import offer
from nearkin.search.kernels.distances import distance_to, prefetch_row, score_of
from nearkin.search.kernels.jit import helper, inline, int64, intrinsic
from nearkin.search.kernels.rough import has_rough_form, is_past, round_query
from nearkin.search.kernels.tile import TILE
from nearkin.search.kernels.vectors import I16, I64, Vector, address_of, count_ones, load, splat
from nearkin.search.records import Formula, Nearest, Rows
from nearkin.search.scratch import borrow

# Bounds and thresholds are scores (see `score_of`). `low` and `high` bound a query's own part of a score.
_SLOT = np.dtype([(name, "f8") for name in ("threshold", "low", "high")] + [("count", "i8"), ("review_at", "i8")])


class Shortlists(NamedTuple):
    slots: np.ndarray  # of _SLOT
    lower: np.ndarray  # (slots, capacity)
    upper: np.ndarray  # (slots, capacity), as `sortable` keys
    ids: np.ndarray  # (slots, capacity)
    vectors: np.ndarray  # (slots + 1, width): the queries in float64, and room for one point
    rounded: np.ndarray  # room for one query in float32


def capacity(k: int) -> int:
    return 4 * k + 8 * TILE + 8  # rows that are not a power of two apart share the cache better


def new_shortlists(slots: int, k: int, width: int) -> Shortlists:
    shape = (slots, capacity(k))
    kinds = (shape, "f8"), (shape, "i8"), (shape, "i4"), ((slots + 1, width), "f8"), ((width,), "f4")
    return Shortlists(np.zeros(slots, _SLOT), *borrow("shortlists", *kinds))


@inline
def _flip(bits: int) -> int:
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


@inline
def sortable(score: float) -> int:
    """An integer that orders as the score does, so that bisection needs at most 64 steps whatever the scale."""
    return _flip(np.float64(score).view(np.int64))  # type: ignore[arg-type]


@intrinsic
def _at_most(_: Any, keys: Any, limit: Any) -> Any:
    """A bit for each of 16 keys that is at most `limit`."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        flags = builder.icmp_signed(
            "<=", load(builder, arguments[0], Vector(I64, 16)), splat(builder, arguments[1], 16)
        )
        return builder.zext(builder.bitcast(flags, I16), I64)

    return types.int64(types.int64, types.int64), emit


@inline
def _count_within(keys: np.ndarray, count: int, limit: int) -> int:
    total = 0
    for start in range(0, count, 16):  # a row has room past its count, so there is no remainder to loop over
        total += count_ones(np.uint64(_at_most(address_of(keys, start), limit) & ((1 << min(count - start, 16)) - 1)))
    return total


@helper
def kth_threshold(keys: np.ndarray, count: int, k: int, threshold: float) -> float:
    """A score that k of the first `count` keys, and few more, do not exceed; or `threshold` if that is lower."""
    high = sortable(threshold)
    within = _count_within(keys, count, high)
    if within > k:
        low, top = high, -high - 1
        for entry in range(count):
            low, top = min(low, keys[entry]), max(top, keys[entry])
        high = min(high, top if k > 1 else low)
        while within > k + k // 8 and low < high:
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            found = _count_within(keys, count, middle)
            enough = found >= k
            low, high, within = low if enough else middle + 1, middle if enough else high, found if enough else within
    return np.int64(_flip(high)).view(np.float64)


@helper
def tighten(lists: Shortlists, slot: int, k: int) -> None:
    """Lower the threshold to about the k-th upper bound, and drop what lies past it."""
    state, lower, upper, ids = lists.slots[slot], lists.lower[slot], lists.upper[slot], lists.ids[slot]
    threshold = state.threshold = kth_threshold(upper, state.count, k, state.threshold)
    kept = np.uint64(0)
    for entry in range(state.count):
        bound = lower[entry]
        lower[kept], upper[kept], ids[kept] = bound, upper[entry], ids[entry]
        kept += np.uint64(bound <= threshold)
    state.count = kept
    state.review_at = min(state.count + max(k, state.count // 2), len(ids) - 2 * TILE)


@helper
def verify(
    lists: Shortlists,
    slot: int,
    sure: bool,
    below: int,
    points: Rows,
    formula: Formula,
    zoom: float,
    nearest: Nearest,
    query: int,
) -> None:
    """Give the true distance to the shortlisted points with ids `below` a bound, and take them off the list.

    With `sure`, only to those that are sure to meet the threshold, which then rules out most of the others.
    """
    state, lower, upper, ids = lists.slots[slot], lists.lower[slot], lists.upper[slot], lists.ids[slot]
    vector, row, rules = lists.vectors[slot], lists.vectors[len(lists.slots)], nearest.queries[query]
    first = count = state.count
    highest = sortable(state.threshold if sure else np.inf)
    for entry in range(count - 1, -1, -1):  # the chosen points go to the end
        place = first - 1
        first -= (upper[entry] <= highest) & (ids[entry] < below)
        lower[entry], lower[place] = lower[place], lower[entry]
        upper[entry], upper[place] = upper[place], upper[entry]
        ids[entry], ids[place] = ids[place], ids[entry]
    ahead = 2 + 4096 // points.content.shape[1]
    for entry in range(first, min(first + ahead, count)):
        prefetch_row(points, ids[entry])
    rough = not sure and first < count and has_rough_form(formula.code, points)
    size = round_query(formula.code, vector, lists.rounded) if rough else 0.0
    for entry in range(first, count):
        point, coming = int64(ids[entry]), int64(ids[min(entry + ahead, count - 1)])
        if lower[entry] > state.threshold:
            continue
        if not (rough and is_past(formula.code, lists.rounded, size, points, point, coming, rules.reach)):
            offer(nearest, query, point, distance_to(formula, vector, points, point, coming, row))
            state.threshold = min(state.threshold, score_of(formula, rules.reach, len(row), zoom))
    state.count = first
