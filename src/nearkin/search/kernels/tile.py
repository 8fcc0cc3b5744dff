"""The tile: a few queries against 64 points, with every running sum in a register.

A tile of points is stored step by step. One step holds four bytes of each of the 64 points, so a register of any width
loads whole points, and the layout is the same on every processor.
"""

from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearkin.search.kernels.jit import intrinsic
from nearkin.search.kernels.processors import PROCESSOR, Processor, Step, as_bytes
from nearkin.search.kernels.vectors import F32, I32, I64, Vector, apply, filled, load, splat, store

TILE = 64
STEP_BYTES = 4 * TILE
ROWS = PROCESSOR.rows
# A point's terms, each 64 float32 long, and a query's, of which OFFSET is an int32.
SCALE, SLACK, NORM = range(3)
GAIN, MARGIN, LIMIT, OFFSET = range(4)


def _accumulate(
    builder: ir.IRBuilder,
    processor: Processor,
    step: Step,
    starts: list[ir.Value],
    tile: ir.Value,
    queries: ir.Value,
    steps: ir.Value,
) -> Iterator[tuple[int, list[tuple[ir.Value, ir.Value]]]]:
    """Run `step` over a tile. Yields each query's row with its (byte offset in a step, sums), a strip at a time."""
    kind = Vector(starts[0].type, processor.lanes)
    register = 4 * processor.lanes
    strip = register * processor.columns
    with cgutils.for_range(builder, I64(STEP_BYTES // strip)) as strips:
        first = builder.mul(strips.index, I64(strip))
        offsets = [builder.add(first, I64(register * column)) for column in range(processor.columns)]
        sums = [
            [cgutils.alloca_once_value(builder, splat(builder, start, processor.lanes)) for _ in offsets]
            for start in starts
        ]
        with cgutils.for_range(builder, steps) as loop:
            here = builder.mul(loop.index, I64(STEP_BYTES))
            points = [load(builder, tile, kind, builder.add(here, offset)) for offset in offsets]
            for row, cells in enumerate(sums):
                word = builder.add(builder.mul(steps, I64(row)), loop.index)
                query = splat(builder, load(builder, queries, kind.element, builder.mul(word, I64(4))), kind.count)
                for cell, column in zip(cells, points, strict=True):
                    builder.store(step(builder, builder.load(cell), column, query), cell)
        for row, cells in enumerate(sums):
            yield row, [(offset, builder.load(cell)) for offset, cell in zip(offsets, cells, strict=True)]


def products(processor: Processor) -> Step:
    return processor.step


def minima(processor: Processor) -> Step:
    """Sums the smaller of each pair of bytes. As |a - b| = a + b - 2 min(a, b), this screens Manhattan distances."""

    def step(builder: ir.IRBuilder, sums: ir.Value, points: ir.Value, query: ir.Value) -> ir.Value:
        smaller = apply(builder, "umin", as_bytes(builder, points), as_bytes(builder, query))
        return processor.step(builder, sums, builder.bitcast(smaller, sums.type), filled(sums.type, 0x01010101))

    return step


def shared_bits(_: Processor) -> Step:
    return lambda builder, sums, points, query: builder.add(sums, apply(builder, "ctpop", builder.and_(points, query)))


def emit_screen(builder: ir.IRBuilder, processor: Processor, step: Step, rows: int, arguments: Any) -> ir.Value:
    """Store sum x scale x gain + slack x margin + norm for each pair, which is a lower bound on its score.

    Returns a bit for each query that has a bound within its limit.
    """
    tile, terms, queries, query_terms, steps, bounds = arguments
    floats = Vector(F32, processor.lanes)
    hits = cgutils.alloca_once_value(builder, I64(0))
    starts = [load(builder, query_terms, I32, 16 * row + 4 * OFFSET) for row in range(rows)]
    for row, columns in _accumulate(builder, processor, step, starts, tile, queries, steps):
        gain, margin, limit = (
            splat(builder, load(builder, query_terms, F32, 16 * row + 4 * term), processor.lanes)
            for term in (GAIN, MARGIN, LIMIT)
        )
        lowest = None
        for offset, sums in columns:
            scale, slack, norm = (
                load(builder, terms, floats, builder.add(offset, I64(term * STEP_BYTES)))
                for term in (SCALE, SLACK, NORM)
            )
            product = builder.fmul(builder.sitofp(sums, floats), scale)
            bound = apply(builder, "fmuladd", product, gain, apply(builder, "fmuladd", slack, margin, norm))
            store(builder, bound, bounds, builder.add(offset, I64(row * STEP_BYTES)))
            lowest = (
                bound if lowest is None else builder.select(builder.fcmp_ordered("<", bound, lowest), bound, lowest)
            )
        lanes = builder.bitcast(builder.fcmp_ordered("<=", lowest, limit), ir.IntType(processor.lanes))
        hit = builder.zext(builder.icmp_unsigned("!=", lanes, lanes.type(0)), I64)
        builder.store(builder.or_(builder.load(hits), builder.shl(hit, I64(row))), hits)
    return builder.load(hits)


def screening(step: Callable[[Processor], Step], rows: int) -> Any:
    """Make the intrinsic that screens a tile for `rows` queries."""

    @intrinsic
    def screen(_: Any, tile: Any, terms: Any, queries: Any, query_terms: Any, steps: Any, bounds: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            return emit_screen(builder, PROCESSOR, step(PROCESSOR), rows, arguments)

        return types.int64(*[types.int64] * 6), emit

    return screen


@intrinsic
def project_rows(_: Any, tile: Any, vectors: Any, steps: Any, out: Any, out_stride: Any) -> Any:
    """Multiply ROWS float32 vectors by a tile of 64 float32 axes."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        tile, vectors, steps, out, out_stride = arguments

        def step(builder: ir.IRBuilder, sums: ir.Value, axes: ir.Value, value: ir.Value) -> ir.Value:
            return apply(builder, "fmuladd", axes, value, sums)

        for row, columns in _accumulate(builder, PROCESSOR, step, [F32(0)] * ROWS, tile, vectors, steps):
            for offset, sums in columns:
                store(builder, sums, out, builder.add(offset, builder.mul(out_stride, I64(row))))
        return context.get_dummy_value()

    return types.void(*[types.int64] * 5), emit


@intrinsic
def within_limit(_: Any, bounds: Any, limit: Any) -> Any:
    """A bit for each of 64 bounds that is at most `limit`."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        bounds = load(builder, arguments[0], Vector(F32, TILE))
        return builder.bitcast(builder.fcmp_ordered("<=", bounds, splat(builder, arguments[1], TILE)), I64)

    return types.int64(types.int64, types.float32), emit
