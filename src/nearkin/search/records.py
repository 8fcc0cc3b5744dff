"""What the Python half of the search hands to the kernels. Nothing here needs Numba."""

from typing import Any, NamedTuple

import numpy as np

# One compiled kernel reads all of these, so a new dtype costs neither a conversion nor a compilation.
STORED_TYPES = tuple(map(np.dtype, ("f4", "f8", "u1", "i1", "u2", "i2", "u4", "i4", "i8")))
_KINDS = {dtype: kind for kind, dtype in enumerate(STORED_TYPES)}

# What is done to a row, in float64, before a formula sees it. A row that has no direction becomes NaN.
AS_IS, UNIT, CENTRED_UNIT = range(3)
# The formulas.
EUCLIDEAN, HALF_SQUARED, NEGATIVE_DOT, MANHATTAN, CHEBYSHEV, MINKOWSKI, ARC, HAMMING, JACCARD, MISSING = range(10)

NO_IDS = np.empty(0, np.int32)
NO_TAGS = np.empty(0, np.int64)
NO_FLAGS = np.empty(0, bool)


class Formula(NamedTuple):
    code: int
    p: float = 2.0  # Minkowski's power


class Rows(NamedTuple):
    """A matrix of any stored type, seen as bytes."""

    content: np.ndarray
    kind: int
    width: int
    form: int
    touched: np.ndarray  # if not empty, a flag for each chunk of a model file, set when the chunk is read

    @property
    def matrix(self) -> np.ndarray:
        return self.content.view(STORED_TYPES[self.kind])


def as_rows(matrix: np.ndarray, form: int, touched: np.ndarray = NO_FLAGS) -> Rows:
    return Rows(read_only(matrix.view(np.uint8)), _KINDS[matrix.dtype], matrix.shape[1], form, touched)


def read_only(array: np.ndarray) -> np.ndarray:
    """To Numba a read-only array is another type, so every input is made one, and memory maps compile nothing new."""
    view = array.view()
    view.setflags(write=False)
    return view


def frozen(record: Any) -> Any:
    """A named tuple with its arrays made read-only."""
    return type(record)(*(read_only(field) if isinstance(field, np.ndarray) else field for field in record))


# A query may not take the point `own`, nor a point whose tag lies in [first, first + span), modulo 2**64.
QUERY = np.dtype([("reach", "f8"), ("count", "i8"), ("own", "i8"), ("first", "i8"), ("span", "u8")])
_UNRULED = np.array([(np.inf, 0, -1, 0, 0)], QUERY)


class Nearest(NamedTuple):
    """The best points so far for each query, and the rules about which points count."""

    distances: np.ndarray  # (queries, k)
    ids: np.ndarray  # (queries, k)
    queries: np.ndarray  # of QUERY; `reach` starts as the radius and falls to the k-th distance
    allow: np.ndarray  # a flag for each point, or empty
    tags: np.ndarray  # a tag for each point, or empty
    twins: np.ndarray  # for each point the next identical one or -1; or empty


def new_nearest(count: int, k: int) -> Nearest:
    """Room for the k nearest to `count` queries, at any distance, with every point permitted."""
    queries = _UNRULED.repeat(count)
    return Nearest(np.empty((count, k)), np.empty((count, k), np.int64), queries, NO_FLAGS, NO_TAGS, NO_IDS)
