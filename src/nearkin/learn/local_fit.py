"""A ridge regression on each query's neighbours, expressed as a weight for each of them.

A plain vote leans towards the side where the neighbours happen to lie. A plane through them removes that lean, and
its value at the query is still a weighted sum of their targets, so a prediction stays explainable.
"""

import numpy as np

# Huber's constant, in median absolute residuals.
_HUBER = 1.345 / 0.6745
_ROBUST_ROUNDS = 3


def local_weights(gaps: np.ndarray, shares: np.ndarray, ridge: float | np.ndarray) -> np.ndarray:
    """Weights as (queries, neighbours), which add up to 1 for each query and may be negative.

    `gaps` is neighbour minus query, as (queries, neighbours, columns). `shares` is how much each neighbour counts, on
    any scale; 0 pads a short list. `ridge` is positive, one number or one for each query, and is added to the
    neighbours' weighted variance along every column. As it grows, the weights tend to the shares.
    """
    shares, centre, centred, moments = _moments(gaps, shares, ridge)
    return shares * (1 - (centred @ np.linalg.solve(moments, centre[:, :, None]))[:, :, 0])


def robust_local_weights(
    gaps: np.ndarray, shares: np.ndarray, ridge: float | np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """As `local_weights`, but a neighbour whose target lies far from the plane counts for less (Huber's loss).

    `targets` is (queries, neighbours), and must be finite in the padding too.
    """
    trusted = shares
    for _ in range(_ROBUST_ROUNDS):
        trusted, _, centred, moments = _moments(gaps, trusted, ridge)
        deviations = targets - (trusted * targets).sum(axis=1, keepdims=True)
        slopes = np.linalg.solve(moments, centred.mT @ (trusted * deviations)[:, :, None])
        misses = np.abs(deviations - (centred @ slopes)[:, :, 0])
        limit = _HUBER * _weighted_median(misses, shares)
        trusted = shares * np.divide(limit, misses, out=np.ones(misses.shape), where=(misses > limit) & (limit > 0))
    return local_weights(gaps, trusted, ridge)


def _moments(gaps: np.ndarray, shares: np.ndarray, ridge: float | np.ndarray) -> tuple[np.ndarray, ...]:
    """The shares scaled to 1, the neighbours' centre, their places about it, and their covariance with the ridge."""
    shares = shares / shares.sum(axis=1, keepdims=True)
    centre = shares[:, None, :] @ gaps
    centred = gaps - centre
    moments = (centred * shares[:, :, None]).mT @ centred
    moments += np.reshape(ridge, (-1, 1, 1)) * np.eye(gaps.shape[2])
    return shares, centre[:, 0], centred, moments


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order = np.argsort(values, axis=1)
    totals = np.cumsum(np.take_along_axis(weights, order, axis=1), axis=1)
    middle = np.count_nonzero(totals < totals[:, -1:] / 2, axis=1, keepdims=True)
    return np.take_along_axis(values, np.take_along_axis(order, middle, axis=1), axis=1)
