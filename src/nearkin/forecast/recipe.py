"""Every choice that is made from the data. Each is made from the rows before a checkpoint, and from no others."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.forecast.leaks import find_leaks
from nearkin.forecast.seasons import find_seasons
from nearkin.forecast.series import Frequency, Series

_MOST_CATEGORIES = 12
_SCALE = 0.7  # of the mean
_REFUNDS = 0.02  # the share of negative values that still leaves a series one of sales
_WILDEST = 4  # standard deviations


@dataclass(frozen=True)
class Recipe:
    rows: int  # how many it was learnt from
    frequency: Frequency
    seasons: list[int]
    scale: float  # see `squeeze`
    floor: float  # 0, or minus infinity if negative values are usual
    zero_is_closed: bool
    leaks: dict[int, str]  # the reason against each column that gives the target away
    columns: list[int]  # those in use

    @classmethod
    def learn(cls, past: Series, trust: np.ndarray) -> Self:
        values, frequency = past.values, Frequency.of(past.times)
        signed = bool((values < 0).mean() > _REFUNDS)
        zero_is_closed = not signed and _stays_clear_of_zero(values)
        counted = values != 0 if zero_is_closed else slice(None)
        scale = _usual_size(values[counted]) * (1000 if signed else _SCALE)
        seasons = find_seasons(past.times[counted], squeeze(values[counted], scale), frequency)
        leaks = find_leaks(values[counted], past.columns[counted], past.is_text, trust, bool(seasons))
        columns = [number for number, column in enumerate(past.columns.T) if number not in leaks and _informs(column)]
        return cls(len(values), frequency, seasons, scale, -np.inf if signed else 0, zero_is_closed, leaks, columns)

    def counted(self, values: np.ndarray) -> np.ndarray:
        """The rows that say something about demand: neither coming nor closed."""
        return np.isfinite(values) & ((values != 0) | (not self.zero_is_closed))

    def known_columns(self, series: Series) -> np.ndarray:
        """The columns known in advance, as numbers: flags for text and blanks; squares, for a best temperature."""
        coded = [np.empty((len(series.times), 0))]
        for number in self.columns:
            column = series.columns[:, number]
            seen = column[np.flatnonzero(np.isfinite(column[: self.rows]))]
            levels, counts = np.unique(seen, return_counts=True)
            if len(seen) < self.rows:
                coded.append(np.isnan(column))
            if series.is_text[number]:
                commonest = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
                coded.append(column[:, None] == levels[commonest[counts[commonest] > 1]])
            elif len(levels) == 2:
                coded.append(np.nan_to_num((column - levels[counts.argmax()]) / np.ptp(levels)))
            elif len(levels) > 2:
                standard = np.nan_to_num((column - seen.mean()) / seen.std())
                limit = max(_WILDEST, np.abs(standard[: self.rows]).max()) if len(levels) < 10 else _WILDEST
                standard = np.clip(standard, -limit, limit)
                coded += [standard, standard**2]
        return np.column_stack(coded)


def squeeze(values: np.ndarray, scale: float | np.ndarray) -> np.ndarray:
    """Like a logarithm above `scale`, where effects multiply, but straight through zero."""
    return np.arcsinh(values / scale)


def unsqueeze(values: np.ndarray, scale: float | np.ndarray) -> np.ndarray:
    return np.sinh(values) * scale


def _usual_size(values: np.ndarray) -> float:
    sizes = np.abs(values)
    return float(np.minimum(sizes, 10 * np.quantile(sizes, 0.9) or np.inf).mean()) or 1.0


def _stays_clear_of_zero(values: np.ndarray) -> bool:
    """If so, a zero is a closed day rather than a slow one."""
    sold = values[values != 0]
    if len(sold) < 5:
        return False
    low, usual = np.quantile(sold, [0.05, 0.5])
    return bool(low > 0.2 * usual and (low > 2 or (sold % 1).any()))


def _informs(column: np.ndarray) -> bool:
    """A blank or constant column does not, nor does a row number."""
    steps = np.diff(column)
    return not (np.isnan(column).all() or (steps == 0).all() or (len(column) > 10 and (steps > 0).all()))
