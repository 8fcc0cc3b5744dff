"""`Index`: exact nearest neighbours, ordered by (distance, id)."""

from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.errors import NearkinError
from nearkin.files.atomic import PathLike
from nearkin.files.model_file import Deferred, State, write_model
from nearkin.search.exclusion import Exclude
from nearkin.search.matrices import as_matrix, column_names
from nearkin.search.metrics import metric_named
from nearkin.search.ragged import Neighbours, merge, widen
from nearkin.search.records import NO_FLAGS, NO_IDS, NO_TAGS, Nearest, new_nearest
from nearkin.search.segment import Segment

# Weights that add up to within this share of k count as k, so that ten weights of 0.1 make one vote.
WEIGHT_TOLERANCE = 1e-12
_FIRST_GUESS_WITHIN = 256


class _Request(NamedTuple):
    """Checked queries, with all that limits their answers."""

    queries: np.ndarray
    allow: np.ndarray | None
    exclude: Exclude | None
    own: np.ndarray | None
    radii: np.ndarray | None = None

    def part(self, numbers: np.ndarray) -> "_Request":
        if len(numbers) == len(self.queries):
            return self
        exclude, own, radii = (None if rule is None else rule[numbers] for rule in self[2:])
        return _Request(self.queries[numbers], self.allow, exclude, own, radii)  # type: ignore[arg-type]


