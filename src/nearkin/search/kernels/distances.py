"""The true distance: the direct float64 formula, summed in the one order that every strategy shares.

Whole groups of eight terms go into eight interleaved sums, which are added as ((0+1)+(2+3))+((4+5)+(6+7)); the terms
left over are then added in turn. No multiply is fused with an add, so every processor gives the same bits.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearkin.files.model_file import CHUNK_BYTES
from nearkin.search.kernels import terms
from nearkin.search.kernels.jit import helper, inline, intrinsic
from nearkin.search.kernels.vectors import (
    F32,
    F64,
    I64,
    Vector,
    address_of,
    emit_prefetch,
    filled,
    load,
    prefetch,
    shuffle,
    store,
)
from nearkin.search.records import (
    ARC,
    AS_IS,
    CENTRED_UNIT,
    CHEBYSHEV,
    EUCLIDEAN,
    HALF_SQUARED,
    HAMMING,
    MANHATTAN,
    MINKOWSKI,
    MISSING,
    NEGATIVE_DOT,
    STORED_TYPES,
    UNIT,
    Formula,
    Rows,
)
from nearkin.search.summation import LANES, RESCALE, RIGHT_ANGLE, SMALLEST_SAFE_SUM

_SINGLE, _DOUBLE = np.dtype("f4"), np.dtype("f8")
_FLOATS = STORED_TYPES.index(_SINGLE), STORED_TYPES.index(_DOUBLE)


def _emit_total(
    builder: ir.IRBuilder, term: terms.Term, count: ir.Value, pair: Callable[..., Any], gain: ir.Value, p: ir.Value
) -> ir.Value:
    """Join the terms of `count` columns in the shared order. `pair(column, lanes)` loads both rows' values there."""
    whole = builder.and_(count, I64(-LANES))

    def add(start: ir.Value, first: ir.Value, stop: ir.Value) -> ir.Value:
        running = cgutils.alloca_once_value(builder, start)
        with cgutils.for_range_slice(builder, first, stop, I64(start.type.count)) as (column, _):
            x, y = pair(column, start.type.count)
            value = term.of(builder, x, y, gain, p)
            builder.store(term.join(builder, builder.load(running), value), running)
        return builder.load(running)

    sums = add(filled(Vector(F64, LANES), 0), I64(0), whole)
    while (lanes := sums.type.count) > 1:
        sums = term.join(builder, *(shuffle(builder, sums, range(side, lanes, 2)) for side in (0, 1)))
    return builder.extract_element(add(sums, whole, count), I64(0))


def _load_wide(
    builder: ir.IRBuilder, row: ir.Value, column: ir.Value, lanes: int, dtype: np.dtype, coming: ir.Value | None = None
) -> ir.Value:
    """Load values as float64, and prefetch the same place in a `coming` row. A burst of prefetches would be dropped."""
    stored = (F32 if dtype.itemsize == 4 else F64) if dtype.kind == "f" else ir.IntType(8 * dtype.itemsize)
    convert = {"f": builder.fpext, "i": builder.sitofp, "u": builder.uitofp}[dtype.kind]
    offset = builder.mul(column, I64(dtype.itemsize))
    if coming is not None:
        emit_prefetch(builder, coming, offset)
    return convert(load(builder, row, Vector(stored, lanes), offset), Vector(F64, lanes))


