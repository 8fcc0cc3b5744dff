"""Fits a query with the nearest examples of each class."""

import math

import numpy as np

from nearkin.search.kernels.jit import allocating_kernel, helper, loose_helper


@allocating_kernel
def fit_planes(
    points: np.ndarray,
    classes: np.ndarray,
    queries: np.ndarray,
    offsets: np.ndarray,
    voters: np.ndarray,
    ridges: np.ndarray,
    most: int,
    pulls: np.ndarray,
    gaps: np.ndarray,
) -> None:
    """For each query's voters, a class at a time: solve (G + ridges) pulls = 1, where G holds the inner products of
    their offsets from the query. The pulls' sum is 1 / gap squared. Voters past a class's `most` nearest pull nothing.
    """
    members = np.empty(most, np.int64)
    arms = np.empty((most, points.shape[1]), np.float32)
    factor, solution = np.empty((most, most)), np.empty(most)
    for query in range(len(queries)):
        stop = offsets[query + 1]
        for first in range(offsets[query], stop):
            if gaps[first] > 0:
                continue
            label, count = classes[voters[first]], 0
            for entry in range(first, stop):
                if count < most and classes[voters[entry]] == label:
                    members[count] = entry
                    voter = voters[entry]
                    for column in range(points.shape[1]):
                        arms[count, column] = points[voter, column] - queries[query, column]
                    for other in range(count + 1):
                        factor[count, other] = _dot(arms, count, other)
                    factor[count, count] += ridges[entry]
                    count += 1
            gap = _solve(factor, count, solution)
            for member in range(count):
                pulls[members[member]] = solution[member]
            for entry in range(first, stop):
                if classes[voters[entry]] == label:
                    gaps[entry] = gap


@loose_helper
def _dot(rows: np.ndarray, one: int, other: int) -> float:
    total = np.float32(0)
    for column in range(rows.shape[1]):
        total += rows[one, column] * rows[other, column]
    return float(total)


@helper
def _solve(factor: np.ndarray, count: int, solution: np.ndarray) -> float:
    """By Cholesky's method, in place, from the lower triangle."""
    total = 0.0
    for row in range(count):
        rest, diagonal = 1.0, factor[row, row]
        for column in range(row):
            value = factor[row, column]
            for inner in range(column):
                value -= factor[row, inner] * factor[column, inner]
            value *= factor[column, column]
            factor[row, column] = value
            diagonal -= value * value
            rest -= value * solution[column]
        factor[row, row] = 1 / math.sqrt(max(diagonal, 1e-7 * factor[row, row]))  # kept as its reciprocal
        solution[row] = rest * factor[row, row]
        total += solution[row] ** 2
    for row in range(count - 1, -1, -1):
        solution[row] *= factor[row, row]
        for column in range(row):
            solution[column] -= factor[row, column] * solution[row]
    return 1 / math.sqrt(total)
