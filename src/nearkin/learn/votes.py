"""The one vote. Neither the order of the rows nor the names of the labels can change its result.

A sample weight is a multiplicity, so k counts weight, and the rows tied at the k-th distance share the last vote.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearkin.errors import NearkinError
from nearkin.search.ragged import Neighbours

# Votes this close are tied, and the winner of a tie is raised by this much so that it stays the argmax.
_TIE = 1e-12


class Ballots(NamedTuple):
    """One entry for each (query, voter), by query and then by distance."""

    queries: np.ndarray
    voters: np.ndarray
    distances: np.ndarray
    shares: np.ndarray  # each query's add up to 1
    query_count: int


def _equal(distances: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    return np.ones(len(distances))


def _inverse_distance(distances: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """Relative to the nearest, which cannot overflow and gives exact matches the whole vote."""
    return np.divide(nearest, distances, out=np.ones(len(distances)), where=distances > 0)


KERNELS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {"uniform": _equal, "distance": _inverse_distance}


def check_kernel(kernel: str) -> None:
    if not isinstance(kernel, str) or kernel not in KERNELS:
        raise NearkinError(f"weights must be one of {', '.join(KERNELS)}, not {kernel!r}")


def admitted(neighbours: Neighbours, weights: np.ndarray, k: float) -> np.ndarray:
    """The part of each neighbour's weight that counts: all, or less for those that share the last vote.

    `neighbours` is a result of `Index.neighbours_with_ties`, and `weights` has one entry for each of them.
    """
    distances, _, offsets = neighbours
    queries, count = neighbours.queries, len(offsets) - 1
    last = distances == distances[offsets[1:] - 1][queries]
    inside, tied = np.bincount(queries, weights * ~last, count), np.bincount(queries, weights * last, count)
    return np.where(last, np.minimum((k - inside) / tied, 1)[queries], 1)


def cast(neighbours: Neighbours, weights: np.ndarray, k: float, kernel: str) -> Ballots:
    """Share each query's vote among the result of `Index.neighbours_with_ties`. `weights` is by id."""
    votes = weights[neighbours.ids]
    return weighed(neighbours, votes * admitted(neighbours, votes, k), kernel)


def weighed(neighbours: Neighbours, votes: np.ndarray, kernel: str) -> Ballots:
    """Each neighbour's share, from the weight that it is admitted with and its distance."""
    check_kernel(kernel)
    distances, ids, offsets = neighbours
    queries, count = neighbours.queries, len(offsets) - 1
    votes = votes * KERNELS[kernel](distances, distances[offsets[:-1]][queries])
    return Ballots(queries, ids, distances, votes / np.bincount(queries, votes, count)[queries], count)


def average(ballots: Ballots, values: np.ndarray) -> np.ndarray:
    """Each query's mean of its voters' values."""
    return np.bincount(ballots.queries, ballots.shares * values[ballots.voters], ballots.query_count)


def tally(ballots: Ballots, classes: np.ndarray, class_count: int) -> np.ndarray:
    """Each class's share of each query's vote, with ties broken in the last digits."""
    cells = ballots.queries * class_count + classes[ballots.voters]
    shares = np.bincount(cells, ballots.shares, ballots.query_count * class_count).reshape(-1, class_count)
    leading = shares >= shares.max(axis=1, keepdims=True) - _TIE
    tied = np.flatnonzero(leading.sum(axis=1) > 1)
    if len(tied):
        leading = leading[tied]
        winners = _nearer_classes(ballots, classes, tied, leading)
        level = (shares[tied] * leading).sum(axis=1, keepdims=True) / leading.sum(axis=1, keepdims=True)
        lift = winners - winners.sum(axis=1, keepdims=True) / leading.sum(axis=1, keepdims=True)
        shares[tied] = np.where(leading, level + _TIE * lift, shares[tied])
    return shares


def _nearer_classes(ballots: Ballots, classes: np.ndarray, tied: np.ndarray, leading: np.ndarray) -> np.ndarray:
    """Of the leading classes, those with the most votes at the nearest distance; if still level, at the next."""
    entries = np.flatnonzero(np.isin(ballots.queries, tied))
    rows, distances = np.searchsorted(tied, ballots.queries[entries]), ballots.distances[entries]
    rings = np.cumsum(np.diff(distances, prepend=-np.inf) != 0)
    rings -= rings[np.searchsorted(rows, rows)]
    winners = leading.copy()
    for ring in range(rings.max() + 1):
        votes, here = np.zeros(leading.shape), entries[rings == ring]
        np.add.at(votes, (rows[rings == ring], classes[ballots.voters[here]]), ballots.shares[here])
        winners &= votes >= (votes * winners).max(axis=1, keepdims=True) - _TIE
        if winners.sum() == len(tied):
            break
    return winners
