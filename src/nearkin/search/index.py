"""`Index`: exact nearest neighbours, ordered by (distance, id)."""

import math
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.errors import NearkinError, checked_count
from nearkin.files.atomic import PathLike
from nearkin.files.model_file import State, is_array, require, write_model
from nearkin.lazy import resolve
from nearkin.search.exclusion import Exclude
from nearkin.search.matrices import MOST_POINTS, as_matrix, as_sparse, column_names, is_sparse
from nearkin.search.metrics import metric_named, with_whitening
from nearkin.search.ragged import Neighbours, merge, widen
from nearkin.search.records import MISSING, NO_FLAGS, Nearest, new_nearest
from nearkin.search.segment import Segment

# Weights that add up to within this share of k count as k, so that ten weights of 0.1 make one vote.
WEIGHT_TOLERANCE = 1e-12
_FIRST_GUESS_WITHIN = 256
_QUERIES_PER_BUILD = 50


def check_k(k: Any, eligible: float = np.inf) -> None:
    if checked_count(k, "k") > eligible:
        raise NearkinError(f"k is {k}, but the number of points to choose from is only {eligible}")


class _Request(NamedTuple):
    """Checked queries, with all that limits their answers."""

    queries: Any
    allow: np.ndarray | None
    exclude: Exclude | None
    own: np.ndarray | None
    radii: np.ndarray | None = None

    @property
    def size(self) -> int:
        return self.queries.shape[0]

    def part(self, numbers: np.ndarray) -> "_Request":
        if len(numbers) == self.size:
            return self
        exclude, own, radii = (None if rule is None else rule[numbers] for rule in self[2:])
        return _Request(self.queries[numbers], self.allow, exclude, own, radii)  # type: ignore[arg-type]


