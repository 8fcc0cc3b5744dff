"""Scores for lists: each item's liking is regressed on the likings of its nearest items.

A score is therefore a short sum over the user's own items, which explains it exactly and needs no refit for a new user.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nearkin.files.model_file import State
from nearkin.recommend.products import nearest_columns
from nearkin.recommend.ratings import Ratings
from nearkin.recommend.rows import Rows, stacked
from nearkin.recommend.terms import ITEM, Terms, terms_from


class _Settings(NamedTuple):
    ridge: float
    own_ridge: float  # as a share of the neighbour's squared length
    rarity: float  # the power of its squared length that a neighbour's product is divided by
    novelty: float  # the power of its number of users that an item's weights are divided by
    neighbours_a_user: float  # few users cannot settle many weights


_FOR_STARS, _FOR_PLAYS = _Settings(80, 0.45, 0.4, 0.1, 3), _Settings(35, 1.5, 0.27, 0.13, 8)
_NEIGHBOURS = (192, 96, 48, 24, 12, 4)
_RARITY_SHRINKAGE = 5
_POPULARITY = 0.03


@dataclass(frozen=True)
class ItemWeights:
    incoming: Rows  # for each item, the weights of its neighbours
    outgoing: Rows  # the same weights, by neighbour

    @classmethod
    def fit(cls, ratings: Ratings) -> Self:
        from nearkin.recommend.gram import Gram

        settings = _FOR_PLAYS if ratings.scale is None else _FOR_STARS
        columns = weighted_columns(ratings)
        squares = columns.sums(np.square(columns.values, dtype=np.float64))
        gram = Gram(columns, len(ratings.weights), settings.ridge + settings.own_ridge * squares)
        del columns
        scale, counts = (squares[gram.order] + _RARITY_SHRINKAGE) ** -settings.rarity, gram.columns.sizes
        parts, start = [], 0
        for k in _NEIGHBOURS:
            end = len(counts) if k == _NEIGHBOURS[-1] else (counts * settings.neighbours_a_user >= k).sum()
            parts.append(nearest_columns(gram.columns, np.arange(start, end), gram.rows, scale, k))
            start = end
        nearest = stacked(parts).transposed(len(counts)).transposed(len(counts))  # which sorts each row
        weights = gram.solve(nearest._replace(values=nearest.values / scale[nearest.ids]))
        weights *= np.repeat(np.maximum(counts, 1) ** -settings.novelty, nearest.sizes)
        incoming = Rows(nearest.offsets, gram.order[nearest.ids], weights).take(gram.rank)
        return cls(incoming, incoming.transposed(ratings.item_count))

    def widened(self, item_count: int) -> Self:
        """With room for new items, which have no weights."""
        extra = (0, item_count - self.incoming.height)
        sides = (self.incoming, self.outgoing)
        return type(self)(*(side._replace(offsets=np.pad(side.offsets, extra, "edge")) for side in sides))

    def terms(self, likings: Rows, lists: Rows) -> Terms:
        """What each of a user's own items adds to each item in that user's list."""
        edges = self.incoming.take(lists.ids)
        scores = edges.owners
        places = likings.find(lists.owners[scores], edges.ids)
        found = np.flatnonzero(places >= 0)
        amounts = likings.values[places[found]].astype(np.float64) * edges.values[found]
        return terms_from(ITEM, scores[found], edges.ids[found], amounts)

    def state(self) -> State:
        return {"incoming": self.incoming, "outgoing": self.outgoing}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Rows(*state["incoming"]), Rows(*state["outgoing"]))


def weighted_columns(ratings: Ratings) -> Rows:
    """Each item's likings, scaled so that in a product a long history counts for less and a trusted user for more."""
    likings = ratings.own_likings
    sizes = likings.sizes
    shares = np.maximum(sizes, 1) ** -0.5
    shares *= ratings.weights / shares[sizes > 0].mean()
    return likings.holding(likings.values * np.repeat(np.sqrt(shares), sizes)).transposed(ratings.item_count)


def popularity(ratings: Ratings) -> np.ndarray:
    """A little for being widely liked, which ranks the items that a user's own say nothing about."""
    likings = ratings.own_likings
    liked = np.bincount(likings.ids, likings.values * np.repeat(ratings.weights, likings.sizes), ratings.item_count)
    return _POPULARITY * liked / (ratings.weights.sum() + 1000)
