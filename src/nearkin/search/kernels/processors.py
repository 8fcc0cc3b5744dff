"""What differs between processors: the dot-product step, and the shape of tile that fits the registers."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from llvmlite import binding, ir
from numba.core import codegen, config

from nearkin.errors import NearkinError
from nearkin.search.kernels.vectors import I8, I16, I32, Vector, call, filled, shuffle

# Sums narrower than 32 bits are widened after this many steps.
RUN = 16


class Summing(NamedTuple):
    """How a tile adds up. Every vector has a 32-bit lane for each point."""

    # Takes the sums, and four bytes of a point and of a query in each lane; returns the sums with their terms added.
    step: Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], ir.Value]
    # Where a lane holds several narrow sums, adds them together.
    widen: Callable[[ir.IRBuilder, ir.Value], ir.Value] | None = None


@dataclass(frozen=True)
class Processor:
    name: str
    features: tuple[str, ...]
    products: Summing
    lanes: int  # 32-bit lanes in a register
    rows: int  # queries in a tile
    columns: int  # registers of points in a tile
    query_levels: int = 127  # the largest query code
    point_offset: int = 128  # what the step sees added to each point code
    counts_words: bool = False  # whether one instruction counts the bits of each lane


def as_bytes(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    return builder.bitcast(vector, Vector(I8, 4 * vector.type.count))


def _vnni(builder: ir.IRBuilder, sums: ir.Value, points: ir.Value, query: ir.Value) -> ir.Value:
    if binding.llvm_version_info >= (22,):  # earlier versions declare the bytes as 32-bit lanes
        points, query = as_bytes(builder, points), as_bytes(builder, query)
    return call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}", sums.type, sums, points, query)


def _pmaddubsw(builder: ir.IRBuilder, sums: ir.Value, points: ir.Value, query: ir.Value) -> ir.Value:
    """Keeps two 16-bit sums in each lane. A pair of products saturates at 32,767, which 2 x 255 x 64 stays below."""
    name = {8: "avx2.pmadd.ub.sw", 16: "avx512.pmaddubs.w.512"}[sums.type.count]
    halves = Vector(I16, 2 * sums.type.count)
    pairs = call(builder, f"llvm.x86.{name}", halves, as_bytes(builder, points), as_bytes(builder, query))
    return builder.bitcast(builder.add(builder.bitcast(sums, halves), pairs), sums.type)


def _pmaddwd(builder: ir.IRBuilder, sums: ir.Value) -> ir.Value:
    name = {8: "avx2.pmadd.wd", 16: "avx512.pmaddw.d.512"}[sums.type.count]
    halves = Vector(I16, 2 * sums.type.count)
    return call(builder, f"llvm.x86.{name}", sums.type, builder.bitcast(sums, halves), filled(halves, 1))


def _sdot(builder: ir.IRBuilder, sums: ir.Value, points: ir.Value, query: ir.Value) -> ir.Value:
    points = as_bytes(builder, points)
    signed = builder.xor(points, filled(points.type, -128))
    return call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, signed, as_bytes(builder, query))


def _portable(builder: ir.IRBuilder, sums: ir.Value, points: ir.Value, query: ir.Value) -> ir.Value:
    """Multiply the even bytes and then the odd ones as 16-bit pairs, a pattern that most processors have."""
    lanes = sums.type.count
    halves, wide = Vector(I16, 2 * lanes), Vector(I32, 2 * lanes)
    points, query, eight = builder.bitcast(points, halves), builder.bitcast(query, halves), filled(halves, 8)
    for x, q in ((builder.shl(points, eight), builder.shl(query, eight)), (points, query)):
        products = builder.mul(builder.sext(builder.lshr(x, eight), wide), builder.sext(builder.ashr(q, eight), wide))
        pairs = builder.add(*(shuffle(builder, products, range(side, 2 * lanes, 2)) for side in (0, 1)))
        sums = builder.add(sums, pairs)
    return sums


PROCESSORS = (  # fastest first
    Processor(
        "avx512-vnni", ("avx512vnni", "avx512bw"), Summing(_vnni), lanes=16, rows=6, columns=4, counts_words=True
    ),
    Processor("avx-vnni", ("avxvnni",), Summing(_vnni), lanes=8, rows=6, columns=2),
    Processor("avx512", ("avx512bw",), Summing(_pmaddubsw, _pmaddwd), lanes=16, rows=4, columns=4, query_levels=64),
    Processor("avx2", ("avx2",), Summing(_pmaddubsw, _pmaddwd), lanes=8, rows=4, columns=2, query_levels=64),
    Processor("sdot", ("dotprod",), Summing(_sdot), lanes=4, rows=6, columns=4, point_offset=0),
    Processor("portable", (), Summing(_portable), lanes=4, rows=4, columns=2),
)


def runnable() -> list[Processor]:
    """The kernels that Numba's target can run, fastest first."""
    features = codegen.get_host_cpu_features() if (asked := vars(config)["CPU_FEATURES"]) is None else asked
    present = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    return [processor for processor in PROCESSORS if present.issuperset(processor.features)]


def _chosen() -> Processor:
    choices = {processor.name: processor for processor in runnable()}
    name = os.environ.get("NEARKIN_KERNEL") or next(iter(choices))
    if name not in choices:
        raise NearkinError(f"NEARKIN_KERNEL is {name!r}, but this processor can run only {', '.join(choices)}")
    return choices[name]


PROCESSOR = _chosen()
