"""Walks forward through a series, so that no forecast rests on anything from its origin onwards.

The recipe and the line are learnt afresh at checkpoints, which depend only on the number of rows so far. Horizons are
served in bands (1, 2, 3-4, 5-8 and so on), each with examples of its own that look as far ahead.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from nearkin.forecast import similar
from nearkin.forecast.recipe import Recipe
from nearkin.forecast.series import Series
from nearkin.forecast.signals import Demand, Direction
from nearkin.forecast.similar import Days, Style, Vote, consult

FIRST_ORIGIN = 6
_MOST_EXAMPLES = 20_000
_GOLDEN = (5**0.5 - 1) / 2


@dataclass
class Estimates:
    """A number of each kind for each query, in the squeezed units of its own recipe."""

    centres: np.ndarray  # for a direction, the chance of a rise
    spreads: np.ndarray
    scales: np.ndarray
    floors: np.ndarray
    closed: np.ndarray  # 1 if the day is expected to be closed
    zero_is_closed: np.ndarray

    @classmethod
    def empty(cls, count: int) -> Self:
        return cls(*np.zeros((len(fields(cls)), count)))

    def __getitem__(self, queries: np.ndarray | slice) -> Self:
        return type(self)(*(field[queries] for field in vars(self).values()))


def checkpoints(origins: np.ndarray, growth: float) -> np.ndarray:
    """The last checkpoint at or before each origin."""
    ladder = [FIRST_ORIGIN]
    while ladder[-1] <= origins.max(initial=0):
        ladder.append(max(int(ladder[-1] * growth), ladder[-1] + min(ladder[-1] // 3, 14)))
    return np.array(ladder)[np.searchsorted(ladder, origins, side="right") - 1]


def bands(horizons: np.ndarray) -> np.ndarray:
    """The longest horizon in each one's band."""
    return 2 ** np.ceil(np.log2(horizons)).astype(np.int64)


def horizons_within(band: int, rows: np.ndarray) -> np.ndarray:
    """A horizon of the band for each row, spread evenly and in step with no season."""
    return band - (rows * _GOLDEN % 1 * (band - band // 2)).astype(np.int64)


class Checkpoint:
    """What is learnt at one checkpoint. It answers queries whose origins are no earlier."""

    def __init__(self, series: Series, checkpoint: int, trust: np.ndarray, direction: bool) -> None:
        self.recipe = recipe = Recipe.learn(series.head(checkpoint), trust)
        self._signals = (Direction if direction else Demand)(series, recipe)
        self._style = similar.CHANCE if direction else similar.QUANTITY
        self._closings = None
        if not direction and not self._signals.counted[:checkpoint].all():
            shut = replace(series, values=np.where(np.isnan(series.values), np.nan, series.values == 0))
            self._closings = Demand(shut, replace(recipe, scale=1, zero_is_closed=False))

    def vote(self, targets: np.ndarray, origins: np.ndarray, horizons: np.ndarray) -> Vote:
        """What the neighbours imply includes the baseline."""
        return self._consult(self._signals, self._style, targets, origins, horizons)

    def closed(self, targets: np.ndarray, origins: np.ndarray, horizons: np.ndarray) -> tuple[np.ndarray, Vote | None]:
        """Whether each day is more likely closed than not, and the vote on that, if any past day was closed."""
        if self._closings is None:
            return np.zeros(len(targets), bool), None
        vote = self._consult(self._closings, similar.CLOSING, targets, origins, horizons)
        return vote.departures > np.arcsinh(1) / 2, vote

    def _consult(
        self, signals: Demand | Direction, style: Style, targets: np.ndarray, origins: np.ndarray, horizons: np.ndarray
    ) -> Vote:
        # A short history has no examples that look far ahead, so the longest band that it has serves for the rest.
        room = int(np.count_nonzero(signals.counted[: self.recipe.rows]))
        served = np.minimum(bands(horizons), 1 << (max(1, room // 3).bit_length() - 1))
        groups = {band: np.flatnonzero(served == band) for band in set(served.tolist())}
        parts = [
            self._in_band(band, room, signals, style, targets[at], origins[at], horizons[at])
            for band, at in groups.items()
        ]
        places = np.concatenate(list(groups.values())).argsort()
        return Vote(*(np.concatenate(field)[places] for field in zip(*parts, strict=True)))

    def _in_band(
        self,
        band: int,
        room: int,
        signals: Demand | Direction,
        style: Style,
        targets: np.ndarray,
        origins: np.ndarray,
        horizons: np.ndarray,
    ) -> Vote:
        learnt, rows = self.recipe.rows, np.flatnonzero(signals.counted[: origins.max()])
        starts = rows + 1 - horizons_within(band, rows)
        usable = (starts > rows[min(signals.warm_up, room // 4)]) & (rows >= learnt - _MOST_EXAMPLES)
        rows, starts = rows[usable], starts[usable]
        both = signals.describe(*np.concatenate([(rows, starts, rows + 1 - starts), (targets, origins, horizons)], 1))
        past, coming = both.take(slice(len(rows))), both.take(slice(len(rows), None))
        vote = consult(
            Days(past.features, past.setting, rows),
            signals.outcomes(rows, starts) - past.baseline,
            int(np.count_nonzero(rows < learnt)),
            Days(coming.features, coming.setting, origins),
            band,
            style,
        )
        return vote._replace(
            departures=vote.departures + coming.baseline,
            spreads=vote.spreads * np.sqrt(horizons / (0.75 * band + 0.25)) ** np.where(horizons > band, 1, 0.5),
            implied=vote.implied + coming.baseline[:, None],
        )


def walk(
    series: Series,
    trust: np.ndarray,
    direction: bool,
    targets: np.ndarray,
    origins: np.ndarray,
    horizons: np.ndarray,
    learnt: np.ndarray,
) -> Estimates:
    """Answer each query with what was learnt from its first `learnt` rows."""
    estimates = Estimates.empty(len(targets))
    for checkpoint in np.unique(learnt):
        now = learnt == checkpoint
        known = Checkpoint(series.head(targets[now].max() + 1), int(checkpoint), trust, direction)
        recipe = known.recipe
        estimates.scales[now], estimates.floors[now] = recipe.scale, recipe.floor
        estimates.zero_is_closed[now] = recipe.zero_is_closed
        queries = targets[now], origins[now], horizons[now]
        estimates.centres[now], estimates.spreads[now] = known.vote(*queries)[:2]
        estimates.closed[now] = known.closed(*queries)[0]
    return estimates
