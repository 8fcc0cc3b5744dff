"""Finds the cycles that a series follows."""

import numpy as np

from nearkin.forecast.series import Frequency
from nearkin.forecast.smoothing import trailing_mean

# The share of the variance that a cycle must explain. One that the calendar does not suggest needs more proof.
_CALENDAR_SHARE, _OTHER_SHARE = 0.05, 0.3
_FEWEST_OTHER_CYCLES, _LONGEST_OTHER = 6, 60
_ROWS_TRIED = 2000


def find_seasons(times: np.ndarray, values: np.ndarray, frequency: Frequency) -> list[int]:
    """The lengths in steps, shortest first."""
    times, values, found = times[-_ROWS_TRIED:], values[-_ROWS_TRIED:], []
    for season in frequency.seasons:
        share, rest = _explained(values, frequency.positions(times, season))
        if share > _CALENDAR_SHARE:
            found.append(season)
            values = rest
    if other := _other_cycle(times, values, frequency):
        found.append(other)
    return sorted(set(found))


def _other_cycle(times: np.ndarray, values: np.ndarray, frequency: Frequency) -> int | None:
    """The shortest of the best. The autocorrelation names a few candidates, which spares trying every length."""
    longest = min(len(values) // _FEWEST_OTHER_CYCLES, _LONGEST_OTHER)
    if longest < 2:
        return None
    wave = values - trailing_mean(values, longest)
    wave -= wave.mean()
    echoes = np.correlate(np.append(wave, np.zeros(longest + 1)), wave)
    peaks = [lag for lag in range(2, longest + 1) if echoes[lag - 1] < echoes[lag] >= echoes[lag + 1]]
    lags = [lag for lag in peaks if echoes[lag] > _OTHER_SHARE / 2 * echoes[0]]
    shares = [_explained(values, frequency.positions(times, lag))[0] for lag in lags]
    return next(
        (lag for lag, share in zip(lags, shares, strict=True) if share > max(_OTHER_SHARE, 0.9 * max(shares))), None
    )


def _explained(values: np.ndarray, positions: np.ndarray) -> tuple[float, np.ndarray]:
    """The share of the wave that the positions explain beyond chance, and the values without it."""
    counts = np.bincount(positions)
    cycle = int(np.count_nonzero(counts))
    if cycle < 2 or len(values) < 1.8 * cycle:
        return 0, values
    wave = values - trailing_mean(values, cycle)
    # The first cycle has no full mean to stand against, and serves only if little else does.
    usable = slice(cycle if len(values) >= 3 * cycle else 0, None)
    wave, places = wave[usable] - wave[usable].mean(), positions[usable]
    if wave.std() <= 1e-9 * np.abs(values).max():
        return 0, values
    means = np.bincount(places, wave, len(counts)) / np.maximum(np.bincount(places, minlength=len(counts)), 1)
    chance = (cycle - 1) / (len(wave) - 1)
    share = 1 - (wave - means[places]).var() / wave.var()
    return (share - chance * (1 + (1 - chance) * 2 / np.sqrt(cycle))) / (1 - chance), values - means[positions]
