"""Puts terms into the user's own ids and titles: one reason for each item in a list, or every term of one score."""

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
    """The largest term of each score, as a phrase."""
    phrases = []
    for start in range(0, lists.height, _PEOPLE_AT_ONCE):
        rows = np.arange(start, min(start + _PEOPLE_AT_ONCE, lists.height))
        some, part = People(people.users[rows], people.ratings.of(rows), people.tastes), lists.take(rows)
        terms = fitted.list_terms(some, part)
        terms = Terms(*(column[terms.leading(len(part.ids))] for column in terms))
        stars = some.ratings.stars_at(part.owners, np.where(terms.kinds == ITEM, terms.sources, -1))
        for kind, name, rating in zip(terms.kinds.tolist(), _names(fitted, terms), stars.tolist(), strict=True):
            phrases.append(f"you gave {rating:g} to {name}" if rating == rating else _PHRASES[kind].format(name))
    return pl.Series(phrases, dtype=pl.String)


def explanation(fitted: Fitted, person: People, item: int, of_rating: bool) -> pl.DataFrame:
    """Every term of one person's score or rating for one item, the largest first."""
    items = np.array([item], np.int32)
    if of_rating:
        terms = fitted.rater.rating_terms(person.users, items)
    else:
        terms = fitted.list_terms(person, Rows(offsets_of(np.array([1])), items, items))
    order = np.argsort(-np.abs(terms.amounts), kind="stable")
    terms = Terms(*(column[order[: max(1, np.count_nonzero(terms.amounts))]] for column in terms))
    stars, by_users = (
        person.ratings.stars_at(terms.scores, np.where(terms.kinds == ITEM, terms.sources, -1)),
        terms.kinds == USER,
    )
    neighbours = fitted.ratings.of(terms.sources[by_users])
    stars[by_users] = neighbours.stars_at(np.arange(by_users.sum()), items)
    ids = {ITEM: fitted.catalogue.ids.values, USER: fitted.users.values}
    sources = zip(terms.kinds.tolist(), terms.sources.tolist(), strict=True)
    return pl.DataFrame(
        {
            "kind": [KINDS[kind] for kind in terms.kinds],
            "id": pl.Series(
                [str(ids[kind][source]) if kind in ids else None for kind, source in sources], dtype=pl.String
            ),
            "name": _names(fitted, terms),
            "rating": pl.Series(stars, nan_to_null=True),
            "term": terms.amounts,
        }
    )


def _names(fitted: Fitted, terms: Terms) -> list[str]:
    names = np.array([_NAMES.get(kind) for kind in range(len(KINDS))], object)[terms.kinds]
    for kind in {ITEM, USER, GENRE}.intersection(terms.kinds.tolist()):
        sources = terms.sources[terms.kinds == kind]
        if kind == ITEM:
            known = fitted.catalogue.ids.values if fitted.catalogue.titles is None else fitted.catalogue.names
        else:
            known = fitted.users.values if kind == USER else pl.Series(fitted.catalogue.genre_names)
        found = known.gather(sources).to_list()
        names[terms.kinds == kind] = [name if isinstance(name, str) else f"{KINDS[kind]} {name}" for name in found]
    return names.tolist()