class Index:
    """Exact nearest-neighbour search over the rows of an array, a SciPy sparse matrix or a data frame.

    A point's id is its row number. The index keeps its own copy of the points, and its answers do not depend on the
    processor, the number of threads or the size of a batch. `p` is for the "minkowski" metric, and
    `inverse_covariance` for "mahalanobis", which otherwise takes it from the points.
    """

    def __init__(
        self, points: Any, metric: str = "euclidean", *, p: float | None = None, inverse_covariance: Any = None
    ) -> None:
        self._start(points, column_names(points), metric, p, inverse_covariance)

    def _start(
        self, points: Any, names: list[str] | None, metric: str, p: float | None = None, inverse_covariance: Any = None
    ) -> None:
        self._metric, self._names = metric_named(metric, p), names
        self.row_names: np.ndarray | None = None  # by id, where a file named its rows
        self._sparse = is_sparse(points) and self._metric.has_sparse_form
        self._segments: list[Any] = []
        self._alive: np.ndarray | None = None
        matrix = self._checked(points, "points")
        if not matrix.shape[0]:
            raise NearkinError("the points are empty; an index needs at least one row")
        self._width = matrix.shape[1]
        self._metric = with_whitening(self._metric, matrix, inverse_covariance)
        self._append(self._metric.embed(matrix, "points"))

    @classmethod
    def from_file(cls, path: PathLike, metric: str = "euclidean", **options: Any) -> Self:
        """Index a file, or a folder of Parquet files, that may be larger than memory.

        The rows stay on disk, and a search reads only the few that it has to measure.
        """
        from nearkin.files.points import read_points

        points, columns, rows = read_points(Path(path))
        index = cls.__new__(cls)
        index._start(points, columns, metric, **options)
        index.row_names = rows
        return index

    @property
    def metric(self) -> str:
        return self._metric.name

    @property
    def width(self) -> int:
        """The number of columns."""
        return self._width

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

    def points(self, ids: Any = None) -> Any:
        """A copy of the points with these ids, or of all that have not been removed.

        Haversine points come back as unit vectors, and Mahalanobis points whitened.
        """
        ids = self.ids if ids is None else self._known(ids)
        if len(self._segments) == 1:
            return self._segments[0].points(ids)
        starts = np.cumsum([0, *map(len, self._segments)])
        owners = np.searchsorted(starts, ids.ravel(), "right") - 1
        parts = [part.points(ids.ravel()[owners == i] - starts[i]) for i, part in enumerate(self._segments)]
        places = owners.argsort(kind="stable").argsort()
        if self._sparse:
            return resolve("scipy.sparse:vstack")(parts, format="csr")[places]
        return np.concatenate(parts)[places.reshape(ids.shape)]

    def search(
        self, queries: Any, k: int = 10, *, allow: Any = None, exclude: Exclude | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the distances and ids of each query's k nearest points, as two (queries, k) arrays, nearest first.

        With `queries=None`, each point in `ids` is a query and is left out of its own answer. `allow` is a boolean
        mask over ids for all the queries, and `exclude` a rule for each. Fewer than k eligible points is an error.
        """
        request = self._request(queries, allow, exclude)
        eligible = self.next_id if request.allow is None else int(np.count_nonzero(request.allow))
        if request.own is not None and (request.allow is None or request.allow[request.own].any()):
            eligible -= 1
        check_k(k, eligible)
        distances, ids = self._nearest(request, int(k))
        if exclude is not None and (short := np.flatnonzero(ids[:, -1] < 0)).size:
            left = np.count_nonzero(ids[short[0]] >= 0)
            raise NearkinError(f"k is {k}, but the exclusion leaves query {short[0]} only {left} to choose from")
        return distances, ids

    def neighbours_of(self, ids: Any, k: int = 10) -> tuple[np.ndarray, np.ndarray]:
        """The rows of `search(None, k)` for these points alone."""
        ids = self._known(ids).ravel()
        check_k(k, len(self) - 1)
        return self._nearest(_Request(self.points(ids), self._alive, None, ids), int(k))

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
        lowest = -np.inf if self.metric == "inner_product" else 0
        if radii.dtype.kind not in "iuf" or radii.shape not in ((), (request.size,)) or not (radii >= lowest).all():
            raise NearkinError("the radius must be a number of 0 or more, or one such number for each query")
        request = request._replace(radii=np.broadcast_to(radii, request.size))

        def search(numbers: np.ndarray, k: int) -> tuple[np.ndarray, ...]:
            distances, ids = self._nearest(request.part(numbers), k)
            return distances, ids, ids >= 0

        return widen(search, request.size, _FIRST_GUESS_WITHIN, self.next_id)

    def neighbours_with_ties(
        self, queries: Any, k: float, *, weights: Any = None, allow: Any = None, exclude: Exclude | None = None
    ) -> Neighbours:
        """Each query's nearest points until their `weights` (1 each by default) reach k, and all tied with the last.

        A query with less than k in weight to choose from gets what there is.
        """
        request, enough, count = self._request(queries, allow, exclude), k * (1 - WEIGHT_TOLERANCE), self.next_id

        def search(numbers: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
            distances, ids = self._nearest(request.part(numbers), width)
            found = ids >= 0
            if weights is None:
                edges = distances[:, math.ceil(min(max(enough, 1), width)) - 1]
            else:
                short = (weights[ids[:, :-1]] * found[:, :-1]).cumsum(axis=1) < enough
                edges = distances[np.arange(len(ids)), short.sum(axis=1)]
            return distances, ids, found & (distances <= edges[:, None])

        return widen(search, request.size, int(min(k, count)) + 2, count)

    def add(self, points: Any) -> np.ndarray:
        """Add points and return their ids."""
        first, matrix = self.next_id, self._matching(points, "points")
        if matrix.shape[0]:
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
        name, (_, p), _, whitening = astuple(self._metric)
        return {
            "metric": {"name": name, "p": p if name == "minkowski" else None, "whitening": whitening},
            "names": self._names,
            "row_names": self.row_names,
            "width": self._width,
            "sparse": self._sparse,
            "alive": self._alive,
            "segments": [segment.state() for segment in self._segments],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        index, metric = cls.__new__(cls), state["metric"]
        index._metric = replace(metric_named(metric["name"], metric["p"]), whitening=metric["whitening"])
        index._names, index._width, index._sparse = state["names"], state["width"], state["sparse"]
        index.row_names = state["row_names"]
        index._alive = None if state["alive"] is None else state["alive"].copy()
        index._segments = [index._segment_kind.from_state(segment, index._metric) for segment in state["segments"]]
        (stored_width,) = {segment.width for segment in index._segments}
        width, whitening = index.width, metric["whitening"]
        require((width, stored_width) == (2, 3) if index.metric == "haversine" else width == stored_width)
        require(is_array(whitening, "f8", width + 1, width) if index.metric == "mahalanobis" else whitening is None)
        require(index._names is None or isinstance(index._names, list))
        require(index._alive is None or is_array(index._alive, bool, index.next_id))
        return index

    @property
    def _segment_kind(self) -> Any:
        return resolve("nearkin.search.sparse:SparseSegment") if self._sparse else Segment

    def _append(self, matrix: Any) -> None:
        """Join new points with the latest segments of their own size, so that a point is rebuilt log(n) times."""
        parts, kept, count = [matrix], list(self._segments), matrix.shape[0]
        if self.next_id + count > MOST_POINTS:
            raise NearkinError(f"an index holds at most {MOST_POINTS:,} points; shard them with nearkin.cluster")
        while kept and len(kept[-1]) <= 2 * sum(part.shape[0] for part in parts):
            parts.insert(0, kept.pop().points())
        segment = self._segment_kind.of(parts, self._metric)
        if self._alive is not None:
            self._alive = np.concatenate([self._alive, np.ones(count, bool)])
        if self.row_names is not None:
            self.row_names = np.concatenate([self.row_names, np.full(count, None)])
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

    def _checked(self, rows: Any, role: str, row_width: int | None = None) -> Any:
        metric = self._metric
        if self._sparse:
            return as_sparse(rows, role, metric.largest_value, row_width)
        return as_matrix(rows, role, row_width, metric.largest_value, metric.formula.code == MISSING, self._names)

    def _matching(self, rows: Any, role: str) -> Any:
        """Check rows against the points. A frame's columns are matched by name, and a flat array is one row."""
        if self._names and (names := column_names(rows)) and names != self._names:
            if missing := [name for name in self._names if name not in names]:
                raise NearkinError(f"the {role} have no column {missing[0]!r}")
            rows = rows[self._names]
        matrix = self._checked(rows, role, self.width)
        if matrix.shape[1] != self.width:
            raise NearkinError(f"the {role} have {matrix.shape[1]} columns, but the index has {self.width}")
        return self._metric.embed(matrix, role)

    def _request(self, queries: Any, allow: Any, exclude: Exclude | None) -> _Request:
        own = self.ids if queries is None else None
        if own is None:
            queries = self._matching(queries, "queries")
        elif self._alive is None and len(self._segments) == 1:
            queries = self._segments[0].points()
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
            if (len(exclude.tags), len(exclude.first)) != (self.next_id, queries.shape[0]):
                raise NearkinError(
                    f"the exclusion is for {len(exclude.tags)} points and {len(exclude.first)} queries, "
                    f"but there are {self.next_id} and {queries.shape[0]}"
                )
        return _Request(queries, allow, exclude, own)

    def _nearest(self, request: _Request, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Up to k points for each query; the places left hold id -1 at infinity."""
        answers, start = [], 0
        for segment in self._segments:
            answers.append(self._nearest_in(segment, start, request, k))
            start += len(segment)
        return merge(answers, k)

    def _nearest_in(self, segment: Any, start: int, request: _Request, k: int) -> tuple[np.ndarray, np.ndarray]:
        here = slice(start, start + len(segment))
        distances, ids, rules, allow, tags, twins = new_nearest(request.size, min(k, len(segment)))
        if request.own is not None:
            rules["own"] = request.own - start
        if request.radii is not None:
            rules["reach"] = request.radii
        if request.exclude is not None:
            rules["first"], rules["span"], tags = (
                request.exclude.first,
                request.exclude.span,
                request.exclude.tags[here],
            )
        chosen = None
        if request.allow is not None:
            allow = request.allow[here]
            if (count := np.count_nonzero(allow)) == 0:
                return np.full_like(distances, np.inf), np.full_like(ids, -1)
            # Passing over many points that do not count costs more than indexing the few that do.
            if distances.shape[1] <= count < len(segment) * min(0.25, request.size / _QUERIES_PER_BUILD):
                chosen = np.flatnonzero(allow)
                places = np.minimum(np.searchsorted(chosen, rules["own"]), count - 1)
                rules["own"] = np.where(chosen[places] == rules["own"], places, -1)
                segment = self._segment_kind.of([segment.points(chosen)], self._metric)
                allow, tags = NO_FLAGS, tags[chosen] if len(tags) else tags
        segment.search(request.queries, Nearest(distances, ids, rules, allow, tags, twins))
        if start or chosen is not None:
            ids = np.where(ids < 0, -1, start + (ids if chosen is None else chosen[ids]))
        return distances, ids
