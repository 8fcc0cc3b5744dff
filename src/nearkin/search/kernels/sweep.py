"""Runs a batch of queries over the coded points, cell by cell."""

import numpy as np

from nearkin.search.kernels.coding import Coder, Codes, Frame
from nearkin.search.kernels.collector import finish, take_first
from nearkin.search.kernels.distances import read_row, score_of
from nearkin.search.kernels.gathering import GATHERED, Found, add_survivors, gather, list_places, set_first_threshold
from nearkin.search.kernels.jit import inline, kernel
from nearkin.search.kernels.queries import enter_cell, limit_of
from nearkin.search.kernels.shortlist import Shortlists, tighten, verify
from nearkin.search.kernels.tile import (
    LIMIT,
    MARGIN,
    ROWS,
    within_limit,
)
from nearkin.search.kernels.vectors import address_of
from nearkin.search.records import MANHATTAN, Formula, Nearest, Rows

# Every query passes over this many bytes of codes while they are in the second-level cache.
_SPAN_BYTES = 256 * 1024
# Each run of rows costs a pass over the shortlists, which takes as long as reading this many bytes for each entry.
_SHARED_BYTES, _BYTES_WORTH_A_RUN = 4 << 20, 96


@inline
def _begin(points: Rows, frame: Frame, queries: Rows, batch: np.ndarray, nearest: Nearest, lists: Shortlists) -> int:
    """Read the queries and empty their shortlists. Return how many points a threshold must let through."""
    formula, k = Formula(frame.formula, 2.0), nearest.ids.shape[1]
    for slot, query in enumerate(batch):
        state, rules = lists.slots[slot], nearest.queries[query]
        read_row(queries, query, batch[min(slot + 2, len(batch) - 1)], lists.vectors[slot])
        state.count = state.review_at = 0
        state.threshold = score_of(formula, rules.reach, points.width, frame.zoom)
        if np.isnan(lists.vectors[slot, 0]):  # it has no direction, so every point is at 1
            take_first(nearest, query, len(points.content), 1.0)
            state.threshold = -np.inf
        k = max(k, nearest.ids.shape[1] + (rules.own >= 0))  # a query's own point stays on its shortlist
    return k


@inline
def _end(points: Rows, frame: Frame, batch: np.ndarray, k: int, nearest: Nearest, lists: Shortlists) -> None:
    """Measure all that is left. Where the queries share many rows, each run of rows serves them all from the cache."""
    formula, count = Formula(frame.formula, 2.0), len(points.content)
    run, most_runs = max(1, _SHARED_BYTES // points.content.shape[1]), points.content.shape[1] // _BYTES_WORTH_A_RUN
    run = run if 2 * k * len(batch) > count and count < most_runs * run else count
    for sure in (True, False):
        for below in range(run, count + run, run):
            for slot, query in enumerate(batch):
                if below == run:
                    tighten(lists, slot, k)
                verify(lists, slot, sure, below, points, formula, frame.zoom, nearest, query)
    for query in batch:
        finish(nearest, query)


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
    k, cells = _begin(points, frame, queries, batch, nearest, lists), len(codes.radii)
    formula, manhattan = Formula(frame.formula, 2.0), frame.formula == MANHATTAN
    ruled, crowded = len(nearest.allow) + len(nearest.tags) > 0, lists.ids.shape[1] * 3 // 4
    span = max(1, _SPAN_BYTES // (codes.tiles.strides[0] + codes.terms.strides[0]))

    def take(row: int, own: int, count: int, looking: bool) -> None:
        """Shortlist what was found for the query in a row of the terms, which is row `own` of the tile."""
        slot, margin = slots[row], terms[MARGIN, row]
        state, query = lists.slots[slot], batch[slot]
        if looking:
            set_first_threshold(codes, found, count, own, margin, k, lists, slot)
        limit = limit_of(state.threshold, state.low)
        for place in found.places[: list_places(found, count, own)]:
            bounds = found.bounds[place, own]
            survivors = within_limit(address_of(bounds, 0), limit)
            add_survivors(codes, found.tiles[place], bounds, survivors, margin, lists, slot, nearest, query, ruled)
            if state.count >= state.review_at:
                tighten(lists, slot, k)
                sure = True
                while state.count > (crowded if sure else crowded // 2):
                    verify(lists, slot, sure, len(points.content), points, formula, frame.zoom, nearest, query)
                    tighten(lists, slot, k)
                    sure = False
                limit = limit_of(state.threshold, state.low)
        terms[LIMIT, row] = limit

    for visit in range(2 * cells):
        cell, active = visit % cells, 0
        for slot in range(len(batch)):
            slots[active] = slot
            active += (homes[batch[slot]] == cell) == (visit < cells)
        active = enter_cell(frame, cell, codes.radii[cell], lists, coder, slots[:active], terms)
        looking = visit < cells and not ruled and nearest.queries[batch[0]].reach == np.inf
        start, end = codes.starts[cell], codes.starts[cell + 1]
        while start < end and active:
            most = len(found.tiles) if looking else GATHERED
            stop, first = min(start + (most if looking else span), end), 0
            while first < active:
                rows = min(ROWS, active - first) if active - first > 2 else 1
                tile, group = start, (address_of(coder.codes, first), address_of(terms[0], first), terms.strides[0])
                while tile < stop:
                    tile, count = gather(codes, manhattan, tile, stop, most, rows, *group, found)
                    for own in range(rows):
                        take(first + own, own, count, looking)
                first += rows
            start, looking = stop, False
    _end(points, frame, batch, k, nearest, lists)
