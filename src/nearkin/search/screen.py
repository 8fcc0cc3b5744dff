"""The strategy for many dimensions: rule points out with 8-bit codes, then measure the few that are left."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from nearkin.files.model_file import aligned_empty, is_array
from nearkin.search.framing import choose_frame
from nearkin.search.kernels.coding import Codes, Frame, code_points, new_coder, step_count
from nearkin.search.kernels.gathering import LONGEST_LOOK, new_found
from nearkin.search.kernels.shortlist import capacity, new_shortlists
from nearkin.search.kernels.sweep import sweep
from nearkin.search.kernels.tile import ROWS, TILE, new_query_terms
from nearkin.search.metrics import Metric, metric_named
from nearkin.search.records import AS_IS, Nearest, Rows, as_rows, frozen, new_nearest
from nearkin.search.scratch import kept
from nearkin.search.threads import run_parallel, slices

_LARGEST_BATCH = 504
_BUFFER_BYTES = 12 << 20  # for each thread
# Byte products in one call of the kernel: the most that keeps Ctrl-C prompt, and the least that repays a thread.
_MOST_WORK, _LEAST_WORK = 5 * 10**10, 2 * 10**7
_WORK_PER_NEIGHBOUR = 40_000
_ROUTED_AT_ONCE = 1 << 16
_FEW_TILES = 32


class Screen:
    records, layout = (Frame, Codes), 2

    def __init__(self, metric: Metric, frame: Frame, codes: Codes) -> None:
        self.parts = frozen(frame), frozen(codes)
        self._router = _Router(frame)

    @classmethod
    def build(cls, points: np.ndarray, ids: np.ndarray, metric: Metric, simple: bool = False) -> Self:
        """Code the rows of `points` that are numbered in `ids`."""
        frame = frozen(choose_frame(points, ids, metric, simple))
        rows, cells = as_rows(points, metric.form), len(frame.centres)
        members = [ids]
        if cells > 1:
            homes = _Router(frame).homes(rows)[ids]
            sizes = np.bincount(homes, minlength=cells)
            members = np.split(ids[np.argsort(homes, kind="stable")], np.cumsum(sizes)[:-1])
        starts = np.cumsum([0] + [-(-len(cell) // TILE) for cell in members])
        tiles = int(starts[-1])
        codes = Codes(
            aligned_empty((tiles, step_count(rows.width, len(frame.axes)), TILE), np.uint32),
            aligned_empty((tiles, 3, TILE), np.float32),
            np.full((tiles, TILE), -1, np.int32),
            starts,
            np.zeros(cells),
        )
        for start, cell in zip(starts, members, strict=False):
            codes.ids[start:].reshape(-1)[: len(cell)] = cell
            _spread_the_first(codes.ids[start : start + len(cell) // TILE])

        def fill(part: slice) -> np.ndarray:
            coder, own = new_coder(TILE, rows.width, len(frame.axes)), codes._replace(radii=np.zeros(cells))
            words, row = coder.codes.view(np.uint32), np.empty(rows.width)
            code_points(rows, frame, own, part.start, part.stop, coder, words, row)
            return own.radii

        radii = run_parallel(fill, slices(tiles, 1 + (1 << 18) // rows.width, 1 + (1 << 11) // rows.width))
        return cls(metric, frame, codes._replace(radii=np.max(radii, axis=0)))

    def search(self, points: Rows, queries: Rows, nearest: Nearest) -> None:
        count, k = nearest.ids.shape
        frame, codes = self.parts
        homes = self._router.homes(queries)
        order = homes.argsort(kind="stable")

        def answer(part: slice) -> None:
            scratch = _scratch(part.stop - part.start, k, points.width, len(frame.axes))
            sweep(points, frame, codes, queries, order[part], homes, nearest, *scratch)

        work = codes.tiles.nbytes + 2 * codes.terms.nbytes + (_WORK_PER_NEIGHBOUR + 40 * points.width) * k
        room = max(1, _BUFFER_BYTES // (20 * capacity(k) + 13 * points.width))
        most = min(_LARGEST_BATCH, max(8 * ROWS, _MOST_WORK // work), room)
        multiple = ROWS if min(count, most) > 4 * ROWS else 1
        run_parallel(answer, slices(count, most, 1 + _LEAST_WORK // work, multiple))

    def fits(self, count: int, width: int) -> bool:
        frame, codes = self.parts
        cells, tiles, axes = len(frame.centres), len(codes.tiles), len(frame.axes)
        return (
            is_array(frame.centres, "f8", cells, width)
            and is_array(frame.axes, "f4", axes, width if axes else 0, TILE)
            and list(map(type, frame[2:])) == [float, float, int]
            and is_array(codes.tiles, "u4", tiles, step_count(width, axes), TILE)
            and is_array(codes.terms, "f4", tiles, 3, TILE)
            and is_array(codes.ids, "i4", tiles, TILE)
            and is_array(codes.starts, "i8", cells + 1)
            and is_array(codes.radii, "f8", cells)
            and 0 < cells < 2**15
            and bool((np.diff(codes.starts, prepend=0, append=tiles) >= 0).all() and codes.ids.max() < count)
        )


@kept
def _scratch(rows: int, k: int, width: int, axes: int) -> tuple[Any, ...]:
    coder, steps = new_coder(rows, width, axes), step_count(width, axes)
    terms = new_query_terms(len(coder.codes), steps)
    return new_shortlists(rows, k, width), coder, np.empty(rows, np.int64), terms, new_found(k, steps)


def _spread_the_first(tiles: np.ndarray) -> None:
    """Move tiles from all over to the front, where first thresholds are taken, in case the points are sorted."""
    if len(tiles) > _FEW_TILES:
        count = min(LONGEST_LOOK, len(tiles) // 2)
        chosen = np.random.default_rng(0).choice(len(tiles), count, replace=False)
        tiles[:] = tiles[np.concatenate([chosen, np.delete(np.arange(len(tiles)), chosen)])]


class _Router:
    """Finds the cell whose centre is nearest to each row, by screening the centres."""

    def __init__(self, frame: Frame) -> None:
        self._centres = frame.centres

    @cached_property
    def _screen(self) -> Screen:
        ids = np.arange(len(self._centres), dtype=np.int32)
        return Screen.build(self._centres, ids, metric_named("euclidean"), simple=True)

    def homes(self, rows: Rows) -> np.ndarray:
        homes = np.zeros(len(rows.content), np.int16)
        for start in range(0, len(homes) if len(self._centres) > 1 else 0, _ROUTED_AT_ONCE):
            part = slice(start, start + _ROUTED_AT_ONCE)
            nearest = new_nearest(len(homes[part]), 1)
            self._screen.search(as_rows(self._centres, AS_IS), rows._replace(content=rows.content[part]), nearest)
            homes[part] = np.maximum(nearest.ids[:, 0], 0)  # a row with no direction is near no centre
        return homes
