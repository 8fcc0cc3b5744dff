"""Runs a batch of queries over the coded points, cell by cell."""

from typing import NamedTuple

import numpy as np

from nearkin.files.model_file import aligned_empty
from nearkin.search.kernels.coding import NORM_MARGIN, WILD, Coder, Codes, Frame, centre_row, encode
from nearkin.search.kernels.collector import finish, first_permitted, take_first
from nearkin.search.kernels.distances import read_row, score_of
from nearkin.search.kernels.jit import helper, inline, int64, kernel, loose_helper
from nearkin.search.kernels.processors import PROCESSOR
from nearkin.search.kernels.shortlist import Shortlists, kth_threshold, sortable, tighten, verify
from nearkin.search.kernels.tile import (
    GAIN,
    LIMIT,
    MARGIN,
    NORM,
    OFFSET,
    ROWS,
    SLACK,
    TILE,
    minima,
    products,
    screening,
    within_limit,
)
from nearkin.search.kernels.vectors import address_of, trailing_zeros
from nearkin.search.records import MANHATTAN, NEGATIVE_DOT, Formula, Nearest, Rows

_QUERY_LEVELS, _POINT_OFFSET = PROCESSOR.query_levels, PROCESSOR.point_offset
# Every query passes over this many bytes of codes while they are in the second-level cache.
_SPAN_BYTES = 256 * 1024
# Covers all float64 rounding, here and in the true distance, for rows of up to 2**17 columns.
_ROUNDING = 2.0**-32
# Steps of the tile that are worth spending, for each neighbour, on a first threshold.
_LOOK = 220
_GATHERED = 12

_products_of_rows, _products_of_one = screening(products, ROWS), screening(products, 1)
_minima_of_rows, _minima_of_one = screening(minima, ROWS), screening(minima, 1)


class Found(NamedTuple):
    """Tiles that hold survivors."""

    tiles: np.ndarray
    rows: np.ndarray  # a bit for each query concerned
    bounds: np.ndarray  # (tiles, ROWS, 64)


def new_found() -> Found:
    tiles, rows = np.empty((2, _GATHERED), np.int64)
    return Found(tiles, rows, aligned_empty((_GATHERED, ROWS, TILE), np.float32))


@inline
def _limit(threshold: float, low: float) -> float:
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


