"""Predicts a departure from the baseline: a line through all past days, corrected by the days most like this one.

The line also says which features matter, and so what "like" means.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin.learn import votes
from nearkin.learn.local_fit import local_weights
from nearkin.search.exclusion import Exclude
from nearkin.search.index import Index

_ROUNDS = 4
_FIRST_PENALTY, _SCEPTICISM = 10, 3
_HUBER = 1.2
_WILDEST = 20  # times the noise
_MOST_AXES = 24
_SETTING_WEIGHT = 0.7
_QUERIES_AT_ONCE = 512


@dataclass(frozen=True)
class Style:
    k: int
    kernel: str
    ridge: float
    robust: bool  # whether a rare extreme is noise


QUANTITY = Style(k=100, kernel="distance", ridge=0.01, robust=True)
CLOSING = Style(k=QUANTITY.k, kernel="distance", ridge=0.01, robust=False)
CHANCE = Style(k=250, kernel="uniform", ridge=10, robust=False)


class Days(NamedTuple):
    features: np.ndarray
    setting: np.ndarray
    times: np.ndarray  # an example's row; a query's origin


class Vote(NamedTuple):
    """Each query's departure is the weighted sum of what its neighbours imply. Short lists are padded with weight 0."""

    departures: np.ndarray
    spreads: np.ndarray  # how much the neighbours disagree
    rows: np.ndarray  # (queries, k), nearest first
    distances: np.ndarray
    weights: np.ndarray
    implied: np.ndarray
    observed: np.ndarray  # the neighbours' own departures


class _Line(NamedTuple):
    slopes: np.ndarray
    intercept: float
    noise: float
    streak: float  # how many successive examples make one independent piece of evidence


def consult(examples: Days, departures: np.ndarray, fitted: int, queries: Days, overlap: int, style: Style) -> Vote:
    """Scale and fit on the first `fitted` examples. Any example from before a query's origin may vote on it.

    `overlap` is how many successive examples share a stretch of the future, and so count as less than that many.
    """
    features, wanted = _standardised(examples.features, queries.features, fitted)
    slopes, intercept, noise, streak = _fit_line(features[:fitted], departures[:fitted], overlap, style.robust)
    residuals = departures - intercept - (features * slopes).sum(axis=1)
    line = intercept + (wanted * slopes).sum(axis=1)

    importance = np.sqrt(np.abs(slopes) / (np.abs(slopes).max(initial=0) or 1))
    axes = np.argsort(-importance, kind="stable")[:_MOST_AXES]
    settings = _standardised(examples.setting, queries.setting, fitted)
    sizes = np.append(importance[axes], np.full(settings[0].shape[1], _SETTING_WEIGHT))
    sizes /= np.linalg.norm(sizes) or 1
    points, places = (
        np.column_stack([side[:, axes], setting]) * sizes
        for side, setting in zip((features, wanted), settings, strict=True)
    )
    if not points.size:
        points, places = np.zeros((len(points), 1)), np.zeros((len(places), 1))

    index, earlier = Index(points), Exclude.not_before(examples.times, queries.times)
    trust = _trust(residuals, noise) if style.robust else np.ones(len(points))
    parts = []
    for start in range(0, len(places), _QUERIES_AT_ONCE):
        here = slice(start, start + _QUERIES_AT_ONCE)
        neighbours = index.neighbours_with_ties(places[here], style.k, exclude=earlier[here])
        ids, distances, shares = _padded(votes.cast(neighbours, np.ones(len(points)), style.k, style.kernel), style.k)
        # In so many dimensions all the distances are alike, and squaring the shares restores some contrast.
        weights = local_weights(points[ids] - places[here, None], shares**2 * trust[ids], style.ridge * streak)
        implied = line[here, None] + residuals[ids]
        spreads = (
            np.sqrt((shares * np.minimum(np.abs(residuals[ids]), _WILDEST * noise)).sum(axis=1) * noise) + 0.2 * noise
        )
        parts.append(
            (
                (weights * implied).sum(axis=1),
                spreads,
                examples.times[ids],
                distances,
                weights,
                implied,
                departures[ids],
            )
        )
    return Vote(*map(np.concatenate, zip(*parts, strict=True)))


def _standardised(examples: np.ndarray, queries: np.ndarray, fitted: int) -> tuple[np.ndarray, np.ndarray]:
    """Without the constant columns, and held near the range seen, beyond which a line is not to be trusted."""
    seen = examples[:fitted]
    centre, spread, low, high = seen.mean(axis=0), seen.std(axis=0), seen.min(axis=0), seen.max(axis=0)
    varied = spread > 1e-9
    examples, queries = (
        (np.clip(side, low - spread, high + spread) - centre)[:, varied] / spread[varied]
        for side in (examples, queries)
    )
    return examples, queries


def _fit_line(features: np.ndarray, targets: np.ndarray, overlap: int, robust: bool) -> _Line:
    """A ridge fit that penalises each slope the more, the less evidence it has."""
    design = np.column_stack([features, np.ones(len(targets))])
    weights, penalties = np.ones(len(targets)), np.full(features.shape[1], float(_FIRST_PENALTY))
    for _ in range(_ROUNDS):
        weighted = design.T * weights
        inverse = np.linalg.inv(weighted @ design + np.diag(np.append(penalties, 0)))
        fit = inverse @ (weighted @ targets)
        residuals = targets - design @ fit
        misses = np.abs(residuals)
        noise = max(1.48 * float(np.median(misses)), 0.5 * misses.mean()) if robust else residuals.std()
        noise = max(noise, 1e-9)
        echo = np.clip(residuals[1:] @ residuals[:-1] / (residuals @ residuals + 1e-30), 0, 0.99)
        streak = min(overlap, (1 + echo) / (1 - echo))
        penalties = 0.1 + _SCEPTICISM / (fit**2 / (noise**2 * streak) + np.diag(inverse))[:-1]
        if robust:
            weights = _trust(residuals, noise)
    return _Line(fit[:-1], fit[-1], noise, streak)


def _trust(residuals: np.ndarray, noise: float) -> np.ndarray:
    """Huber's weights."""
    return _HUBER * noise / np.maximum(np.abs(residuals), _HUBER * noise)


def _padded(ballots: votes.Ballots, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Voters, distances and shares as (queries, k). Of the days tied for the last places, the latest are kept."""
    counts = np.bincount(ballots.queries, minlength=ballots.query_count)
    ranks = np.arange(len(ballots.queries)) - np.repeat(np.cumsum(counts) - counts, counts)
    order = np.lexsort((-ballots.voters, ballots.distances, ballots.queries))[ranks < k]
    ids, distances, shares = (np.zeros((ballots.query_count, k), kind) for kind in (np.int64, np.float64, np.float64))
    cells = ballots.queries[order], ranks[ranks < k]
    ids[cells], distances[cells], shares[cells] = ballots.voters[order], ballots.distances[order], ballots.shares[order]
    return ids, distances, shares / shares.sum(axis=1, keepdims=True)