def _ordered(term: terms.Term) -> Any:
    """Make `total(a, b, gain, p)`, which joins the term of each column of two float64 rows."""

    @intrinsic
    def total(_: Any, left: Any, right: Any, gain: Any, p: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            rows = [context.make_array(kind)(context, builder, arguments[i]) for i, kind in enumerate((left, right))]

            def pair(column: ir.Value, lanes: int) -> list[ir.Value]:
                return [_load_wide(builder, builder.ptrtoint(row.data, I64), column, lanes, _DOUBLE) for row in rows]

            return _emit_total(builder, term, rows[0].nitems, pair, *arguments[2:])

        return types.float64(left, right, types.float64, types.float64), emit

    return total


def _in_place(term: terms.Term) -> Any:
    """As `_ordered`, for a query and a stored row of floats: `total(query, row, coming, width, kind)`, by address."""

    @intrinsic
    def total(_: Any, query: Any, row: Any, coming: Any, width: Any, kind: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            query, row, coming, width, kind = arguments

            def pair(dtype: Any, column: ir.Value, lanes: int) -> tuple[ir.Value, ir.Value]:
                stored = _load_wide(builder, row, column, lanes, dtype, coming)
                return stored, _load_wide(builder, query, column, lanes, _DOUBLE)

            result = cgutils.alloca_once(builder, F64)
            with builder.if_else(builder.icmp_signed("==", kind, I64(_FLOATS[0]))) as branches:
                for branch, dtype in zip(branches, (_SINGLE, _DOUBLE), strict=True):
                    with branch:
                        builder.store(_emit_total(builder, term, width, partial(pair, dtype), F64(1), F64(0)), result)
            return builder.load(result)

        return types.float64(*[types.int64] * 5), emit

    return total


_values, _squares, _products = map(_ordered, (terms.FIRST, terms.SQUARE_OF_FIRST, terms.PRODUCT))
_squared_gaps, _gaps, _largest_gap = map(_ordered, (terms.SQUARED, terms.ABSOLUTE, terms.LARGEST))
_powered_gaps, _unequal = map(_ordered, (terms.POWERED, terms.UNEQUAL))
_known, _known_squared_gaps = map(_ordered, (terms.KNOWN, terms.SQUARED_IF_KNOWN))
_stored_squares, _stored_products = map(_in_place, (terms.SQUARE_OF_FIRST, terms.PRODUCT))
_stored_squared_gaps = _in_place(terms.SQUARED)


@intrinsic
def _widen(_: Any, source: Any, coming: Any, kind: Any, target: Any, count: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        source, coming, kind, target, count = arguments
        whole = builder.and_(count, I64(-LANES))
        for number, dtype in enumerate(STORED_TYPES):
            with builder.if_then(builder.icmp_signed("==", kind, I64(number))):
                for first, stop, lanes in ((I64(0), whole, LANES), (whole, count, 1)):
                    with cgutils.for_range_slice(builder, first, stop, I64(lanes)) as (column, _):
                        values = _load_wide(builder, source, column, lanes, dtype, coming)
                        store(builder, values, target, builder.mul(column, I64(8)))
        return context.get_dummy_value()

    return types.void(*[types.int64] * 5), emit


@inline
def _safe_gain(total: float) -> float:
    """The power of two by which to scale the terms so that a sum of squares neither overflows nor underflows."""
    if total < SMALLEST_SAFE_SUM:
        return RESCALE
    return 1 / RESCALE if total == np.inf else 1.0


@helper
def to_unit(row: np.ndarray) -> None:
    total = _squares(row, row, 1.0, 0.0)
    gain = _safe_gain(total)
    norm = np.sqrt(total if gain == 1 else _squares(row, row, gain, 0.0))
    for column in range(len(row)):
        row[column] = row[column] * gain / norm


@inline
def _touch(rows: Rows, row: int) -> None:
    if len(rows.touched):
        size = rows.content.shape[1]
        for chunk in range(row * size // CHUNK_BYTES, ((row + 1) * size - 1) // CHUNK_BYTES + 1):
            rows.touched[chunk] = True


@helper
def read_row(rows: Rows, row: int, coming: int, out: np.ndarray) -> None:
    """Write a stored row to `out`, in float64 and in the form that its metric compares. `coming` is prefetched."""
    _touch(rows, row)
    _widen(address_of(rows.content, row), address_of(rows.content, coming), rows.kind, address_of(out, 0), len(out))
    if rows.form == CENTRED_UNIT:
        for step in range(2):  # taking off the first value first makes a constant row exactly zero
            middle = _values(out, out, 1.0, 0.0) / len(out) if step else out[0]
            for column in range(len(out)):
                out[column] -= middle
    if rows.form != AS_IS:
        to_unit(out)


@inline
def prefetch_row(rows: Rows, row: int) -> None:
    start = address_of(rows.content, row)
    for offset in range(0, min(rows.content.shape[1], 1024), 64):
        prefetch(start + offset)


@inline
def distance(formula: Formula, left: np.ndarray, right: np.ndarray) -> float:
    """The distance between two rows from `read_row`."""
    if formula.code == EUCLIDEAN:
        total = _squared_gaps(left, right, 1.0, 0.0)
        if _safe_gain(total) == 1:
            return np.sqrt(total)
    return _any_distance(formula, left, right)


@inline
def distance_to(
    formula: Formula, query: np.ndarray, points: Rows, point: int, coming: int, reach: float, scratch: np.ndarray
) -> float:
    """As `distance`, to a stored row; or infinity for one that is plainly past `reach`.

    The commonest rows are measured where they lie.
    """
    rows = address_of(query, 0), address_of(points.content, point), address_of(points.content, coming)
    arguments, floats = (*rows, len(query), points.kind), points.kind in _FLOATS
    _touch(points, point)
    if floats and formula.code == EUCLIDEAN:
        total = _stored_squared_gaps(*arguments)
        if _safe_gain(total) == 1:
            return np.sqrt(total)
    elif floats and points.form == UNIT and reach < 2:  # a product spares the divisions that make a unit vector
        total = _stored_squares(*arguments)
        rounding = len(query) * 2.0**-50 + 4 * RIGHT_ANGLE
        if _safe_gain(total) == 1 and 1 - _stored_products(*arguments) / np.sqrt(total) > reach + rounding:
            return np.inf
    read_row(points, point, coming, scratch)
    return _any_distance(formula, query, scratch)


@helper
def _any_distance(formula: Formula, left: np.ndarray, right: np.ndarray) -> float:
    code, p = formula
    if code == NEGATIVE_DOT:
        return 0.0 - _products(left, right, 1.0, p)
    if code == MANHATTAN:
        return _gaps(left, right, 1.0, p)
    if code == CHEBYSHEV:
        return _largest_gap(left, right, 1.0, p)
    if code == HAMMING:
        return _unequal(left, right, 1.0, p) / len(left)
    if code == MINKOWSKI:
        total, gain = _powered_gaps(left, right, 1.0, p), 1.0
        if _safe_gain(total) != 1:
            gain = 1 / max(_largest_gap(left, right, 1.0, p), 2.0**-1020)
            total = _powered_gaps(left, right, gain, p)
        return total ** (1 / p) / gain
    if code == MISSING:
        known, total = _known(left, right, 1.0, p), _known_squared_gaps(left, right, 1.0, p)
        gain = _safe_gain(total * len(left))
        total = total if gain == 1 else _known_squared_gaps(left, right, gain, p)
        return np.sqrt(total * (len(left) / known)) / gain if known else np.inf
    total = _squared_gaps(left, right, 1.0, p)
    if code == HALF_SQUARED:
        return total / 2 if abs(total / 2 - 1) > RIGHT_ANGLE else 1.0
    gain = _safe_gain(total)
    length = np.sqrt(total if gain == 1 else _squared_gaps(left, right, gain, p)) / gain
    return 2 * math.asin(min(length / 2, 1.0)) if code == ARC else length


@inline
def score_of(formula: Formula, reach: float, width: int, zoom: float) -> float:
    """A score that no point within `reach` exceeds.

    A score is a formula's sum over rows scaled by `zoom`, before any root: it is cheaper, and ranks points alike.
    """
    code = formula.code
    if code in (EUCLIDEAN, MISSING):
        score = (reach * zoom) * (reach * zoom)
    elif code in (HALF_SQUARED, NEGATIVE_DOT):
        score = 2 * reach * zoom * zoom
    elif code == ARC:
        score = (2 * math.sin(reach / 2)) ** 2 if reach < np.pi else np.inf
    elif code == MINKOWSKI:
        score = reach**formula.p
    else:
        score = reach * width if code == HAMMING else reach * zoom
    return score + abs(score) * ((width + 1024) * max(formula.p, 2.0) * 2.0**-51) + SMALLEST_SAFE_SUM
