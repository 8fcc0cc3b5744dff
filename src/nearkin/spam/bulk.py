"""Keys, counts and scores for many messages at once, in NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from nearkin.spam import tokens, weighing
from nearkin.spam.store import BUCKET_SHIFT, Transaction
from nearkin.spam.weighing import Line, Totals

KEY = np.dtype("<u8")
RECORD = np.dtype([("key", KEY), ("ham", "<u4"), ("spam", "<u4")])
_BUCKETS = 1 << (64 - BUCKET_SHIFT)


@dataclass
class Keys:
    """The distinct keys of several messages, one message after another."""

    keys: np.ndarray
    sizes: np.ndarray

    @classmethod
    def from_hashes(cls, batch: Sequence[tokens.Hashes]) -> Self:
        words = np.frombuffer(b"".join(hashes.words for hashes in batch), KEY)
        singles, pairs = tokens.word_key(words), tokens.pair_key(words[:-1], words[1:])
        pieces, start = [], 0
        for hashes in batch:
            stop = start + len(hashes.words) // KEY.itemsize
            own = singles[start:stop], pairs[start : max(start, stop - 1)], np.frombuffer(hashes.traits, KEY)
            pieces.append(distinct(np.concatenate(own)))
            start = stop
        return cls(np.concatenate(pieces), np.array([len(piece) for piece in pieces]))

    @classmethod
    def from_blobs(cls, blobs: Sequence[bytes]) -> Self:
        return cls(np.frombuffer(b"".join(blobs), KEY), np.array([len(blob) // KEY.itemsize for blob in blobs], int))

    def blobs(self) -> list[bytes]:
        return [self.keys[start:stop].astype(KEY).tobytes() for start, stop in pairwise([0, *np.cumsum(self.sizes)])]


class Counts:
    """A store's counts in memory: all of them, or at least those of the given keys."""

    def __init__(self, store: Transaction, keys: np.ndarray | None = None) -> None:
        self.totals, self.line = store.totals, store.line
        records = read_records(store, keys)
        # A last record, above any key, ends every search.
        self._records = np.append(records.view(KEY), np.array([2**64 - 1, 0], KEY)).astype(KEY, copy=False).view(RECORD)
        self._keys = self._records["key"].copy()
        # Keys are evenly spread, so their top bits say almost exactly where each one lies.
        bits = len(self._keys).bit_length()
        self._shift = np.uint64(64 - bits)
        sizes = np.bincount((self._keys >> self._shift).view(np.int64), minlength=1 << bits)
        self._starts = (np.cumsum(sizes) - sizes).astype(np.uint32)

    def scores(self, batch: Keys, learnt_as: np.ndarray | None = None) -> np.ndarray:
        """Each message's score. One that was learnt as ham (0) or spam (1) is scored as if it had not been."""
        owners = np.repeat(np.arange(len(batch.sizes)), batch.sizes)
        kinds = batch.keys.view(np.int64) & tokens.KIND_BITS
        sections = np.take(weighing.KIND_SECTIONS, kinds)
        scores = np.zeros(len(batch.sizes))
        for section, padding in enumerate(weighing.PADDING):
            part = np.flatnonzero(sections == section)
            owner, totals = owners.take(part), self.totals
            ham, spam = self._lookup(batch.keys.take(part))
            if learnt_as is not None:
                was_ham, was_spam = (learnt_as == 0)[owner], (learnt_as == 1)[owner]
                ham, spam = np.maximum(ham - was_ham, 0), np.maximum(spam - was_spam, 0)
                totals = Totals(np.maximum(totals.ham - was_ham, 1), np.maximum(totals.spam - was_spam, 1))
            ratios, weights = weighing.weigh(
                ham, spam, totals, weighing.SMOOTHING[section], weighing.EMPHASIS[section], np.log
            )
            weights *= np.take(weighing.KIND_WEIGHTS, kinds.take(part))
            present = np.flatnonzero(np.diff(owner, prepend=-1))  # where each message's keys start
            scores[owner[present]] += np.add.reduceat(ratios * weights, present) / (
                np.add.reduceat(weights, present) + padding
            )
        return scores

    def probabilities(self, batch: Keys, learnt_as: np.ndarray | None = None) -> np.ndarray:
        return probabilities(self.scores(batch, learnt_as), self.line)

    def _lookup(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places = self._starts.take((keys >> self._shift).view(np.int64)).astype(np.int64)
        for _ in range(2):
            places += self._keys.take(places) < keys
        behind = np.flatnonzero(self._keys.take(places) < keys)
        places[behind] = np.searchsorted(self._keys, keys[behind])
        found = self._records.take(places)
        known = (found["key"] == keys).astype(np.float64)
        return found["ham"] * known, found["spam"] * known


def distinct(keys: np.ndarray) -> np.ndarray:
    """As `np.unique`, which takes many times as long over these. It sorts `keys` in place."""
    keys.sort()
    is_new = np.empty(len(keys), bool)
    is_new[:1] = True
    np.not_equal(keys[1:], keys[:-1], out=is_new[1:])
    return keys[is_new]


def probabilities(scores: np.ndarray, line: Line) -> np.ndarray:
    return weighing.probability(line.slope * scores + line.intercept, np.exp, np.maximum)


def buckets_of(keys: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount((keys >> BUCKET_SHIFT).view(np.int64)))


def read_records(store: Transaction, keys: np.ndarray | None) -> np.ndarray:
    """The records of the buckets that the keys fall in, and perhaps of others, in order of key."""
    ids = None if keys is None or len(keys) > _BUCKETS else buckets_of(keys).tolist()
    return np.frombuffer(b"".join([records for _, records in store.buckets(ids)]), RECORD)
