"""Runs a batch of queries over the coded points, cell by cell."""

from typing import NamedTuple

import numpy as np

from nearkin.search.kernels.coding import NORM_MARGIN, POINT_LENGTH, WILD, Coder, Codes, Frame, centre_row, encode
from nearkin.search.kernels.collector import finish, first_permitted, take_first
from nearkin.search.kernels.distances import read_row, score_of
from nearkin.search.kernels.jit import helper, inline, int64, kernel, loose_helper
from nearkin.search.kernels.processors import PROCESSOR, RUN
from nearkin.search.kernels.shortlist import Shortlists, kth_threshold, sortable, tighten, verify
from nearkin.search.kernels.tile import (
    GAIN,
    LIMIT,
    MARGIN,
    NORM,
    ROWS,
    SLACK,
    STARTS,
    TILE,
    keep_least_uppers,
    minima,
    products,
    screening,
    within_limit,
)
from nearkin.search.kernels.vectors import address_of, trailing_zeros
from nearkin.search.records import MANHATTAN, NEGATIVE_DOT, Formula, Nearest, Rows
from nearkin.search.scratch import borrow

_QUERY_LEVELS, _POINT_OFFSET = PROCESSOR.query_levels, PROCESSOR.point_offset
_NARROW_SUMS = PROCESSOR.products.widen is not None
_QUERY_LENGTH = 32767 / POINT_LENGTH if _NARROW_SUMS else 2.0**20
_NORM_SPREAD = np.float32(4 * NORM_MARGIN)
# Every query passes over this many bytes of codes while they are in the second-level cache.
_SPAN_BYTES = 256 * 1024
# Covers all float64 rounding, here and in the true distance, for rows of up to 2**17 columns.
_ROUNDING = 2.0**-32
_GATHERED = 12
# A first threshold comes from this many tiles for each neighbour, up to a limit.
_LOOK, LONGEST_LOOK = 6, 512

_products_of_rows, _products_of_one = screening(products, ROWS), screening(products, 1)
_minima_of_rows, _minima_of_one = screening(minima, ROWS), screening(minima, 1)


class Found(NamedTuple):
    """Tiles that hold survivors."""

    tiles: np.ndarray
    rows: np.ndarray  # a bit for each query concerned
    bounds: np.ndarray  # (tiles, ROWS, 64)
    places: np.ndarray  # room to list the tiles that concern one query
    least: np.ndarray  # room for a bound in each lane


def new_found(k: int) -> Found:
    size = min(max(_GATHERED, _LOOK * k), LONGEST_LOOK)
    tiles, rows, places = np.empty((3, size), np.int64)
    bounds, least = borrow("found", ((size, ROWS, TILE), "f4"), ((TILE,), "f4"))
    return Found(tiles, rows, bounds, places, least)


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
        terms[LIMIT, row] = _limit(state.threshold, state.low)
    for row in range(active, min(active + ROWS, terms.shape[1])):
        terms[LIMIT, row] = np.nan  # no bound is within this
    return active


@helper
def _screen(
    codes: Codes,
    manhattan: bool,
    tile: int,
    stop: int,
    most: int,
    rows: int,
    queries: int,
    terms: int,
    stride: int,
    found: Found,
) -> tuple[int, int]:
    """Screen tiles until `found` holds the `most` with survivors. Return the next tile, and how many it holds.

    Gathering a few, with no branch on each, keeps the processor's pipeline full.
    """
    steps, count = codes.tiles.shape[1], int64(0)
    while tile < stop and count < most:
        points = address_of(codes.tiles, tile), address_of(codes.terms, tile)
        arguments = (*points, queries, terms, stride, steps, address_of(found.bounds, count))
        if manhattan:
            hits = _minima_of_one(*arguments) if rows == 1 else _minima_of_rows(*arguments)
        else:
            hits = _products_of_one(*arguments) if rows == 1 else _products_of_rows(*arguments)
        found.tiles[count], found.rows[count] = tile, hits
        count += hits != 0
        tile += 1
    return tile, count


