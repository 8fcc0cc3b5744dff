"""Puts points in k-d order: each part is cut across its widest column, so that the left side is a power of two."""

import numpy as np

from nearkin.search.kernels.boxes import FAN
from nearkin.search.kernels.jit import helper, int64, kernel

_SAMPLE = 24


@helper
def _widest(columns: np.ndarray, start: int, stop: int) -> int:
    best, widest, step = 0, -1.0, (stop - start) // _SAMPLE
    for column in range(len(columns)):
        low = high = columns[column, start]
        for row in range(start, stop, step):
            low, high = min(low, columns[column, row]), max(high, columns[column, row])
        if high - low > widest:
            best, widest = column, high - low
    return best


@helper
def _select(values: np.ndarray, rank: int, scratch: np.ndarray) -> tuple[float, int]:
    """The value of a given rank, and how many values equal to it rank lower. The inner loops have no branches."""
    count, source, seed = len(values), values, 1
    while True:
        seed = (seed * 48271) & 0x7FFFFFFF
        a, b, c = source[(seed * count) >> 31], source[count // 2], source[count - 1 - ((seed * count) >> 32)]
        pivot = max(min(a, b), min(max(a, b), c))
        below = above = np.int32(0)
        for row in range(count):
            below, above = np.int32(below + (source[row] < pivot)), np.int32(above + (source[row] > pivot))
        if below <= rank < count - above:
            return pivot, rank - int64(below)
        kept = np.uint64(0)
        if rank < below:
            for row in range(count):
                value = scratch[kept] = source[row]
                kept += np.uint64(value < pivot)
        else:
            rank -= count - int64(above)
            for row in range(count):
                value = scratch[kept] = source[row]
                kept += np.uint64(value > pivot)
        count, source = int64(kept), scratch


@helper
def _swap(values: np.ndarray, left: np.ndarray, right: np.ndarray, count: int) -> None:
    for pair in range(count):
        values[left[pair]], values[right[pair]] = values[right[pair]], values[left[pair]]


@kernel
def split(
    columns: np.ndarray, ids: np.ndarray, start: int, stop: int, smallest: int, scratch: np.ndarray, rows: np.ndarray
) -> None:
    """Cut the points from `start` to `stop` until no part has more than `smallest`. `rows` is uint32 scratch."""
    size = 2 * FAN
    while size < stop - start:
        size *= 2
    while size > smallest:
        for first in range(start, stop - size // 2, size):
            end, half = min(first + size, stop), size // 2
            values = columns[_widest(columns, first, end), first:end]
            pivot, ties = _select(values, half, scratch)
            left, right = rows[: half + 1], rows[half + 1 :]
            wrong = np.uint64(0)
            for row in range(half):  # `ties` values equal to the pivot belong on the left, and the first ones stay
                ties -= values[row] == pivot
                left[wrong] = row
                wrong += np.uint64((values[row] > pivot) | ((values[row] == pivot) & (ties < 0)))
            wrong = np.uint64(0)
            for row in range(half, len(values)):
                ties -= values[row] == pivot
                right[wrong] = row
                wrong += np.uint64((values[row] < pivot) | ((values[row] == pivot) & (ties >= 0)))
            for column in range(len(columns)):
                _swap(columns[column, first:end], left, right, int64(wrong))
            _swap(ids[first:end], left, right, int64(wrong))
        size //= 2


@kernel
def transpose_blocks(blocks: np.ndarray, width: int, moved: np.ndarray, held: np.ndarray) -> None:
    """Turn blocks of 32 values from column order to leaf order, in place, one cycle of moves at a time."""
    leaves = len(blocks) // width
    for first in range(len(blocks)):
        if moved[first]:
            continue
        for lane in range(FAN):
            held[lane] = blocks[first, lane]
        place = first
        while not moved[place]:
            moved[place] = True
            source = place % width * leaves + place // width
            values, target = held if source == first else blocks[source], blocks[place]
            for lane in range(FAN):
                target[lane] = values[lane]
            place = source


@kernel
def find_extremes(blocks: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> None:
    for block in range(len(blocks)):
        values = blocks[block]
        low = high = values[0]
        for lane in range(FAN):
            low, high = min(low, values[lane]), max(high, values[lane])
        lows[block], highs[block] = low, high