class Index:
    """Exact nearest-neighbour search over the rows of an array or a data frame.

    A point's id is its row number. The index keeps its own copy of the points, and its answers do not depend on the
    processor, the number of threads or the size of a batch.
    """

    def __init__(self, points: Any, metric: str = "euclidean") -> None:
        self._metric = metric_named(metric)
        self._names = column_names(points)
        self._segments: list[Segment] = []
        self._alive: np.ndarray | None = None
        matrix = as_matrix(points, "points", own=True)
        if not len(matrix):
            raise NearkinError("the points are empty; an index needs at least one row")
        self._append(matrix)

    @property
    def metric(self) -> str:
        return self._metric.name

    @property
    def width(self) -> int:
        """The number of columns."""
        return self._segments[0].stored.array.shape[1]

    @property
    def next_id(self) -> int:
        """The id that the next point added will get."""
        return sum(map(len, self._segments))

    @property
    def ids(self) -> np.ndarray:
        """The ids of the points that have not been removed."""
        return np.arange(self.next_id) if self._alive is None else np.flatnonzero(self._alive)

    def __len__(self) -> int:
        return self.next_id if self._alive is None else int(np.count_nonzero(self._alive))

    def __repr__(self) -> str:
        return f"<nearkin.Index of {len(self):,} points x {self.width:,} columns, {self.metric}>"

    def points(self, ids: Any = None) -> np.ndarray:
        """A copy of the points with these ids, or of all that have not been removed."""
        ids = self.ids if ids is None else self._known(ids)
        matrices = [segment.stored.check() for segment in self._segments]
        if len(matrices) == 1:
            return matrices[0][ids]
        result, start = np.empty((*ids.shape, self.width), np.result_type(*matrices)), 0
        for matrix in matrices:
            here = (ids >= start) & (ids < start + len(matrix))
            result[here] = matrix[ids[here] - start]
            start += len(matrix)
        return result

    def search(
        self, queries: Any, k: int = 10, *, allow: Any = None, exclude: Exclude | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the distances and ids of each query's k nearest points, as two (queries, k) arrays, nearest first.

        With `queries=None`, each point in `ids` is a query and is left out of its own answer. `allow` is a boolean
        mask over ids for all the queries, and `exclude` a rule for each. Fewer than k eligible points is an error.
        """
        request = self._request(queries, allow, exclude)
        if not isinstance(k, Integral) or isinstance(k, bool) or k < 1:
            raise NearkinError(f"k must be a whole number of 1 or more, not {k!r}")
        eligible = self.next_id if request.allow is None else int(np.count_nonzero(request.allow))
        if request.own is not None and (request.allow is None or request.allow[request.own].any()):
            eligible -= 1
        if k > eligible:
            raise NearkinError(f"k is {k}, but the number of points to choose from is only {eligible}")
        distances, ids = self._nearest(request, int(k))
        if exclude is not None and (short := np.flatnonzero(ids[:, -1] < 0)).size:
            left = np.count_nonzero(ids[short[0]] >= 0)
            raise NearkinError(f"k is {k}, but the exclusion leaves query {short[0]} only {left} to choose from")
        return distances, ids

    def within(
        self, queries: Any, radius: Any, *, allow: Any = None, exclude: Exclude | None = None
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Return the distances and ids of the points at most `radius` away: an array for each query, nearest first.

        `radius` is one number, or one for each query. The other arguments are those of `search`.
        """
        return self.neighbours_within(queries, radius, allow=allow, exclude=exclude).split()

    def neighbours_within(
        self, queries: Any, radius: Any, *, allow: Any = None, exclude: Exclude | None = None
    ) -> Neighbours:
        """As `within`, in three flat arrays."""
        request = self._request(queries, allow, exclude)
        radii = np.asarray(radius)
        if radii.dtype.kind not in "iuf" or radii.shape not in ((), (len(request.queries),)) or not (radii >= 0).all():
            raise NearkinError("the radius must be a number of 0 or more, or one such number for each query")
        request = request._replace(radii=np.broadcast_to(radii, len(request.queries)))

        def search(numbers: np.ndarray, k: int) -> tuple[np.ndarray, ...]:
            distances, ids = self._nearest(request.part(numbers), k)
            return distances, ids, np.count_nonzero(ids >= 0, axis=1)

        return widen(search, len(request.queries), _FIRST_GUESS_WITHIN, self.next_id)

    def neighbours_with_ties(
        self, queries: Any, k: float, *, weights: Any = None, allow: Any = None, exclude: Exclude | None = None
    ) -> Neighbours:
        """Each query's nearest points until their `weights` (1 each by default) reach k, and all tied with the last.

        A query with less than k in weight to choose from gets what there is.
        """
        request = self._request(queries, allow, exclude)

        def search(numbers: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
            distances, ids = self._nearest(request.part(numbers), width)
            found = ids >= 0
            totals = np.cumsum(found if weights is None else weights[ids] * found, axis=1)
            last = np.minimum(np.count_nonzero(totals < k * (1 - WEIGHT_TOLERANCE), axis=1), width - 1)
            edge = distances[np.arange(len(ids)), last, None]
            return distances, ids, np.count_nonzero(found & (distances <= edge), axis=1)

        return widen(search, len(request.queries), int(min(k, self.next_id)) + 2, self.next_id)

    def add(self, points: Any) -> np.ndarray:
        """Add points and return their ids."""
        first, matrix = self.next_id, self._matching(points, "points", own=True)
        if len(matrix):
            self._append(matrix)
        return np.arange(first, self.next_id)

    def remove(self, ids: Any) -> None:
        """Remove points. Other ids do not change, and a removed id is never used again."""
        ids = self._known(ids)
        if self._alive is None:
            self._alive = np.ones(self.next_id, bool)
        self._alive[ids] = False

    def save(self, path: PathLike) -> None:
        """Write the index to a model file, which `nearkin.load` opens."""
        write_model(path, "index", self.state())

    def state(self) -> State:
        segments = [{"points": segment.stored} for segment in self._segments]
        return {"metric": self.metric, "names": self._names, "alive": self._alive, "segments": segments}

    @classmethod
    def from_state(cls, state: State) -> Self:
        index = cls.__new__(cls)
        index._metric, index._names = metric_named(state["metric"]), state["names"]
        index._alive = None if state["alive"] is None else state["alive"].copy()
        index._segments = [Segment(segment["points"], index._metric) for segment in state["segments"]]
        return index

    def _append(self, matrix: np.ndarray) -> None:
        """Join new points with the latest segments of their own size, so that a point is rebuilt log(n) times."""
        parts, kept = [matrix], list(self._segments)
        while kept and len(kept[-1]) <= 2 * sum(map(len, parts)):
            parts.insert(0, kept.pop().stored.check())
        segment = Segment(Deferred(np.concatenate(parts) if len(parts) > 1 else matrix), self._metric)
        segment.prepare_if_large()
        if self._alive is not None:
            self._alive = np.concatenate([self._alive, np.ones(len(matrix), bool)])
        self._segments = [*kept, segment]

    def _known(self, ids: Any) -> np.ndarray:
        ids = np.asarray(ids)
        if ids.size and ids.dtype.kind not in "iu":
            raise NearkinError(f"ids must be whole numbers, not {ids.dtype}")
        ids = ids.astype(np.int64)
        unknown = (ids < 0) | (ids >= self.next_id)
        if self._alive is not None and not unknown.any():
            unknown = ~self._alive[ids]
        if unknown.any():
            raise NearkinError(f"the index has no point with id {ids[unknown][0]}")
        return ids

    def _matching(self, rows: Any, role: str, own: bool = False) -> np.ndarray:
        """Check rows against the points. A frame's columns are matched by name, and a flat array is one row."""
        if self._names and (names := column_names(rows)) and names != self._names:
            if missing := [name for name in self._names if name not in names]:
                raise NearkinError(f"the {role} have no column {missing[0]!r}")
            rows = rows[self._names]
        matrix = as_matrix(rows, role, own, row_width=self.width)
        if matrix.shape[1] != self.width:
            raise NearkinError(f"the {role} have {matrix.shape[1]} columns, but the index has {self.width}")
        return matrix

    def _request(self, queries: Any, allow: Any, exclude: Exclude | None) -> _Request:
        own = self.ids if queries is None else None
        if own is None:
            queries = self._matching(queries, "queries")
        elif self._alive is None and len(self._segments) == 1:
            queries = self._segments[0].stored.check()
        else:
            queries = self.points()
        if allow is not None:
            allow = np.array(allow)
            if allow.dtype != bool or allow.shape != (self.next_id,):
                raise NearkinError(f"allow must be {self.next_id} booleans, one for each id")
        if self._alive is not None:
            allow = self._alive if allow is None else allow & self._alive
        if exclude is not None:
            if own is not None and len(exclude.first) == self.next_id:
                exclude = exclude[own]
            if (len(exclude.tags), len(exclude.first)) != (self.next_id, len(queries)):
                raise NearkinError(
                    f"the exclusion is for {len(exclude.tags)} points and {len(exclude.first)} queries, "
                    f"but there are {self.next_id} and {len(queries)}"
                )
        return _Request(queries, allow, exclude, own)

    def _nearest(self, request: _Request, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Up to k points for each query; the places left hold id -1 at infinity."""
        answers, start = [], 0
        for segment in self._segments:
            here = slice(start, start + len(segment))
            distances, ids, rules, *_ = new_nearest(len(request.queries), min(k, len(segment)))
            if request.own is not None:
                rules["own"] = request.own - start
            if request.radii is not None:
                rules["reach"] = request.radii
            allow, tags = NO_FLAGS if request.allow is None else request.allow[here], NO_TAGS
            if request.exclude is not None:
                rules["first"], rules["span"], tags = request.exclude.first, request.exclude.span, request.exclude.tags
            segment.search(request.queries, Nearest(distances, ids, rules, allow, tags[here], NO_IDS))
            if start:
                ids[ids >= 0] += start
            answers.append((distances, ids))
            start = here.stop
        return merge(answers, k)
