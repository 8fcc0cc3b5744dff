"""A second screen, in float32, which spares most survivors of the first the true distance. See docs/exactness.md."""

import numpy as np

from nearkin.search.kernels import terms
from nearkin.search.kernels.distances import touch
from nearkin.search.kernels.jit import inline, loose_helper
from nearkin.search.kernels.sums import FLOATS, ROUGH_LANES, in_place
from nearkin.search.kernels.vectors import address_of
from nearkin.search.records import EUCLIDEAN, NEGATIVE_DOT, UNIT, Rows

_NARROWEST = 48
# Squares within this factor of 1 neither overflow float32 nor lose anything that matters to underflow.
_RANGE = 2.0**100
_UNDERFLOW = 2.0**-60

_squared_gaps, _squares, _products = (
    in_place(term, rough=True) for term in (terms.SQUARED, terms.SQUARE_OF_FIRST, terms.PRODUCT)
)


@inline
def has_rough_form(code: int, points: Rows) -> bool:
    if code == EUCLIDEAN:  # rounding float64 rows could lose their differences
        return points.width >= _NARROWEST and points.kind == FLOATS[0]
    return points.width >= _NARROWEST and points.kind in FLOATS and (code == NEGATIVE_DOT or points.form == UNIT)


@loose_helper
def round_query(code: int, query: np.ndarray, out: np.ndarray) -> float:
    """Write the query in float32. Return how far that moved it or, for an inner product, its length."""
    total = 0.0
    for column in range(len(query)):
        out[column] = query[column]
        value = query[column] - np.float64(out[column]) if code == EUCLIDEAN else query[column]
        total += value * value
    return np.sqrt(total) if total < _RANGE else np.inf


@inline
def is_past(code: int, query: np.ndarray, size: float, points: Rows, point: int, coming: int, reach: float) -> bool:
    """Whether a point is surely farther than `reach`. `query` and `size` are from `round_query`."""
    touch(points, point)
    rows = address_of(points.content, point), address_of(points.content, coming), points.kind
    arguments, rounding = (*rows, address_of(query, 0), len(query)), (len(query) / ROUGH_LANES + 32) * 2.0**-22
    if code == EUCLIDEAN:
        return np.inf > np.sqrt(_squared_gaps(*arguments)) > (reach + size + _UNDERFLOW) * (1 + rounding)
    squares = _squares(*arguments)
    if not 1 / _RANGE < squares < _RANGE:
        return False
    if code == NEGATIVE_DOT:
        return -_products(*arguments) - rounding * size * np.sqrt(squares) - _UNDERFLOW > reach
    return 1 - _products(*arguments) / np.sqrt(squares) - rounding > reach
