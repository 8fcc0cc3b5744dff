"""Intrinsics that sum a term over the columns of two rows, and that widen a stored row.

Whole groups of eight terms go into eight interleaved sums, which are added as ((0+1)+(2+3))+((4+5)+(6+7)); the terms
left over are then added in turn. No multiply is fused with an add, so every processor gives the same bits.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearkin.search.kernels import terms
from nearkin.search.kernels.jit import intrinsic
from nearkin.search.kernels.vectors import (
    F32,
    F64,
    I64,
    Vector,
    emit_prefetch,
    filled,
    load,
    shuffle,
    store,
)
from nearkin.search.records import (
    STORED_TYPES,
)
from nearkin.search.summation import LANES

_SINGLE, _DOUBLE = np.dtype("f4"), np.dtype("f8")
FLOATS = STORED_TYPES.index(_SINGLE), STORED_TYPES.index(_DOUBLE)
ROUGH_LANES = 16
_TRUE, _ROUGH = Vector(F64, LANES), Vector(F32, ROUGH_LANES)


def _emit_total(
    builder: ir.IRBuilder,
    term: terms.Term,
    kind: ir.VectorType,
    count: ir.Value,
    pair: Callable[..., Any],
    gain: ir.Value,
    p: ir.Value,
) -> ir.Value:
    """Join the terms of `count` columns in sums of this `kind`. `pair(column, kind)` loads both rows' values there."""
    whole = builder.and_(count, I64(-kind.count))

    def add(start: ir.Value, first: ir.Value, stop: ir.Value) -> ir.Value:
        running = cgutils.alloca_once_value(builder, start)
        with cgutils.for_range_slice(builder, first, stop, I64(start.type.count)) as (column, _):
            x, y = pair(column, start.type)
            builder.store(term.join(builder, builder.load(running), term.of(builder, x, y, gain, p)), running)
        return builder.load(running)

    sums = add(filled(kind, 0), I64(0), whole)
    while (lanes := sums.type.count) > 1:
        sums = term.join(builder, *(shuffle(builder, sums, range(side, lanes, 2)) for side in (0, 1)))
    return builder.fpext(builder.extract_element(add(sums, whole, count), I64(0)), F64)


def _load_as(
    builder: ir.IRBuilder,
    row: ir.Value,
    column: ir.Value,
    kind: ir.VectorType,
    dtype: np.dtype,
    coming: ir.Value | None = None,
) -> ir.Value:
    """Load values as floats, and prefetch the same place in a `coming` row. A burst of prefetches would be dropped."""
    stored = (F32 if dtype.itemsize == 4 else F64) if dtype.kind == "f" else ir.IntType(8 * dtype.itemsize)
    resize = builder.fpext if kind.element == F64 else builder.fptrunc
    convert = {"f": resize, "i": builder.sitofp, "u": builder.uitofp}[dtype.kind]
    offset = builder.mul(column, I64(dtype.itemsize))
    if coming is not None:
        emit_prefetch(builder, coming, offset)
    return convert(load(builder, row, Vector(stored, kind.count), offset), kind)


def ordered(term: terms.Term) -> Any:
    """Make `total(a, b, gain, p)`, which joins the term of each column of two float64 rows."""

    @intrinsic
    def total(_: Any, left: Any, right: Any, gain: Any, p: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            rows = [context.make_array(kind)(context, builder, arguments[i]) for i, kind in enumerate((left, right))]

            def pair(column: ir.Value, kind: ir.VectorType) -> list[ir.Value]:
                return [_load_as(builder, builder.ptrtoint(row.data, I64), column, kind, _DOUBLE) for row in rows]

            return _emit_total(builder, term, _TRUE, rows[0].nitems, pair, *arguments[2:])

        return types.float64(left, right, types.float64, types.float64), emit

    return total


def in_place(term: terms.Term, rough: bool = False) -> Any:
    """As `ordered`, for a stored row of floats and a query: `total(row, coming, type, query, width)`, by address.

    A `rough` total is taken in float32, and so is its query.
    """
    sums, asked = (_ROUGH, _SINGLE) if rough else (_TRUE, _DOUBLE)

    @intrinsic
    def total(_: Any, row: Any, coming: Any, stored: Any, query: Any, width: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            row, coming, stored, query, width = arguments

            def pair(dtype: Any, column: ir.Value, kind: ir.VectorType) -> tuple[ir.Value, ir.Value]:
                values = _load_as(builder, row, column, kind, dtype, coming)
                return values, _load_as(builder, query, column, kind, asked)

            result, one = cgutils.alloca_once(builder, F64), sums.element(1)
            with builder.if_else(builder.icmp_signed("==", stored, I64(FLOATS[0]))) as branches:
                for branch, dtype in zip(branches, (_SINGLE, _DOUBLE), strict=True):
                    with branch:
                        builder.store(_emit_total(builder, term, sums, width, partial(pair, dtype), one, one), result)
            return builder.load(result)

        return types.float64(*[types.int64] * 5), emit

    return total


@intrinsic
def widen(_: Any, source: Any, coming: Any, kind: Any, target: Any, count: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        source, coming, kind, target, count = arguments
        whole = builder.and_(count, I64(-LANES))
        for number, dtype in enumerate(STORED_TYPES):
            with builder.if_then(builder.icmp_signed("==", kind, I64(number))):
                for first, stop, lanes in ((I64(0), whole, LANES), (whole, count, 1)):
                    with cgutils.for_range_slice(builder, first, stop, I64(lanes)) as (column, _):
                        values = _load_as(builder, source, column, Vector(F64, lanes), dtype, coming)
                        store(builder, values, target, builder.mul(column, I64(8)))
        return context.get_dummy_value()

    return types.void(*[types.int64] * 5), emit
