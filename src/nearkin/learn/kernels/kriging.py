"""The fitted vote of `learn.kriging`, compiled.

With C as the covariance of the neighbours' differences from the query's target, the shares solve C shares = 1, up to
a factor. A few rows of C are made at a time, and at once turned into rows of its Cholesky factor.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearkin.learn.kernels.constants import JITTER, MOST_POWER, TINY
from nearkin.learn.kriging import Surface
from nearkin.search.kernels.jit import allocating_kernel, helper, inline, intrinsic, loose_helper
from nearkin.search.kernels.vectors import F64, I64, Vector, address_of, apply, load, splat, store

_HEIGHT, _WIDTH = 4, 8  # of the tile of sums that stays in registers
_LOG_2, _ROOT_OF_HALF = math.log(2), int(np.float64(0.5**0.5).view(np.int64))
_ROUNDER = 1.5 * 2.0**52  # a small whole number added to this stands in its last bits
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_LOG_SERIES = tuple(2 / power for power in range(15, 0, -2))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


@allocating_kernel
def fit_shares(gaps: np.ndarray, masses: np.ndarray, surface: Surface, shares: np.ndarray) -> None:
    """Fill `shares`, up to a factor for each query."""
    _, size, width = gaps.shape
    padded = size + -size % _WIDTH
    stride = padded | _WIDTH  # rows that are a power of two apart would compete for the cache
    points, tilted, factor = np.zeros((width, stride)), np.zeros((width, stride)), np.zeros((padded, stride))
    norms, own = np.zeros(padded), np.zeros(padded)
    itself = math.exp(-(TINY**surface.smoothness))
    for query in range(len(gaps)):
        norms[:] = 0
        for column in range(width):
            for place in range(size):
                points[column, place] = gaps[query, place, column]
            for place in range(padded):
                tilted[column, place] = points[column, place] * surface.slopes[column]
                norms[place] += points[column, place] ** 2
        usual = 0.0
        for place in range(size):
            own[place] = norms[place]
            usual += max(norms[place], TINY) / size
        _to_likeness(own, surface.smoothness)
        answer = shares[query]
        answer[:] = 1
        for top in range(0, size, _HEIGHT):
            others = range(np.uint64(top), np.uint64(padded))
            for place in range(top, top + _HEIGHT):
                for other in range(np.uint64(top - top % _WIDTH), np.uint64(padded)):
                    factor[place, other] = norms[place] + norms[other]
            _add_products(factor, top, -2.0, points)
            for place in range(top, top + _HEIGHT):
                factor[place, place] = 0
                _to_likeness(factor[place, top:padded], surface.smoothness)
            _add_products(factor, top, 1.0, tilted)
            for place in range(top, min(top + _HEIGHT, size)):
                noise = surface.noise * math.exp(surface.taper * (max(norms[place], TINY) / usual - 1))
                factor[place, place] += JITTER * factor[place, place] + noise / masses[query, place]
                for other in others:
                    factor[place, other] += itself - own[place] - own[other]
            _add_products(factor, top, -1.0, factor[:top])
            for place in range(top, min(top + _HEIGHT, size)):
                _finish_row(factor, top, place, answer)
        for place in range(size - 1, -1, -1):
            answer[place] = known = answer[place] / factor[place, place]
            for other in range(np.uint64(place)):
                answer[other] -= known * factor[other, place]


@inline
def _finish_row(factor: np.ndarray, top: int, place: int, answer: np.ndarray) -> None:
    """Take the rows from `top` on out of this one, scale it, and do its step of the forward substitution."""
    row = factor[place, place : len(answer)]
    for earlier in range(top, place):
        above = factor[earlier, place:]
        amount = above[0]
        for other in range(len(row)):
            row[other] -= amount * above[other]
    scale, rest = 1 / math.sqrt(row[0]), answer[place:]
    known = rest[0] * scale
    for other in range(len(row)):
        row[other] *= scale
        rest[other] -= known * row[other]
    rest[0] = known


@helper
def _add_products(square: np.ndarray, top: int, sign: float, matrix: np.ndarray) -> None:
    """Add `sign * matrix.T @ matrix` to a tile's height of rows from `top`, from the diagonal's tile on."""
    rows, first = address_of(square, top), address_of(matrix, 0)
    for start in range(top - top % _WIDTH, len(square), _WIDTH):
        _add_tile(rows + 8 * start, sign, first + 8 * top, first + 8 * start, square.strides[0], len(matrix))


@intrinsic
def _add_tile(_: Any, tile: Any, sign: Any, left: Any, right: Any, stride: Any, count: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        tile, sign, left, right, stride, count = arguments
        kind = Vector(F64, _WIDTH)
        totals = [cgutils.alloca_once(builder, kind) for _ in range(_HEIGHT)]
        for total in totals:
            builder.store(ir.Constant(kind, None), total)
        with cgutils.for_range(builder, count) as loop:
            offset = builder.mul(loop.index, stride)
            row = load(builder, right, kind, offset)
            for number, total in enumerate(totals):
                amount = splat(builder, load(builder, builder.add(left, offset), F64, 8 * number), _WIDTH)
                builder.store(apply(builder, "fmuladd", amount, row, builder.load(total)), total)
        for number, total in enumerate(totals):
            offset = builder.mul(stride, I64(number))
            added = builder.fmul(splat(builder, sign, _WIDTH), builder.load(total))
            store(builder, builder.fadd(load(builder, tile, kind, offset), added), tile, offset)
        return context.get_dummy_value()

    return types.void(types.int64, types.float64, *[types.int64] * 4), emit


@helper
def _to_likeness(squares: np.ndarray, smoothness: float) -> None:
    """exp(-square ** smoothness), in place. Numba's own `exp` and `log` do not vectorise."""
    for place in range(len(squares)):
        squares[place] = smoothness * _log(max(squares[place], TINY))
    for place in range(len(squares)):
        squares[place] = -min(_exp(squares[place]), MOST_POWER)
    for place in range(len(squares)):
        squares[place] = _exp(squares[place])


@inline
def _log(value: float) -> float:
    bits = np.float64(value).view(np.int64)
    twos = (bits - _ROOT_OF_HALF) >> 52
    rest = np.int64(bits - (twos << 52)).view(np.float64)
    ratio = (rest - 1) / (rest + 1)
    return (np.int64(twos + _ROUNDER_BITS).view(np.float64) - _ROUNDER) * _LOG_2 + ratio * _series(
        _LOG_SERIES, ratio**2
    )


@inline
def _exp(value: float) -> float:
    twos = np.float64(value * (1 / _LOG_2) + _ROUNDER)
    rest = np.float64(_series(_EXP_SERIES, value - (twos - _ROUNDER) * _LOG_2))
    return np.int64(rest.view(np.int64) + (twos.view(np.int64) << 52)).view(np.float64)


@loose_helper
def _series(terms: tuple[float, ...], value: float) -> float:
    """A polynomial with an even number of terms, the highest first. Two chains of sums wait less than one."""
    odd, even, square = terms[0], terms[1], value * value
    for place in range(2, len(terms), 2):
        odd, even = odd * square + terms[place], even * square + terms[place + 1]
    return odd * value + even
