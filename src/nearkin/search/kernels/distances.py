"""The true distance: the direct float64 formula, summed in the one order that every strategy shares.

Whole groups of eight terms go into eight interleaved sums, which are added as ((0+1)+(2+3))+((4+5)+(6+7)); the terms
left over are then added in turn. No multiply is fused with an add, so every processor gives the same bits.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearkin.files.model_file import CHUNK_BYTES
from nearkin.search.kernels.jit import helper, inline, intrinsic
from nearkin.search.kernels.vectors import F32, F64, I64, Vector, address_of, load, prefetch, shuffle, splat, store
from nearkin.search.records import AS_IS, HALF_SQUARED, STORED_TYPES, Rows
from nearkin.search.summation import LANES, RESCALE, SMALLEST_SAFE_SUM

Term = Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], ir.Value]


def _ordered_sum(term: Term) -> Any:
    """Make `total(a, b, gain)`, the sum of `term(a[i], b[i], gain)` over two float64 rows."""

    @intrinsic
    def total(_: Any, left: Any, right: Any, gain: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            rows = [context.make_array(kind)(context, builder, arguments[i]) for i, kind in enumerate((left, right))]
            starts = [builder.ptrtoint(row.data, I64) for row in rows]
            whole = builder.and_(rows[0].nitems, I64(-LANES))

            def add(start: ir.Value, first: ir.Value, stop: ir.Value, step: int, factor: ir.Value) -> ir.Value:
                running = cgutils.alloca_once_value(builder, start)
                with cgutils.for_range_slice(builder, first, stop, I64(step)) as (index, _):
                    x, y = (load(builder, row, start.type, builder.mul(index, I64(8))) for row in starts)
                    builder.store(builder.fadd(builder.load(running), term(builder, x, y, factor)), running)
                return builder.load(running)

            zeros = ir.Constant(Vector(F64, LANES), None)
            sums = add(zeros, I64(0), whole, LANES, splat(builder, arguments[2], LANES))
            while (lanes := sums.type.count) > 1:
                sums = builder.fadd(*(shuffle(builder, sums, range(side, lanes, 2)) for side in (0, 1)))
            return add(builder.extract_element(sums, I64(0)), whole, rows[0].nitems, 1, arguments[2])

        return types.float64(left, right, types.float64), emit

    return total


def _square(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return builder.fmul(value, value)


_squared_gaps = _ordered_sum(lambda builder, x, y, gain: _square(builder, builder.fmul(builder.fsub(x, y), gain)))
_squares = _ordered_sum(lambda builder, x, _, gain: _square(builder, builder.fmul(x, gain)))


@intrinsic
def _widen(_: Any, source: Any, kind: Any, target: Any, count: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        source, kind, target, count = arguments
        for number, dtype in enumerate(STORED_TYPES):
            stored = {"f": F32 if dtype.itemsize == 4 else F64}.get(dtype.kind, ir.IntType(8 * dtype.itemsize))
            convert = {"f": builder.fpext, "i": builder.sitofp, "u": builder.uitofp}[dtype.kind]

            with builder.if_then(builder.icmp_signed("==", kind, I64(number))):
                whole = builder.and_(count, I64(-LANES))
                for first, stop, lanes in ((I64(0), whole, LANES), (whole, count, 1)):
                    with cgutils.for_range_slice(builder, first, stop, I64(lanes)) as (index, _):
                        values = load(builder, source, Vector(stored, lanes), builder.mul(index, I64(dtype.itemsize)))
                        store(builder, convert(values, Vector(F64, lanes)), target, builder.mul(index, I64(8)))
        return context.get_dummy_value()

    return types.void(types.int64, types.int64, types.int64, types.int64), emit


@inline
def _safe_gain(total: float) -> float:
    """The power of two by which to scale the terms so that a sum of squares neither overflows nor underflows."""
    if total < SMALLEST_SAFE_SUM:
        return RESCALE
    return 1 / RESCALE if total == np.inf else 1.0


@helper
def read_row(rows: Rows, row: int, out: np.ndarray) -> None:
    """Write a stored row to `out`, in float64 and in the form that its metric compares."""
    if len(rows.touched):
        size = rows.content.shape[1]
        for chunk in range(row * size // CHUNK_BYTES, ((row + 1) * size - 1) // CHUNK_BYTES + 1):
            rows.touched[chunk] = True
    _widen(address_of(rows.content, row), rows.kind, address_of(out, 0), len(out))
    if rows.form == AS_IS:
        return
    total = _squares(out, out, 1.0)
    gain = _safe_gain(total)
    norm = np.sqrt(total if gain == 1 else _squares(out, out, gain))
    for column in range(len(out)):
        out[column] = out[column] * gain / norm


@inline
def prefetch_row(rows: Rows, row: int) -> None:
    start = address_of(rows.content, row)
    for offset in range(0, min(rows.content.shape[1], 4096), 64):
        prefetch(start + offset)


@helper
def distance(formula: int, left: np.ndarray, right: np.ndarray) -> float:
    """The distance between two rows from `read_row`."""
    total = _squared_gaps(left, right, 1.0)
    if formula == HALF_SQUARED:
        return 1.0 if np.isnan(total) else total / 2
    gain = _safe_gain(total)
    return np.sqrt(total) if gain == 1 else np.sqrt(_squared_gaps(left, right, gain)) / gain
