"""Turns what a caller passes into a checked matrix that the kernels can read."""

import math
from functools import cache
from typing import Any

import numpy as np

from nearkin.errors import NearkinError, RowError
from nearkin.search.records import STORED_TYPES
from nearkin.search.threads import run_parallel, slices

MOST_POINTS = 2**31 - 1024
WIDEST_SPARSE = 1 << 28
# Sparse rows are made dense, up to this many values, for a metric that has no sparse form.
_MOST_MADE_DENSE = 1 << 30
_FEW_VALUES, _VALUES_AT_ONCE = 1 << 13, 1 << 17


def column_names(rows: Any) -> list[str] | None:
    names = getattr(rows, "columns", None)
    return None if names is None or not all(isinstance(name, str) for name in names) else list(names)


def is_sparse(rows: Any) -> bool:
    return hasattr(rows, "tocsr")


def is_binary(matrix: np.ndarray) -> bool:
    if matrix.dtype.kind == "u":
        return matrix.max(initial=0) <= 1
    return all(((part == 0) | (part == 1)).all() for part in np.array_split(matrix, 1 + matrix.size // _VALUES_AT_ONCE))


def as_sparse(rows: Any, role: str, largest: float, row_width: int | None = None) -> Any:
    """A new CSR array of finite numbers, with sorted columns and no stored zeros."""
    from scipy.sparse import csr_array

    if not is_sparse(rows):
        rows = as_matrix(rows, role, row_width=row_width, largest=largest)
    elif rows.dtype.kind not in "biuf":
        raise NearkinError(f"the {role} must be real numbers, not {rows.dtype}")
    elif rows.ndim == 1:
        rows = rows.reshape(1, -1)
    if not 0 < rows.shape[1] <= WIDEST_SPARSE:
        raise NearkinError(f"the {role} have {rows.shape[1]:,} columns; sparse rows may have 1 to {WIDEST_SPARSE:,}")
    matrix = csr_array(rows, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if (unusable := np.flatnonzero(~(np.abs(matrix.data, dtype=np.float64) < largest))).size:
        row = np.searchsorted(matrix.indptr, unusable[0], "right") - 1
        raise _unusable(row, role, matrix.data[unusable[0]], matrix.indices[unusable[0]], largest)
    return matrix


def as_matrix(
    rows: Any,
    role: str,
    row_width: int | None = None,
    largest: float = 1e300,
    allow_nan: bool = False,
    names: list[str] | None = None,
) -> np.ndarray:
    """A C-ordered matrix of finite numbers.

    It is a view wherever it shares memory with `rows`. A flat array of `row_width` numbers is taken as one row.
    `names` are the columns', for an error.
    """
    matrix = _numbers(rows, role, row_width)
    dtype = _storable(matrix.dtype)
    reusable = dtype == matrix.dtype and matrix.flags.c_contiguous
    result = matrix.view() if reusable else np.empty(matrix.shape, dtype)
    if reusable and matrix.size < _FEW_VALUES and (dtype.kind != "f" or float(np.vdot(matrix, matrix)) < largest):
        return result  # one product costs less than the checks below, and fails wherever they would

    def take(part: slice) -> None:
        if not reusable:
            result[part] = matrix[part]
        block = result[part]
        if dtype.kind == "f" and not -largest < float(block.min()) <= float(block.max()) < largest:
            sizes = np.abs(block, dtype=np.float64)
            for row, column in np.argwhere(sizes >= largest if allow_nan else ~(sizes < largest))[:1]:
                known = column_names(rows) or names or []
                name = repr(known[column]) if len(known) == matrix.shape[1] else column
                raise _unusable(part.start + row, role, block[row, column], name, largest)

    run_parallel(take, _blocks(matrix))
    return result


def owned(matrix: np.ndarray) -> np.ndarray:
    """A copy of a result of `as_matrix`, unless it is one already or lies in a read-only memory map."""
    source: Any = matrix
    while source is not None and not isinstance(source, np.memmap):
        source = getattr(source, "base", None)
    if matrix.flags.owndata or (source is not None and source.mode == "r"):
        return matrix
    copy = np.empty_like(matrix)
    run_parallel(lambda part: np.copyto(copy[part], matrix[part]), _blocks(matrix))
    return copy


def _blocks(matrix: np.ndarray) -> list[slice]:
    step = 1 + _VALUES_AT_ONCE // matrix.shape[1]
    return slices(len(matrix), step, step)


def _numbers(rows: Any, role: str, row_width: int | None) -> np.ndarray:
    if is_sparse(rows):
        if math.prod(rows.shape) > _MOST_MADE_DENSE:
            raise NearkinError(f"the sparse {role} are too large to make dense, which this index needs them to be")
        rows = rows.toarray()
    try:
        matrix = np.asarray(rows)
        if matrix.dtype.kind == "O":
            matrix = matrix.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise NearkinError(f"the {role} must be rows of numbers, all of one length: {error}") from None
    if matrix.dtype.kind not in "biuf":
        raise NearkinError(f"the {role} must be real numbers, not {matrix.dtype}")
    if matrix.shape == (row_width,):
        return matrix[None]
    if matrix.ndim != 2 or not matrix.shape[1]:
        if not matrix.size:
            raise NearkinError(f"the {role} are empty")
        raise NearkinError(f"the {role} must be a matrix with a row for each, but their shape is {matrix.shape}")
    return matrix


@cache
def _storable(dtype: np.dtype) -> np.dtype:
    """The smallest stored type that holds every value of `dtype`, or else float64."""
    fitting = (stored for stored in STORED_TYPES if np.can_cast(dtype, stored))
    return min(fitting, key=lambda stored: (stored.itemsize, stored.kind != dtype.kind), default=np.dtype("f8"))


def _unusable(row: Any, role: str, value: float, column: Any, largest: float) -> RowError:
    spelt = f"{value:g}, which is past the limit of {largest:g},"
    spelt = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else spelt
    return RowError(row, f"of the {role} holds {spelt} in column {column}; fill it in or drop the row")
