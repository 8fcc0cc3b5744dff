"""One column's counts for naive Bayes: how much of each class fell on each of its levels."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nearkin.features.column import CATEGORY, DATE, NUMBER, TEXT, UNSEEN, Column
from nearkin.features.columns import Cells
from nearkin.features.words import plain, words
from nearkin.learn.bayes import evidence

_BINS, _TEXTBOOK_BINS = 64, 5
_MOST_WORDS = 20_000


class Found(NamedTuple):
    """The levels that some rows are on: at most one for each row, or several words of a text."""

    rows: np.ndarray
    levels: np.ndarray


@dataclass
class Tally:
    """A level is a category, a word, or a range of numbers. Except in text, the last level is the missing cell."""

    edges: np.ndarray | None  # between the ranges, for numbers, dates and booleans
    vocabulary: list[str] | None  # for text
    counts: np.ndarray  # (levels, classes)
    smoothing: float = 1.0  # examples added to every count, for a class of the mean size
    blur: float = 0.0  # how far a range's counts spread to its neighbours, as a share of all the ranges
    textbook: bool = False  # every class gets the same smoothing, whatever its size

    @classmethod
    def of(
        cls,
        column: Column,
        cells: Cells,
        place: int,
        labels: np.ndarray,
        weights: np.ndarray,
        classes: int,
        textbook: bool,
    ) -> Self:
        values, edges, vocabulary = cells.values[:, place], None, None
        if column.kind == TEXT:
            vocabulary = _vocabulary(cells.texts[place], values, weights)
            size = len(vocabulary)
        elif column.kind == CATEGORY:
            size = len(column.levels) + 1
        else:
            edges = _edges(values, weights, _TEXTBOOK_BINS if textbook else _BINS)
            size = len(edges) + 2
        tally = cls(edges, vocabulary, np.ones((size, classes)), textbook=textbook)
        rows, levels = tally.find(cells, place)
        counts = np.bincount(levels * classes + labels[rows], weights[rows], size * classes).reshape(size, classes)
        ordered = column.kind in (NUMBER, DATE) and not textbook and size > 3
        blur = 0.25 * max(weights.sum(), 1) ** -0.2 if ordered else 0.0
        # With few examples to each range, a whole example added to each would drown them.
        return cls(edges, vocabulary, counts, min(1.0, 2 / (size - 1)) if ordered else 1.0, float(blur), textbook)

    def find(self, cells: Cells, place: int) -> Found:
        """A value that no example had is on no level, and so is evidence of nothing."""
        values = cells.values[:, place]
        if self.vocabulary is not None:
            known = [
                sorted({self._places[word] for word in _words(text) if word in self._places})
                for text in cells.texts[place]
            ]
            lists = [known[text] for text in values.astype(int).tolist()]
            rows = np.repeat(np.arange(len(values)), np.array([len(levels) for levels in lists], int))
            return Found(rows, np.array([level for levels in lists for level in levels], int))
        levels = values if self.edges is None else np.searchsorted(self.edges, values)
        levels = np.where(np.isnan(values), len(self.counts) - 1, levels).astype(int)
        rows = np.flatnonzero((levels != UNSEEN) & self._held[levels])
        return Found(rows, levels[rows])

    def evidence(self, found: Found, row_count: int, totals: np.ndarray, own: np.ndarray | None = None) -> np.ndarray:
        """Each row's log-likelihood in each class. `own`, of the same shape, is weight to leave out of the counts."""
        if own is None:
            logs = self._logs(self._blurred[0], totals, totals)[found.levels]
        else:
            counts, kept = self._blurred
            left = np.maximum(counts[found.levels] - own[found.rows] * kept[found.levels, None], 0)
            logs = self._logs(left, np.maximum(totals - own[found.rows], 0), totals)
        result = np.zeros((row_count, len(totals)))
        if self.vocabulary is None:
            result[found.rows] = logs
        else:
            np.add.at(result, found.rows, logs)
        return result

    def separation(self, totals: np.ndarray) -> float:
        """By how much, on average, the examples' levels are likelier in their own class than in the others."""
        logs = self._logs(self._blurred[0], totals, totals)
        return max(0.0, float((self.counts * (logs - logs @ totals[:, None] / totals.sum())).sum() / totals.sum()))

    def _logs(self, counts: np.ndarray, totals: np.ndarray, whole_totals: np.ndarray) -> np.ndarray:
        # In proportion to a class's size, smoothing cannot hand every rare value to the smallest class.
        sizes = np.where(totals > 0, totals, whole_totals.mean()) / whole_totals.mean()
        smoothing = self.smoothing * (1 if self.textbook else sizes)
        return evidence(
            counts, totals, smoothing, 2 if self.vocabulary is not None else int(self._held.sum()) or 1, np.log
        )

    @cached_property
    def _blurred(self) -> tuple[np.ndarray, np.ndarray]:
        """The counts after spreading, and the share of its own count that each level keeps."""
        if not self.blur:
            return self.counts, np.ones(len(self.counts))
        places = np.linspace(0, 1, len(self.counts) - 1)
        spread = np.eye(len(self.counts))
        spread[:-1, :-1] = np.exp(-0.5 * ((places[:, None] - places) / self.blur) ** 2)
        spread /= spread.sum(axis=0)
        return spread @ self.counts, spread.diagonal()

    @cached_property
    def _held(self) -> np.ndarray:
        return self.counts.sum(axis=1) > 0

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.vocabulary or [])}


def _edges(values: np.ndarray, weights: np.ndarray, bins: int) -> np.ndarray:
    """Cuts halfway between values: between all of them if they are few, or else into ranges of like weight."""
    known = ~np.isnan(values) & (weights > 0)
    distinct, places = np.unique(values[known], return_inverse=True)
    cuts = np.arange(len(distinct) - 1)
    if len(distinct) > bins:
        masses = np.bincount(places, weights[known])
        # A value that fills many ranges alone, as 0 often does, must leave some for the others.
        masses = np.minimum(masses, masses.sum() / bins)
        middles = (np.cumsum(masses) - masses / 2) / masses.sum()
        cuts = np.flatnonzero(np.diff(np.floor(middles * bins + 1e-9)))
    return (distinct[cuts] + distinct[cuts + 1]) / 2


def _vocabulary(texts: list[str], values: np.ndarray, weights: np.ndarray) -> list[str]:
    masses: dict[str, float] = {}
    for text, mass in zip(texts, np.bincount(values.astype(int), weights, len(texts)).tolist(), strict=True):
        for word in _words(text) if mass else ():
            masses[word] = masses.get(word, 0) + mass
    return sorted(masses, key=lambda word: (-masses[word], word))[:_MOST_WORDS]


def _words(text: str) -> set[str]:
    return {word.decode() for word in words(plain(text))}
