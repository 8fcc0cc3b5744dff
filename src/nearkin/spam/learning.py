"""Changes to a store. What a store then holds depends only on which messages it has, under which labels."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from nearkin.spam.bulk import KEY, RECORD, Counts, Keys, buckets_of, distinct, probabilities, read_records
from nearkin.spam.store import BUCKET_SHIFT, Transaction
from nearkin.spam.weighing import Line, Totals

SAMPLE_SIZE = 1000  # of each label, for the calibration
# What the line is taken to be before any message is seen, and how firmly (the inverse of a variance).
_PRIOR_LINE = np.array([2.5, 0.0])
_PRIOR_PRECISION = np.array([1.0, 0.5])
_LEAST_SLOPE = 0.25
_SCORED_AT_ONCE = 100


def change(store: Transaction, lessons: Iterable[tuple[bytes, bool | None, bytes]]) -> Counter[str]:
    """Apply lessons of (digest, label, keys), in order; a label of None forgets. Return how many had each effect."""
    effects: Counter[str] = Counter()
    added: tuple[list[bytes], ...] = ([], [])  # by label
    removed: tuple[list[bytes], ...] = ([], [])
    for digest, label, keys in lessons:
        old_label, old_keys = store.message(digest) or (None, b"")
        if label == old_label:
            effects["unchanged"] += 1
            continue
        if old_label is not None:
            removed[old_label].append(old_keys)
        if label is None:
            store.remove_message(digest)
        else:
            added[label].append(keys)
            store.set_message(digest, label, keys)
        effects["new" if old_label is None else "forgotten" if label is None else "corrected"] += 1
    if effects.total() > effects["unchanged"]:
        _update_counts(store, added, removed)
        store.totals = Totals(*(store.totals[label] + len(added[label]) - len(removed[label]) for label in (0, 1)))
        store.set_summary(store.totals, _calibration(store) if all(store.totals) else Line(1, 0))
    return effects


def _update_counts(store: Transaction, added: tuple[list[bytes], ...], removed: tuple[list[bytes], ...]) -> None:
    changes = [
        (label, sign, *np.unique(np.frombuffer(b"".join(blobs), KEY), return_counts=True))
        for sign, by_label in ((1, added), (-1, removed))
        for label, blobs in zip(("ham", "spam"), by_label, strict=True)
    ]
    touched = np.concatenate([keys for _, _, keys, _ in changes])
    old = read_records(store, touched)
    every = distinct(np.concatenate([old["key"], touched]))
    records = np.zeros(len(every), RECORD)
    records["key"] = every
    records[np.searchsorted(every, old["key"])] = old
    for label, sign, keys, counts in changes:
        places = np.searchsorted(every, keys)
        records[label][places] = records[label][places] + sign * counts
    records = records[(records["ham"] | records["spam"]) > 0]
    ids, homes = buckets_of(touched), (records["key"] >> BUCKET_SHIFT).astype(np.int64)
    starts, stops = ((np.searchsorted(homes, ids + end) * RECORD.itemsize).tolist() for end in (0, 1))
    content = records.tobytes()
    store.set_buckets(ids.tolist(), [content[start:stop] for start, stop in zip(starts, stops, strict=True)])


def _calibration(store: Transaction) -> Line:
    """Fit the line to a sample of the messages learnt, each scored as if it had not been."""
    ham, spam = store.sample(False, SAMPLE_SIZE), store.sample(True, SAMPLE_SIZE)
    sample, labels = ham + spam, np.repeat([0, 1], [len(ham), len(spam)])
    counts = Counts(store, np.frombuffer(b"".join(sample), KEY))
    parts = [slice(start, start + _SCORED_AT_ONCE) for start in range(0, len(sample), _SCORED_AT_ONCE)]
    scores = np.concatenate([counts.scores(Keys.from_blobs(sample[part]), labels[part]) for part in parts])
    weights = (np.array(store.totals) / [len(ham), len(spam)])[labels]
    return fit_line(scores, labels, weights / weights.mean())


def fit_line(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Line:
    """Logistic regression on one variable, by Newton's method with halved steps where a whole one overshoots."""
    design = np.column_stack([scores, np.ones(len(scores))])

    def loss(line: np.ndarray) -> float:
        misfit = np.logaddexp(0, (1 - 2 * labels) * (design * line).sum(axis=1))
        return float((weights * misfit).sum() + (_PRIOR_PRECISION * (line - _PRIOR_LINE) ** 2).sum() / 2)

    line = _PRIOR_LINE
    for _ in range(100):
        fitted = probabilities(scores, Line(*line))
        gradient = np.einsum("n,ni->i", weights * (fitted - labels), design) + _PRIOR_PRECISION * (line - _PRIOR_LINE)
        curvature = np.einsum("n,ni,nj->ij", weights * fitted * (1 - fitted), design, design)
        step = np.linalg.solve(curvature + np.diag(_PRIOR_PRECISION), gradient)
        while loss(line - step) > loss(line):
            step /= 2
        line = line - step
        if np.abs(step).max() < 1e-9:
            break
    return Line(max(float(line[0]), _LEAST_SLOPE), float(line[1]))
