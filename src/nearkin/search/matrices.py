"""Turns what a caller passes into a checked matrix that the kernels can read."""

from typing import Any

import numpy as np

from nearkin.errors import NearkinError, RowError
from nearkin.search.records import STORED_TYPES
from nearkin.search.threads import run_parallel, slices

# Past this a distance could overflow float64.
LARGEST_VALUE = 1e300
_VALUES_AT_ONCE = 1 << 17


def column_names(rows: Any) -> list[str] | None:
    names = getattr(rows, "columns", None)
    return None if names is None or not all(isinstance(name, str) for name in names) else list(names)


def as_matrix(rows: Any, role: str, own: bool = False, row_width: int | None = None) -> np.ndarray:
    """A C-ordered matrix of finite numbers.

    With `own`, no later change to `rows` can reach it. A flat array of `row_width` numbers is taken as one row.
    """
    matrix = _numbers(rows, role, row_width)
    dtype = matrix.dtype if matrix.dtype in STORED_TYPES else _storable(matrix.dtype)
    unchanging = isinstance(rows, np.memmap) and rows.mode == "r"
    reusable = (unchanging or not own) and dtype == matrix.dtype and matrix.flags.c_contiguous
    result = matrix if reusable else np.empty(matrix.shape, dtype)

    def take(part: slice) -> None:
        if not reusable:
            result[part] = matrix[part]
        block = result[part]
        if dtype.kind == "f" and not -LARGEST_VALUE < float(block.min()) <= float(block.max()) < LARGEST_VALUE:
            row, column = np.argwhere(~(np.abs(block, dtype=np.float64) < LARGEST_VALUE))[0]
            name = repr(names[column]) if (names := column_names(rows)) else column
            problem = f"of the {role} holds {_spelt(block[row, column])} in column {name}; fill it in or drop the row"
            raise RowError(part.start + row, problem)

    step = 1 + _VALUES_AT_ONCE // matrix.shape[1]
    run_parallel(take, slices(len(matrix), step, step))
    return result


def _numbers(rows: Any, role: str, row_width: int | None) -> np.ndarray:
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


def _storable(dtype: np.dtype) -> np.dtype:
    """The smallest stored type that holds every value of `dtype`, or else float64."""
    fitting = (stored for stored in STORED_TYPES if np.can_cast(dtype, stored))
    return min(fitting, key=lambda stored: (stored.itemsize, stored.kind != dtype.kind), default=np.dtype("f8"))


def _spelt(value: float) -> str:
    if np.isnan(value):
        return "NaN"
    return "infinity" if np.isinf(value) else f"{value:g}, which is past the limit of {LARGEST_VALUE:g},"
