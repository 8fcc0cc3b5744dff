"""Sparse rows: an inverted index gives every point a score, and the shortlist gets the true distance."""

from typing import NamedTuple

import numpy as np

from nearkin.search.kernels.collector import finish, first_permitted, offer
from nearkin.search.kernels.distances import distance, score_of, to_unit
from nearkin.search.kernels.jit import helper, inline, int64, kernel
from nearkin.search.kernels.shortlist import Shortlists, sortable, tighten
from nearkin.search.kernels.tile import TILE
from nearkin.search.records import HALF_SQUARED, MANHATTAN, NEGATIVE_DOT, Formula, Nearest
from nearkin.search.summation import LANES

# Unit rows with fewer values than this, and no column in common, cannot round to further than RIGHT_ANGLE from 1.
_SURELY_RIGHT = 2048
_UNDERFLOW = 2.0**-80
# The bits of -0.0, which no sum of terms that cancel can give.
_UNTOUCHED = -(2**31)


class Sparse(NamedTuple):
    """A matrix compressed by row, or by column."""

    starts: np.ndarray
    places: np.ndarray  # uint32, ascending within a row
    values: np.ndarray


class Postings(NamedTuple):
    rows: Sparse
    columns: Sparse  # in float32, as are the scores
    sizes: np.ndarray  # each row's sum of squares, or for Manhattan of absolute values; NaN if too large
    width: int


@inline
def _slot(column: int, whole: int, depths: np.ndarray) -> int:
    """A place in a short dense row that is added to the same running sum, in the same order, as `column` is.

    `depths` counts the columns of each running sum, and then holds the row's length.
    """
    if column >= whole:
        depths[LANES] += 1
        return depths[LANES] - 1
    lane = column % LANES
    depths[lane] += 1
    depths[LANES] = max(depths[LANES], depths[lane] * LANES)
    return (depths[lane] - 1) * LANES + lane


@helper
def _lay_out(left: Sparse, i: int, right: Sparse, j: int, width: int, pair: np.ndarray, depths: np.ndarray) -> int:
    """Write two rows into the zeroed `pair`, without the columns that both lack. Return the length that they take."""
    a, a_end, b, b_end = left.starts[i], left.starts[i + 1], right.starts[j], right.starts[j + 1]
    whole = width - width % LANES
    for lane in range(LANES + 1):
        depths[lane] = 0
    while a < a_end or b < b_end:
        first = int64(left.places[a]) if a < a_end else width
        second = int64(right.places[b]) if b < b_end else width
        slot = _slot(min(first, second), whole, depths)
        pair[0, slot] = left.values[a] if first <= second else 0.0
        pair[1, slot] = right.values[b] if second <= first else 0.0
        a, b = a + (first <= second), b + (second <= first)
    return depths[LANES]


@inline
def _clear(pair: np.ndarray, length: int) -> None:
    for slot in range(length):
        pair[0, slot] = pair[1, slot] = 0.0


@kernel
def to_unit_rows(rows: Sparse, width: int, out: np.ndarray, pair: np.ndarray, depths: np.ndarray) -> None:
    """Write the values of the rows scaled to unit length, exactly as those of dense rows would be."""
    for row in range(len(rows.starts) - 1):
        length = _lay_out(rows, row, rows, row, width, pair, depths)
        to_unit(pair[0, :length])
        for lane in range(LANES + 1):
            depths[lane] = 0
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            out[entry] = pair[0, _slot(int64(rows.places[entry]), width - width % LANES, depths)]
        _clear(pair, length)


@helper
def _add_shared(columns: Sparse, queries: Sparse, query: int, manhattan: bool, shared: np.ndarray) -> None:
    """Add to each point what the columns that it shares with the query take off its score."""
    for entry in range(queries.starts[query], queries.starts[query + 1]):
        column, value = queries.places[entry], np.float32(queries.values[entry])
        span = slice(columns.starts[column], columns.starts[column + 1])
        points, values = columns.places[span], columns.values[span]
        if manhattan:
            for posting in range(len(points)):
                shared[points[posting]] += abs(value) + abs(values[posting]) - abs(value - values[posting])
        else:
            for posting in range(len(points)):
                shared[points[posting]] += (value + value) * values[posting]


@helper
def _verify(
    index: Postings,
    formula: Formula,
    queries: Sparse,
    query: int,
    nearest: Nearest,
    lists: Shortlists,
    pair: np.ndarray,
    depths: np.ndarray,
) -> None:
    state = lists.slots[0]
    for entry in range(state.count):
        if not lists.lower[0, entry] > state.threshold:
            point = int64(lists.ids[0, entry])
            length = _lay_out(queries, query, index.rows, point, index.width, pair, depths)
            offer(nearest, query, point, distance(formula, pair[0, :length], pair[1, :length]))
            _clear(pair, length)
            state.threshold = min(state.threshold, score_of(formula, nearest.queries[query].reach, length, 1.0))
    state.count = 0


@kernel
def sweep_postings(
    index: Postings,
    formula: Formula,
    queries: Sparse,
    sizes: np.ndarray,
    first: int,
    stop: int,
    nearest: Nearest,
    lists: Shortlists,
    shared: np.ndarray,
    pair: np.ndarray,
    depths: np.ndarray,
) -> None:
    """Answer the queries from `first` to `stop`. `shared` holds -0.0 for each point, before and after."""
    k, state, cosine = nearest.ids.shape[1], lists.slots[0], formula.code == HALF_SQUARED
    counted = 0.0 if formula.code == NEGATIVE_DOT else 1.0
    for query in range(first, stop):
        _add_shared(index.columns, queries, query, formula.code == MANHATTAN, shared)
        entries = queries.starts[query + 1] - queries.starts[query]
        rounding, size = (entries + 16) * 2.0**-22, sizes[query]
        low, high = np.float32(counted - rounding), np.float32(counted + rounding)
        state.threshold, state.review_at = score_of(formula, nearest.queries[query].reach, int64(1), 1.0), k
        for start in range(0, len(shared), TILE):
            taken, point_sizes = shared[start : start + TILE], index.sizes[start : start + TILE]
            threshold = np.float32(state.threshold + abs(state.threshold) * 2.0**-22 + _UNDERFLOW)
            survivors = False
            for lane in range(TILE):
                survivors |= not (point_sizes[lane] + size) * low - taken[lane] > threshold
            for lane in range(min(TILE, len(index.rows.starts) - 1 - start) if survivors else 0):
                point, both = start + lane, point_sizes[lane] + size
                if both * low - taken[lane] > threshold or first_permitted(nearest, query, point) < 0:
                    continue
                untouched = np.float32(taken[lane]).view(np.int32) == _UNTOUCHED
                length = index.rows.starts[point + 1] - index.rows.starts[point]
                if cosine and untouched and (entries * length == 0 or entries + length < _SURELY_RIGHT):
                    offer(nearest, query, point, 1.0)
                    continue
                upper = both * high - taken[lane] + _UNDERFLOW
                lists.lower[0, state.count] = both * low - taken[lane] - _UNDERFLOW if upper < np.inf else -np.inf
                lists.upper[0, state.count] = sortable(upper if upper < np.inf else np.inf)
                lists.ids[0, state.count] = point
                state.count += 1
            for lane in range(TILE):
                taken[lane] = -0.0
            if state.count >= state.review_at:
                tighten(lists, int64(0), k)
                if state.count > lists.ids.shape[1] // 2:
                    _verify(index, formula, queries, query, nearest, lists, pair, depths)
        tighten(lists, int64(0), k)
        _verify(index, formula, queries, query, nearest, lists, pair, depths)
        finish(nearest, query)
