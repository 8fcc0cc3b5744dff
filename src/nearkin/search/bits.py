"""The strategy for Jaccard distances, and for Hamming distances between rows of 0 and 1."""

from typing import Self

import numpy as np

from nearkin.files.model_file import aligned_empty, is_array
from nearkin.search.kernels.popcount import PackedBits, sweep_bits
from nearkin.search.kernels.tile import NORM, ROWS, SCALE, SLACK, TILE, new_query_terms
from nearkin.search.matrices import is_binary
from nearkin.search.metrics import Metric
from nearkin.search.records import JACCARD, Nearest, Rows, frozen
from nearkin.search.threads import run_parallel, slices
from nearkin.search.tree import Tree

_LARGEST_BATCH = 504
_MOST_WORK, _LEAST_WORK = 3 * 10**10, 10**7


class Bits:
    records, layout = (PackedBits,), 1

    def __init__(self, metric: Metric, bits: PackedBits) -> None:
        self._metric, self._bits = metric, frozen(bits)
        self.parts = (self._bits,)
        self._scan: Tree | None = None

    @classmethod
    def build(cls, points: np.ndarray, ids: np.ndarray, metric: Metric) -> Self:
        words, ones = _packed(points if len(ids) == len(points) else points[ids], TILE)
        tiles = aligned_empty((len(words) // TILE, words.shape[1], TILE), np.uint32)
        tiles[:] = words.reshape(len(tiles), TILE, -1).swapaxes(1, 2)
        terms = aligned_empty((len(tiles), 3, TILE), np.float32)
        terms[:, SCALE], terms[:, SLACK], terms[:, NORM] = 1, ones.reshape(-1, TILE), 0
        return cls(
            metric, PackedBits(tiles, terms, np.pad(ids, (0, -len(ids) % TILE), constant_values=-1).reshape(-1, TILE))
        )

    def search(self, points: Rows, queries: Rows, nearest: Nearest) -> None:
        jaccard, matrix = self._metric.formula.code == JACCARD, queries.matrix
        if not jaccard and not is_binary(matrix):
            ids = self._bits.ids[self._bits.ids >= 0]
            self._scan = self._scan or Tree.build(points.matrix, ids, self._metric)
            points.touched[:] = True
            self._scan.search(points, queries, nearest)
            return

        def answer(part: slice) -> None:
            words, ones = _packed(matrix[part], ROWS)
            terms, bounds = new_query_terms(*words.shape), aligned_empty((ROWS, TILE), np.float32)
            count = part.stop - part.start
            sweep_bits(self._bits, queries.width, jaccard, words, ones[:count], part.start, nearest, terms, bounds)

        work = self._bits.tiles.nbytes + self._bits.terms.nbytes
        most = min(_LARGEST_BATCH, ROWS + _MOST_WORK // work)
        run_parallel(answer, slices(len(matrix), most, ROWS + _LEAST_WORK // work, ROWS))

    def fits(self, count: int, width: int) -> bool:
        tiles, terms, ids = self._bits
        shaped = is_array(tiles, "u4", len(ids), -(-width // 32), TILE) and is_array(terms, "f4", len(ids), 3, TILE)
        return shaped and is_array(ids, "i4", len(ids), TILE) and ids.max() < count


def _packed(rows: np.ndarray, multiple: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows' non-zero values as bits in 32-bit words, and their counts, with empty rows added to a multiple."""
    packed = np.packbits(rows if rows.dtype.kind in "iu" else rows != 0, axis=1)
    words = np.zeros((len(rows) + -len(rows) % multiple, -(-packed.shape[1] // 4)), np.uint32)
    words.view(np.uint8)[: len(rows), : packed.shape[1]] = packed
    return words, np.bitwise_count(words).sum(axis=1, dtype=np.int64)
