"""All that a fitted recommender knows, and its scores by number. It never changes, so threads may share it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from nearkin.errors import NearkinError
from nearkin.files.model_file import State
from nearkin.files.soundness import is_table, require_sound
from nearkin.recommend.catalogue import Catalogue
from nearkin.recommend.ids import Ids
from nearkin.recommend.lists import ItemWeights, popularity, weighted_columns
from nearkin.recommend.newcomers import Variety
from nearkin.recommend.products import Ranking, best_unseen, nearest_columns, ranking_by
from nearkin.recommend.ratings import Ratings
from nearkin.recommend.rows import Rows, from_padded, largest, stacked
from nearkin.recommend.terms import POPULAR, Terms, one_each, together
from nearkin.search.threads import run_parallel, slices

if TYPE_CHECKING:
    from nearkin.recommend.crowd import Crowd
    from nearkin.recommend.stars import StarPredictor

_PAIRS_AT_ONCE, _BATCHES_AT_ONCE = 25_000, 4
# Added to an item's squared length, so that two items with one user, the same one, are not the closest of all.
_SIMILARITY_SHRINKAGE = 5


class Method(NamedTuple):
    plain: bool
    k: int
    metric: str | None


class People(NamedTuple):
    """Those for whom lists are made. A newcomer is user -1, and may have tastes: terms for every item."""

    users: np.ndarray
    ratings: Ratings
    tastes: Terms | None = None


@dataclass(frozen=True)
class Fitted:
    method: Method
    users: Ids
    catalogue: Catalogue
    ratings: Ratings
    popularity: np.ndarray
    weights: ItemWeights | None  # the textbook's method has none

    @classmethod
    def fit(cls, method: Method, users: Ids, catalogue: Catalogue, ratings: Ratings) -> Self:
        weights = None if method.plain else ItemWeights.fit(ratings)
        return cls(method, users, catalogue, ratings, popularity(ratings), weights)

    def joined(self, users: Ids, catalogue: Catalogue, later: Ratings) -> Self:
        """With more ratings. Only the weights between items stay as they were fitted."""
        ratings, weights = self.ratings.joined(later), self.weights and self.weights.widened(later.item_count)
        return replace(
            self, users=users, catalogue=catalogue, ratings=ratings, popularity=popularity(ratings), weights=weights
        )

    def people(self, users: np.ndarray) -> People:
        return People(users, self.ratings.of(users))

    def lists(self, people: People, n: int, allow: np.ndarray | None = None) -> Rows:
        """Each person's n best unseen items, and their scores."""
        ranking = self._ranking
        if people.tastes is not None:
            ranking = ranking_by(self.popularity + people.tastes.totals(len(self.popularity)))
        likings = people.ratings.likings(self.ratings.scale)
        if self.weights:
            return best_unseen(likings, self.weights.outgoing, ranking, n, allow)
        prior, lists = np.where(True if allow is None else allow, ranking.prior, -np.inf), []
        for row in np.arange(len(people.users))[:, None]:
            profile = people.ratings.of(row)
            scores = self.crowd.list_terms(profile, people.users[row[0]]).totals(len(prior)) + prior
            scores[profile.items] = -np.inf
            best = largest(scores, n)[None]
            lists.append(from_padded(best, scores[best]))
        return stacked(lists)

    def list_terms(self, people: People, lists: Rows) -> Terms:
        """The terms of each score in the people's lists."""
        parts = [one_each(POPULAR, self.popularity[lists.ids])]
        if people.tastes is not None:
            parts.append(people.tastes.only(lists.ids))
        if self.weights:
            return together(*parts, self.weights.terms(people.ratings.likings(self.ratings.scale), lists))
        for row in np.arange(len(people.users))[:, None]:
            terms = self.crowd.list_terms(people.ratings.of(row), people.users[row[0]])
            parts.append(terms.only(lists.take(row).ids, lists.offsets[row[0]]))
        return together(*parts)

    @cached_property
    def rater(self) -> "Crowd | StarPredictor":
        if self.ratings.scale is None:
            raise NearkinError("this recommender was fitted on no ratings, so it can make lists but cannot predict one")
        if self.method.plain:
            return self.crowd
        from nearkin.recommend.stars import StarPredictor, best_strength

        return StarPredictor(self.ratings, best_strength(self.ratings))

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        # Pairs with an item in common share most of their work, or in the textbook's method those with a user.
        order, ratings, rater = np.argsort(users if self.method.plain else items), np.empty(len(users)), self.rater
        batches = [order[part] for part in slices(len(order), _PAIRS_AT_ONCE, _PAIRS_AT_ONCE)]

        def work(first: int) -> None:
            for pairs in batches[first::_BATCHES_AT_ONCE]:
                ratings[pairs] = rater.rating_terms(users[pairs], items[pairs]).totals(len(pairs))

        run_parallel(work, range(min(len(batches), _BATCHES_AT_ONCE)))
        return ratings.clip(*self.ratings.scale or (0, 0))  # the sum of the terms may be a last digit outside

    def similar_items(self, item: int, n: int) -> Rows:
        """By the cosine of who liked them."""
        columns, rows, scale = self._likers
        nearest = nearest_columns(columns, np.array([item]), rows, scale, n)
        return nearest._replace(values=nearest.values * scale[item])

    @cached_property
    def crowd(self) -> "Crowd":
        from nearkin.recommend.crowd import Crowd

        return Crowd(self.ratings, self.method.metric, self.method.k)

    @cached_property
    def variety(self) -> Variety:
        return Variety(self.ratings, self.catalogue)

    def state(self) -> State:
        return {
            "method": self.method._asdict(),
            "users": self.users.state(),
            "catalogue": self.catalogue.state(),
            "ratings": self.ratings.state(),
            "popularity": self.popularity,
            "weights": self.weights and self.weights.state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        users, catalogue = Ids(state["users"]), Catalogue.from_state(state["catalogue"])
        ratings = replace(Ratings(**state["ratings"]), item_count=len(catalogue.ids))
        weights = state["weights"] and ItemWeights.from_state(state["weights"])
        require_sound(fitted := cls(Method(**state["method"]), users, catalogue, ratings, state["popularity"], weights))
        return fitted

    def is_sound(self) -> bool:
        """The kernels trust these numbers as addresses."""
        ratings, users, items = self.ratings, len(self.users), len(self.catalogue.ids)
        sides = [ratings.rows(side) for side in (ratings.stars, ratings.plays) if side is not None]
        shapes = [(ratings.rows(ratings.items), users), *((side, users) for side in sides)]
        if self.weights:
            sides += [self.weights.incoming, self.weights.outgoing]
            shapes += [(side, items) for side in sides[-2:]]
        return (
            all(rows.fits(height, items) for rows, height in shapes)
            and all(is_table(side.values, len(side.ids)) for side in sides)
            and is_table(ratings.weights, users)
            and is_table(self.popularity, items)
            and self.catalogue.is_sound()
            and isinstance(self.method.k, int)
            and self.method.k >= 1
            and self.method.plain is (self.weights is None)
        )

    @cached_property
    def _ranking(self) -> Ranking:
        return ranking_by(self.popularity)

    @cached_property
    def _likers(self) -> tuple[Rows, Rows, np.ndarray]:
        columns = weighted_columns(self.ratings)
        squares = columns.sums(np.square(columns.values, dtype=np.float64))
        return columns, columns.transposed(len(self.users)), (squares + _SIMILARITY_SHRINKAGE) ** -0.5
