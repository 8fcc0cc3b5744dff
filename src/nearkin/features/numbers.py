"""The numbers in a table: its numeric columns, the parts of its dates, and a flag for each column with gaps."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nearkin.features.column import BOOLEAN, DATE, NUMBER, Column
from nearkin.files.soundness import is_table

# What a number is made of: the cell itself, whether it is missing, or a date's place in a cycle of so many days.
_ITSELF, _MISSING = 0.0, -1.0
_CYCLES = (1.0, 7.0, 365.2425)
_MOST_KNOTS, _KNOTS_IN_ALL = 48, (200, 800)
# A column is left on its own scale while that agrees this well with the evened-out one.
_STRAIGHT = 0.95
_FILLING_SWEEPS, _WIDEST_FILLING = 3, 300
# Past the training range, distance grows as a logarithm, from this many standard deviations on.
_REACH = 2.0


class _Curves(NamedTuple):
    """The knots and heights of all the numbers, laid end to end for `Numbers._interpolated`."""

    inner: np.ndarray  # a row for each number: its knots but for the two ends, padded with infinity
    starts: np.ndarray  # each number's first knot
    knots: np.ndarray
    widths: np.ndarray  # from each knot to the next
    heights: np.ndarray
    rises: np.ndarray
    lows: np.ndarray  # each number's range
    highs: np.ndarray
    slopes: np.ndarray  # over that range


@dataclass
class Numbers:
    owners: np.ndarray  # the column that each comes from
    parts: np.ndarray
    knots: np.ndarray  # a row for each number, padded with infinity
    heights: np.ndarray  # the coordinate at each knot
    middles: np.ndarray  # the mean coordinate, which a missing cell starts from
    guesses: np.ndarray | None  # row i predicts coordinate i from the others
    even: bool

    @classmethod
    def fit(cls, columns: list[Column], cells: np.ndarray, weights: np.ndarray, even: bool) -> Self:
        pairs = [(at, part) for at, column in enumerate(columns) for part in _parts_of(column, cells[:, at], even)]
        owners, parts = np.array([at for at, _ in pairs], np.int64), np.array([part for _, part in pairs])
        values = _taken_apart(cells, owners, parts)
        budget = np.clip(len(cells) / 6, *_KNOTS_IN_ALL) / max(len(owners), 1)
        most = int(np.clip(min(np.sqrt(len(cells)) / 3, budget), 2, _MOST_KNOTS)) + 2
        knots, heights = np.full((len(owners), most), np.inf), np.zeros((len(owners), most))
        middles, placed = np.zeros(len(owners)), np.zeros(values.shape)
        for number, column in enumerate(values.T):
            known = ~np.isnan(column)
            xs, ys = _scale_of(column[known], weights[known], most, even)
            knots[number, : len(xs)], heights[number, : len(xs)] = xs, ys
            if known.any():
                coordinates = np.interp(column[known], xs, ys)
                middles[number] = np.average(coordinates, weights=weights[known])
                placed[known, number] = coordinates - middles[number]
        guesses = _guesses(placed * (parts != _MISSING), weights) if even else None
        return cls(owners, parts, knots, heights, middles, guesses, even)

    @cached_property
    def knot_counts(self) -> np.ndarray:
        return np.isfinite(self.knots).sum(axis=1)

    def place(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each number's coordinate, the slot of the knot below it, and how far it is towards the next."""
        values = _taken_apart(cells, self.owners, self.parts)
        placed = self._interpolated(values)
        missing = np.isnan(values)
        if missing.any():
            rows = missing.any(axis=1)
            filled = self._interpolated(self._filled(values[rows], placed[0][rows], missing[rows]))
            for whole, part in zip(placed, filled, strict=True):
                whole[rows] = part
        return placed

    def is_sound(self) -> bool:
        count = len(self.owners)
        return (
            all(is_table(table, count, self.knots.shape[1]) for table in (self.knots, self.heights))
            and is_table(self.middles, count)
            and self.parts.shape == (count,)
            and (self.guesses is None or is_table(self.guesses, count, count))
        )

    @cached_property
    def _curves(self) -> _Curves:
        real = np.isfinite(self.knots)
        starts = np.cumsum(self.knot_counts) - self.knot_counts
        lasts = starts + self.knot_counts - 1
        knots, heights = self.knots[real], self.heights[real]
        inner = np.where(np.arange(self.knots.shape[1]) < self.knot_counts[:, None] - 1, self.knots, np.inf)[:, 1:-1]
        slopes = (heights[lasts] - heights[starts]) / (knots[lasts] - knots[starts])
        ends = knots[starts], knots[lasts]
        return _Curves(inner, starts, knots, np.diff(knots), heights, np.diff(heights), *ends, slopes)

    def _interpolated(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        inner, starts, knots, widths, heights, rises, lows, highs, slopes = self._curves
        inside = np.minimum(np.maximum(values, lows), highs)
        slots = starts + (inside[:, :, None] >= inner).sum(axis=2, dtype=np.uint8)
        fractions = (inside - knots[slots]) / widths[slots]
        if not self.even:
            return values.copy(), slots, fractions
        coordinates = heights[slots] + fractions * rises[slots]
        if (inside != values).any():
            coordinates += _REACH * np.arcsinh((values - inside) * slopes / _REACH)
        return coordinates, slots, fractions

    def _filled(self, values: np.ndarray, coordinates: np.ndarray, missing: np.ndarray) -> np.ndarray:
        """The values, with each missing one as the row's other numbers suggest."""
        offsets = np.where(missing, 0, coordinates - self.middles)
        gapped = np.flatnonzero(missing.any(axis=0))
        for _ in range(_FILLING_SWEEPS if self.guesses is not None else 0):
            for number in gapped:
                rows = missing[:, number]
                offsets[rows, number] = (offsets[rows] * self.guesses[number]).sum(axis=1)  # type: ignore[index]
        for number in gapped:
            rows, real = missing[:, number], slice(self.knot_counts[number])
            wanted = offsets[rows, number] + self.middles[number]
            values[rows, number] = np.interp(wanted, self.heights[number, real], self.knots[number, real])
        return values


def _parts_of(column: Column, cells: np.ndarray, even: bool) -> list[float]:
    if column.kind not in (NUMBER, BOOLEAN, DATE):
        return []
    known, parts = cells[~np.isnan(cells)], [_ITSELF]
    if even and column.kind == DATE and len(known):
        parts += [days for days in _CYCLES if np.ptp(known) > days and np.ptp(known % days) > 0]
    return parts + [_MISSING] * (even and 0 < len(known) < len(cells))


def _taken_apart(cells: np.ndarray, owners: np.ndarray, parts: np.ndarray) -> np.ndarray:
    values = cells[:, owners]
    for number in parts.nonzero()[0]:
        column = values[:, number]
        # Day 0 was a Thursday, and a week starts on Monday.
        values[:, number] = (
            np.isnan(column) if parts[number] < 0 else (column + 3 * (parts[number] == 7)) % parts[number]
        )
    return values


def _scale_of(values: np.ndarray, weights: np.ndarray, most: int, even: bool) -> tuple[np.ndarray, np.ndarray]:
    """Knots, and coordinates for them that have a standard deviation of 1.

    A skewed column gets a scale halfway between its values and their ranks, which is much like a logarithm.
    """
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        knots = (distinct[0] if len(distinct) else 0.0) + np.array([0, max(1.0, np.abs(distinct).sum())])
        return knots, np.array([0.0, 1.0]) if even else knots
    totals = np.bincount(places, weights)
    chosen = np.arange(len(distinct))
    if len(distinct) > most:
        # Square roots, so that one very common value does not take every knot.
        spaced = np.cumsum(np.sqrt(np.bincount(places)))
        chosen = np.unique(np.searchsorted(spaced, np.linspace(spaced[0], spaced[-1], most)).clip(max=len(spaced) - 1))
    knots = distinct[chosen]
    if not even:
        return knots, knots
    straight = (knots - knots[0]) / (knots[-1] - knots[0])
    ranks = (np.cumsum(totals) - totals / 2)[chosen]
    evened = np.cumsum([0, *np.sqrt(np.diff(straight) * np.diff(ranks) / ranks[-1])])
    both = np.array([np.interp(distinct, knots, heights) for heights in (straight, evened)])
    moments = np.cov(both, aweights=totals, ddof=0)
    bent = int(moments[0, 1] <= _STRAIGHT * np.sqrt(moments[0, 0] * moments[1, 1]))
    heights = (straight, evened)[bent] - np.average(both[bent], weights=totals)
    return knots, heights / np.sqrt(moments[bent, bent])


def _guesses(offsets: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
    """The linear regression of each coordinate on all the others."""
    rows, width = offsets.shape
    if not 1 < width <= _WIDEST_FILLING:
        return None
    precision = np.linalg.inv(offsets.T * (weights / weights.sum()) @ offsets + (0.01 + width / rows) * np.eye(width))
    return np.eye(width) - precision / precision.diagonal()[:, None]
