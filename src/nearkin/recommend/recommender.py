"""`Recommender`: the public face, which speaks in the user's own ids and titles."""

import logging
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, checked_count
from nearkin.files.atomic import PathLike
from nearkin.files.frames import in_library, is_pandas, like_input
from nearkin.files.model_file import State, write_model
from nearkin.files.names import listed
from nearkin.recommend import wording
from nearkin.recommend.catalogue import Catalogue
from nearkin.recommend.fitted import Fitted, Method, People
from nearkin.recommend.ids import Ids, as_ids, is_one
from nearkin.recommend.newcomers import taste_terms
from nearkin.recommend.numbering import Log, numbered
from nearkin.recommend.ratings import Ratings
from nearkin.recommend.reading import FEEDBACKS, Events, Feedback, read_events
from nearkin.recommend.rows import largest

METRICS = ("euclidean", "cosine", "pearson")
_TEXTBOOK_K = 5

Columns = Mapping[str, str] | None
Tastes = Mapping[str, float] | None


class Recommender:
    """Predicts ratings and makes lists from who rated or watched what, and gives the reason for each.

    `feedback` says what a table's third column holds: "explicit" ratings, or "implicit" plays or minutes. With
    `plain`, the `k` nearest users vote, as in the textbook. `metric` measures the distance between users.
    """

    def __init__(
        self, feedback: str = "auto", *, plain: bool = False, k: int | None = None, metric: str | None = None
    ) -> None:
        if feedback not in FEEDBACKS:
            raise NearkinError(f"feedback must be one of {', '.join(FEEDBACKS)}, not {feedback!r}")
        if metric is not None and metric not in METRICS:
            raise NearkinError(f"there is no metric {metric!r}; choose from {', '.join(METRICS)}")
        if k is not None and not plain:
            raise NearkinError(
                "k counts the users who vote in the textbook's method; ask for plain too, or leave k out"
            )
        self._feedback = feedback
        self._method = Method(bool(plain), _TEXTBOOK_K if k is None else checked_count(k, "k"), metric)
        self._known: Fitted | None = None
        self._wants_pandas = False

    def fit(
        self,
        ratings: Any,
        *,
        plays: Any = None,
        titles: Any = None,
        weights: Any = None,
        columns: Columns = None,
        layout: str | None = None,
    ) -> Self:
        """Learn from a file, a frame, a matrix or `{user: {item: rating}}`.

        `plays` is a second table, of what people watched. `titles` gives the items' titles and genres, and `weights`
        how much some users count. `columns` and `layout` are for a table whose header does not speak for itself.
        """
        log = _first_log(_read(ratings, plays, self._feedback, columns, layout), titles, weights)
        self._known = Fitted.fit(self._method, log.users, log.catalogue, log.ratings())
        self._wants_pandas = is_pandas(ratings)
        return self

    def add(
        self,
        ratings: Any,
        *,
        plays: Any = None,
        weights: Any = None,
        columns: Columns = None,
        layout: str | None = None,
    ) -> Self:
        """Take in new users, items and ratings with no refit. The arguments are those of `fit`."""
        known = self._fitted
        sources = _read(ratings, plays, self._feedback, columns, layout, "rating" if self.scale else "plays")
        log = numbered(sources, None, weights, known.users, known.catalogue, known.ratings.weights)
        self._known = known.joined(log.users, log.catalogue, log.ratings())
        return self

    def predict(self, users: Any, items: Any) -> np.ndarray:
        """The rating of each pair. One user, or one item, goes with all of the others."""
        user_numbers, item_numbers = self._users(users), self._items(items)
        if len(user_numbers) != len(item_numbers) and not (is_one(users) or is_one(items)):
            raise NearkinError(f"there are {len(user_numbers):,} users but {len(item_numbers):,} items; give pairs")
        return self._fitted.predict(*np.broadcast_arrays(user_numbers, item_numbers))

    def recommend(self, users: Any = None, n: int = 10, *, allow: Any = None, reasons: bool = False) -> Any:
        """The n best unseen items for one user, for several, or for all: user, item and score, best first.

        `allow` lists the only items that may be offered.
        """
        known = self._fitted
        users = known.users.values if users is None else _several(users)
        numbers = self._users(users)
        people = known.people(numbers)
        lists = known.lists(people, checked_count(n, "n"), self._allowed(allow))
        ids = known.users.values[numbers] if numbers.min(initial=0) >= 0 else as_ids(users)
        table = {"user": ids[lists.owners], **known.catalogue.table(lists.ids, score=lists.values)}
        return self._frame(table | {"reason": wording.reasons(known, people, lists)} if reasons else table)

    def recommend_for(self, ratings: Any = None, n: int = 10, *, tastes: Tastes = None, allow: Any = None) -> Any:
        """The list for someone new, with reasons, from `{item: rating}`, from `{genre: 1 to 5}`, or from nothing."""
        known, person = self._fitted, self._newcomer(ratings, tastes)
        if not tastes and (advice := self._advice(person)):
            logging.getLogger("nearkin").warning(advice)
        lists = known.lists(person, checked_count(n, "n"), self._allowed(allow))
        table = known.catalogue.table(lists.ids, score=lists.values)
        return self._frame(table | {"reason": wording.reasons(known, person, lists)})

    def explain(self, user: Any, item: Any, *, of: str = "score", tastes: Tastes = None) -> Any:
        """The terms that add up to a list's "score", or to the "rating". `user` may be a newcomer's ratings."""
        if of not in ("score", "rating"):
            raise NearkinError(f"explain a score or a rating, not {of!r}")
        if of == "rating" and not is_one(user):
            raise NearkinError("a rating is predicted only for a known user; `add` the newcomer first")
        number = self._fitted.catalogue.find_all([item])[0]
        return self._frame(wording.explanation(self._fitted, self._person(user, tastes), number, of == "rating"))

    def similar_users(self, user: Any, n: int = 10) -> Any:
        """The users nearest to a user, or to a newcomer's ratings: user, distance, and how many items are shared."""
        person = self._person(user)
        distances, shared = self._fitted.crowd.distances(person.ratings, person.users[0])
        nearest = largest(-distances, checked_count(n, "n"))
        users = self._fitted.users.values[nearest]
        return self._frame({"user": users, "distance": distances[nearest], "shared": shared[nearest]})

    def similar_items(self, item: Any, n: int = 10) -> Any:
        """The items liked by the same users: item and similarity, from 0 to 1."""
        catalogue = self._fitted.catalogue
        nearest = self._fitted.similar_items(catalogue.find_all([item])[0], checked_count(n, "n"))
        return self._frame(catalogue.table(nearest.ids, similarity=nearest.values))

    def ask(self, n: int = 10, *, rated: Any = None) -> Any:
        """Well-known and varied items for a newcomer to rate, unlike those `rated` so far: item, and its users."""
        known = self._fitted.catalogue.find_all(list(rated)) if rated is not None else np.zeros(0, np.int64)
        return self._listing(self._fitted.variety.well_known_and_varied(checked_count(n, "n"), known))

    def advice(self, ratings: Any) -> str | None:
        """A sentence for a newcomer whose ratings are too alike to tell much, and otherwise None."""
        return self._advice(self._newcomer(ratings))

    def search(self, text: str, n: int = 10) -> Any:
        """The items whose titles match some words, the best known first: item, and its users."""
        return self._listing(
            self._fitted.catalogue.search(str(text), self._fitted.ratings.counts)[: checked_count(n, "n")]
        )

    def evaluate(
        self,
        ratings: Any,
        *,
        split: str = "random",
        share: float = 0.2,
        n: int = 10,
        liked: float | None = None,
        plays: Any = None,
        columns: Columns = None,
        layout: str | None = None,
    ) -> Any:
        """Fit a copy on most of the ratings, and measure it and the popularity baseline on the other `share`.

        `split` is "random" or "time". A held-out item is relevant if it was rated `liked` or higher.
        """
        from nearkin.recommend.evaluation import evaluate

        log = _first_log(_read(ratings, plays, self._feedback, columns, layout), None, None)
        return like_input(evaluate(self._method, log, split, share, checked_count(n, "n"), liked), ratings)

    @property
    def scale(self) -> tuple[float, float] | None:
        """The ends of the rating scale, or None if there are only plays."""
        return self._fitted.ratings.scale

    @property
    def genres(self) -> list[str]:
        """The genres that the titles name."""
        return list(self._fitted.catalogue.genre_names)

    @property
    def summary(self) -> str:
        """How many ratings, users and items it holds, in words."""
        ratings = self._fitted.ratings
        kinds = [name for name, values in (("ratings", ratings.stars), ("plays", ratings.plays)) if values is not None]
        sizes = f"{len(ratings.weights):,} users and {np.count_nonzero(ratings.counts):,} items"
        return f"{len(ratings.items):,} {' and '.join(kinds) or 'pairs'} of {sizes}"

    def __repr__(self) -> str:
        return f"<nearkin.Recommender, {self.summary if self._known else 'not fitted'}>"

    def save(self, path: PathLike) -> None:
        """Write the recommender, ratings included, to a model file, which `nearkin.load` opens."""
        write_model(
            path, "recommender", {"feedback": self._feedback, "pandas": self._wants_pandas, **self._fitted.state()}
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        recommender = cls(state["feedback"], metric=state["method"]["metric"])
        recommender._known = Fitted.from_state(state)
        recommender._method, recommender._wants_pandas = recommender._known.method, bool(state["pandas"])
        return recommender

    @property
    def _fitted(self) -> Fitted:
        if self._known is None:
            raise NearkinError("this Recommender is not fitted yet; call fit first")
        return self._known

    def _frame(self, columns: Any) -> Any:
        return in_library(pl.DataFrame(columns), self._wants_pandas)

    def _listing(self, items: np.ndarray) -> Any:
        return self._frame(self._fitted.catalogue.table(items, users=self._fitted.ratings.counts[items]))

    def _users(self, users: Any) -> np.ndarray:
        return _numbers(users, "user", self._fitted.users.find, lambda user: NearkinError(f"there is no user {user!r}"))

    def _items(self, items: Any) -> np.ndarray:
        catalogue = self._fitted.catalogue
        return (
            catalogue.find_all([items]) if is_one(items) else _numbers(items, "item", catalogue.find, catalogue.unknown)
        )

    def _allowed(self, items: Any) -> np.ndarray | None:
        if items is None:
            return None
        numbers, allowed = self._items(items), np.zeros(len(self._fitted.catalogue.ids), bool)
        allowed[numbers[numbers >= 0]] = True
        return allowed

    def _person(self, user: Any, tastes: Tastes = None) -> People:
        if user is None or not is_one(user):
            return self._newcomer(user, tastes)
        if tastes:
            raise NearkinError("tastes are for a newcomer; a known user's ratings speak for them")
        return self._fitted.people(self._users(user))

    def _newcomer(self, ratings: Any, tastes: Tastes = None) -> People:
        """From `{item: rating}`, or from items alone, which count as seen and liked."""
        known, scale = self._fitted, self.scale
        given = (
            dict(ratings.items())
            if hasattr(ratings, "items")
            else dict.fromkeys(_several([] if ratings is None else ratings))
        )
        items = known.catalogue.find_all(list(given))
        # Half a scale of slack allows for ends that nobody has used yet.
        low, high = (0, 1e30) if scale is None else (1.5 * scale[0] - scale[1] / 2, 1.5 * scale[1] - scale[0] / 2)
        for item, value in given.items():
            if value is not None and not (isinstance(value, Real) and low <= float(value) <= high):
                wanted = "a number of plays" if scale is None else "a rating from {:g} to {:g}".format(*scale)
                raise NearkinError(f"{item!r} is given {value!r}, which is not {wanted}")
        values = np.array(list(given.values()), np.float64)
        stars, plays = (None, values) if scale is None else (values, None)
        profile = Ratings.merged(np.zeros(len(items), int), items, stars, plays, np.ones(1), known.ratings.item_count)
        return People(
            np.array([-1]), profile, taste_terms(tastes, known.catalogue, known.popularity) if tastes else None
        )

    def _advice(self, person: People) -> str | None:
        items = person.ratings.items
        if not len(items) or not self._fitted.variety.is_narrow(items):
            return None
        what = "One item is" if len(items) == 1 else f"These {len(items)} items are so alike that they are"
        return f"{what} too narrow a profile to tell much about your taste; rate a few of other kinds."


def _read(
    ratings: Any, plays: Any, feedback: str, columns: Columns, layout: str | None, usual: str | None = None
) -> list[Events]:
    sources = [read_events(ratings, Feedback(feedback, usual), columns, layout)]
    return sources if plays is None else [*sources, read_events(plays, Feedback("implicit"))]


def _first_log(sources: list[Events], titles: Any, weights: Any) -> Log:
    return numbered(sources, titles, weights, Ids(), Catalogue(Ids()), np.zeros(0))


def _several(ids: Any) -> Any:
    return [ids] if is_one(ids) else ids if hasattr(ids, "dtype") else list(ids)


def _numbers(ids: Any, role: str, find: Callable[[Any], np.ndarray], unknown: Callable[[Any], Exception]) -> np.ndarray:
    """Held-out data has some strangers, who are -1, with a warning. If no id is known, that is a mistake."""
    ids = _several(ids)
    numbers = find(ids)
    if (numbers < 0).any():
        strangers = as_ids(ids).filter(numbers < 0).unique(maintain_order=True)
        if (numbers < 0).all():
            raise unknown(strangers[0])
        logging.getLogger("nearkin").warning(f"Nothing is known of {role} {listed(list(map(repr, strangers)))}.")
    return numbers
