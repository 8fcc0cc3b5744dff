"""Puts terms into the user's own ids and titles: one reason for each item in a list, or every term of one score."""

import math

import numpy as np
import polars as pl

from nearkin.recommend.fitted import Fitted, People
from nearkin.recommend.rows import Rows, offsets_of
from nearkin.recommend.terms import BASELINE, GENRE, ITEM, KINDS, LIMIT, POPULAR, USER, Terms

_PHRASES = {
    USER: "{}, whose taste is near yours, liked it",
    ITEM: "you chose {}",
    GENRE: "you like {}",
    POPULAR: "popular",
}
_NAMES = {POPULAR: "how widely it is liked", BASELINE: "the usual rating", LIMIT: "the end of the scale"}
_PEOPLE_AT_ONCE = 1000


def reasons(fitted: Fitted, people: People, lists: Rows) -> pl.Series:
    """The largest term of each score that speaks for the item, as a phrase. A low rating is never the reason."""
    phrases, middle = [], sum(fitted.ratings.scale or ()) / 2
    for start in range(0, lists.height, _PEOPLE_AT_ONCE):
        rows = np.arange(start, min(start + _PEOPLE_AT_ONCE, lists.height))
        some, part = People(people.users[rows], people.ratings.of(rows), people.tastes), lists.take(rows)
        terms = fitted.list_terms(some, part)
        terms = terms.take((terms.amounts > 0) | (terms.kinds == POPULAR))
        stars = _stars(fitted, some, part, terms)
        leading = terms._replace(amounts=np.where(stars < middle, -np.inf, terms.amounts)).leading(len(part.ids))
        terms, stars = terms.take(leading), stars[leading]
        for kind, name, rating in zip(terms.kinds.tolist(), _names(fitted, terms), stars.tolist(), strict=True):
            own = kind == ITEM and not math.isnan(rating)
            phrases.append(f"you gave {rating:g} to {name}" if own else _PHRASES[kind].format(name))
    return pl.Series(phrases, dtype=pl.String)


def explanation(fitted: Fitted, person: People, item: int, of_rating: bool) -> pl.DataFrame:
    """Every term of one person's score or rating for one item, the largest first."""
    items = np.array([item], np.int32)
    listed = Rows(offsets_of(np.array([1])), items, items)
    terms = fitted.rater.rating_terms(person.users, items) if of_rating else fitted.list_terms(person, listed)
    terms = terms.take(np.argsort(-np.abs(terms.amounts), kind="stable")[: max(1, np.count_nonzero(terms.amounts))])
    ids = {ITEM: fitted.catalogue.ids.values, USER: fitted.users.values}
    sources = zip(terms.kinds.tolist(), terms.sources.tolist(), strict=True)
    return pl.DataFrame(
        {
            "kind": [KINDS[kind] for kind in terms.kinds],
            "id": pl.Series(
                [str(ids[kind][source]) if kind in ids else None for kind, source in sources], dtype=pl.String
            ),
            "name": _names(fitted, terms),
            "rating": pl.Series(_stars(fitted, person, listed, terms), nan_to_null=True),
            "term": terms.amounts,
        }
    )


def _stars(fitted: Fitted, people: People, lists: Rows, terms: Terms) -> np.ndarray:
    """The rating behind each term: the person's own of another item, a neighbour's of this one, or NaN."""
    stars = people.ratings.stars_at(lists.owners[terms.scores], np.where(terms.kinds == ITEM, terms.sources, -1))
    if (by_users := terms.kinds == USER).any():
        users, places = np.unique(terms.sources[by_users], return_inverse=True)
        stars[by_users] = fitted.ratings.of(users).stars_at(places, lists.ids[terms.scores[by_users]])
    return stars


def _names(fitted: Fitted, terms: Terms) -> list[str]:
    names = np.array([_NAMES.get(kind) for kind in range(len(KINDS))], object)[terms.kinds]
    for kind in {ITEM, USER, GENRE}.intersection(terms.kinds.tolist()):
        sources = terms.sources[terms.kinds == kind]
        if kind == ITEM:
            known = fitted.catalogue.ids.values if fitted.catalogue.titles is None else fitted.catalogue.names
        else:
            known = fitted.users.values if kind == USER else pl.Series(fitted.catalogue.genre_names)
        found = known[sources].to_list()
        names[terms.kinds == kind] = [name if isinstance(name, str) else f"{KINDS[kind]} {name}" for name in found]
    return names.tolist()
