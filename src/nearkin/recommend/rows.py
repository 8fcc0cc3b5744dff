"""A sparse matrix as three arrays, which kernels and model files take as they are and which need no SciPy to read."""

from typing import NamedTuple

import numpy as np

from nearkin.search.ragged import spans


class Rows(NamedTuple):
    """Row i has `values` in the columns `ids`, at `offsets[i]:offsets[i + 1]`."""

    offsets: np.ndarray  # int64
    ids: np.ndarray  # int32
    values: np.ndarray

    @property
    def height(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def owners(self) -> np.ndarray:
        """The row that each entry is in."""
        return np.arange(self.height, dtype=np.int32).repeat(self.sizes)

    def fits(self, height: int, width: int) -> bool:
        """Whether these are the arrays of a matrix of this shape."""
        if (self.offsets.dtype, self.ids.dtype, self.offsets.shape) != (np.int64, np.int32, (height + 1,)):
            return False
        whole = self.offsets[0] == 0 and self.ids.shape == self.values.shape == (self.offsets[-1],)
        return bool(whole and (self.sizes >= 0).all() and (self.ids.view(np.uint32) < width).all())

    def holding(self, values: np.ndarray) -> "Rows":
        """The same places with other values, in the precision that the kernels use."""
        return Rows(self.offsets, self.ids, values.astype(np.float32))

    def where(self, kept: np.ndarray) -> "Rows":
        if kept.all():
            return self
        places = np.flatnonzero(kept)
        return Rows(np.searchsorted(places, self.offsets), self.ids[places], self.values[places])

    def take(self, rows: np.ndarray) -> "Rows":
        """The given rows. One that does not exist, such as -1, is empty."""
        if len(rows) == 1 and 0 <= (row := rows[0]) < self.height:  # as for one user's list
            start, end = self.offsets[row : row + 2].tolist()
            return Rows(np.array([0, end - start], np.int64), self.ids[start:end].copy(), self.values[start:end].copy())
        real = (rows >= 0) & (rows < self.height)
        starts = self.offsets[rows * real]
        sizes = self.offsets[(rows + 1) * real] - starts
        places = spans(starts, sizes)
        return Rows(offsets_of(sizes), self.ids[places], self.values[places])

    def find(self, rows: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """The place of each (row, id), or -1. Each row's ids must rise."""
        # The last key is past every other, so that each search lands somewhere.
        keys = np.append(self.owners.astype(np.int64) << 32 | self.ids, self.height << 32)
        wanted = rows.astype(np.int64) << 32 | ids
        places = np.searchsorted(keys, wanted)
        return np.where(keys[places] == wanted, places, -1)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Each row's sum, given a value for each entry."""
        return np.bincount(self.owners, values, self.height)

    def transposed(self, width: int) -> "Rows":
        """The columns as rows, each with its ids in rising order."""
        from scipy.sparse import csr_array

        offsets = self.offsets.astype(np.int32) if len(self.ids) < 2**31 else self.offsets
        columns = csr_array((self.values, self.ids, offsets), (self.height, width)).tocsc()
        return Rows(columns.indptr.astype(np.int64), columns.indices.astype(np.int32, copy=False), columns.data)


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=offsets[1:])
    return offsets


def stacked(parts: list[Rows]) -> Rows:
    """The rows of one part after another."""
    if not parts:
        return from_padded(np.zeros((0, 0), int), np.zeros((0, 0)))
    if len(parts) == 1:
        return parts[0]
    sizes, ids, values = zip(*((part.sizes, part.ids, part.values) for part in parts), strict=True)
    return Rows(offsets_of(np.concatenate(sizes)), np.concatenate(ids), np.concatenate(values))


def from_padded(ids: np.ndarray, values: np.ndarray) -> Rows:
    """From two arrays of one shape, in which id -1 marks a place that is not used."""
    used = ids >= 0
    return Rows(offsets_of(used.sum(axis=1)), ids[used].astype(np.int32), values[used])


def largest(scores: np.ndarray, n: int) -> np.ndarray:
    """The places of the n highest scores above minus infinity: highest first, and equal ones by place."""
    edge = np.partition(scores, -n)[-n] if n < len(scores) else -np.inf
    places = np.flatnonzero((scores >= edge) & (scores > -np.inf))
    return places[np.argsort(-scores[places], kind="stable")[:n]]
