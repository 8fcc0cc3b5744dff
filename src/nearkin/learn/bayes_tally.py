"""One column's counts for naive Bayes: how much of each class fell on each of its levels."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from nearkin.features.column import CATEGORY, DATE, NUMBER, TEXT, Column, words_of
from nearkin.features.columns import Cells
from nearkin.learn.bayes import evidence
from nearkin.search.ragged import spans

_BINS, _TEXTBOOK_BINS = 64, 5
_MOST_WORDS = 20_000


class Found(NamedTuple):
    """The levels that some rows are on: one for each row, or any number of words of a text."""

    rows: np.ndarray
    levels: np.ndarray  # -1 for a category that the first fit did not hold
    row_count: int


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
        ordered = column.kind in (NUMBER, DATE) and not textbook and size > 3
        blur = 0.25 * max(weights.sum(), 1) ** -0.2 if ordered else 0.0
        # With few examples to each range, a whole example added to each would drown them.
        smoothing = min(1.0, 2 / (size - 1)) if ordered else 1.0
        empty = cls(edges, vocabulary, np.zeros((size, classes)), smoothing, float(blur), textbook)
        return empty.counting(cells, place, labels, weights)

    def counting(self, cells: Cells, place: int, labels: np.ndarray, weights: np.ndarray) -> Self:
        """With these rows' counts added."""
        rows, levels, _ = self.find(cells, place)
        rows, levels = rows[levels >= 0], levels[levels >= 0]
        added = np.bincount(levels * self.counts.shape[1] + labels[rows], weights[rows], self.counts.size)
        return replace(self, counts=self.counts + added.reshape(self.counts.shape))

    def find(self, cells: Cells, place: int) -> Found:
        values = cells.values[:, place]
        if self.vocabulary is None:
            levels = values if self.edges is None else self.edges.searchsorted(values)
            levels = np.where(np.isnan(values), len(self.counts) - 1, levels).astype(int)
            return Found(np.arange(len(values)), levels, len(values))
        texts, places = np.unique(values.astype(int), return_inverse=True)
        words = (words_of(cells.texts[place][text]) for text in texts.tolist())
        known = [sorted(self._places[word] for word in some if word in self._places) for some in words]
        sizes, levels = np.array(list(map(len, known)), int), np.fromiter(chain(*known), int)
        rows = np.arange(len(values)).repeat(sizes[places])
        return Found(rows, levels[spans((np.cumsum(sizes) - sizes)[places], sizes[places])], len(values))

    def logs(self, totals: np.ndarray) -> np.ndarray:
        """Each level's log-likelihood in each class, and then zeros for level -1.

        A level that no example had is evidence of nothing, and has zeros too.
        """
        logs = np.zeros((len(self.counts) + 1, len(totals)))
        logs[:-1] = self._logs(self._blurred[0], totals, totals.mean()) * self._held[:, None]
        return logs

    def cases(self, found: Found, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A table of log-likelihoods with a column for each class, and each row's line in it."""
        rows, levels, count = found
        if self.vocabulary is None:
            return logs, levels
        return np.stack([np.bincount(rows, line[levels], count) for line in logs.T], axis=1), np.arange(count)

    def left_out(self, found: Found, labels: np.ndarray, own: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """Each training row's log-likelihood in its own class, with its weight `own` taken out of the counts."""
        (counts, kept), labels, taken = self._blurred, labels[found.rows], own[found.rows]
        left = np.maximum(counts[found.levels, labels] - taken * kept[found.levels], 0)
        logs = self._logs(left, np.maximum(totals[labels] - taken, 0), totals.mean())
        return np.bincount(found.rows, logs, found.row_count)

    def separation(self, totals: np.ndarray) -> float:
        """By how much, on average, the examples' levels are likelier in their own class than in the others."""
        logs = self.logs(totals)[:-1]
        return max(0.0, float((self.counts * (logs - logs @ totals[:, None] / totals.sum())).sum() / totals.sum()))

    def _logs(self, counts: np.ndarray, totals: np.ndarray, mean_total: float) -> np.ndarray:
        # In proportion to a class's size, smoothing cannot hand every rare value to the smallest class.
        smoothing = self.smoothing * (1 if self.textbook else np.where(totals > 0, totals / mean_total, 1))
        levels = 2 if self.vocabulary is not None else int(np.count_nonzero(self._held)) or 1
        return evidence(counts, totals, smoothing, levels, np.log)

    @cached_property
    def _blurred(self) -> tuple[np.ndarray, np.ndarray]:
        """The counts after spreading, and the share of its own count that each level keeps."""
        if not self.blur:
            return self.counts, np.ones(len(self.counts))
        spread = _spread(len(self.counts), self.blur)
        return spread @ self.counts, spread.diagonal()

    @cached_property
    def _held(self) -> np.ndarray:
        return self.counts.sum(axis=1) > 0

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.vocabulary or [])}


@lru_cache(maxsize=64)
def _spread(size: int, blur: float) -> np.ndarray:
    """The share of each level's count, by column, that goes to each level. The missing cell keeps its own."""
    places, spread = np.linspace(0, 1, size - 1), np.eye(size)
    spread[:-1, :-1] = np.exp(-0.5 * ((places[:, None] - places) / blur) ** 2)
    return spread / spread.sum(axis=0)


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
        for word in words_of(text) if mass else ():
            masses[word] = masses.get(word, 0) + mass
    return sorted(masses, key=lambda word: (-masses[word], word))[:_MOST_WORDS]
