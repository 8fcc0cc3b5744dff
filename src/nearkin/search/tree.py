"""The strategy for few dimensions, and the plain scan for the metrics that nothing faster serves."""

from functools import cached_property
from typing import Self

import numpy as np

from nearkin.files.model_file import aligned_empty, is_array
from nearkin.search.kernels.boxes import FAN, Boxes, route, walk
from nearkin.search.kernels.splitting import find_extremes, split, transpose_blocks
from nearkin.search.metrics import Metric
from nearkin.search.records import MISSING, Nearest, Rows, frozen
from nearkin.search.threads import run_parallel, slices, thread_count

_SMALLEST_PART = 1 << 14
# With this many queries, those that are near each other are answered together, while their leaves are in the cache.
_WORTH_SORTING = 2048
# Values compared in one call of the kernel: the most that keeps Ctrl-C prompt, and the least that repays a thread.
_MOST_WORK, _LEAST_WORK = 10**9, 3 * 10**5


class Tree:
    records, layout = (Boxes,), 1

    def __init__(self, metric: Metric, boxes: Boxes) -> None:
        self._metric, self._tree = metric, frozen(boxes)
        self.parts = (self._tree,)

    @classmethod
    def build(cls, points: np.ndarray, ids: np.ndarray, metric: Metric) -> Self:
        count, width = len(ids), points.shape[1]
        dtype = np.float32 if np.can_cast(points.dtype, np.float32) else np.float64
        columns, ids = aligned_empty((width, count + -count % FAN), dtype), ids.copy()

        def gather(part: slice) -> None:
            columns[:, part] = points[part if count == len(points) else ids[part]].T

        run_parallel(gather, slices(count, 1 + (1 << 16) // width, 1 + (1 << 16) // width))
        if metric.formula.code != MISSING:
            _order(columns, ids)
        columns[:, count:] = columns[:, count - 1, None]
        blocks, leaves = columns.reshape(-1, FAN), columns.reshape(-1, width, FAN)
        transpose_blocks(blocks, width, np.zeros(len(blocks), bool), np.empty(FAN, dtype))
        lows, highs = np.empty((2, len(leaves), width), dtype)
        find_extremes(blocks, lows.ravel(), highs.ravel())
        levels: list[np.ndarray] = []
        sizes = [count]
        while len(lows) > 1 or not levels:
            sizes.append(len(lows))
            padded = np.minimum(np.arange(len(lows) + -len(lows) % FAN), len(lows) - 1).reshape(-1, FAN)
            lows, highs = lows[padded], highs[padded]
            levels.append(np.stack([lows, highs], axis=1).swapaxes(2, 3))
            lows, highs = lows.min(axis=1), highs.max(axis=1)
        starts = np.cumsum([0, 0, *map(len, levels)])
        boxes = np.concatenate(levels, out=aligned_empty((starts[-1], 2, width, FAN), dtype))
        return cls(metric, Boxes(leaves, ids, boxes, starts[:-1], np.array(sizes)))

    def points(self, ids: np.ndarray) -> np.ndarray:
        leaves, lanes = np.divmod(self._places[ids], FAN)
        return self._tree.leaves[leaves, :, lanes]

    def search(self, points: Rows, queries: Rows, nearest: Nearest) -> None:
        tree, formula, width = self._tree, self._metric.formula, queries.width
        count, k = nearest.ids.shape
        order = np.arange(count)
        if count >= _WORTH_SORTING and len(tree.leaves) > FAN * FAN:
            homes = np.empty(count, np.int16)

            def place(part: slice) -> None:
                rows = queries._replace(content=queries.content[part])
                route(tree, formula, rows, homes[part], np.empty(width), np.empty(FAN, np.int64))

            run_parallel(place, slices(count, 1 << 18, _WORTH_SORTING))
            order = homes.argsort(kind="stable")

        def answer(part: slice) -> None:
            keys = np.empty((len(tree.sizes), FAN), np.int64)
            walk(tree, formula, queries, order[part], nearest, np.empty(width), np.empty(width), keys)

        work = min(tree.leaves.size, (k + FAN) * width << min(width, 30)) + 400 * k
        run_parallel(answer, slices(count, 1 + _MOST_WORK // (4 * work), 1 + _LEAST_WORK // work))

    def fits(self, count: int, width: int) -> bool:
        leaves, ids, boxes, starts, sizes = self._tree
        expected = [len(ids), -(-len(ids) // FAN)]
        while len(expected) < 3 or expected[-1] > 1:
            expected.append(-(-expected[-1] // FAN))
        return (
            leaves.dtype in (np.float32, np.float64)
            and is_array(leaves, leaves.dtype, expected[1], width, FAN)
            and is_array(boxes, leaves.dtype, sum(expected[2:]), 2, width, FAN)
            and is_array(ids, "i4", len(ids))
            and sizes.dtype == starts.dtype == np.int64
            and (sizes.tolist(), starts.tolist()) == (expected[:-1], np.cumsum([0, 0, *expected[2:-1]]).tolist())
            and 0 <= ids.min() <= ids.max() < count
        )

    @cached_property
    def _places(self) -> np.ndarray:
        places = np.empty_like(self._tree.ids)
        places[self._tree.ids] = np.arange(len(places))
        return places


def _order(columns: np.ndarray, ids: np.ndarray) -> None:
    """Cut level by level until each thread has parts of its own, and then those parts all the way."""

    def cut(part: tuple[int, int, int]) -> None:
        start, stop, smallest = part
        scratch, rows = np.empty(stop - start, columns.dtype), np.empty(stop - start + 2, np.uint32)
        split(columns, ids, start, stop, smallest, scratch, rows)

    size = max(FAN, 1 << (len(ids) - 1).bit_length())
    while size > FAN:
        last = size <= _SMALLEST_PART or len(ids) // size >= 4 * thread_count()
        smallest = FAN if last else size // 2
        run_parallel(cut, [(start, min(start + size, len(ids)), smallest) for start in range(0, len(ids), size)])
        size = smallest
