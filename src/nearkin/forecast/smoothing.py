"""Running means that look only backwards, and the baseline that they add up to.

Throughout, a *target* is the row to forecast, and its *origin* is the number of rows known at the time.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_NEGLIGIBLE = 1e-6
_SEASON_RATE = 0.03
_FEWEST_TO_TAME = 14


class Chain:
    """The rows that count, linked to the earlier ones with the same key: the same weekday, say."""

    def __init__(self, keys: np.ndarray, counted: np.ndarray) -> None:
        self._starts = keys.astype(np.int64) * (len(keys) + 1)
        rows = np.flatnonzero(counted)
        self.rows = rows[np.argsort(keys[rows], kind="stable")]
        self._codes = self._starts[self.rows] + self.rows
        self._ranks = np.arange(len(rows)) - self._codes.searchsorted(self._starts[self.rows])
        self._padded_codes = np.append(self._codes, -1)

    def means(self, values: np.ndarray, rate: float, prior: float = 0) -> np.ndarray:
        """The exponential mean at each link, shrunk by `prior` zeros, and then a zero for `latest`'s -1."""
        ranks = self._ranks.reshape(-1, *[1] * (values.ndim - 1))
        totals, reach, decay, longest = values[self.rows].astype(np.float64), 1, 1 - rate, ranks.max(initial=0)
        while reach <= longest and decay**reach > _NEGLIGIBLE:  # each pass doubles the links summed
            totals[reach:] += totals[:-reach] * (decay**reach * (ranks[reach:] >= reach))
            reach *= 2
        totals /= (1 - decay ** (np.arange(longest + 1) + 1))[ranks] / rate + prior
        return np.concatenate([totals, np.zeros((1, *values.shape[1:]))])

    def latest(self, targets: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """For each target, the last known link with its key, or -1."""
        starts = self._starts[targets]
        links = self._codes.searchsorted(starts + origins) - 1
        return np.where(self._padded_codes[links] >= starts, links, -1)


class Baseline:
    """A level plus an offset for each season, for every column of `values` alike."""

    def __init__(self, values: np.ndarray, everything: Chain, seasons: list[Chain], cycle: int, rate: float) -> None:
        """`cycle` is the number of rows in the longest season."""
        self._everything, self._seasons = everything, seasons
        self._offsets: list[np.ndarray] = []
        rows = everything.rows
        self.wave = np.zeros(values.shape)  # what the mean of the last cycle leaves
        self.wave[rows] = values[rows] - trailing_mean(values[rows], cycle)
        self.adjusted = values.copy()  # with the seasons taken out
        left = self.wave.copy()
        for chain in seasons:
            offsets = chain.means(left, _SEASON_RATE, prior=1 if self._offsets else 0.2)
            expected = offsets[chain.latest(rows, rows)]
            left[rows] -= expected
            self.adjusted[rows] -= expected
            self._offsets.append(offsets)
        self._levels = everything.means(self.adjusted, rate)

    def at(self, targets: np.ndarray, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The level at each origin, and the seasons' offset for each target."""
        level = self._levels[self._everything.latest(targets, origins)]
        offset = np.zeros(level.shape)
        for chain, offsets in zip(self._seasons, self._offsets, strict=True):
            offset += offsets[chain.latest(targets, origins)]
        return level, offset


def tamed(values: np.ndarray, count: int) -> np.ndarray:
    """Each value, held near the range of the `count` before it: a slip of the keyboard is no new level."""
    windows = sliding_window_view(np.append(np.full(count, values[0]), values[:-1]), count)
    low, high = windows.min(axis=1), windows.max(axis=1)
    margin = np.where((high > low) & (np.arange(len(values)) >= _FEWEST_TO_TAME), high - low, np.inf)
    return np.clip(values, low - margin, high + margin)


def trailing_mean(values: np.ndarray, count: int) -> np.ndarray:
    """The mean of each row and those before it, `count` in all, or as many as there are."""
    totals = np.cumsum(values, axis=0)
    totals[count:] = totals[count:] - totals[:-count]
    return (totals.T / np.minimum(np.arange(1, len(values) + 1), count)).T
