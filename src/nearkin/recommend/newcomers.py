"""For someone new: what to rate first, whether their ratings are too alike, and scores from tastes by genre."""

from collections.abc import Mapping
from numbers import Real

import numpy as np

from nearkin.errors import NearkinError
from nearkin.files.names import folded, listed
from nearkin.recommend.catalogue import Catalogue
from nearkin.recommend.ratings import Ratings
from nearkin.recommend.rows import largest
from nearkin.recommend.terms import GENRE, Terms, terms_from

_SAMPLED_USERS = 2048
_CANDIDATES_FOR_EACH, _MOST_ASKED = 20, 100
# A profile is narrow if it is worth fewer unrelated items than this. A long one never is.
_ENOUGH_VARIETY, _LONG_PROFILE = 1.6, 12
_SAME_SERIES, _SAME_GENRES = 0.8, 0.6
# A favourite genre's best-liked item scores about as much as the nearest item to a favourite item does.
_GENRE_SCORE = 0.1


class Variety:
    """How far rating one item tells what rating another would."""

    def __init__(self, ratings: Ratings, catalogue: Catalogue) -> None:
        self._catalogue, self._counts = catalogue, ratings.counts
        active = np.flatnonzero(np.diff(ratings.offsets))
        sample = ratings.rows(ratings.items).take(active[:: 1 + len(active) // _SAMPLED_USERS])
        self._seen_by = np.zeros((ratings.item_count, -(-sample.height // 8)), np.uint8)
        np.bitwise_or.at(self._seen_by, (sample.ids, sample.owners // 8), (1 << sample.owners % 8).astype(np.uint8))
        self._users = sample.height

    def is_narrow(self, items: np.ndarray) -> bool:
        return 0 < len(items) <= _LONG_PROFILE and len(items) ** 2 / self._likeness(items).sum() < _ENOUGH_VARIETY

    def well_known_and_varied(self, n: int, known: np.ndarray) -> np.ndarray:
        """Take, one by one, the best-known item that is least like the `known` ones and those already taken."""
        if n > _MOST_ASKED:
            raise NearkinError(f"n is {n:,}, but at most {_MOST_ASKED} items can be asked about at once")
        counts = self._counts.astype(np.float64)
        counts[known] = -np.inf
        candidates = largest(counts, max(n, 10) * _CANDIDATES_FOR_EACH)
        likeness = self._likeness(np.concatenate([candidates, known[:_MOST_ASKED]]))[:, : len(candidates)]
        worth, covered, chosen = np.sqrt(counts[candidates]), likeness[len(candidates) :].max(axis=0, initial=0), []
        for _ in range(min(n, len(candidates))):
            chosen.append(best := np.argmax(worth * (1.001 - covered) ** 2))
            worth[best], covered = -1, np.maximum(covered, likeness[best])
        return candidates[chosen]

    def _likeness(self, items: np.ndarray) -> np.ndarray:
        """From 0 to 1: the correlation of who saw them, or more if they share a series or their genres."""
        seen = np.unpackbits(self._seen_by[items], axis=1, count=self._users, bitorder="little").astype(np.float32)
        likeness = np.maximum(_cosines(seen - seen.mean(axis=1, keepdims=True)), 0)
        if self._catalogue.titles is not None or not self._catalogue.ids.values.dtype.is_integer():
            series = np.array([self._catalogue.series(item) for item in items.tolist()])
            likeness = np.maximum(likeness, _SAME_SERIES * (series[:, None] == series))
        if genres := self._catalogue.genres:
            names = {genre for item in items for genre in genres[item]}
            marks = np.array([[name in genres[item] for name in names] for item in items], np.float32)
            likeness = np.maximum(likeness, _SAME_GENRES * _cosines(marks) ** 2)
        np.fill_diagonal(likeness, 1)
        return np.minimum(likeness, 1)


def taste_terms(tastes: Mapping[str, float], catalogue: Catalogue, popularity: np.ndarray) -> Terms:
    """What each genre adds to each item: more for a stronger taste, a better-liked item, and one of fewer genres."""
    if catalogue.genres is None:
        raise NearkinError("tastes by genre need genres; fit with titles that have a column of them")
    numbers = {folded(name): number for number, name in enumerate(catalogue.genre_names)}
    keenness = np.zeros(len(catalogue.genre_names))
    for name, taste in tastes.items():
        if folded(str(name)) not in numbers:
            raise NearkinError(f"there is no genre {name!r}; the genres are {listed(catalogue.genre_names)}")
        if not isinstance(taste, Real) or not 1 <= float(taste) <= 5:
            raise NearkinError(f"the taste for {name} must be a number from 1 to 5, not {taste!r}")
        keenness[numbers[folded(str(name))]] = (float(taste) - 3) / 2
    genres = catalogue.genre_rows
    genres = genres.where(keenness[genres.ids] != 0)
    standing = np.sqrt(np.maximum(popularity, 0) / max(popularity.max(), 1e-300))
    amounts = _GENRE_SCORE * keenness[genres.ids] * genres.values * standing[genres.owners]
    return terms_from(GENRE, genres.owners, genres.ids, amounts)


def _cosines(rows: np.ndarray) -> np.ndarray:
    rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return rows @ rows.T
