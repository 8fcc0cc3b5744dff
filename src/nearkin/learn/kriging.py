"""The fitted vote: the shares that would be best if the target were a plane, plus a smooth surface, plus noise.

This is ordinary kriging on each query's neighbours. Neighbours that crowd together share one voice, the plane makes
up for neighbours that lie to one side, and far neighbours count as noisier. The shares add up to 1, and some may be
negative. Its settings are smooth, so `gradients` can tune them together with the distance.
"""

import sys
from functools import cache
from typing import NamedTuple

import numpy as np

from nearkin.learn.kernels.constants import JITTER, MOST_POWER, TINY

_SHARE_STEP = 2.0**-22
_PAIRS_AT_ONCE = 1 << 17
# Counted in pairs of neighbours.
_WORK_OF_LOADING, _WORK_OF_A_CALL = 20_000_000, 2000
_work_in_numpy = 0


class Surface(NamedTuple):
    noise: float  # of a row of weight 1, where the smooth surface has variance 1
    taper: float  # how fast noise grows with distance
    smoothness: float  # 0.5 is rough, 1 is Gaussian
    slopes: np.ndarray  # for each coordinate, how steep the plane may be


class _System(NamedTuple):
    """All that `gradients` needs. Place 0 is the query's among points, and the multiplier's in the equations."""

    squares: np.ndarray  # distances between all the points
    powers: np.ndarray
    likeness: np.ndarray
    reach: np.ndarray  # each neighbour's squared distance over their mean
    noises: np.ndarray
    matrix: np.ndarray
    shares: np.ndarray


def shares(gaps: np.ndarray, masses: np.ndarray, surface: Surface) -> np.ndarray:
    """`gaps` is neighbour minus query, as (queries, neighbours, coordinates), and `masses` their sample weights.

    NumPy does the work until it has cost the process as much as loading the kernel would. Shares are rounded, so that
    the two agree, and so that neighbours in like places get equal shares.
    """
    global _work_in_numpy
    _work_in_numpy += masses.size * masses.shape[1] + _WORK_OF_A_CALL
    compiled = "nearkin.search.kernels.jit" in sys.modules or _work_in_numpy > _WORK_OF_LOADING
    found = (_compiled if compiled else _in_numpy)(gaps, masses, surface)
    found = np.rint(found / (_SHARE_STEP * found.sum(axis=1, keepdims=True)))
    return found / found.sum(axis=1, keepdims=True)


def gradients(
    gaps: np.ndarray, masses: np.ndarray, surface: Surface, values: np.ndarray, truths: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, Surface]:
    """How half the weighted squared error changes with the logarithms of the coordinates' scales and the settings.

    `values` is (queries, neighbours, outputs), and `truths` (queries, outputs). Scaling leaves the plane as it is.
    """
    gaps = _with_query(gaps)
    squares, powers, likeness, reach, noises, matrix, found = _solved(gaps, masses, surface)
    misses = (found[:, None, 1:] @ values)[:, 0] - truths
    pulls = np.zeros_like(found)
    pulls[:, 1:] = (values @ (misses * weights[:, None])[:, :, None])[:, :, 0]
    blame = np.linalg.solve(matrix, pulls[:, :, None])[:, :, 0]
    # With these, a change dC in the covariance of all the points changes the loss by -blame' dC found.
    blame[:, 0], found[:, 0] = 0, -1
    by_power = blame[:, :, None] * found[:, None, :] * likeness * powers
    by_square = by_power * surface.smoothness / squares
    by_square += by_square.mT.copy()
    by_square *= squares > 1e-6 * squares[:, 0].max(axis=1)[:, None, None]
    by_noise = -(blame * found)[:, 1:] * noises
    by_reach = surface.taper * (by_noise - (by_noise * reach).mean(axis=1, keepdims=True))
    own = by_square.sum(axis=2)
    own[:, 1:] += by_reach / squares[:, 0, 1:].mean(axis=1, keepdims=True)
    by_scale = 2 * np.einsum("qkd,qkd->d", gaps, own[:, :, None] * gaps - by_square @ gaps)
    by_slope = -2 * surface.slopes**2 * ((blame[:, None] @ gaps) * (found[:, None] @ gaps)).sum(axis=(0, 1))
    by_smoothness = surface.smoothness * np.vdot(by_power, np.log(squares))
    return by_scale, Surface(by_noise.sum(), surface.taper * np.vdot(by_noise, reach - 1), by_smoothness, by_slope)


