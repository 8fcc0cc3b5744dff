"""One series as arrays, and the spacing of its dates."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearkin.errors import NearkinError

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 604800
_WEEKS_A_YEAR, _DAYS_A_MONTH = 52, 30.44
_CYCLES_OF_HABIT = 8


@dataclass(frozen=True)
class Series:
    """Rows in date order. The coming rows, if any, are last, and their values are NaN."""

    times: np.ndarray  # datetime64[s], by the local clock
    values: np.ndarray
    columns: np.ndarray  # (rows, columns), NaN where blank; text is numbered in order of first appearance
    is_text: np.ndarray  # for each column
    holidays: np.ndarray  # the public holidays around these rows, as sorted days since 1970
    holiday_names: np.ndarray  # a number for each of them, the same every year

    def head(self, count: int) -> Self:
        return replace(self, times=self.times[:count], values=self.values[:count], columns=self.columns[:count])


@dataclass(frozen=True)
class Frequency:
    """The step from row to row: some seconds, or else some months."""

    seconds: int = 0
    months: int = 0

    @classmethod
    def of(cls, times: np.ndarray) -> Self:
        """The step that divides the common gaps, so that weekends, closed days and holes do not lengthen it."""
        gaps = np.diff(times).astype(np.int64)
        typical = np.median(gaps)
        if typical >= 28 * DAY and np.median(np.diff(_months(times))) >= 1 and (gaps != 28 * DAY).any():
            return cls(months=max(1, round(typical / DAY / _DAYS_A_MONTH)))
        if typical < MINUTE:
            raise NearkinError("the rows are less than a minute apart; add them up by the hour or the day")
        # Readings are seldom taken on the second, nor a day's figure at the same hour.
        unit = DAY if typical > 20 * HOUR else HOUR if typical > 50 * MINUTE and typical % (30 * MINUTE) else MINUTE
        steps, counts = np.unique(np.maximum(np.rint(gaps / unit), 1).astype(np.int64), return_counts=True)
        return cls(seconds=unit * int(np.gcd.reduce(steps[counts >= counts.max() / 4])))

    def __str__(self) -> str:
        units = (("week", WEEK), ("day", DAY), ("hour", HOUR), ("minute", MINUTE))
        name, count = "month", self.months
        if not self.months:
            name, count = next((name, self.seconds // size) for name, size in units if self.seconds % size == 0)
        return f"every {name}" if count == 1 else f"every {count} {name}s"

    @property
    def days(self) -> float:
        return self.months * _DAYS_A_MONTH + self.seconds / DAY

    @property
    def seasons(self) -> list[int]:
        """The lengths, in steps, of the calendar's cycles, shortest first. For days and hours the year is not one."""
        if self.seconds == WEEK:
            return [_WEEKS_A_YEAR]
        step, cycles = (self.months, [12]) if self.months else (self.seconds, [DAY, WEEK])
        return [cycle // step for cycle in cycles if cycle > step and cycle % step == 0]

    def positions(self, times: np.ndarray, season: int) -> np.ndarray:
        """Each time's place in a cycle of `season` steps. It comes from the date, so a gap shifts nothing."""
        if self.months:
            return _months(times) // self.months % season
        if (self.seconds, season) == (WEEK, _WEEKS_A_YEAR):
            return np.minimum(day_of_year(times) // 7, season - 1)
        early = self.seconds // 4 if self.seconds < DAY else 0  # 08:59 is the nine o'clock reading
        return (times.astype(np.int64) + early) // self.seconds % season

    def following(self, times: np.ndarray, count: int) -> np.ndarray:
        """The next `count` times, without the weekdays and hours that have lately had no rows."""
        last = times[-1]
        if self.months:
            months = last.astype("M8[M]") + self.months * np.arange(1, count + 1)
            ends = (months + 1).astype("M8[D]") - 1
            day = day_of_month(times[-12:])
            return np.minimum(months.astype("M8[D]") + (day.max() if day.min() >= 25 else day[-1]), ends).astype(
                "M8[s]"
            )
        span = int((last - times[0]).astype(np.int64)) // self.seconds + 1
        cycle = max(
            (season for season in self.seasons if season * self.seconds <= WEEK and span >= 2 * season), default=1
        )
        lately = int(np.count_nonzero(times > last - _CYCLES_OF_HABIT * cycle * self.seconds))
        recent = times[-max(lately, 3 * cycle) :]
        seen = np.bincount(self.positions(recent, cycle), minlength=cycle)
        usual = seen > seen.max() / 3
        slots = last + self.seconds * np.arange(1, (count // usual.sum() + 1) * cycle + 1)
        return slots[usual[self.positions(slots, cycle)]][:count]


def days_of(times: np.ndarray) -> np.ndarray:
    return times.astype(np.int64) // DAY


def weekdays(times: np.ndarray) -> np.ndarray:
    """Monday is 0."""
    return (days_of(times) + 3) % 7


def day_of_month(times: np.ndarray) -> np.ndarray:
    """From 0."""
    return (times - times.astype("M8[M]")).astype(np.int64) // DAY


def day_of_year(times: np.ndarray) -> np.ndarray:
    """From 0, and as in a leap year, so that a date keeps its number."""
    return np.array([0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335])[_months(times) % 12] + day_of_month(times)


def _months(times: np.ndarray) -> np.ndarray:
    return times.astype("M8[M]").astype(np.int64)