@helper
def _enter(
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
    encode(frame, coder, active, int64(_QUERY_LEVELS))
    for row in range(active):
        state, total = lists.slots[slots[row]], int64(coder.totals[row])
        own, doubt = coder.norms[row], coder.norms[row] * _ROUNDING
        terms[row, GAIN], terms[row, MARGIN] = -2 * coder.scales[row], -2 * coder.slacks[row]
        offset = -_POINT_OFFSET * total
        if by_dot:
            own, size = _offset_of(lists.vectors[slots[row]], centre, frame.zoom)
            doubt = size * _ROUNDING
        elif frame.formula == MANHATTAN:
            own, doubt, terms[row, MARGIN] = total + coder.excesses[row], coder.slacks[row], -1
            offset = (128 - _POINT_OFFSET) * coder.codes.shape[1] - 128 * len(centre)  # padding bytes are 0
        tame = coder.norms[row] < WILD and doubt < np.inf
        state.low, state.high = (own - doubt, own + doubt) if tame else (-np.inf, np.inf)
        terms[row, LIMIT] = _limit(state.threshold, state.low)
        terms[row, OFFSET] = np.int32(offset).view(np.float32)
    for row in range(active, min(active + ROWS, len(terms))):
        terms[row, LIMIT] = np.nan  # no bound is within this
    return active


@helper
def _screen(
    codes: Codes, manhattan: bool, tile: int, stop: int, rows: int, queries: int, terms: int, found: Found
) -> tuple[int, int]:
    """Screen tiles until `found` is full of those with survivors. Return the next tile, and how many it holds.

    Gathering a few, with no branch on each, keeps the processor's pipeline full.
    """
    steps, count = codes.tiles.shape[1], int64(0)
    while tile < stop and count < len(found.tiles):
        bounds = address_of(found.bounds, count)
        arguments = address_of(codes.tiles, tile), address_of(codes.terms, tile), queries, terms, steps, bounds
        if manhattan:
            hits = _minima_of_one(*arguments) if rows == 1 else _minima_of_rows(*arguments)
        else:
            hits = _products_of_one(*arguments) if rows == 1 else _products_of_rows(*arguments)
        found.tiles[count], found.rows[count] = tile, hits
        count += hits != 0
        tile += 1
    return tile, count


@inline
def _spread(terms: np.ndarray, lane: int, margin: float) -> float:
    """How far a point's upper bound lies above its lower one."""
    return np.float32(4 * NORM_MARGIN) * abs(terms[NORM, lane]) - np.float32(2) * margin * terms[SLACK, lane]


@helper
def _first_thresholds(
    codes: Codes,
    manhattan: bool,
    cell: int,
    k: int,
    lists: Shortlists,
    coder: Coder,
    slots: np.ndarray,
    terms: np.ndarray,
    found: Found,
) -> None:
    """Set thresholds from a look at some of a cell's tiles, which spares the shortlists most of their early entries.

    The least upper bound in each lane belongs to a different point, so the k-th least of those is a threshold.
    """
    blocks, tiles = (3 * k) // (2 * TILE) + 1, codes.starts[cell + 1] - codes.starts[cell]
    each = min(tiles, tiles // 5 + 8 * blocks, _LOOK * k // (codes.tiles.shape[1] + 3) + 2 * blocks) // blocks
    for first in range(0, len(slots) if each else 0, ROWS):
        rows = min(ROWS, len(slots) - first)
        addresses = address_of(coder.codes, first), address_of(terms, first)
        for block in range(blocks):
            bounds, least = found.bounds[0], found.bounds[1]
            least[:] = np.inf
            for look in range(block, each * blocks, blocks):  # spread out, in case the points are sorted
                tile = codes.starts[cell] + look * tiles // (each * blocks)
                _screen(codes, manhattan, tile, tile + 1, rows, addresses[0], addresses[1], found)
                for row in range(rows):
                    margin, lower, lowest = terms[first + row, MARGIN], bounds[row], least[row]
                    for lane in range(len(lower)):
                        upper = lower[lane] + _spread(codes.terms[tile], lane, margin)
                        lowest[lane] = upper if upper < lowest[lane] else lowest[lane]
            for row in range(rows):
                slot = slots[first + row]
                high, uppers = lists.slots[slot].high, lists.upper[slot, block * TILE :]
                for lane in range(TILE):
                    uppers[lane] = sortable(least[row, lane] + high)
        for row in range(first, first + rows):
            state = lists.slots[slots[row]]
            state.threshold = kth_threshold(lists.upper[slots[row]], blocks * TILE, k, state.threshold)
            state.review_at, terms[row, LIMIT] = 2 * k + 8, _limit(state.threshold, state.low)


@inline
def _shortlist(
    codes: Codes,
    tile: int,
    bounds: np.ndarray,
    terms: np.ndarray,
    lists: Shortlists,
    slot: int,
    nearest: Nearest,
    query: int,
    ruled: bool,
) -> None:
    """Add a tile's survivors to a query's shortlist."""
    state = lists.slots[slot]
    survivors = within_limit(address_of(bounds, 0), terms[LIMIT])
    while survivors:
        lane = np.uint64(trailing_zeros(survivors))
        survivors &= survivors - 1
        point = int64(codes.ids[tile, lane])
        point = first_permitted(nearest, query, point) if ruled else point
        if point < 0:
            continue
        bound, entry = np.float64(bounds[lane]), np.uint64(state.count)
        spread = _spread(codes.terms[tile], int64(lane), terms[MARGIN])
        lists.lower[slot, entry] = bound + state.low
        lists.upper[slot, entry] = sortable(bound + spread + state.high if bound > -np.inf else np.inf)
        lists.ids[slot, entry] = point
        state.count += 1


@kernel
def sweep(
    points: Rows,
    frame: Frame,
    codes: Codes,
    queries: Rows,
    batch: np.ndarray,
    homes: np.ndarray,
    nearest: Nearest,
    lists: Shortlists,
    coder: Coder,
    slots: np.ndarray,
    terms: np.ndarray,
    found: Found,
) -> None:
    """Answer the queries numbered in `batch`. Each visits its home cell first, which makes most others too far."""
    k, cells = nearest.ids.shape[1], len(codes.radii)
    formula, manhattan = Formula(frame.formula, 2.0), frame.formula == MANHATTAN
    crowded = lists.ids.shape[1] * 3 // 4
    span = max(1, _SPAN_BYTES // (codes.tiles.strides[0] + codes.terms.strides[0]))
    for slot in range(len(batch)):
        read_row(queries, batch[slot], lists.vectors[slot])
        lists.slots[slot].threshold = score_of(formula, nearest.queries[batch[slot]].reach, points.width, frame.zoom)
        if np.isnan(lists.vectors[slot, 0]):  # it has no direction, so every point is at 1
            take_first(nearest, batch[slot], len(points.content), 1.0)
            lists.slots[slot].threshold = -np.inf
    ruled = len(nearest.allow) + len(nearest.tags) > 0
    for number in batch:  # a query's own point stays on its shortlist, and takes up one place there
        k = max(k, nearest.ids.shape[1] + (nearest.queries[number].own >= 0))
    for visit in range(2 * cells):
        cell, active = visit % cells, 0
        for slot in range(len(batch)):
            slots[active] = slot
            active += (homes[slot] == cell) == (visit < cells)
        active = _enter(frame, cell, codes.radii[cell], lists, coder, slots[:active], terms)
        if visit < cells and active and not ruled and nearest.queries[batch[0]].reach == np.inf:
            _first_thresholds(codes, manhattan, cell, k, lists, coder, slots[:active], terms, found)
        for start in range(codes.starts[cell], codes.starts[cell + 1], span):
            stop, first = min(start + span, codes.starts[cell + 1]), 0
            while first < active:
                rows = ROWS if active - first > 2 else 1
                tile, addresses = start, (address_of(coder.codes, first), address_of(terms, first))
                while tile < stop:
                    tile, count = _screen(codes, manhattan, tile, stop, rows, addresses[0], addresses[1], found)
                    for place in range(count):
                        hits, bounds = found.rows[place], found.bounds[place]
                        while hits:
                            row = first + trailing_zeros(hits)
                            hits &= hits - 1
                            slot, own = slots[row], bounds[row - first]
                            state, query = lists.slots[slot], batch[slot]
                            _shortlist(codes, found.tiles[place], own, terms[row], lists, slot, nearest, query, ruled)
                            if state.count >= state.review_at:
                                tighten(lists, slot, k)
                                if state.count > crowded:
                                    verify(lists, slot, k, crowded // 2, points, formula, frame.zoom, nearest, query)
                                terms[row, LIMIT] = _limit(state.threshold, state.low)
                first += rows
    for slot in range(len(batch)):
        tighten(lists, slot, k)
        verify(lists, slot, k, int64(0), points, formula, frame.zoom, nearest, batch[slot])
        finish(nearest, batch[slot])
