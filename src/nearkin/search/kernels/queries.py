"""Codes a batch of queries against a cell, and works out their terms for the tile."""

import numpy as np

from nearkin.search.kernels.coding import POINT_LENGTH, WILD, Coder, Frame, centre_row, encode
from nearkin.search.kernels.jit import helper, inline, int64, loose_helper
from nearkin.search.kernels.processors import PROCESSOR, RUN
from nearkin.search.kernels.shortlist import Shortlists
from nearkin.search.kernels.tile import (
    GAIN,
    LIMIT,
    MARGIN,
    ROWS,
    STARTS,
)
from nearkin.search.records import MANHATTAN, NEGATIVE_DOT

_QUERY_LEVELS, _POINT_OFFSET = PROCESSOR.query_levels, PROCESSOR.point_offset
_NARROW_SUMS = PROCESSOR.products.widen is not None
_QUERY_LENGTH = 32767 / POINT_LENGTH if _NARROW_SUMS else 2.0**20
# Covers all float64 rounding, here and in the true distance, for rows of up to 2**17 columns.
_ROUNDING = 2.0**-32


@inline
def limit_of(threshold: float, low: float) -> float:
    """What a tile's bounds are compared with, raised enough to survive rounding to float32."""
    limit = threshold - low
    return limit + abs(limit) * 2.0**-22 + 2.0**-120


@loose_helper
def _offset_of(query: np.ndarray, centre: np.ndarray, zoom: float) -> tuple[float, float]:
    """The part of an inner product's score that comes from the centre, and the size of its terms."""
    total = size = 0.0
    for column in range(len(query)):
        total += query[column] * centre[column]
        size += abs(query[column] * centre[column]) + 2.0**-1000
    return _zoomed_twice(-total, zoom), _zoomed_twice(size, zoom)


@helper
def _zoomed_twice(value: float, zoom: float) -> float:
    return 2 * value * zoom * zoom


@inline
def _cancel_offsets(codes: np.ndarray, total: int, terms: np.ndarray, row: int) -> None:
    """Begin a query's sums at minus what the points' offset will add to them. 16-bit sums may wrap on the way."""
    if not _NARROW_SUMS:
        terms[STARTS, row] = np.int32(-_POINT_OFFSET * total).view(np.float32)
        return
    for run in range(len(terms) - STARTS):
        part, first, second = codes[4 * RUN * run : 4 * RUN * (run + 1)], 0, 0
        for column in range(0, len(part), 4):
            first += part[column] + part[column + 1]
            second += part[column + 2] + part[column + 3]
        halves = (-_POINT_OFFSET * first) & 0xFFFF | (-_POINT_OFFSET * second) << 16
        terms[STARTS + run, row] = np.int32(halves).view(np.float32)


@helper
def enter_cell(
    frame: Frame, cell: int, radius: float, lists: Shortlists, coder: Coder, slots: np.ndarray, terms: np.ndarray
) -> int:
    """Code the queries in `slots` against a cell, dropping those that it is too far from. Return how many stay."""
    centre, by_dot = frame.centres[cell], frame.formula == NEGATIVE_DOT
    active = int64(0)
    for slot in slots:
        norm = centre_row(lists.vectors[slot], centre, not by_dot, frame.zoom, coder.centred[active])
        gap = np.sqrt(norm) * (1 - _ROUNDING) - radius * (1 + _ROUNDING) - 2.0**-55
        if (
            len(frame.centres) == 1
            or by_dot
            or not (norm < WILD and gap > 0 and gap * gap > lists.slots[slot].threshold)
        ):
            slots[active], coder.norms[active] = slot, norm
            active += 1
    encode(frame, coder, active, int64(_QUERY_LEVELS), _QUERY_LENGTH)
    for row in range(active):
        state, own, doubt = lists.slots[slots[row]], coder.norms[row], coder.norms[row] * _ROUNDING
        terms[GAIN, row], terms[MARGIN, row] = -2 * coder.scales[row], -2 * coder.slacks[row]
        if frame.formula == MANHATTAN:
            offset = (128 - _POINT_OFFSET) * coder.codes.shape[1] - 128 * len(centre)  # padding bytes are 0
            own, doubt, terms[MARGIN, row] = coder.totals[row] + coder.excesses[row] - 2 * offset, coder.slacks[row], -1
            for run in range(STARTS, len(terms)):
                terms[run, row] = 0
        else:
            _cancel_offsets(coder.codes[row], int64(coder.totals[row]), terms, row)
        if by_dot:
            own, size = _offset_of(lists.vectors[slots[row]], centre, frame.zoom)
            doubt = size * _ROUNDING
        tame = coder.norms[row] < WILD and doubt < np.inf
        state.low, state.high = (own - doubt, own + doubt) if tame else (-np.inf, np.inf)
        terms[LIMIT, row] = limit_of(state.threshold, state.low)
    for row in range(active, min(active + ROWS, terms.shape[1])):
        terms[LIMIT, row] = np.nan  # no bound is within this
    return active
