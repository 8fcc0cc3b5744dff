"""Describes a table's cells in two ways, neither of which looks at the target.

Coordinates place a row in space: a number on an evened-out scale, a category or a text as a direction of its own.
Slots are what a trend is fitted on: a number is a blend of the two knots around it, a category or a word is one slot.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nearkin.features.column import CATEGORY, TEXT, Column, words_of
from nearkin.features.columns import Cells
from nearkin.features.numbers import Numbers
from nearkin.files.soundness import is_table

_CATEGORY_WIDTH, _TEXT_WIDTH = 16, 32
_WORDS_A_TEXT, _MOST_WORDS = 32, 20_000


class Described(NamedTuple):
    coordinates: np.ndarray  # float32
    slots: np.ndarray  # (rows, `Basis.slot_owners`)
    amounts: np.ndarray  # of each slot

    def take(self, rows: slice) -> "Described":
        return Described(*(part[rows] for part in self))


@dataclass
class Basis:
    numbers: Numbers
    categories: np.ndarray  # which columns they are
    category_directions: list[np.ndarray]  # for each, a row for an unseen level, a missing one, and then each level
    texts: np.ndarray
    vocabularies: list[list[str]]
    word_directions: list[np.ndarray]  # for each text, a row of zeros for no word, and then each word

    @classmethod
    def fit(cls, columns: list[Column], cells: Cells, weights: np.ndarray, even: bool) -> Self:
        """`even` scales numbers and compresses long tails; without it, they stay as they are."""
        categories, texts = ([at for at, one in enumerate(columns) if one.kind == kind] for kind in (CATEGORY, TEXT))
        directions = [_level_directions(len(columns[at].levels), cells.values[:, at], at) for at in categories]
        words = [_vocabulary([cells.texts[at][int(cell)] for cell in cells.values[:, at]], at) for at in texts]
        vocabularies, word_directions = [pair[0] for pair in words], [pair[1] for pair in words]
        numbers = Numbers.fit(columns, cells.values, weights, even)
        return cls(
            numbers,
            np.array(categories, np.int64),
            directions,
            np.array(texts, np.int64),
            vocabularies,
            word_directions,
        )

    @cached_property
    def block_widths(self) -> np.ndarray:
        """The number of coordinates in each block: each number, then each category, then each text."""
        tables = self.category_directions + self.word_directions
        return np.array([1] * len(self.numbers.owners) + [table.shape[1] for table in tables])

    @cached_property
    def block_owners(self) -> np.ndarray:
        """The column that each block comes from."""
        return np.concatenate([self.numbers.owners, self.categories, self.texts])

    @cached_property
    def slot_starts(self) -> np.ndarray:
        """Each block's first slot, and then the number of slots."""
        tables = self.category_directions + self.word_directions
        return np.cumsum([0, *self.numbers.knot_counts, *map(len, tables)])

    @cached_property
    def slot_owners(self) -> np.ndarray:
        """The column behind each column of `Described.slots`."""
        return np.concatenate([np.tile(self.numbers.owners, 2), self.categories, self.texts.repeat(_WORDS_A_TEXT)])

    def describe(self, cells: Cells) -> Described:
        coordinates, knots, fractions = self.numbers.place(cells.values)
        parts, slots, amounts = [coordinates], [knots, knots + 1], [1 - fractions, fractions]
        first = len(self.numbers.owners)
        if len(self.categories):
            levels = cells.values[:, self.categories] + 2
            levels = np.where(levels == levels, levels - (levels == 1), 1).astype(np.int64)
            parts += [table[column] for table, column in zip(self.category_directions, levels.T, strict=True)]
            slots.append(levels + self.slot_starts[first : first + len(self.categories)])
            amounts.append(np.ones(levels.shape))
        for number, at in enumerate(self.texts):
            words = _word_numbers(cells.texts[at], cells.values[:, at], self._word_places[number])
            sums = self.word_directions[number][words].sum(axis=1)
            parts.append(sums / np.maximum(np.sqrt(np.square(sums).sum(axis=1, keepdims=True)), 1e-6))
            slots.append(words + self.slot_starts[first + len(self.categories) + number])
            amounts.append((words > 0) / np.sqrt(np.maximum(np.count_nonzero(words, axis=1, keepdims=True), 1)))
        return Described(*(np.concatenate(pieces, axis=1) for pieces in (parts, slots, amounts)))

    def is_sound(self) -> bool:
        tables, words = self.category_directions + self.word_directions, [len(one) + 1 for one in self.vocabularies]
        shaped = all(is_table(table, len(table), table.shape[1]) for table in tables)
        return shaped and words == list(map(len, self.word_directions)) and len(self._word_places) == len(self.texts)

    @cached_property
    def _word_places(self) -> list[dict[str, int]]:
        return [{word: place for place, word in enumerate(words, 1)} for words in self.vocabularies]


def _level_directions(count: int, cells: np.ndarray, seed: int) -> np.ndarray:
    """Few levels are each 1 from every other; many are nearly so. An unseen level is in the middle of them all."""
    missing = bool(np.isnan(cells).any())
    width = count + missing
    if width > _CATEGORY_WIDTH:
        directions = _random_directions(width, _CATEGORY_WIDTH, seed) / np.sqrt(2)
    else:
        # The corners of a simplex, which needs one coordinate fewer than one-hot coding.
        steps, levels = np.arange(1, max(width, 2)), np.arange(width)[:, None]
        directions = ((levels < steps) - steps * (levels == steps)) / np.sqrt(2 * steps * (steps + 1))
    return np.concatenate([np.zeros((2 - missing, directions.shape[1])), directions])


def _random_directions(count: int, width: int, seed: int) -> np.ndarray:
    return (2 * np.random.default_rng(seed).integers(2, size=(count, width)) - 1) / np.sqrt(width)


def _vocabulary(texts: list[str], seed: int) -> tuple[list[str], np.ndarray]:
    """The words that recur, each with a direction that is longer the rarer it is."""
    counts: Counter[str] = Counter()
    for text, repeats in Counter(texts).items():
        counts.update(dict.fromkeys(words_of(text), repeats))
    words = sorted((word for word in counts if counts[word] > 1), key=lambda word: (-counts[word], word))[:_MOST_WORDS]
    rarity = np.log1p(len(texts) / np.array([np.inf, *(counts[word] for word in words)]))
    return words, (rarity[:, None] * _random_directions(len(rarity), _TEXT_WIDTH, seed)).astype(np.float32)


def _word_numbers(texts: list[str], cells: np.ndarray, places: dict[str, int]) -> np.ndarray:
    """Each row's first known words, padded with 0."""
    present, rows = np.unique(cells, return_inverse=True)
    numbers = np.zeros((len(present), _WORDS_A_TEXT), np.int64)
    for row, cell in zip(numbers, present, strict=True):
        known = [places[word] for word in words_of(texts[int(cell)]) if word in places][:_WORDS_A_TEXT]
        row[: len(known)] = known
    return numbers[rows]