@inline
def _first_threshold(
    codes: Codes, found: Found, count: int, row: int, margin: float, k: int, lists: Shortlists, slot: int
) -> None:
    """Set a threshold from the first `count` tiles found, which spares the shortlist most of its early entries.

    The least upper bound in each lane belongs to a different point, so the k-th least of those is a threshold.
    """
    state, blocks = lists.slots[slot], min(count, (3 * k) // (2 * TILE) + 1)
    for block in range(blocks):
        for lane in range(TILE):
            found.least[lane] = np.inf
        for place in range(block, count, blocks):
            bounds, terms = address_of(found.bounds[place], row), address_of(codes.terms, found.tiles[place])
            keep_least_uppers(bounds, terms, -2 * margin, _NORM_SPREAD, address_of(found.least, 0))
        high, uppers = state.high, lists.upper[slot, block * TILE :]
        for lane in range(TILE):
            uppers[lane] = sortable(found.least[lane] + high)
    state.threshold = kth_threshold(lists.upper[slot], blocks * TILE, k, state.threshold)
    state.review_at = 2 * k + 8


@inline
def _shortlist(
    codes: Codes,
    tile: int,
    bounds: np.ndarray,
    survivors: int,
    margin: float,
    lists: Shortlists,
    slot: int,
    nearest: Nearest,
    query: int,
    ruled: bool,
) -> None:
    """Add a tile's survivors to a query's shortlist."""
    state, terms = lists.slots[slot], codes.terms[tile]
    while survivors:
        lane = np.uint64(trailing_zeros(survivors))
        survivors &= survivors - 1
        point = int64(codes.ids[tile, lane])
        point = first_permitted(nearest, query, point) if ruled else point
        if point < 0:
            continue
        bound, entry = np.float64(bounds[lane]), np.uint64(state.count)
        spread = _NORM_SPREAD * abs(terms[NORM, lane]) - np.float32(2) * margin * terms[SLACK, lane]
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
        read_row(queries, batch[slot], batch[min(slot + 2, len(batch) - 1)], lists.vectors[slot])
        lists.slots[slot].count = lists.slots[slot].review_at = 0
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
            active += (homes[batch[slot]] == cell) == (visit < cells)
        active = _enter(frame, cell, codes.radii[cell], lists, coder, slots[:active], terms)
        looking = visit < cells and not ruled and nearest.queries[batch[0]].reach == np.inf
        start, end = codes.starts[cell], codes.starts[cell + 1]
        while start < end and active:
            most = len(found.tiles) if looking else _GATHERED
            stop, first = min(start + (most if looking else span), end), 0
            while first < active:
                rows = min(ROWS, active - first) if active - first > 2 else 1
                tile, group = start, (address_of(coder.codes, first), address_of(terms[0], first), terms.strides[0])
                while tile < stop:
                    tile, count = _screen(codes, manhattan, tile, stop, most, rows, *group, found)
                    for row in range(first, first + rows):
                        slot, margin = slots[row], terms[MARGIN, row]
                        state, query = lists.slots[slot], batch[slot]
                        if looking:
                            _first_threshold(codes, found, count, row - first, margin, k, lists, slot)
                        limit, hits = _limit(state.threshold, state.low), int64(0)
                        for place in range(count):
                            found.places[hits] = place
                            hits += (found.rows[place] >> (row - first)) & 1
                        for place in found.places[:hits]:
                            bounds, at = found.bounds[place, row - first], found.tiles[place]
                            survivors = within_limit(address_of(bounds, 0), limit)
                            _shortlist(codes, at, bounds, survivors, margin, lists, slot, nearest, query, ruled)
                            if state.count >= state.review_at:
                                tighten(lists, slot, k)
                                if state.count > crowded:
                                    verify(lists, slot, k, crowded // 2, points, formula, frame.zoom, nearest, query)
                                limit = _limit(state.threshold, state.low)
                        terms[LIMIT, row] = limit
                first += rows
            start, looking = stop, False
    for slot in range(len(batch)):
        tighten(lists, slot, k)
        verify(lists, slot, k, int64(0), points, formula, frame.zoom, nearest, batch[slot])
        finish(nearest, batch[slot])
