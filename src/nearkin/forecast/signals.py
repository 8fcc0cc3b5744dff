"""Describes a day by what was known beforehand: the recent past, the calendar and the columns known in advance."""

from typing import NamedTuple

import numpy as np

from nearkin.forecast.recipe import Recipe, squeeze, unsqueeze
from nearkin.forecast.series import DAY, Series, day_of_month, day_of_year, days_of, weekdays
from nearkin.forecast.smoothing import Baseline, Chain, tamed

_LEVEL_RATE = 0.13  # a mean over about 14 rows
_LATELY_RATE, _SLOW_RATE = 0.4, 0.03
_ECHO_RATES = (1, 0.3)
_DRIFT_PRIOR_ROWS = 5
_ROWS_OF_RANGE = 28
_MOST_FLAGS = 12
_OTHER_YEARS_DAYS = 60
_DAYS_TO_LEARN_A_YEAR = 400


class Described(NamedTuple):
    baseline: np.ndarray  # of the squeezed target
    features: np.ndarray  # what may explain the departure from it
    setting: np.ndarray  # what makes days alike in any case: the time of year, and how busy such a day is

    def take(self, rows: slice) -> "Described":
        return Described(*(part[rows] for part in self))


class Demand:
    """The features of a quantity. Whatever is read at an origin rests on earlier rows only."""

    def __init__(self, series: Series, recipe: Recipe) -> None:
        times, frequency = series.times, recipe.frequency
        self.values = squeeze(series.values, recipe.scale)
        self.counted = counted = recipe.counted(series.values)
        self._everything = Chain(np.zeros(len(times)), counted)
        places = {
            season: frequency.positions(times, season) for season in sorted({*frequency.seasons, *recipe.seasons})
        }
        chains = {season: Chain(positions, counted) for season, positions in places.items()}
        seasons, cycle = [chains[season] for season in recipe.seasons], 2
        if seasons:
            cycle = len(np.unique(places[recipe.seasons[-1]][: recipe.rows][counted[: recipe.rows]]))
        self.warm_up = min(cycle if seasons else 1, recipe.rows // 4)

        steady = self.values.copy()
        steady[counted] = tamed(steady[counted], max(cycle, _ROWS_OF_RANGE))
        known, (holidays, occasions) = recipe.known_columns(series), _holidays(series, frequency.days)
        self._scale = recipe.scale
        year = _circle(day_of_year(times), 366)
        # The target's baseline has soaked up the recent weather, so the weather counts by its own departure from one.
        self._drivers = np.column_stack(
            [known, holidays, *([year] if recipe.rows * frequency.days > _DAYS_TO_LEARN_A_YEAR else [])]
        )
        self._baseline = Baseline(
            np.column_stack([steady, self._drivers]), self._everything, seasons, cycle, _LEVEL_RATE
        )
        adjusted, wave = self._baseline.adjusted, self._baseline.wave[:, 0]
        self._recent = [self._everything.means(adjusted[:, :1], rate) for rate in (1, _SLOW_RATE)]
        self._recent.append(self._everything.means(adjusted, _LATELY_RATE))
        self._levels = unsqueeze(self._recent[-1][:, 0], recipe.scale)
        # The same weekday lately, as a departure from the level then and as it stood.
        self._echoes = [
            (chain, np.column_stack([chain.means(wave, rate) for rate in _ECHO_RATES])) for chain in chains.values()
        ]
        self._repeats = [(chain, chain.means(steady[:, None], 1)) for chain in seasons]

        rows = np.arange(len(times))
        surprises = self.values - np.add(*self._baseline.at(rows, rows))[:, 0]
        surprises[: max(self.warm_up, counted.argmax() + 1)] = 0
        self._memories = [
            (chain := Chain(keys, counted & wanted), chain.means(surprises, rate, prior), cutoffs)
            for keys, wanted, cutoffs, rate, prior in _memories(series, recipe, occasions)
        ]
        calendar = [_flags(positions, season) for season, positions in places.items()]
        if frequency.days < 1:
            calendar.append(_flags(weekdays(times), 7))
        self._calendar = np.column_stack([np.empty((len(times), 0)), *calendar])
        self._setting = np.column_stack([year, *calendar[: frequency.days < 1]])

    def describe(self, targets: np.ndarray, origins: np.ndarray, horizons: np.ndarray) -> Described:
        level, offset = self._baseline.at(targets, origins)
        expected, last = level + offset, self._everything.latest(targets, origins)
        features = [self._drivers[targets] - expected[:, 1:], horizons, offset[:, 0], self._calendar[targets]]
        features += [means[last] - level[:, : means.shape[1]] for means in self._recent]
        features.append(self._drift(level[:, 0], last, horizons))
        for sources, usual in ((self._echoes, offset), (self._repeats, expected)):
            for chain, means in sources:
                links = chain.latest(targets, origins)
                features.append((means[links] - usual[:, :1]) * (links >= 0)[:, None])
        for chain, means, cutoffs in self._memories:
            features.append(means[chain.latest(targets, np.minimum(origins, cutoffs[targets]))])
        return Described(
            expected[:, 0], np.column_stack(features), np.column_stack([self._setting[targets], offset[:, 0]])
        )

    def _drift(self, level: np.ndarray, last: np.ndarray, horizons: np.ndarray) -> np.ndarray:
        """What a straight line would add to the level, if it kept the slope of the later half of the history."""
        slope = (self._levels[last] - self._levels[last // 2]) / (last - last // 2 + _DRIFT_PRIOR_ROWS)
        lag = (1 - _LEVEL_RATE) / _LEVEL_RATE
        return squeeze(unsqueeze(level, self._scale) + slope * (horizons + lag), self._scale) - level

    def outcomes(self, targets: np.ndarray, origins: np.ndarray) -> np.ndarray:
        return self.values[targets]


class Direction:
    """The features of a price's next move: its past moves, in units of their usual size, and the calendar."""

    warm_up = 1

    def __init__(self, series: Series, recipe: Recipe) -> None:
        times, frequency = series.times, recipe.frequency
        self.values, self.counted = series.values, np.isfinite(series.values)
        everything, moves = Chain(np.zeros(len(times)), self.counted), np.diff(self.values, prepend=self.values[0])
        usual, lately = (everything.means(np.abs(moves), rate) for rate in (0.02, 0.2))
        usual[usual == 0] = np.inf
        last = everything.means(moves, 1) / usual
        trends = [everything.means(moves, rate) / usual for rate in (0.3, 0.1, 0.02)]
        self._past = np.column_stack([last, np.sign(last), np.append(0, last[:-1]), *trends, lately / usual])
        calendar = [_flags(frequency.positions(times, season), season) for season in frequency.seasons]
        if frequency.days <= 1:
            calendar.append((day_of_month(times) + 2) % 31 < 5)  # the turn of the month
        self._calendar = np.column_stack(
            [*calendar, _holidays(series, frequency.days)[0], recipe.known_columns(series)]
        )

    def describe(self, targets: np.ndarray, origins: np.ndarray, horizons: np.ndarray) -> Described:
        features = np.column_stack([self._past[origins - 1], self._calendar[targets]])
        return Described(np.zeros(len(targets)), features, features[:, :0])

    def outcomes(self, targets: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """1 if the price rose from the last known one, and 0 if not."""
        return (self.values[targets] > self.values[origins - 1]).astype(np.float64)


def _circle(positions: np.ndarray, length: int) -> np.ndarray:
    angles = np.arange(length) * (2 * np.pi / length)
    return np.column_stack([np.sin(angles), np.cos(angles)])[positions]


def _flags(positions: np.ndarray, length: int) -> np.ndarray:
    return positions[:, None] == np.arange(length) if length <= _MOST_FLAGS else _circle(positions, length)


def _holidays(series: Series, step_days: float) -> tuple[np.ndarray, np.ndarray]:
    """The holidays in and beside each row's span, and a number for "the eve of Easter" and its like, or 0."""
    days, span = days_of(series.times), max(1, round(step_days))
    occasions = np.zeros(len(days), np.int64)
    if not len(series.holidays):
        return np.empty((len(days), 0)), occasions
    edges = np.searchsorted(series.holidays, days[:, None] + span * np.arange(-2, 4))
    counts = np.diff(edges, axis=1)
    for side in (0, 4, 1, 3, 2):  # the nearest holiday has the last word
        near = counts[:, side] > 0
        occasions[near] = 1 + side + 5 * series.holiday_names[edges[near, side]]
    # A holiday changes little on a day that is free anyway.
    return counts[:, 1:4] * ((weekdays(series.times) < 5) | (span > 1))[:, None], occasions


class _Memory(NamedTuple):
    """The mean surprise on earlier rows with the same key, for what recurs too seldom to be a season."""

    keys: np.ndarray
    wanted: np.ndarray  # the rows to remember
    cutoffs: np.ndarray  # for each row, how many of the first rows it may recall
    rate: float
    prior: float


def _memories(series: Series, recipe: Recipe, occasions: np.ndarray) -> list[_Memory]:
    times, step_days = series.times, recipe.frequency.days
    if step_days > 7:
        return []
    now, ordinary, slots = np.arange(len(times)), occasions == 0, max(1, round(1 / step_days))
    slot, date = recipe.frequency.positions(times, slots), day_of_year(times)
    same_holiday = _Memory(occasions * slots + slot, ~ordinary, now, rate=0.2, prior=0.5)
    if step_days > 1:
        return [same_holiday]
    other_years = np.searchsorted(np.maximum.accumulate(times), times - _OTHER_YEARS_DAYS * DAY)
    same_date = _Memory(np.where(ordinary, date, 366) * slots + slot, ordinary, now, rate=0.2, prior=0.5)
    same_time_of_year = _Memory(date // 5, ordinary, other_years, rate=0.03 / slots, prior=3 * slots)
    pay_day = _Memory(day_of_month(times) * slots + slot, np.ones(len(times), bool), now, rate=0.05, prior=3)
    return [same_holiday, same_date, same_time_of_year, pay_day]
