"""Chooses each column's smoothing and weight for naive Bayes, by leave-one-out on a sample of the training rows."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from nearkin.features.columns import Cells
from nearkin.learn.bayes_tally import Tally

_MOST_ROWS, _MOST_NUMBERS = 20_000, 10_000_000
_BLUR_FACTORS = (1, 0.4, 0.15, 0, 2)
_SMOOTHING_FACTORS = (1, 0.2, 5)
_PULL_TO_ONE = 1.0  # the inverse variance of a weight, before any row is seen


def tune(
    tallies: list[Tally], cells: Cells, labels: np.ndarray, weights: np.ndarray, totals: np.ndarray, priors: np.ndarray
) -> tuple[list[Tally], np.ndarray, np.ndarray]:
    """Return the tallies with their smoothing set, a weight for each, and each class's starting score.

    Weights below 1 undo naive Bayes's habit of counting the same evidence twice, which also calibrates it.
    """
    size = min(_MOST_ROWS, max(200, _MOST_NUMBERS // (len(tallies) * len(totals))))
    rows, masses = _sample(cells, labels, weights, size)
    cells, truth = cells.take(rows), labels[rows, None] == np.arange(len(totals))
    own, truth = truth * np.minimum(masses, 1)[:, None], truth * masses[:, None]

    def best(candidates: list[Tally], place: int) -> tuple[Tally, np.ndarray]:
        found = candidates[0].find(cells, place)
        tried = [tally.evidence(found, len(rows), totals, own) for tally in candidates]
        losses = np.array([-(truth * log_softmax(priors + logs, axis=1)).sum() for logs in tried])
        choice = int(np.argmax(losses <= losses.min() + 0.5))  # the earlier one, unless clearly worse
        return candidates[choice], tried[choice]

    chosen, left_out = [], np.empty((len(tallies), *truth.shape))
    for place, tally in enumerate(tallies):
        if tally.blur:
            tally, _ = best([replace(tally, blur=tally.blur * factor) for factor in _BLUR_FACTORS], place)
        smoothed = [replace(tally, smoothing=tally.smoothing * factor) for factor in _SMOOTHING_FACTORS]
        tally, logs = best(smoothed, place)
        chosen.append(tally)
        left_out[place] = logs - logs.mean(axis=1, keepdims=True)
    return chosen, *_weights(left_out, truth, priors)


def _sample(cells: Cells, labels: np.ndarray, weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Distinct rows and the weight of their copies, picked by content so that the rows' order cannot matter."""
    counted = np.flatnonzero(weights > 0)
    keys = cells.fingerprints()[counted] + labels[counted].astype(np.uint64)
    _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
    return counted[firsts[:size]], np.bincount(copies, weights[counted])[:size]


def _weights(left_out: np.ndarray, truth: np.ndarray, priors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, masses = len(left_out), truth.sum(axis=1, keepdims=True)
    flat = left_out.reshape(count, -1)
    start = np.concatenate([np.ones(count), priors])

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax((values[:count] @ flat).reshape(truth.shape) + values[count:], axis=1)
        errors, pull = masses * np.exp(logs) - truth, _PULL_TO_ONE * (values - start)
        gradient = np.concatenate([flat @ errors.ravel(), errors.sum(axis=0)]) + pull
        return (pull @ (values - start) / 2 - (truth * logs).sum()) / masses.sum(), gradient / masses.sum()

    bounds = [(0, None)] * count + [(None, None)] * len(priors)
    fitted = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 100}).x
    return fitted[:count], fitted[count:]
