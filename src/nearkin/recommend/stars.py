"""Predicted ratings: a baseline for the user and the item, corrected from the nearest items and the nearest users.

The correction interpolates. Neighbours' weights are solved for together, so that two near copies share one vote.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearkin.recommend.gram import Gram
from nearkin.recommend.ratings import Ratings
from nearkin.recommend.rows import Rows
from nearkin.recommend.terms import BASELINE, ITEM, LIMIT, USER, Terms, one_each, terms_from, together


class _Settings(NamedTuple):
    neighbours: int
    shrinkage: float  # added to a column's squared residuals, in variances
    overlap: float  # the weight of having the same raters, beside that of agreeing
    overlap_shrinkage: float
    constant: float
    ridge: float
    share: float


_BY_ITEMS, _BY_USERS = _Settings(40, 100, 0.8, 4, 0.4, 0.25, 1.1), _Settings(32, 60, 0.5, 20, 0.2, 0.4, 0.7)
_USER_SHRINKAGE, _ITEM_SHRINKAGE, _SWEEPS = 15, 8, 5
# Comparing users takes as many steps for each rating as its item has raters. Past this mean, only items are compared.
_MOST_RATERS = 2000
# The trial of the correction holds out a tenth of the ratings, within these numbers, and fits on no more than the last.
_FEWEST_HELD_OUT, _MOST_HELD_OUT, _MOST_TRIED = 100, 4000, 1_000_000
_STRENGTH_SPREAD = 0.3  # how far the strength is expected to lie from 1


class _Side:
    """Corrections from the columns nearest to a target column, among those that a row has rated."""

    def __init__(
        self, kind: int, settings: _Settings, rows: Rows, row_weights: np.ndarray, column_weights: np.ndarray
    ) -> None:
        """`rows` holds residuals of unit variance."""
        self._kind, self._settings = kind, settings
        columns = rows.transposed(len(column_weights))
        # Two entries for each rating make one dot product measure both agreement and overlap.
        ids, values = np.empty((len(columns.ids), 2), np.int32), np.empty((len(columns.ids), 2), np.float32)
        ids[:, 0], ids[:, 1] = columns.ids, columns.ids + rows.height
        roots = np.sqrt(row_weights.astype(np.float32))[columns.ids]
        parts = ((roots * columns.values, 1, settings.shrinkage), (roots, settings.overlap, settings.overlap_shrinkage))
        for place, (part, weight, shrinkage) in enumerate(parts):
            values[:, place] = part * np.repeat(np.sqrt(weight / (columns.sums(part**2) + shrinkage)), columns.sizes)
        doubled = Rows(2 * columns.offsets, ids.ravel(), values.ravel())
        self._gram = Gram(doubled, 2 * rows.height, settings.ridge / column_weights, settings.constant)
        self._rated = columns.take(self._gram.order).transposed(rows.height)

    def terms(self, rows: np.ndarray, columns: np.ndarray, spread: float) -> Terms:
        targets = self._gram.rank[columns].astype(np.int64)
        order = np.argsort(targets)
        systems, places = self._gram.nearest_among(targets[order], self._rated, rows[order], self._settings.neighbours)
        amounts = self._gram.solve(systems) * self._rated.values[places] * np.float64(spread * self._settings.share)
        return terms_from(self._kind, order[systems.owners], self._gram.order[systems.ids], amounts)


class StarPredictor:
    def __init__(self, ratings: Ratings, strength: float) -> None:
        """The correction is multiplied by `strength`."""
        self._strength = strength
        # One more user and one more item, with no ratings, stand for every stranger.
        stars = ratings.starred._replace(offsets=np.pad(ratings.starred.offsets, (0, 1), "edge"))
        weights = np.append(ratings.weights, 1)
        users, items, trust = stars.owners, stars.ids, np.repeat(weights, stars.sizes)
        self._ends = stars.values.min(), stars.values.max()
        self._mean = np.average(stars.values, weights=trust)
        centred = stars.values - self._mean
        raters = np.bincount(items, trust, ratings.item_count + 1)
        user_bias = np.zeros(len(weights))
        for _ in range(_SWEEPS):
            item_bias = np.bincount(items, trust * (centred - user_bias[users]), len(raters)) / (
                raters + _ITEM_SHRINKAGE
            )
            user_bias = np.bincount(users, centred - item_bias[items], len(weights)) / (stars.sizes + _USER_SHRINKAGE)
        centred -= user_bias[users] + item_bias[items]
        self._spread = float(np.sqrt(np.mean(centred**2))) or 1.0
        residuals = stars.holding(centred / self._spread)
        del users, trust, centred
        self._user_bias, self._item_bias = user_bias, item_bias
        equal = np.ones(len(raters))
        self._by_items = _Side(ITEM, _BY_ITEMS, residuals, weights, equal)
        self._by_users = None
        if ratings.counts[items].mean() <= _MOST_RATERS:
            self._by_users = _Side(USER, _BY_USERS, residuals.transposed(len(raters)), equal, weights)

    def rating_terms(self, users: np.ndarray, items: np.ndarray) -> Terms:
        """The terms of each pair's rating. Number -1 is a stranger."""
        users, items = users % len(self._user_bias), items % len(self._item_bias)
        parts = [one_each(BASELINE, self._mean + self._user_bias[users] + self._item_bias[items])]
        parts.append(self._by_items.terms(users, items, self._spread * self._strength))
        if self._by_users:
            parts.append(self._by_users.terms(items, users, self._spread * self._strength))
        totals = sum(part.totals(len(users)) for part in parts)
        return together(*parts, one_each(LIMIT, np.clip(totals, *self._ends) - totals))


def best_strength(ratings: Ratings) -> float:
    """How far to trust the correction, by a trial on held-out ratings. Where tastes hardly differ, it is noise."""
    users, stars = ratings.users, np.array(ratings.stars, np.float32)
    if len(stars) > _MOST_TRIED:
        stars[_scattered(users) > _MOST_TRIED / len(stars)] = np.nan
    rated = np.flatnonzero(~np.isnan(stars))
    draws = _scattered(users[rated].astype(np.int64) << 32 | ratings.items[rated])
    held = rated[draws < min(0.1, _MOST_HELD_OUT / max(len(rated), 1))]
    if len(held) < _FEWEST_HELD_OUT:
        return 1.0
    truths, stars[held] = stars[held], np.nan
    terms = StarPredictor(replace(ratings, stars=stars), 1.0).rating_terms(users[held], ratings.items[held])
    misses = truths - terms.take(terms.kinds == BASELINE).totals(len(held))
    corrections = terms.take(np.isin(terms.kinds, (ITEM, USER))).totals(len(held))
    prior = np.mean(np.square(misses - corrections)) / _STRENGTH_SPREAD**2 + 1e-9
    return float(np.clip((np.sum(corrections * misses) + prior) / (np.sum(corrections**2) + prior), 0, 2))


def _scattered(numbers: np.ndarray) -> np.ndarray:
    """A draw from 0 to 1 that is fixed for each number, so that adding ratings leaves the trial much as it was."""
    bits = numbers.astype(np.uint64)
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return bits / 2.0**64
