"""The true distance: the direct float64 formula, summed in the one order that every strategy shares."""

import math

import numpy as np

from nearkin.files.model_file import CHUNK_BYTES
from nearkin.search.kernels import terms
from nearkin.search.kernels.jit import helper, inline
from nearkin.search.kernels.sums import FLOATS, in_place, ordered, widen
from nearkin.search.kernels.vectors import (
    address_of,
    prefetch,
)
from nearkin.search.records import (
    ARC,
    AS_IS,
    CENTRED_UNIT,
    CHEBYSHEV,
    EUCLIDEAN,
    HALF_SQUARED,
    HAMMING,
    MANHATTAN,
    MINKOWSKI,
    MISSING,
    NEGATIVE_DOT,
    Formula,
    Rows,
)
from nearkin.search.summation import RESCALE, RIGHT_ANGLE, SMALLEST_SAFE_SUM

_values, _squares, _products = map(ordered, (terms.FIRST, terms.SQUARE_OF_FIRST, terms.PRODUCT))
_squared_gaps, _gaps, _largest_gap = map(ordered, (terms.SQUARED, terms.ABSOLUTE, terms.LARGEST))
_powered_gaps, _unequal = map(ordered, (terms.POWERED, terms.UNEQUAL))
_known, _known_squared_gaps = map(ordered, (terms.KNOWN, terms.SQUARED_IF_KNOWN))
_stored_squared_gaps = in_place(terms.SQUARED)


@inline
def _safe_gain(total: float) -> float:
    """The power of two by which to scale the terms so that a sum of squares neither overflows nor underflows."""
    if total < SMALLEST_SAFE_SUM:
        return RESCALE
    return 1 / RESCALE if total == np.inf else 1.0


@helper
def to_unit(row: np.ndarray) -> None:
    total = _squares(row, row, 1.0, 0.0)
    gain = _safe_gain(total)
    norm = np.sqrt(total if gain == 1 else _squares(row, row, gain, 0.0))
    for column in range(len(row)):
        row[column] = row[column] * gain / norm


@inline
def touch(rows: Rows, row: int) -> None:
    """Mark a row of a model file as one that an answer rests on, so that its checksum is checked."""
    if len(rows.touched):
        size = rows.content.shape[1]
        for chunk in range(row * size // CHUNK_BYTES, ((row + 1) * size - 1) // CHUNK_BYTES + 1):
            rows.touched[chunk] = True


@helper
def read_row(rows: Rows, row: int, coming: int, out: np.ndarray) -> None:
    """Write a stored row to `out`, in float64 and in the form that its metric compares. `coming` is prefetched."""
    touch(rows, row)
    widen(address_of(rows.content, row), address_of(rows.content, coming), rows.kind, address_of(out, 0), len(out))
    if rows.form == CENTRED_UNIT:
        for step in range(2):  # taking off the first value first makes a constant row exactly zero
            middle = _values(out, out, 1.0, 0.0) / len(out) if step else out[0]
            for column in range(len(out)):
                out[column] -= middle
    if rows.form != AS_IS:
        to_unit(out)


@inline
def prefetch_row(rows: Rows, row: int) -> None:
    start = address_of(rows.content, row)
    for offset in range(0, min(rows.content.shape[1], 1024), 64):
        prefetch(start + offset)


@inline
def distance(formula: Formula, left: np.ndarray, right: np.ndarray) -> float:
    """The distance between two rows from `read_row`."""
    if formula.code == EUCLIDEAN:
        total = _squared_gaps(left, right, 1.0, 0.0)
        if _safe_gain(total) == 1:
            return np.sqrt(total)
    return _any_distance(formula, left, right)


@inline
def distance_to(
    formula: Formula, query: np.ndarray, points: Rows, point: int, coming: int, scratch: np.ndarray
) -> float:
    """As `distance`, to a stored row. The commonest case is measured where it lies."""
    if formula.code == EUCLIDEAN and points.kind in FLOATS:
        touch(points, point)
        row, later = address_of(points.content, point), address_of(points.content, coming)
        total = _stored_squared_gaps(row, later, points.kind, address_of(query, 0), len(query))
        if _safe_gain(total) == 1:
            return np.sqrt(total)
    read_row(points, point, coming, scratch)
    return _any_distance(formula, query, scratch)


@helper
def _any_distance(formula: Formula, left: np.ndarray, right: np.ndarray) -> float:
    code, p = formula
    if code == NEGATIVE_DOT:
        return 0.0 - _products(left, right, 1.0, p)
    if code == MANHATTAN:
        return _gaps(left, right, 1.0, p)
    if code == CHEBYSHEV:
        return _largest_gap(left, right, 1.0, p)
    if code == HAMMING:
        return _unequal(left, right, 1.0, p) / len(left)
    if code == MINKOWSKI:
        total, gain = _powered_gaps(left, right, 1.0, p), 1.0
        if _safe_gain(total) != 1:
            gain = 1 / max(_largest_gap(left, right, 1.0, p), 2.0**-1020)
            total = _powered_gaps(left, right, gain, p)
        return total ** (1 / p) / gain
    if code == MISSING:
        known, total = _known(left, right, 1.0, p), _known_squared_gaps(left, right, 1.0, p)
        gain = _safe_gain(total * len(left))
        total = total if gain == 1 else _known_squared_gaps(left, right, gain, p)
        return np.sqrt(total * (len(left) / known)) / gain if known else np.inf
    total = _squared_gaps(left, right, 1.0, p)
    if code == HALF_SQUARED:
        return total / 2 if abs(total / 2 - 1) > RIGHT_ANGLE else 1.0
    gain = _safe_gain(total)
    length = np.sqrt(total if gain == 1 else _squared_gaps(left, right, gain, p)) / gain
    return 2 * math.asin(min(length / 2, 1.0)) if code == ARC else length


@inline
def score_of(formula: Formula, reach: float, width: int, zoom: float) -> float:
    """A score that no point within `reach` exceeds.

    A score is a formula's sum over rows scaled by `zoom`, before any root: it is cheaper, and ranks points alike.
    """
    code = formula.code
    if code in (EUCLIDEAN, MISSING):
        score = (reach * zoom) * (reach * zoom)
    elif code in (HALF_SQUARED, NEGATIVE_DOT):
        score = 2 * reach * zoom * zoom
    elif code == ARC:
        score = (2 * math.sin(reach / 2)) ** 2 if reach < np.pi else np.inf
    elif code == MINKOWSKI:
        score = reach**formula.p
    else:
        score = reach * width if code == HAMMING else reach * zoom
    return score + abs(score) * ((width + 1024) * max(formula.p, 2.0) * 2.0**-51) + SMALLEST_SAFE_SUM
