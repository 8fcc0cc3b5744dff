"""Training rows, indexed and ready to vote."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nearkin.errors import NearkinError
from nearkin.files.model_file import State
from nearkin.files.soundness import are_places, is_table
from nearkin.learn import votes
from nearkin.learn.votes import Ballots
from nearkin.search.exclusion import Exclude
from nearkin.search.index import WEIGHT_TOLERANCE, Index
from nearkin.search.ragged import spans


@dataclass
class Examples:
    """Identical rows share one point, and points are ordered by content, so row order cannot reach a vote."""

    index: Index
    points: np.ndarray  # for each training row, its point in the index, or -1 if it has no weight
    targets: np.ndarray  # for each training row, a class number or a value
    weights: np.ndarray
    class_count: int  # 0 for regression

    @classmethod
    def gather(
        cls, matrix: np.ndarray, targets: np.ndarray, weights: np.ndarray, class_count: int, metric: str
    ) -> Self:
        counted = np.flatnonzero(weights > 0)
        matrix = np.ascontiguousarray(matrix if len(counted) == len(matrix) else matrix[counted])
        keys = matrix.view(np.dtype((np.void, matrix.shape[1] * matrix.itemsize))).ravel()
        order = np.argsort(keys)
        keys = keys[order]
        fresh = np.concatenate([[True], keys[1:] != keys[:-1]])
        points = np.full(len(weights), -1)
        points[counted[order]] = np.cumsum(fresh) - 1
        distinct = (keys if fresh.all() else keys[fresh]).view(matrix.dtype).reshape(-1, matrix.shape[1])
        return cls(Index(distinct, metric), points, targets, weights, class_count)

    def check_k(self, k: int) -> None:
        total = self.weights.sum()
        if k * (1 - WEIGHT_TOLERANCE) > total:
            raise NearkinError(f"k is {k}, but the number of examples is only {total:.12g}; choose a smaller k")

    def extended(self, matrix: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        """These examples and some more. The index is shared with the result, and grows."""
        points, counted = np.full(len(matrix), -1), np.flatnonzero(weights > 0)
        if len(counted):
            distinct, places = np.unique(matrix[counted], axis=0, return_inverse=True)
            ids = self.index.search(distinct, 1)[1][:, 0]
            fresh = (self.index.points(ids) != distinct).any(axis=1)
            ids[fresh] = self.index.add(distinct[fresh])
            points[counted] = ids[places.ravel()]
        pairs = (self.points, points), (self.targets, targets), (self.weights, weights)
        points, targets, weights = map(np.concatenate, pairs)
        return type(self)(self.index, points, targets, weights, self.class_count)

    @cached_property
    def masses(self) -> np.ndarray:
        """The weight of the rows at each point."""
        return self._by_point.weights

    @cached_property
    def variances(self) -> np.ndarray:
        """The mean squared distance of the targets at each point from their mean, with classes as one-hot rows."""
        if self.class_count:
            groups = self._by_class
            return 1 - np.add.reduceat(groups.fractions**2, groups.offsets[:-1])
        rows = self._order
        points, targets = self.points[rows], self.targets[rows]
        alike = np.diff(self._by_class.offsets) == 1
        return np.bincount(points, self.weights[rows] * (targets - self._means[points]) ** 2) / self.masses * ~alike

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest value to predict. A target that kept to one side of zero stays there."""
        targets = self.targets[self._order]
        return 0.0 if targets.min() >= 0 else -np.inf, 0.0 if targets.min() < 0 >= targets.max() else np.inf

    def within_bounds(self, ballots: Ballots) -> Ballots:
        """Where negative shares would carry a value past zero, and so out of `bounds`, weaken them until it is zero."""
        if self.class_count or 0 not in self.bounds:
            return ballots
        queries, voters, _, shares, count = ballots
        parts, against = np.abs(shares * self._means[voters]), shares < 0
        towards, away = (np.bincount(queries, parts * side, count) for side in (against, ~against))
        if not (past := towards > away).any():
            return ballots
        weakened = shares * np.where(against, np.divide(away, towards, out=np.ones(count), where=past)[queries], 1)
        return ballots._replace(shares=weakened / np.where(past, np.bincount(queries, weakened, count), 1)[queries])

    def own_outcome(self, points: np.ndarray) -> np.ndarray:
        """As `outcome`, if each of these points voted alone."""
        if not self.class_count:
            return self._means[points]
        count = len(points)
        return self.outcome(Ballots(np.arange(count), points, np.zeros(count), np.ones(count), count))

    def ballots(self, queries: np.ndarray, k: float, kernel: str, exclude: Exclude | None = None) -> Ballots:
        """Each query's vote, shared among the index's points."""
        found = self.index.neighbours_with_ties(queries, k, weights=self.masses, exclude=exclude)
        return votes.cast(found, self.masses, k, kernel)

    def outcome(self, ballots: Ballots) -> np.ndarray:
        """The classes' shares as (queries, classes), or the predicted values."""
        if not self.class_count:
            return votes.average(ballots, self._means).clip(*self.bounds)
        groups = self._by_class
        return votes.tally(groups.split(ballots), self.targets[groups.rows], self.class_count)

    def by_row(self, ballots: Ballots) -> Ballots:
        """The same vote, with training rows as the voters."""
        ballots = self._by_row.split(ballots)
        return ballots._replace(voters=self._by_row.rows[ballots.voters])

    def is_sound(self) -> bool:
        count, points = len(self.points), len(self.index)
        return (
            points == self.index.next_id
            and are_places(self.points, points, first=-1)
            and (are_places(self.targets, self.class_count) if self.class_count else self.targets.dtype.kind in "iuf")
            and self.targets.shape == (count,)
            and is_table(self.weights, count)
            and 0 <= self.weights.min() <= self.weights.max() < np.inf
            and bool(np.bincount(self.points + 1, self.weights, points + 1)[1:].all())
        )

    def state(self) -> State:
        state = {name: getattr(self, name) for name in ("points", "targets", "weights", "class_count")}
        return state | {"index": self.index.state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        fields: State = {**state, "index": Index.from_state(state["index"])}
        return cls(**fields)

    @cached_property
    def _order(self) -> np.ndarray:
        """The rows that count, in an order that depends only on their content, so that sums do too."""
        order = np.lexsort((self.weights, self.targets, self.points))
        return order[self.points[order] >= 0]

    @cached_property
    def _by_point(self) -> "_Groups":
        return self._grouped(np.zeros(len(self.points)))

    @cached_property
    def _by_class(self) -> "_Groups":
        return self._grouped(self.targets)

    @cached_property
    def _by_row(self) -> "_Groups":
        return self._grouped(np.arange(len(self.points)))

    @cached_property
    def _means(self) -> np.ndarray:
        rows = self._order
        shares = self.weights[rows] / self._by_point.weights[self.points[rows]]
        return np.bincount(self.points[rows], shares * self.targets[rows])

    def _grouped(self, keys: np.ndarray) -> "_Groups":
        rows = self._order
        starts = np.flatnonzero((np.diff(self.points[rows], prepend=-1) != 0) | (np.diff(keys[rows], prepend=0) != 0))
        points, weights = self.points[rows[starts]], np.add.reduceat(self.weights[rows], starts)
        offsets = np.searchsorted(points, np.arange(self.index.next_id + 1))
        return _Groups(rows[starts], weights, weights / np.bincount(points, weights)[points], offsets)


@dataclass
class _Groups:
    """Groups of the rows at each point."""

    rows: np.ndarray  # one row of each group
    weights: np.ndarray
    fractions: np.ndarray  # of the point's weight
    offsets: np.ndarray  # each point's first group

    def split(self, ballots: Ballots) -> Ballots:
        """Hand each point's share on to its groups."""
        if len(self.rows) == len(self.offsets) - 1:
            return ballots
        starts = self.offsets[ballots.voters]
        sizes = self.offsets[ballots.voters + 1] - starts
        groups = spans(starts, sizes)
        queries, distances, shares = (
            np.repeat(field, sizes) for field in (ballots.queries, ballots.distances, ballots.shares)
        )
        return Ballots(queries, groups, distances, shares * self.fractions[groups], ballots.query_count)
