"""Many small linear systems at once: one to each lane of a vector, which vectorises however small they are."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearkin.recommend.rows import Rows
from nearkin.search.kernels.jit import helper, intrinsic, kernel
from nearkin.search.kernels.vectors import F32, I64, Vector, address_of, load, store

LANES = 32
_CELL = 4 * LANES  # bytes


@intrinsic
def _eliminate(_: Any, cell: Any, first: Any, second: Any, stride: Any, count: Any, divisor: Any) -> Any:
    """In every lane, `cell = (cell - first . second) / divisor`. `second` steps by `stride` bytes."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        cell, first, second, stride, count, divisor = arguments
        lanes = Vector(F32, LANES)
        rest = cgutils.alloca_once_value(builder, load(builder, cell, lanes))
        with cgutils.for_range(builder, count) as loop:
            one = load(builder, first, lanes, builder.mul(loop.index, I64(_CELL)))
            other = load(builder, second, lanes, builder.mul(loop.index, stride))
            builder.store(builder.fsub(builder.load(rest), builder.fmul(one, other)), rest)
        store(builder, builder.fdiv(builder.load(rest), load(builder, divisor, lanes)), cell)
        return context.get_dummy_value()

    return types.void(*[types.int64] * 6), emit


@helper
def _solve_lanes(cells: np.ndarray, size: int) -> None:
    """Rows up to `size` hold a lower triangle, and the next the right side, which the solution replaces."""
    answer, ones = address_of(cells, size), address_of(cells, size + 1)
    cells[size + 1, 0, :] = 1
    for row in range(size + 1):
        line = address_of(cells, row)
        for column in range(row):
            above = address_of(cells, column)
            _eliminate(line + column * _CELL, line, above, _CELL, column, above + column * _CELL)
        if row < size:
            _eliminate(line + row * _CELL, line, line, _CELL, row, ones)
            for lane in range(LANES):
                cells[row, row, lane] = np.sqrt(cells[row, row, lane])
    stride = cells.strides[0]
    for row in range(size - 1, -1, -1):
        cell, diagonal = answer + row * _CELL, address_of(cells, row) + row * _CELL
        _eliminate(cell, cell + _CELL, diagonal + stride, stride, size - 1 - row, diagonal)


@kernel
def solve(
    systems: Rows,
    numbers: np.ndarray,
    head: np.ndarray,
    tail: np.ndarray,
    bounds: np.ndarray,
    ridge: np.ndarray,
    constant: np.float32,
    cells: np.ndarray,
) -> None:
    """Replace the values of the systems `numbers`, which come largest first, with their solutions.

    A member's products with the members before it are in `head`, or else in `tail` between its `bounds`.
    """
    for start in range(0, len(numbers), LANES):
        group = numbers[start : start + LANES]
        size = systems.offsets[group[0] + 1] - systems.offsets[group[0]]
        for row in range(size):
            for lane in range(LANES):
                first, end = (
                    (systems.offsets[group[lane]], systems.offsets[group[lane] + 1]) if lane < len(group) else (0, 0)
                )
                place, line = first + row, cells[row, :, lane]
                if place >= end:  # the identity pads a smaller system, and changes no digit of its answer
                    line[:row] = 0
                    line[row], cells[size, row, lane] = 1, 0
                    continue
                member = systems.ids[place]
                if member < len(head):
                    products, members = head[member], systems.ids[first:end]
                    for column in range(row + 1):
                        line[column] = products[np.uint32(members[column])] + constant
                else:
                    products = tail[bounds[place] :]
                    for column in range(row + 1):
                        line[column] = products[column] + constant
                line[row] += ridge[member]
                cells[size, row, lane] = systems.values[place] + constant
        _solve_lanes(cells, size)
        for lane, number in enumerate(group):
            answer = systems.values[systems.offsets[number] : systems.offsets[number + 1]]
            for column in range(len(answer)):
                answer[column] = cells[size, column, lane]
