"""Screens a run of tiles for a few queries, and moves the survivors to their shortlists."""

from typing import NamedTuple

import numpy as np

from nearkin.search.kernels.coding import NORM_MARGIN, Codes
from nearkin.search.kernels.collector import first_permitted
from nearkin.search.kernels.jit import helper, inline, int64
from nearkin.search.kernels.shortlist import Shortlists, kth_threshold, sortable
from nearkin.search.kernels.tile import (
    NORM,
    ROWS,
    SLACK,
    STEP_BYTES,
    TILE,
    keep_least_uppers,
    minima,
    products,
    screening,
)
from nearkin.search.kernels.vectors import address_of, trailing_zeros
from nearkin.search.records import Nearest
from nearkin.search.scratch import borrow

GATHERED = 12
# A first threshold comes from this many tiles for each neighbour, as far as their bounds and codes stay in the cache.
_LOOK, LONGEST_LOOK, _LOOK_BYTES = 6, 512, 2 << 20
_NORM_SPREAD = np.float32(4 * NORM_MARGIN)

_products_of_rows, _products_of_one = screening(products, ROWS), screening(products, 1)
_minima_of_rows, _minima_of_one = screening(minima, ROWS), screening(minima, 1)


class Found(NamedTuple):
    """Tiles that hold survivors."""

    tiles: np.ndarray
    rows: np.ndarray  # a bit for each query concerned
    bounds: np.ndarray  # (tiles, ROWS, 64)
    places: np.ndarray  # room to list the tiles that concern one query
    least: np.ndarray  # room for a bound in each lane


def new_found(k: int, steps: int) -> Found:
    size = min(max(GATHERED, k // 8, min(_LOOK * k, _LOOK_BYTES // (steps * STEP_BYTES))), LONGEST_LOOK)
    tiles, rows, places = np.empty((3, size), np.int64)
    bounds, least = borrow("found", ((size, ROWS, TILE), "f4"), ((TILE,), "f4"))
    return Found(tiles, rows, bounds, places, least)


@helper
def gather(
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
def set_first_threshold(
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
def list_places(found: Found, count: int, row: int) -> int:
    """List which of the first `count` tiles found hold survivors for the query in this row, and return how many."""
    hits = int64(0)
    for place in range(count):
        found.places[hits] = place
        hits += (found.rows[place] >> row) & 1
    return hits


@inline
def add_survivors(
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
