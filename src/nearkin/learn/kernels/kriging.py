"""The fitted vote of `learn.kriging`, compiled.

With C as the covariance of the neighbours' differences from the query's target, the shares solve C shares = 1, up to
a factor. Each row of C is made and at once turned into a row of its Cholesky factor.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearkin.learn.kriging import JITTER, MOST_POWER, TINY, Surface
from nearkin.search.kernels.jit import allocating_kernel, helper, inline, intrinsic, loose_helper
from nearkin.search.kernels.vectors import F64, Vector, address_of, apply, load, splat, store

_TILE = 16  # rows are padded to a multiple of this
_LOG_2, _ROOT_OF_HALF = math.log(2), int(np.float64(0.5**0.5).view(np.int64))
_ROUNDER = 1.5 * 2.0**52  # a small whole number added to this stands in its last bits
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_LOG_SERIES = tuple(2 / power for power in range(15, 0, -2))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


@allocating_kernel
def fit_shares(gaps: np.ndarray, masses: np.ndarray, surface: Surface, shares: np.ndarray) -> None:
    """Fill `shares`, up to a factor for each query."""
    _, size, width = gaps.shape
    padded = size + -size % _TILE
    points, tilted, factor = np.zeros((width, padded)), np.zeros((width, padded)), np.zeros((size, padded))
    norms, own = np.zeros(padded), np.zeros(padded)
    itself = math.exp(-(TINY**surface.smoothness))
    for query in range(len(gaps)):
        norms[:] = 0
        for column in range(width):
            for place in range(size):
                points[column, place] = gap = np.float64(gaps[query, place, column])
                tilted[column, place] = gap * surface.slopes[column]
                norms[place] += gap * gap
        usual = 0.0
        for place in range(size):
            own[place] = norms[place]
            usual += max(norms[place], TINY) / size
        _to_likeness(own, surface.smoothness)
        answer = shares[query]
        answer[:] = 1
        for place in range(size):
            first, row = place - place % _TILE, factor[place]
            for other in range(np.uint64(first), np.uint64(padded)):
                row[other] = norms[place] + norms[other]
            _add_products(row, first, -2.0, points, place)
            row[place] = 0
            _to_likeness(row[place - place % 4 :], surface.smoothness)
            _add_products(row, first, 1.0, tilted, place)
            noise = surface.noise * math.exp(surface.taper * (max(norms[place], TINY) / usual - 1))
            row[place] += JITTER * row[place] + noise / masses[query, place]
            shift = itself - own[place]
            for other in range(np.uint64(first), np.uint64(padded)):
                row[other] += shift - own[other]
            _add_products(row, first, -1.0, factor[:place], place)
            scale = 1 / math.sqrt(row[place])
            for other in range(np.uint64(first), np.uint64(padded)):
                row[other] *= scale
            answer[place] = known = answer[place] * scale
            for other in range(np.uint64(place + 1), np.uint64(size)):
                answer[other] -= known * row[other]
        for place in range(size - 1, -1, -1):
            answer[place] = known = answer[place] / factor[place, place]
            for other in range(np.uint64(place)):
                answer[other] -= known * factor[other, place]


@helper
def _add_products(row: np.ndarray, first: int, sign: float, matrix: np.ndarray, column: int) -> None:
    """`row[first:] += sign * matrix[:, column] @ matrix[:, first:]`."""
    top = address_of(matrix, 0)
    for start in range(first, len(row), _TILE):
        _add_tile(address_of(row, start), sign, top + 8 * column, top + 8 * start, matrix.strides[0], len(matrix))


@intrinsic
def _add_tile(_: Any, tile: Any, sign: Any, factors: Any, rows: Any, stride: Any, count: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        tile, sign, factors, rows, stride, count = arguments
        kind = Vector(F64, _TILE)
        total = cgutils.alloca_once_value(builder, ir.Constant(kind, None))
        with cgutils.for_range(builder, count) as loop:
            offset = builder.mul(loop.index, stride)
            factor, row = splat(builder, load(builder, factors, F64, offset), _TILE), load(builder, rows, kind, offset)
            builder.store(apply(builder, "fmuladd", factor, row, builder.load(total)), total)
        before = load(builder, tile, kind)
        store(builder, apply(builder, "fmuladd", splat(builder, sign, _TILE), builder.load(total), before), tile)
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
