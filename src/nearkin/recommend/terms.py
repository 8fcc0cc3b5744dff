"""The parts that a score is the sum of."""

from typing import NamedTuple

import numpy as np

KINDS = ("item", "user", "genre", "popular", "baseline", "limit")
ITEM, USER, GENRE, POPULAR, BASELINE, LIMIT = range(len(KINDS))


class Terms(NamedTuple):
    """One entry for each term: the score that it belongs to, and the item, user or genre that it comes from."""

    scores: np.ndarray
    kinds: np.ndarray
    sources: np.ndarray
    amounts: np.ndarray

    def totals(self, count: int) -> np.ndarray:
        return np.bincount(self.scores, self.amounts, count)

    def take(self, places: np.ndarray) -> "Terms":
        return Terms(*(column[places] for column in self))

    def only(self, scores: np.ndarray, first: int = 0) -> "Terms":
        """The terms of some distinct scores, which are numbered anew from `first`."""
        numbers = np.full(max(self.scores.max(initial=0), scores.max(initial=0)) + 1, -1)
        numbers[scores] = first + np.arange(len(scores))
        renumbered = self._replace(scores=numbers[self.scores])
        return renumbered.take(renumbered.scores >= 0)

    def leading(self, count: int) -> np.ndarray:
        """The place of each score's largest term."""
        highest, places = np.full(count, -np.inf), np.zeros(count, np.int64)
        np.maximum.at(highest, self.scores, self.amounts)
        leaders = np.flatnonzero(self.amounts == highest[self.scores])
        np.maximum.at(places, self.scores[leaders], leaders)
        return places


def terms_from(kind: int, scores: np.ndarray, sources: np.ndarray, amounts: np.ndarray) -> Terms:
    return Terms(scores, np.full(len(scores), kind, np.int8), sources, amounts)


def one_each(kind: int, amounts: np.ndarray) -> Terms:
    """A term for every score, from no item or user."""
    return terms_from(kind, np.arange(len(amounts)), np.full(len(amounts), -1), amounts)


def together(*parts: Terms) -> Terms:
    return Terms(*map(np.concatenate, zip(*parts, strict=True)))
