"""Chooses each column's smoothing and weight for naive Bayes, by leave-one-out on a sample of the training rows."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from nearkin.features.columns import Cells
from nearkin.learn.bayes_tally import Found, Tally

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
    cells, labels, own = cells.take(rows), labels[rows], np.minimum(masses, 1)
    chosen, left_out = [], np.empty((len(tallies), len(totals), len(rows)))

    def best(candidates: list[Tally], found: Found) -> Tally:
        losses = np.empty(len(candidates))
        for number, tally in enumerate(candidates):
            table, lines = tally.cases(found, tally.logs(totals))
            scores = priors[labels] + tally.left_out(found, labels, own, totals)
            losses[number] = masses @ _surprises(priors + table, lines, labels, scores)
        return candidates[np.argmax(losses <= losses.min() + 0.5)]  # the earlier one, unless clearly worse

    for place, tally in enumerate(tallies):
        found = tally.find(cells, place)
        if tally.blur:
            tally = best([replace(tally, blur=tally.blur * factor) for factor in _BLUR_FACTORS], found)
        smoothed = [replace(tally, smoothing=tally.smoothing * factor) for factor in _SMOOTHING_FACTORS]
        chosen.append(tally := best(smoothed, found))
        table, lines = tally.cases(found, tally.logs(totals))
        logs = left_out[place]
        logs[:] = table.T[:, lines]
        logs[labels, np.arange(len(rows))] = tally.left_out(found, labels, own, totals)
        logs -= logs.mean(axis=0)
    return chosen, *_weights(left_out, (labels == np.arange(len(totals))[:, None]) * masses, priors)


def _surprises(table: np.ndarray, lines: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each row's log loss, if the classes' scores are its line of the table, but `scores` for its own class."""
    highest = table.max(axis=1)
    odds = np.exp(table - highest[:, None])
    others = np.maximum(odds.sum(axis=1)[lines] - odds[lines, labels], 0)
    margins = np.clip(scores - highest[lines], -700, 700)
    return np.log(others + np.exp(margins)) - margins


def _sample(cells: Cells, labels: np.ndarray, weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Distinct rows and the weight of their copies, picked by content so that the rows' order cannot matter."""
    counted = np.flatnonzero(weights > 0)
    keys = cells.fingerprints()[counted] + labels[counted].astype(np.uint64)
    _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
    return counted[firsts[:size]], np.bincount(copies, weights[counted])[:size]


def _weights(left_out: np.ndarray, truth: np.ndarray, priors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`left_out` is (columns, classes, rows), and `truth` each row's weight in its own class, as (classes, rows)."""
    count, masses = len(left_out), truth.sum(axis=0)
    flat = left_out.reshape(count, -1)
    start = np.concatenate([np.ones(count), priors])

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax((values[:count] @ flat).reshape(truth.shape) + values[count:, None], axis=0)
        errors, pull = masses * np.exp(logs) - truth, _PULL_TO_ONE * (values - start)
        gradient = np.concatenate([flat @ errors.ravel(), errors.sum(axis=1)]) + pull
        return (pull @ (values - start) / 2 - (truth * logs).sum()) / masses.sum(), gradient / masses.sum()

    bounds = [(0, None)] * count + [(None, None)] * len(priors)
    fitted = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 100}).x
    return fitted[:count], fitted[count:]
