"""Rules that keep some points from some queries."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nearkin.errors import NearkinError


@dataclass(frozen=True)
class Exclude:
    """Each point has a tag, and each query skips the tags in [first, first + span), modulo 2**64.

    Build one with `own_group`, `other_groups` or `not_before`, and pass it as `exclude=`.
    """

    tags: np.ndarray
    first: np.ndarray
    span: np.ndarray

    @classmethod
    def own_group(cls, point_groups: Any, query_groups: Any = None) -> Self:
        """A query skips the points of its own group. With `search(None, k)`, the points' groups are enough."""
        tags, groups = _numbered(point_groups, query_groups)
        return cls(tags, groups, np.ones(len(groups), np.uint64))

    @classmethod
    def other_groups(cls, point_groups: Any, query_groups: Any = None) -> Self:
        """A query takes only the points of its own group."""
        tags, groups = _numbered(point_groups, query_groups)
        return cls(tags, groups + 1, np.full(len(groups), 2**64 - 1, np.uint64))

    @classmethod
    def not_before(cls, point_times: Any, query_times: Any = None) -> Self:
        """A query takes only the points that are strictly earlier than it is."""
        tags, times = _numbered(point_times, query_times)
        return cls(tags, times, np.full(len(times), 2**63, np.uint64))

    def __getitem__(self, queries: Any) -> Self:
        """The same rule for some of the queries."""
        return type(self)(self.tags, self.first[queries], self.span[queries])


def _numbered(of_points: Any, of_queries: Any) -> tuple[np.ndarray, np.ndarray]:
    """Number the values of both sides together, in their sorted order."""
    sides = [np.asarray(of_points)] + ([] if of_queries is None else [np.asarray(of_queries)])
    if any(side.ndim != 1 for side in sides):
        raise NearkinError("an exclusion needs one value for each point, and one for each query")
    if len({side.dtype.kind in "SUO" for side in sides}) > 1:
        raise NearkinError("an exclusion's values must be of one kind, but one side is text and the other is not")
    numbers = np.unique(np.concatenate(sides), return_inverse=True)[1].astype(np.int64)
    return numbers[: len(sides[0])], numbers[len(numbers) - len(sides[-1]) :]