def _in_numpy(gaps: np.ndarray, masses: np.ndarray, surface: Surface) -> np.ndarray:
    """The kernel's method. It works in place, as fresh memory for each step would take longer than the sums."""
    count, size, _ = gaps.shape
    step, (cells, entries) = min(count, 1 + _PAIRS_AT_ONCE // size**2), _triangle(size)
    room, found = np.empty((3, step * size * size)), np.empty((count, size))
    for start in range(0, count, step):
        here, points = slice(start, start + step), gaps[start : start + step].astype(np.float64)
        matrix, other = room[:2, : len(points) * size * size].reshape(2, -1, size, size)
        norms = np.einsum("qkd,qkd->qk", points, points)
        np.matmul(-2 * points, points.mT, out=matrix)
        matrix += norms[:, :, None]
        matrix += norms[:, None, :]
        pairs = room[2, : len(points) * len(cells)].reshape(-1, len(cells))
        matrix.reshape(len(points), -1).take(cells, axis=1, out=pairs, mode="clip")
        pairs[:, entries.diagonal()] = 0
        _to_likeness(pairs, surface.smoothness).take(entries, axis=1, out=matrix, mode="clip")
        itself = matrix[0, 0, 0]
        points *= surface.slopes
        matrix += np.matmul(points, points.mT, out=other)
        diagonal = matrix.reshape(len(points), -1)[:, :: size + 1]
        diagonal += JITTER * diagonal + _noises(np.maximum(norms, TINY), masses[here], surface)[1]
        own = _to_likeness(norms, surface.smoothness) - itself / 2
        matrix -= own[:, :, None]
        matrix -= own[:, None, :]
        found[here] = np.linalg.solve(matrix, np.ones(size))
    return found


@cache
def _triangle(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The cells of a square's lower triangle, and each cell's place, or its mirror's, among those."""
    rows, columns = np.tril_indices(size)
    entries = np.empty((size, size), np.int64)
    entries[rows, columns] = entries[columns, rows] = np.arange(len(rows))
    return rows * size + columns, entries


def _to_likeness(squares: np.ndarray, smoothness: float) -> np.ndarray:
    """exp(-square ** smoothness), in place."""
    np.log(squares.clip(TINY, np.inf, out=squares), out=squares)
    squares *= smoothness
    np.negative(np.exp(squares, out=squares), out=squares)
    return np.exp(squares.clip(-MOST_POWER, 0, out=squares), out=squares)


def _noises(squares: np.ndarray, masses: np.ndarray, surface: Surface) -> tuple[np.ndarray, np.ndarray]:
    """From the neighbours' squared distances: each over their mean, and each one's noise."""
    reach = squares / (squares.sum(axis=1, keepdims=True) / squares.shape[1])
    return reach, surface.noise * np.exp(surface.taper * (reach - 1)) / masses


def _compiled(gaps: np.ndarray, masses: np.ndarray, surface: Surface) -> np.ndarray:
    from nearkin.learn.kernels.kriging import fit_shares

    found, slopes = np.empty(masses.shape), np.array(surface.slopes, np.float64)
    fit_shares(np.ascontiguousarray(gaps, np.float32), masses, Surface._make([*map(float, surface[:3]), slopes]), found)
    return found


def _with_query(gaps: np.ndarray) -> np.ndarray:
    return np.concatenate([np.zeros_like(gaps[:, :1]), gaps], axis=1)


def _solved(gaps: np.ndarray, masses: np.ndarray, surface: Surface) -> _System:
    count, size, _ = gaps.shape
    products = gaps @ gaps.mT
    norms = products.reshape(count, -1)[:, :: size + 1].copy()
    products *= -2
    products += norms[:, :, None]
    products += norms[:, None, :]
    squares = np.maximum(products, TINY, out=products)
    powers = np.exp(surface.smoothness * np.log(squares))
    likeness = np.exp(-np.minimum(powers, MOST_POWER))
    reach, noises = _noises(squares[:, 0, 1:], masses, surface)
    tilted = gaps * surface.slopes
    matrix = tilted @ tilted.mT
    matrix += likeness
    wanted = matrix[:, 0, :, None].copy()
    diagonal = matrix.reshape(count, -1)[:, :: size + 1]
    diagonal *= 1 + JITTER
    diagonal[:, 1:] += noises
    matrix[:, 0] = matrix[:, :, 0] = wanted[:, 0] = 1
    matrix[:, 0, 0] = 0
    return _System(squares, powers, likeness, reach, noises, matrix, np.linalg.solve(matrix, wanted)[:, :, 0])
