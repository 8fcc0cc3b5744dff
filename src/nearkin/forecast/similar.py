"""Predicts a departure from the baseline: a line through all past days, corrected by the days most like this one.

The line also says which features matter, and so what "like" means.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin.forecast.local_fit import local_weights
from nearkin.learn import votes
from nearkin.search.exclusion import Exclude
from nearkin.search.index import Index

_ROUNDS = 4
_FIRST_PENALTY, _SCEPTICISM = 10, 3
_HUBER = 1.2
_WILDEST = 20  # times the noise
_MOST_AXES = 24
_SETTING_WEIGHT = 0.7
_QUERIES_AT_ONCE, _FITS_AT_ONCE = 512, 16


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

    trust = _trust(np.abs(residuals), noise) if style.robust else np.ones(len(points))
    ids, distances, shares = _voters(points, examples.times, places, queries.times, style)
    # In so many dimensions all the distances are alike, and squaring the shares restores some contrast.
    weights, misses = shares**2 * trust[ids], residuals[ids]
    for start in range(0, len(places), _FITS_AT_ONCE):
        here = slice(start, start + _FITS_AT_ONCE)
        weights[here] = local_weights(points.take(ids[here], 0), places[here], weights[here], style.ridge * streak)
    implied = line[:, None] + misses
    spreads = np.sqrt((shares * np.minimum(np.abs(misses), _WILDEST * noise)).sum(axis=1) * noise) + 0.2 * noise
    return Vote(
        (weights * implied).sum(axis=1), spreads, examples.times[ids], distances, weights, implied, departures[ids]
    )


def _voters(
    points: np.ndarray, times: np.ndarray, places: np.ndarray, origins: np.ndarray, style: Style
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ids, distances and shares as (queries, k). Of the days tied for the last places, the latest are kept."""
    index, earlier = Index(points[::-1]), Exclude.not_before(times[::-1], origins)
    ids, distances, shares = (np.zeros((len(places), style.k), kind) for kind in (np.int64, np.float64, np.float64))
    for start in range(0, len(places), _QUERIES_AT_ONCE):
        here = slice(start, start + _QUERIES_AT_ONCE)
        found = index.neighbours_with_ties(places[here], style.k, exclude=earlier[here])
        ballots = votes.cast(found, np.ones(len(points)), style.k, style.kernel)
        entries = found.offsets[:-1, None] + np.arange(style.k)
        real = entries < found.offsets[1:, None]
        for table, values in (
            (ids, len(points) - 1 - found.ids),
            (distances, found.distances),
            (shares, ballots.shares),
        ):
            table[here] = values.take(entries, mode="clip") * real
    return ids, distances, shares / shares.sum(axis=1, keepdims=True)


def _standardised(examples: np.ndarray, queries: np.ndarray, fitted: int) -> tuple[np.ndarray, np.ndarray]:
    """Without the constant columns, and held near the range seen, beyond which a line is not to be trusted."""
    both = np.concatenate([examples, queries])
    both -= both[:fitted].sum(axis=0) / fitted
    seen = both[:fitted]
    spreads = np.sqrt(np.einsum("ij,ij->j", seen, seen) / fitted)
    varied = spreads > 1e-9
    both = both.clip(seen.min(axis=0) - spreads, seen.max(axis=0) + spreads, out=both).compress(varied, axis=1)
    both /= spreads[varied]
    return both[: len(examples)], both[len(examples) :]


def _fit_line(features: np.ndarray, targets: np.ndarray, overlap: int, robust: bool) -> _Line:
    """A ridge fit that penalises each slope the more, the less evidence it has."""
    count, width = features.shape
    design, weights = np.column_stack([features, np.ones(count)]), np.ones(count)
    penalties, middle = np.append(np.full(width, float(_FIRST_PENALTY)), 0), [(count - 1) // 2, count // 2]
    for _ in range(_ROUNDS):
        weighted = design.T * weights
        moments = weighted @ design
        moments.flat[:: width + 2] += penalties
        inverse = np.linalg.inv(moments)
        fit = inverse @ (weighted @ targets)
        residuals = targets - design @ fit
        if robust:
            misses = np.abs(residuals)
            median = float(np.sort(misses)[middle].sum()) / 2  # several times as fast as `np.median`
            noise = max(1.48 * median, 0.5 * float(misses.sum()) / count, 1e-9)
            weights = _trust(misses, noise)
        else:
            noise = max(float(residuals.std()), 1e-9)
        echo = min(max(float(residuals[1:] @ residuals[:-1]) / float(residuals @ residuals + 1e-30), 0), 0.99)
        streak = min(overlap, (1 + echo) / (1 - echo))
        penalties[:-1] = 0.1 + _SCEPTICISM / (fit**2 / (noise**2 * streak) + inverse.diagonal())[:-1]
    return _Line(fit[:-1], fit[-1], noise, streak)


def _trust(misses: np.ndarray, noise: float) -> np.ndarray:
    """Huber's weights."""
    return _HUBER * noise / np.maximum(misses, _HUBER * noise)
