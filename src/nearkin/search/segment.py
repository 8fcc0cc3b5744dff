"""A run of dense points that never changes, and the choice of how to search it."""

import math
import sys
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from nearkin.files.model_file import Deferred, State, is_array, require, understanding
from nearkin.lazy import resolve
from nearkin.search import records
from nearkin.search.direct import Direct
from nearkin.search.matrices import is_binary, owned
from nearkin.search.metrics import Metric
from nearkin.search.records import Nearest, Rows, as_rows
from nearkin.search.twins import distinct_rows

# Work is counted in NumPy's nanoseconds, roughly.
_WORK_OF_LOADING = 3 * 10**8
_WORK_OF_A_CALL = 5 * 10**4
# Above this many values a segment is prepared at once, and saved prepared, so that no search has to wait.
_LARGE = 1 << 20
# Up to this many values, measuring them all costs less than coding a query for the screen.
_FEW_VALUES = 1200
_STRATEGIES = {
    "screen": "nearkin.search.screen:Screen",
    "tree": "nearkin.search.tree:Tree",
    "bits": "nearkin.search.bits:Bits",
}


class Strategy(Protocol):
    records: ClassVar[tuple[type, ...]]  # the types of `parts`
    layout: ClassVar[int]  # raised when `parts` change meaning; those saved under another are built again
    parts: tuple[Any, ...]  # named tuples from which, with the metric, the strategy can be made again

    def search(self, points: Rows, queries: Rows, nearest: Nearest) -> None: ...

    def fits(self, count: int, width: int) -> bool:
        """Whether the kernels, which check no bounds, would stay within these parts and the points."""


class _Prepared(NamedTuple):
    name: str
    strategy: Strategy
    twins: np.ndarray


class Segment:
    _work_in_numpy = 0

    def __init__(self, stored: Deferred, metric: Metric, saved: State | None = None) -> None:
        self._stored, self._metric, self._saved = stored, metric, saved
        self._count, self.width = saved["shape"] if saved else stored.array.shape

    def __len__(self) -> int:
        return self._count

    def __reduce__(self) -> Any:
        return Segment.from_state, (self.state(), self._metric)

    @classmethod
    def of(cls, matrices: list[np.ndarray], metric: Metric) -> Self:
        """A segment that no later change to the matrices can reach."""
        points = np.concatenate(matrices) if len(matrices) > 1 else matrices[0]
        segment, in_leaves = cls(Deferred(points), metric), False
        if segment._is_large:
            name, _, twins = segment._prepared
            in_leaves = name == "tree" and not len(twins) and points.dtype != np.int64  # exactly, and every one
        segment._stored = Deferred(np.empty((0, segment.width), points.dtype) if in_leaves else owned(points))
        return segment

    def points(self, ids: np.ndarray | None = None) -> np.ndarray:
        """Some of the points, or all. The result may be the segment's own array."""
        stored = self._stored
        if len(stored.array):
            return stored.check() if ids is None else stored.rows(ids)
        tree: Any = self._prepared.strategy
        found = tree.points(np.arange(len(self)) if ids is None else ids)
        return np.ascontiguousarray(found, stored.array.dtype)

    def search(self, queries: np.ndarray, nearest: Nearest) -> None:
        if self._suits_numpy(*nearest.ids.shape):
            self._direct.search(queries, nearest)
            return
        _, strategy, twins = self._prepared
        stored, form = self._stored, self._metric.form
        points = as_rows(stored.array, form, stored.new_marks())
        strategy.search(points, as_rows(queries, form), nearest._replace(twins=twins))
        stored.check(points.touched)

    def state(self) -> State:
        if not self._is_large:
            return {"points": self._stored, "saved": None}
        name, strategy, twins = self._prepared
        parts = [
            [Deferred(field) if isinstance(field, np.ndarray) else field for field in part] for part in strategy.parts
        ]
        saved = {"shape": [len(self), self.width], "strategy": name, "layout": strategy.layout}
        return {"points": self._stored, "saved": saved | {"parts": parts, "twins": Deferred(twins)}}

    @classmethod
    def from_state(cls, state: State, metric: Metric) -> Self:
        segment, points = cls(state["points"], metric, state["saved"]), state["points"].array
        strategy = state["saved"] and state["saved"]["strategy"]
        require(points.dtype in records.STORED_TYPES and points.shape[1] == segment.width > 0 and len(segment) > 0)
        require(state["saved"] is None or strategy in _STRATEGIES)
        require(len(points) in (len(segment), 0 if strategy == "tree" else -1))
        return segment

    @property
    def _is_large(self) -> bool:
        return self._saved is not None or len(self) * (self.width + 8) > _LARGE

    def _suits_numpy(self, queries: int, k: int) -> bool:
        """NumPy is used until it has cost the process as much as loading the kernels would."""
        if "_prepared" in vars(self) or self._is_large or not self._metric.has_numpy_form:
            return False
        per_pair = 2 * self.width if self._metric.formula.code == records.MANHATTAN else self.width // 8
        work = queries * (len(self) * (per_pair + 8) + k * (8 * self.width + 100)) + 2 * len(self) * self.width
        if "nearkin.search.kernels.jit" not in sys.modules:
            Segment._work_in_numpy += work + _WORK_OF_A_CALL
            return Segment._work_in_numpy < _WORK_OF_LOADING
        return work <= _WORK_OF_A_CALL and "_direct" not in vars(self)  # a second call suggests many more

    @cached_property
    def _direct(self) -> Direct:
        return Direct(self._metric, self.points())

    @cached_property
    def _prepared(self) -> _Prepared:
        vars(self).pop("_direct", None)
        saved = self._saved
        if saved and saved.get("layout", 1) == (kind := resolve(_STRATEGIES[saved["strategy"]])).layout:
            with understanding(self._stored.path):
                parts = (
                    record(*(field.check() if isinstance(field, Deferred) else field for field in part))
                    for record, part in zip(kind.records, saved["parts"], strict=True)
                )
                strategy, twins = kind(self._metric, *parts), saved["twins"].check().copy()
                onward = (twins == -1) | ((twins > np.arange(len(twins))) & (twins < len(self)))
                require(strategy.fits(len(self), self.width) and onward.all())
                require(is_array(twins, "i4", 0) or is_array(twins, "i4", len(self)))
            return _Prepared(saved["strategy"], strategy, twins)
        with understanding(self._stored.path):
            require(len(self._stored.array) == len(self))
        points = self.points()
        ids, twins = distinct_rows(points)
        name = choose_strategy(points, len(ids), self._metric)
        return _Prepared(name, resolve(_STRATEGIES[name]).build(points, ids, self._metric), twins)


def choose_strategy(points: np.ndarray, distinct: int, metric: Metric) -> str:
    code, width = metric.formula.code, points.shape[1]
    if code == records.JACCARD or (code == records.HAMMING and is_binary(points)):
        return "bits"
    if code in (records.HALF_SQUARED, records.NEGATIVE_DOT):
        return "screen"
    if code in (records.EUCLIDEAN, records.MANHATTAN):
        widest = max(6, math.log2(distinct) - 8.5, _FEW_VALUES / distinct)
        return "tree" if width <= widest else "screen"
    return "tree"
