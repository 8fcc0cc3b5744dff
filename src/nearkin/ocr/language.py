"""What text is likely: the order of kinds of character, and the spelling of words. Costs are in nats."""

import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np

from nearkin.files.soundness import are_places, is_table

LOWER, UPPER, DIGIT, OPENING, CLOSING, STOP, COMMA, PAUSE, APOSTROPHE, HYPHEN, DASH, SIGN, WIDE = range(13)
# A state is the last character's kind, or else: after two capitals, after a space, after a full stop and a space.
CAPITALS, SPACE, SENTENCE = range(13, 16)
END = 26  # follows the letters a to z
MOST_LETTERS = 3  # in one glyph, as in the ligature ffi

_KINDS = {
    "([{“‘$£€#": OPENING,
    ")]}”%": CLOSING,
    ".": STOP,
    ",": COMMA,
    ";:!?": PAUSE,
    "’'": APOSTROPHE,
    "-/": HYPHEN,
    "—–": DASH,
}
# The cost of the kind in a column after the state in a row.
# fmt: off
TRANSITIONS = np.array([
    # lower upper digit open close stop comma pause apos hyph dash sign wide -  space
    [0.0,   7.0,  8.0,  6.0, 3.0,  2.0, 1.5,  3.0,  3.0, 3.5, 4.0, 6.0, 4.0, 0, 0.0],  # lower
    [0.2,   1.5,  6.0,  6.0, 4.0,  2.0, 3.0,  4.0,  3.0, 4.0, 5.0, 6.0, 4.0, 0, 0.5],  # upper
    [5.5,   5.5,  0.8,  6.0, 2.5,  2.0, 2.0,  3.0,  6.0, 3.0, 4.0, 4.5, 2.0, 0, 1.0],  # digit
    [1.0,   1.0,  1.5,  7.0, 5.0,  7.0, 8.0,  8.0,  8.0, 6.0, 6.0, 6.0, 2.0, 0, 3.5],  # opening
    [7.0,   7.0,  7.0,  6.0, 4.0,  1.5, 1.5,  3.0,  8.0, 5.0, 4.0, 6.0, 2.0, 0, 0.2],  # closing
    [5.0,   3.5,  2.5,  6.0, 2.0,  4.5, 4.0,  5.5,  4.0, 6.0, 3.5, 5.0, 2.0, 0, 0.0],  # stop
    [7.0,   6.0,  2.5,  6.0, 2.0,  8.0, 8.0,  8.0,  4.0, 6.0, 3.5, 5.0, 2.0, 0, 0.0],  # comma
    [7.0,   7.0,  3.5,  7.0, 2.5,  7.0, 7.0,  6.0,  4.0, 5.0, 3.0, 6.0, 2.0, 0, 0.0],  # pause
    [0.5,   2.5,  4.0,  8.0, 5.0,  3.0, 3.0,  4.0,  8.0, 6.0, 5.0, 7.0, 4.0, 0, 1.5],  # apostrophe
    [0.5,   1.5,  1.0,  6.0, 6.0,  6.0, 6.0,  7.0,  7.0, 4.0, 6.0, 6.0, 4.0, 0, 1.0],  # hyphen
    [0.5,   1.5,  2.0,  3.0, 3.0,  6.0, 6.0,  7.0,  6.0, 6.0, 4.0, 6.0, 2.0, 0, 1.0],  # dash
    [2.0,   2.0,  2.0,  4.0, 4.0,  3.0, 3.0,  4.0,  6.0, 5.0, 5.0, 3.0, 2.0, 0, 0.5],  # sign
    [5.0,   4.0,  4.0,  4.0, 4.0,  5.0, 5.0,  5.0,  7.0, 5.0, 4.0, 5.0, 0.0, 0, 5.0],  # wide
    [5.5,   0.0,  5.0,  6.0, 3.0,  2.0, 2.0,  3.0,  3.0, 3.5, 4.0, 6.0, 3.0, 0, 0.0],  # capitals
    [0.0,   1.5,  3.0,  3.0, 5.0,  8.0, 9.0,  4.0,  6.0, 5.5, 4.5, 5.5, 0.0, 0, 0.0],  # space
    [4.0,   0.0,  2.5,  2.0, 5.0,  5.0, 9.0,  6.0,  6.0, 5.5, 4.5, 5.5, 0.0, 0, 0.0],  # sentence
])
# fmt: on

_FLATTENING = 0.7  # the power of a word's count, which keeps rare words within reach
_UNLISTED = 0.03  # the chance, at each letter, of going on by trigrams alone


class Lexicon(NamedTuple):
    """A trie of the listed words, and letter trigrams for all others. Node 0 is the root."""

    starts: np.ndarray  # a node's children are the nodes from its start to the next node's
    letters: np.ndarray  # the letter, or END, that leads to each node
    costs: np.ndarray  # of that step
    trigrams: np.ndarray  # the cost of a letter after two others; END also stands before a word
    leaving: float  # the cost of leaving the trie

    def is_sound(self) -> bool:
        """The kernel trusts these numbers as addresses."""
        count = len(self.letters)
        return (
            len(self.starts) == count + 1 > 1
            and are_places(self.starts, count + 1)
            and are_places(self.letters, END + 1)
            and is_table(self.costs, count)
            and is_table(self.trigrams, END + 1, END + 1, END + 1)
            and isinstance(self.leaving, float)
        )


def build_lexicon(counts: dict[str, int]) -> Lexicon:
    """From words of the letters a to z."""
    weights: Counter[str] = Counter({"": 0})
    trigrams = np.zeros((END + 1,) * 3)
    for word, count in counts.items():
        word, weight = word + chr(ord("a") + END), count**_FLATTENING
        for length in range(len(word) + 1):
            weights[word[:length]] += weight
    text = np.frombuffer("".join(2 * chr(ord("a") + END) + word for word in [*counts, ""]).encode(), np.uint8) - 97
    np.add.at(trigrams, (text[:-2], text[1:-1], text[2:]), 1)
    trigrams[:, END, END] = 0
    pairs = trigrams.sum(axis=0) + 5
    trigrams += 30 * pairs / pairs.sum(axis=1, keepdims=True)
    prefixes = sorted(weights, key=lambda prefix: (len(prefix), prefix))
    numbers = {prefix: number for number, prefix in enumerate(prefixes)}
    parents = np.array([-1] + [numbers[prefix[:-1]] for prefix in prefixes[1:]])
    shares = np.array([weights[prefix] or 1 for prefix in prefixes])
    return Lexicon(
        np.searchsorted(parents, np.arange(len(prefixes) + 1)).astype(np.int32),
        np.array([0] + [ord(prefix[-1]) - ord("a") for prefix in prefixes[1:]], np.int8),
        -np.log(shares / shares[parents]).astype(np.float32),
        -np.log(trigrams / trigrams.sum(axis=2, keepdims=True)).astype(np.float32),
        -np.log(_UNLISTED),
    )


def kind_of(text: str) -> int:
    first = text[0]
    if unicodedata.east_asian_width(first) in "WF":
        return WIDE
    if first.isalnum():
        return DIGIT if first.isdigit() else UPPER if first.isupper() else LOWER
    return next((kind for characters, kind in _KINDS.items() if first in characters), SIGN)


def letters_of(text: str) -> list[int]:
    """The letters from a to z that a glyph spells, whatever their case or accents; padded with -1."""
    plain = unicodedata.normalize("NFKD", text).lower()
    letters = [ord(letter) - ord("a") for letter in plain if "a" <= letter <= "z"]
    return (letters + [-1] * MOST_LETTERS)[:MOST_LETTERS]
