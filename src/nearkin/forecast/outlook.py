"""The forecast of one series' coming rows, and the past days behind it."""

import numpy as np
import polars as pl
from xxhash import xxh3_128_hexdigest

from nearkin.forecast import intervals
from nearkin.forecast.coming import PLACE, Question
from nearkin.forecast.history import History
from nearkin.forecast.recipe import unsqueeze
from nearkin.forecast.series import Series
from nearkin.forecast.walk import FIRST_ORIGIN, Checkpoint, Estimates, bands, checkpoints, horizons_within, walk

_GROWTH = 1.3
_WINDOW_IN_BANDS = 10
_MOST_KEPT = 1000  # walks, of up to about 100 kB each


def forecast(history: History, question: Question, coverage: float, service: float | None) -> pl.DataFrame:
    """`service` is the chance with which the quantity should meet the demand."""
    rows, series, trust, known, horizons = question
    table = rows[known:].select(PLACE, *history.by, date=history.date)
    targets, origins = np.arange(known, len(rows)), np.full(len(horizons), known)
    estimates = _walk_once(history, series, trust, targets, origins, horizons, origins)
    if history.options.direction:
        return table.with_columns(**calls(estimates.centres))

    trials = [_trials(known, int(band)) for band in np.unique(bands(horizons))]
    tried, ahead = map(np.concatenate, zip(*trials, strict=True))
    starts = tried + 1 - ahead
    past = _walk_once(history, series.head(known), trust, tried, starts, ahead, checkpoints(starts, _GROWTH))
    levels = [(1 - coverage) / 2, (1 + coverage) / 2, service or 0.5]
    values = np.empty((len(levels), len(horizons)))
    for band in np.unique(bands(horizons)):
        here, there = bands(horizons) == band, bands(ahead) == band
        record = intervals.Record(tried[there], past[there], series.values[tried[there]])
        values[:, here] = intervals.quantiles(record, estimates[here], origins[here], band, levels)
    table = table.with_columns(**bounded(intervals.predictions(estimates), *values[:2]))
    if service is None:
        return table
    whole = not (series.values[:known] % 1).any()
    return table.with_columns(quantity=np.rint(values[2]).astype(np.int64) if whole else values[2])


def bounded(prediction: np.ndarray, low: np.ndarray, high: np.ndarray) -> dict[str, np.ndarray]:
    return {"prediction": prediction, "low": np.minimum(low, prediction), "high": np.maximum(high, prediction)}


def calls(chances: np.ndarray) -> dict[str, np.ndarray]:
    return {"prediction": np.where(chances > 0.5, "up", "down"), "probability": np.clip(chances, 0, 1)}


def similar_days(history: History, question: Question, count: int) -> pl.DataFrame:
    rows, series, trust, known, horizons = question
    direction, queries = (
        history.options.direction,
        (np.arange(known, len(rows)), np.full(len(horizons), known), horizons),
    )
    checkpoint = Checkpoint(series, known, trust, direction)
    vote, recipe = checkpoint.vote(*queries), checkpoint.recipe
    implied = vote.implied if direction else np.maximum(unsqueeze(vote.implied, recipe.scale), recipe.floor)
    closed, closing = checkpoint.closed(*queries)
    if closing is not None:  # on a closed day, what matters is that the similar days were closed
        for field, replacement in zip(vote, closing, strict=True):
            field[closed] = replacement[closed]
        implied[closed] = 0
    voting = vote.weights != 0
    ranks = np.cumsum(voting, axis=1)
    shown = voting & (ranks <= count)
    theirs = rows[vote.rows[shown]]
    table = rows[known + np.nonzero(shown)[0]].select(PLACE, *history.by, date=history.date)
    table = table.with_columns(
        rank=ranks[shown],
        similar_date=theirs[history.date],
        actual=np.where(vote.observed[shown], "up", "down") if direction else theirs[history.target],
        implied=implied[shown],
        weight=vote.weights[shown],
        distance=vote.distances[shown],
    )
    used = (history.columns[number] for number in recipe.columns)
    return table.with_columns(theirs[name] for name in used if name not in table.columns)


def _walk_once(history: History, series: Series, trust: np.ndarray, *queries: np.ndarray) -> Estimates:
    """As `walk`, which takes nearly all of a forecast's time, so a server's next request reuses the answer."""
    key = xxh3_128_hexdigest(b"|".join(part.tobytes() for part in (*vars(series).values(), trust, *queries)))
    if (estimates := history.walks.get(key)) is None:
        if len(history.walks) >= _MOST_KEPT:
            history.walks.clear()
        estimates = history.walks[key] = walk(series, trust, history.options.direction, *queries)
    return estimates


def _trials(known: int, band: int) -> tuple[np.ndarray, np.ndarray]:
    """The past rows to forecast again, to learn the errors of a band, and from how far before.

    Errors far ahead run in long streaks, so their rows are spread over a longer stretch.
    """
    first = max(known - max(intervals.WINDOW, _WINDOW_IN_BANDS * band), min(known // 3, 100))
    rows = np.unique(np.linspace(first, known - 1, intervals.WINDOW).astype(np.int64))
    horizons = horizons_within(band, rows)
    possible = rows + 1 - horizons >= FIRST_ORIGIN
    return rows[possible], horizons[possible]
