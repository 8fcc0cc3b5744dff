"""The textbook's way: find the users most like this one, and take their word.

Two users are compared over the items that the first has rated. Where the second has not rated one, the gap counts as
a stranger's would, so that a single film in common does not make a soulmate. Such distances are not between fixed
vectors, and come from the items' lists of raters rather than from an `Index`.
"""

from itertools import pairwise

import numpy as np

from nearkin.learn.votes import Ballots, cast
from nearkin.recommend.ratings import Ratings
from nearkin.recommend.rows import Rows, from_padded, largest, offsets_of
from nearkin.recommend.terms import BASELINE, USER, Terms, terms_from, together
from nearkin.search.index import WEIGHT_TOLERANCE
from nearkin.search.ragged import Neighbours


class Crowd:
    def __init__(self, ratings: Ratings, metric: str | None, k: int) -> None:
        self._ratings, self._k = ratings, k
        self._metric = metric or ("cosine" if ratings.scale is None else "euclidean")
        self._raters = raters = self._opinions(ratings).transposed(ratings.item_count)
        # One imagined rater of middling views keeps an item's only rater from defining it.
        self._mean, counts = raters.values.mean(), raters.sizes + 1
        self._means = (raters.sums(raters.values) + self._mean) / counts
        deviations = raters.values - np.repeat(self._means, raters.sizes)
        self._variances = (raters.sums(deviations**2) + raters.values.var()) / counts

    def distances(self, profile: Ratings, own: int) -> tuple[np.ndarray, np.ndarray]:
        """Each user's distance from a profile, infinite if they share no item, and how many items they share."""
        _, items, mine = self._opinions(profile)
        theirs = self._raters.take(items)

        def total(values: np.ndarray | None) -> np.ndarray:
            return np.bincount(theirs.ids, values, len(self._ratings.weights))

        shared, values = total(None), theirs.values
        if self._metric == "euclidean":
            unknown = (mine - self._means[items]) ** 2 + self._variances[items]
            gaps = (unknown.sum() - total(np.repeat(unknown, theirs.sizes))) * (shared < len(items))
            distances = np.sqrt(total((np.repeat(mine, theirs.sizes) - values) ** 2) + np.maximum(gaps, 0))
        else:
            if self._metric == "pearson" and len(items):
                mine, values = mine - mine.mean(), values - (total(values) / np.maximum(shared, 1))[theirs.ids]
            products, lengths = total(np.repeat(mine, theirs.sizes) * values), np.sqrt(total(values**2) * (mine @ mine))
            distances = np.clip(
                1 - np.divide(products, lengths, out=np.zeros(len(shared)), where=lengths > 1e-12), 0, 2
            )
        distances = distances.round(14)  # rounding error must not break a tie
        distances[shared == 0] = np.inf
        if own >= 0:
            distances[own] = np.inf
        return distances, shared

    def rating_terms(self, users: np.ndarray, items: np.ndarray) -> Terms:
        """Each pair's rating is the mean of the k nearest users who rated the item."""
        order, parts = np.argsort(users, kind="stable"), []
        for pairs in np.split(order, np.flatnonzero(np.diff(users[order])) + 1):
            user = users[pairs[:1]]
            distances = np.minimum(self.distances(self._ratings.of(user), user[0])[0], np.finfo(float).max)
            raters = self._raters.take(items[pairs])
            raters = raters.where(raters.ids != user)
            rated = raters.sizes > 0
            unrated = pairs[~rated]
            parts.append(terms_from(BASELINE, unrated, np.full(len(unrated), -1), np.full(len(unrated), self._mean)))
            if rated.any():
                raters = raters.take(np.flatnonzero(rated))
                votes = self._vote(raters._replace(values=distances[raters.ids]))
                amounts = votes.shares * raters.values[votes.voters]
                parts.append(terms_from(USER, pairs[rated][votes.queries], raters.ids[votes.voters], amounts))
        return together(*parts)

    def list_terms(self, profile: Ratings, own: int) -> Terms:
        """Each item's score is its mean liking among the k nearest users. One who has not seen it counts as 0."""
        distances = self.distances(profile, own)[0]
        near = np.flatnonzero(np.isfinite(distances))
        if not len(near):
            return terms_from(USER, near, near, np.zeros(0))
        votes = self._vote(from_padded(near[None], distances[near][None]))
        liked = self._ratings.own_likings.take(near[votes.voters])
        return terms_from(USER, liked.ids, near[votes.voters][liked.owners], votes.shares[liked.owners] * liked.values)

    def _opinions(self, ratings: Ratings) -> Rows:
        if self._ratings.scale is not None:
            return ratings.starred
        likings = ratings.likings(None)
        return likings._replace(values=likings.values.astype(np.float64))

    def _vote(self, candidates: Rows) -> Ballots:
        """Each row holds users and their distances. The voters are given by their places among those."""
        weights, chosen = self._ratings.weights[candidates.ids], []
        for start, end in pairwise(candidates.offsets):
            distances = candidates.values[start:end]
            nearest = largest(-distances, int(self._k / min(weights[start:end].min(), 1)) + 1)
            short = np.cumsum(weights[start + nearest]) < self._k * (1 - WEIGHT_TOLERANCE)
            inside = np.flatnonzero(distances <= distances[nearest[min(short.sum(), len(nearest) - 1)]])
            chosen.append(start + inside[np.argsort(distances[inside], kind="stable")])
        places = np.concatenate(chosen)
        neighbours = Neighbours(candidates.values[places], places, offsets_of(np.array(list(map(len, chosen)))))
        return cast(neighbours, weights, self._k, "uniform")
