"""Rows of the product of two sparse matrices, made one at a time in `sums`, which is all zeros between rows."""

import numpy as np

from nearkin.recommend.rows import Rows
from nearkin.search.kernels.collector import finish, offer
from nearkin.search.kernels.jit import helper, inline, int64, kernel
from nearkin.search.kernels.vectors import address_of, prefetch
from nearkin.search.records import Nearest

_AHEAD = np.uint64(4)  # rows fetched before they are needed
_BLOCK = 128
_LARGE_PRIME = 2_654_435_761


@inline
def _places(matrix: Rows, row: int) -> range:
    """Unsigned, as are the ids below, to spare the inner loops a test for negative indices."""
    return range(np.uint64(matrix.offsets[row]), np.uint64(matrix.offsets[row + 1]))


@helper
def _add_row(left: Rows, row: int, right: Rows, last: int, sums: np.ndarray) -> int:
    """Add a row of the product, up to column `last`, and return the most work that this can take."""
    work = 0
    for entry in _places(left, row):
        middle, factor = int64(left.ids[entry]), np.float64(left.values[entry])
        if entry + _AHEAD < np.uint64(len(left.ids)):
            coming = right.offsets[left.ids[entry + _AHEAD]]
            for step in range(0, 64, 16):
                prefetch(address_of(right.ids, coming + step))
                prefetch(address_of(right.values, coming + step))
        work += right.offsets[middle + 1] - right.offsets[middle]
        if last >= len(sums):  # a loop with no test in it is faster
            for place in _places(right, middle):
                sums[np.uint32(right.ids[place])] += factor * right.values[place]
        else:
            for place in _places(right, middle):
                if right.ids[place] > last:
                    break
                sums[np.uint32(right.ids[place])] += factor * right.values[place]
    return work


@helper
def _clear(left: Rows, row: int, right: Rows, work: int, sums: np.ndarray) -> None:
    if 16 * work > len(sums):
        sums[:] = 0
        return
    for entry in _places(left, row):
        for place in _places(right, int64(left.ids[entry])):
            sums[right.ids[place]] = 0


@helper
def _keep(best: Nearest, query: int, column: int, score: float) -> float:
    """Offer a column, and return the score that the next must reach."""
    if score > -np.inf:
        offer(best, query, column, -score)
    return -best.queries[query].reach


@kernel
def best_columns(
    left: Rows,
    rows: np.ndarray,
    right: Rows,
    scale: np.ndarray,
    prior: np.ndarray,
    by_prior: np.ndarray,
    hide_own: bool,
    sums: np.ndarray,
    best: Nearest,
) -> None:
    """For each of `rows`, the columns with the highest `product * scale + prior`."""
    for query, row in enumerate(rows):
        work = _add_row(left, row, right, len(sums), sums)
        if hide_own:
            for entry in _places(left, row):
                sums[left.ids[entry]] = -np.inf
        floor = -best.queries[query].reach
        if 8 * work > len(sums):
            for start in range(0, len(sums), _BLOCK):
                block, better = range(np.uint64(start), np.uint64(min(start + _BLOCK, len(sums)))), 0
                for column in block:  # this loop vectorises, and spares most blocks the next
                    better += sums[column] * scale[column] + prior[column] > floor
                if better:
                    for column in block:
                        score = sums[column] * scale[column] + prior[column]
                        if score > floor:
                            floor = _keep(best, query, int64(column), score)
            sums[:] = 0
        else:
            for popular in by_prior:
                if prior[popular] < floor:
                    break
                if sums[popular] == 0:
                    floor = _keep(best, query, popular, prior[popular])
            for entry in _places(left, row):
                for place in _places(right, int64(left.ids[entry])):
                    touched = np.uint32(right.ids[place])
                    total = sums[touched]
                    sums[touched] = 0
                    score = total * scale[touched] + prior[touched]
                    if (score >= floor) & (total != 0):
                        floor = _keep(best, query, int64(touched), score)
            if hide_own:
                for entry in _places(left, row):
                    sums[left.ids[entry]] = 0
        finish(best, query)


@helper
def _kth_largest(scores: np.ndarray, k: int) -> tuple[float, int]:
    """The k-th largest score, and how many are larger. Counting vectorises, and so beats a heap several times over."""
    low, high, larger, place = -np.inf, np.inf, 0, 0
    step = _LARGE_PRIME % len(scores)  # a scattered order, so that sorted scores are no worst case
    for _ in range(len(scores)):
        place += step - len(scores) * (place + step >= len(scores))
        pivot = scores[place]
        if low < pivot < high:
            count = 0
            for other in range(len(scores)):
                count += scores[other] > pivot
            if count >= k:
                low = pivot
            else:
                high, larger = pivot, count
    return high, larger


@kernel
def best_candidates(
    left: Rows,
    rows: np.ndarray,
    right: Rows,
    candidates: Rows,
    choices: np.ndarray,
    sums: np.ndarray,
    scratch: np.ndarray,
    places: np.ndarray,
    products: np.ndarray,
) -> None:
    """For each of the sorted `rows`, the best other columns in its choice of `candidates`, by their places there."""
    work, k = 0, places.shape[1]
    for query, row in enumerate(rows):
        if query == 0 or row != rows[query - 1]:
            work = _add_row(left, row, right, len(sums), sums)
            sums[row] = -np.inf
        first = candidates.offsets[choices[query]]
        columns = candidates.ids[first : candidates.offsets[choices[query] + 1]]
        scores = scratch[: len(columns)]
        for place in range(len(columns)):
            # Where nothing links them, as with an item that nobody has rated, the rarest are the most alike.
            scores[place] = sums[np.uint32(columns[place])] + 1e-60 * columns[place]
        edge, larger = _kth_largest(scores, k) if len(scores) > k else (-np.inf, k)
        ties, count = k - larger, 0
        for place in range(len(scores)):
            if count < k:
                places[query, count], products[query, count] = first + place, scores[place]
            tied = (scores[place] == edge) & (ties > 0)
            ties -= tied
            count += (scores[place] > edge) | tied
        places[query, count:] = -1
        if query + 1 == len(rows) or row != rows[query + 1]:
            _clear(left, row, right, work, sums)
            sums[row] = 0


@kernel
def lower_rows(left: Rows, rows: np.ndarray, right: Rows, sums: np.ndarray, table: np.ndarray) -> None:
    """Write each of `rows`, up to the diagonal, to the same row of `table`."""
    for row in rows:
        _add_row(left, row, right, row, sums)
        for column in range(row + 1):
            table[row, column] = sums[column]
            sums[column] = 0


@kernel
def block_rows(
    left: Rows,
    right: Rows,
    members: np.ndarray,
    wanted: np.ndarray,
    bounds: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out[bounds[i]:bounds[i + 1]]` with the products of member i and the members that end with it.

    `wanted` lists the places i, in the order of their members.
    """
    work = 0
    for number, place in enumerate(wanted):
        row = int64(members[place])
        if number == 0 or row != members[wanted[number - 1]]:
            work = _add_row(left, row, right, row, sums)
        line = out[bounds[place] : bounds[place + 1]]
        others = members[place + 1 - len(line) : place + 1]
        for other in range(len(line)):
            line[other] = sums[np.uint32(others[other])]
        if number + 1 == len(wanted) or row != members[wanted[number + 1]]:
            _clear(left, row, right, work, sums)
