"""Turns the errors that earlier forecasts really made into quantiles for the next ones."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearkin.forecast.recipe import squeeze, unsqueeze
from nearkin.forecast.smoothing import Chain
from nearkin.forecast.walk import Estimates

WINDOW = 250
# With fewer independent errors than this, a lean to one side is more likely chance than skew.
_ENOUGH_FOR_SKEW = 100
_LATELY_RATE, _LATELY_PRIOR = 0.04, 4
_HEADROOM = 2
_QUERIES_AT_ONCE = 4096


class Record(NamedTuple):
    """Forecasts of one band whose outcomes came in, by row."""

    rows: np.ndarray
    estimates: Estimates
    actual: np.ndarray


def predictions(estimates: Estimates) -> np.ndarray:
    return _values(estimates, 0) * (1 - estimates.closed)


def quantiles(record: Record, estimates: Estimates, origins: np.ndarray, band: int, levels: list[float]) -> np.ndarray:
    """As (levels, queries), each from the last errors that were known at its origin."""
    past = record.estimates
    shut = (record.actual == 0) & (past.zero_is_closed == 1)
    misses = np.where(shut, np.nan, squeeze(record.actual, past.scales) - past.centres)
    errors = misses / past.spreads
    lately = _lately(record.rows, errors, band)
    errors /= lately(record.rows + 1 - band)
    spreads, misses = estimates.spreads * lately(origins), np.append(np.abs(misses), np.nan)
    errors, shut, foreseen = np.append(errors, np.nan), np.append(shut, False), np.append(past.closed, -1)
    result = np.empty((len(levels), len(origins)))
    for start in range(0, len(origins), _QUERIES_AT_ONCE):
        here = slice(start, start + _QUERIES_AT_ONCE)
        windows = np.maximum(np.searchsorted(record.rows, origins[here])[:, None] - np.arange(1, WINDOW + 1), -1)
        ordered, counts = _sorted_errors(errors[windows], band)
        # After a nearly flat stretch, a surprise can be any number of spreads wide.
        widest = _HEADROOM * np.fmax.reduce(misses[windows], axis=1)
        # How often a day was closed when the forecast said what it says now.
        alike = foreseen[windows] == estimates.closed[here, None]
        chance = ((shut[windows] & alike).sum(axis=1) + estimates.closed[here]) / (alike.sum(axis=1) + 1)
        for number, level in enumerate(levels):
            if_open = (level - chance) / np.maximum(1 - chance, 1e-9)
            offsets = np.fmax(np.fmin(_quantile(ordered, counts, if_open) * spreads[here], widest), -widest)
            result[number, here] = _values(estimates[here], offsets) * (if_open > 0)
    return result


def _values(estimates: Estimates, offsets: np.ndarray | float) -> np.ndarray:
    return np.maximum(unsqueeze(estimates.centres + offsets, estimates.scales), estimates.floors)


def _lately(rows: np.ndarray, errors: np.ndarray, band: int) -> Callable[[np.ndarray], np.ndarray]:
    """The recent size of the errors at an origin, about 1 in usual times. Calm and rough spells both last."""
    chain = Chain(np.zeros(len(errors)), np.isfinite(errors))
    sizes = 1 + chain.means(np.minimum(np.abs(errors), 8) - 1, _LATELY_RATE / band, _LATELY_PRIOR * band)
    return lambda origins: sizes[np.searchsorted(rows[chain.rows], origins) - 1]


def _sorted_errors(errors: np.ndarray, band: int) -> tuple[np.ndarray, np.ndarray]:
    few = np.isfinite(errors).sum(axis=1, keepdims=True) < _ENOUGH_FOR_SKEW * band
    ordered = np.sort(np.hstack([errors, np.where(few, -errors, np.nan)]), axis=1)
    counts = np.isfinite(ordered).sum(axis=1)
    ordered[counts == 0, :2], counts[counts == 0] = (-3, 3), 2  # no error has come in yet
    return ordered, counts


def _quantile(ordered: np.ndarray, counts: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """A new error falls below the i-th of n with a chance of i / (n + 1)."""
    places, queries = np.clip(levels * (counts + 1) - 1, 0, counts - 1), np.arange(len(counts))
    below, above = (ordered[queries, side(places).astype(np.int64)] for side in (np.floor, np.ceil))
    return below + (above - below) * (places % 1)
