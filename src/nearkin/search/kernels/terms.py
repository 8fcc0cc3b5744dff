"""Each formula as a term for one column, written once for a pair of rows and for a query against 32 points."""

from collections.abc import Callable
from typing import NamedTuple

from llvmlite import ir
from numba.core import cgutils

from nearkin.search.kernels.vectors import F64, I64, Vector, apply, filled, splat

_LARGEST_WHOLE_POWER = 16


class Term(NamedTuple):
    """`of(builder, x, y, gain, p)` works on float64 vectors of any length; `gain` scales the gap."""

    of: Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value, ir.Value], ir.Value]
    takes_largest: bool = False

    def join(self, builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
        if self.takes_largest:
            return builder.select(builder.fcmp_ordered(">", left, right), left, right)
        return builder.fadd(left, right)


def _gap(builder: ir.IRBuilder, x: ir.Value, y: ir.Value, gain: ir.Value) -> ir.Value:
    return builder.fmul(builder.fsub(x, y), splat(builder, gain, x.type.count))


def _where(builder: ir.IRBuilder, condition: ir.Value, value: ir.Value | None = None) -> ir.Value:
    kind = Vector(F64, condition.type.count)
    return builder.select(condition, value or filled(kind, 1), filled(kind, 0))


def _squared(builder: ir.IRBuilder, x: ir.Value, y: ir.Value, gain: ir.Value, _: ir.Value) -> ir.Value:
    gap = _gap(builder, x, y, gain)
    return builder.fmul(gap, gap)


def _absolute(builder: ir.IRBuilder, x: ir.Value, y: ir.Value, gain: ir.Value, _: ir.Value) -> ir.Value:
    return apply(builder, "fabs", _gap(builder, x, y, gain))


def _powered(builder: ir.IRBuilder, x: ir.Value, y: ir.Value, gain: ir.Value, p: ir.Value) -> ir.Value:
    gap = _absolute(builder, x, y, gain, p)
    result = cgutils.alloca_once_value(builder, gap)
    count = builder.fptosi(apply(builder, "minnum", p, F64(_LARGEST_WHOLE_POWER)), I64)
    with builder.if_else(builder.fcmp_ordered("==", builder.sitofp(count, F64), p)) as (whole, other):
        with whole, cgutils.for_range(builder, builder.sub(count, I64(1))):
            builder.store(builder.fmul(builder.load(result), gap), result)
        with other:
            builder.store(apply(builder, "pow", gap, splat(builder, p, x.type.count)), result)
    return builder.load(result)


def _square_of_first(builder: ir.IRBuilder, x: ir.Value, _: ir.Value, gain: ir.Value, p: ir.Value) -> ir.Value:
    return _squared(builder, x, filled(x.type, 0), gain, p)


def _squared_if_known(builder: ir.IRBuilder, x: ir.Value, y: ir.Value, gain: ir.Value, p: ir.Value) -> ir.Value:
    return _where(builder, builder.fcmp_ordered("ord", x, y), _squared(builder, x, y, gain, p))


FIRST = Term(lambda builder, x, *_: x)
SQUARE_OF_FIRST = Term(_square_of_first)
PRODUCT = Term(lambda builder, x, y, *_: builder.fmul(x, y))
SQUARED = Term(_squared)
ABSOLUTE = Term(_absolute)
LARGEST = Term(_absolute, takes_largest=True)
POWERED = Term(_powered)
UNEQUAL = Term(lambda builder, x, y, *_: _where(builder, builder.fcmp_ordered("!=", x, y)))
KNOWN = Term(lambda builder, x, y, *_: _where(builder, builder.fcmp_ordered("ord", x, y)))
SQUARED_IF_KNOWN = Term(_squared_if_known)
