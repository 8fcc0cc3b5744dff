"""The tile: a few queries against 64 points, with every running sum in a register.

A tile of points is stored step by step. One step holds four bytes of each of the 64 points, so a register of any width
loads whole points, and the layout is the same on every processor.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearkin.search.kernels.jit import intrinsic
from nearkin.search.kernels.processors import PROCESSOR, RUN, Processor, Summing, as_bytes
from nearkin.search.kernels.vectors import F32, I32, I64, Vector, apply, filled, load, smaller, splat, store

TILE = 64
STEP_BYTES = 4 * TILE
ROWS = PROCESSOR.rows
# A tile's terms, each with a float32 for every point.
SCALE, SLACK, NORM = range(3)
# A batch's terms, each with a float32 for every query. From STARTS on they hold the bits that begin each run's sums.
GAIN, MARGIN, LIMIT, STARTS = range(4)
_ONES = 0x01010101


def _accumulate(
    builder: ir.IRBuilder,
    processor: Processor,
    summing: Summing,
    rows: int,
    start: Callable[[int, ir.Value], ir.Value],
    tile: ir.Value,
    queries: ir.Value,
    steps: ir.Value,
) -> Iterator[tuple[int, list[tuple[ir.Value, ir.Value]]]]:
    """Sum over a tile. Yields each query's row with its (byte offset in a step, sums), a strip at a time.

    `start(row, run)` is what a row's sums begin a run with.
    """
    register = 4 * processor.lanes
    strip = register * processor.columns

    def run(number: ir.Value, length: ir.Value) -> list[ir.Value]:
        starts = [splat(builder, start(row, number), processor.lanes) for row in range(rows)]
        kind, cells = starts[0].type, [[cgutils.alloca_once_value(builder, value) for _ in offsets] for value in starts]
        with cgutils.for_range(builder, length) as loop:
            step = builder.add(builder.mul(number, I64(RUN)), loop.index)
            here = builder.mul(step, I64(STEP_BYTES))
            points = [load(builder, tile, kind, builder.add(here, offset)) for offset in offsets]
            for row in range(rows):
                word = builder.add(builder.mul(steps, I64(row)), step)
                query = splat(builder, load(builder, queries, kind.element, builder.mul(word, I64(4))), kind.count)
                for cell, column in zip(cells[row], points, strict=True):
                    builder.store(summing.step(builder, builder.load(cell), column, query), cell)
        sums = [builder.load(cell) for row in cells for cell in row]
        return [summing.widen(builder, narrow) for narrow in sums] if summing.widen else sums

    builder.assume(builder.icmp_signed(">", steps, I64(0)))
    with cgutils.for_range(builder, I64(STEP_BYTES // strip)) as strips:
        first = builder.mul(strips.index, I64(strip))
        offsets = [builder.add(first, I64(register * column)) for column in range(processor.columns)]
        # The last run goes first, so that the loop is over runs of one known length.
        last = builder.udiv(builder.sub(steps, I64(1)), I64(RUN)) if summing.widen else I64(0)
        totals = run(last, builder.sub(steps, builder.mul(last, I64(RUN))))
        if summing.widen:
            cells = [cgutils.alloca_once_value(builder, sums) for sums in totals]
            with cgutils.for_range(builder, last) as runs:
                for cell, sums in zip(cells, run(runs.index, I64(RUN)), strict=True):
                    builder.store(builder.add(builder.load(cell), sums), cell)
            totals = [builder.load(cell) for cell in cells]
        for row in range(rows):
            yield row, list(zip(offsets, totals[row * len(offsets) :], strict=False))


def products(processor: Processor) -> Summing:
    return processor.products


def minima(processor: Processor) -> Summing:
    """Sums the smaller of each pair of bytes. As |a - b| = a + b - 2 min(a, b), this screens Manhattan distances."""

    def step(builder: ir.IRBuilder, sums: ir.Value, points: ir.Value, query: ir.Value) -> ir.Value:
        smaller = builder.bitcast(
            apply(builder, "umin", as_bytes(builder, points), as_bytes(builder, query)), sums.type
        )
        return processor.products.step(builder, sums, smaller, filled(sums.type, _ONES))

    return processor.products._replace(step=step)


def shared_bits(processor: Processor) -> Summing:
    """Counts the bits that are set in both: by bytes, unless the processor has an instruction for whole lanes."""

    def step(builder: ir.IRBuilder, sums: ir.Value, points: ir.Value, query: ir.Value) -> ir.Value:
        if processor.counts_words:
            return builder.add(sums, apply(builder, "ctpop", builder.and_(points, query)))
        for shift in (0, 4):  # bytes are counted by halves anyway, and this way the tile's rows share the splitting
            x, q = (builder.lshr(v, filled(sums.type, shift)) for v in (points, query))
            both = builder.and_(builder.and_(x, filled(sums.type, 0x0F0F0F0F)), q)
            sums = builder.add(sums, builder.bitcast(apply(builder, "ctpop", as_bytes(builder, both)), sums.type))
        return sums

    def widen(builder: ir.IRBuilder, sums: ir.Value) -> ir.Value:
        for bits, mask in ((8, 0x00FF00FF), (16, 0xFFFF)):
            parts = sums, builder.lshr(sums, filled(sums.type, bits))
            sums = builder.add(*(builder.and_(part, filled(sums.type, mask)) for part in parts))
        return sums

    return Summing(step, None if processor.counts_words else widen)


def emit_screen(builder: ir.IRBuilder, processor: Processor, summing: Summing, rows: int, arguments: Any) -> ir.Value:
    """Store sum x scale x gain + slack x margin + norm for each pair, which is a lower bound on its score.

    Returns a bit for each query that has a bound within its limit.
    """
    tile, terms, queries, query_terms, stride, steps, bounds = arguments
    floats = Vector(F32, processor.lanes)

    def query_term(kind: ir.Type, term: ir.Value, row: int) -> ir.Value:
        return load(builder, query_terms, kind, builder.add(builder.mul(term, stride), I64(4 * row)))

    def start(row: int, run: ir.Value) -> ir.Value:
        return query_term(I32, builder.add(run, I64(STARTS)), row)

    lowest = [cgutils.alloca_once_value(builder, filled(floats, np.inf)) for _ in range(rows)]
    for row, columns in _accumulate(builder, processor, summing, rows, start, tile, queries, steps):
        gain, margin = (splat(builder, query_term(F32, I64(term), row), floats.count) for term in (GAIN, MARGIN))
        for offset, sums in columns:
            scale, slack, norm = (
                load(builder, terms, floats, builder.add(offset, I64(term * STEP_BYTES)))
                for term in (SCALE, SLACK, NORM)
            )
            product = builder.fmul(builder.sitofp(sums, floats), scale)
            bound = apply(builder, "fmuladd", product, gain, apply(builder, "fmuladd", slack, margin, norm))
            store(builder, bound, bounds, builder.add(offset, I64(row * STEP_BYTES)))
            builder.store(smaller(builder, bound, builder.load(lowest[row])), lowest[row])
    hits = I64(0)
    for row in range(rows):
        limit = splat(builder, query_term(F32, I64(LIMIT), row), floats.count)
        lanes = builder.bitcast(builder.fcmp_ordered("<=", builder.load(lowest[row]), limit), ir.IntType(floats.count))
        hit = builder.zext(builder.icmp_unsigned("!=", lanes, lanes.type(0)), I64)
        hits = builder.or_(hits, builder.shl(hit, I64(row)))
    return hits


def screening(summing: Callable[[Processor], Summing], rows: int) -> Any:
    """Make the intrinsic that screens a tile for `rows` queries."""

    @intrinsic
    def screen(
        _: Any, tile: Any, terms: Any, queries: Any, query_terms: Any, stride: Any, steps: Any, bounds: Any
    ) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            return emit_screen(builder, PROCESSOR, summing(PROCESSOR), rows, arguments)

        return types.int64(*[types.int64] * 7), emit

    return screen


def new_query_terms(rows: int, steps: int) -> np.ndarray:
    return np.zeros((STARTS + -(-steps // RUN), rows), np.float32)


@intrinsic
def keep_least_uppers(_: Any, bounds: Any, terms: Any, margin: Any, share: Any, least: Any) -> Any:
    """Lower each lane of `least` to the point's upper bound: its lower one + slack x margin + |norm| x share."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        bounds, terms, margin, share, least = arguments
        floats = Vector(F32, TILE)
        slack, norm = (load(builder, terms, floats, term * STEP_BYTES) for term in (SLACK, NORM))
        upper = apply(builder, "fmuladd", slack, splat(builder, margin, TILE), load(builder, bounds, floats))
        upper = apply(builder, "fmuladd", apply(builder, "fabs", norm), splat(builder, share, TILE), upper)
        store(builder, smaller(builder, upper, load(builder, least, floats)), least)
        return context.get_dummy_value()

    return types.void(types.int64, types.int64, types.float32, types.float32, types.int64), emit


@intrinsic
def project_rows(_: Any, tile: Any, vectors: Any, steps: Any, out: Any, out_stride: Any) -> Any:
    """Multiply ROWS float32 vectors by a tile of 64 float32 axes."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        tile, vectors, steps, out, out_stride = arguments

        def step(builder: ir.IRBuilder, sums: ir.Value, axes: ir.Value, value: ir.Value) -> ir.Value:
            return apply(builder, "fmuladd", axes, value, sums)

        for row, columns in _accumulate(
            builder, PROCESSOR, Summing(step), ROWS, lambda *_: F32(0), tile, vectors, steps
        ):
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
