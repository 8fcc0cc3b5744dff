"""How wrong a model is on training rows that are predicted without themselves and their copies."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nearkin.errors import NearkinError, checked_share
from nearkin.learn.examples import Examples
from nearkin.learn.votes import Ballots
from nearkin.search.exclusion import Exclude

_MOST_SCORES = 4000
_MOST_OUTCOMES, _FEWEST_TRIED = 1 << 23, 100
# Inputs that recur this often, with differing targets, are separate observations rather than copies.
_RECURRING = 8


class Trial(NamedTuple):
    """Some of the examples' points, and what the others make of each."""

    points: np.ndarray
    outcomes: np.ndarray
    spreads: np.ndarray  # for regression, how much the voters disagree

    @classmethod
    def of(cls, examples: Examples, points: np.ndarray, ballots: Ballots) -> "Trial":
        outcomes = examples.outcome(ballots)
        return cls(points, outcomes, np.zeros(len(points)) if examples.class_count else disagreement(examples, ballots))

    @classmethod
    def joined(cls, trials: list["Trial"]) -> "Trial":
        return cls(*map(np.concatenate, zip(*trials, strict=True)))

    def losses(self, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
        """Each point's squared error, and its share of wrong classes or, for regression, its squared error again."""
        truths = examples.own_outcome(self.points)
        if not examples.class_count:
            squares = (self.outcomes - truths) ** 2 + examples.variances[self.points]
            return squares, squares
        shares = np.maximum(self.outcomes, 0)
        shares /= shares.sum(axis=1, keepdims=True)
        wrong = 1 - truths[np.arange(len(truths)), shares.argmax(axis=1)]
        return (shares * (shares - 2 * truths)).sum(axis=1) + 1, wrong


def affordable(rows: int, class_count: int, trials: int = 1) -> int:
    """The rows to try, or fewer if their outcomes for very many classes would take too much memory."""
    return min(rows, max(_FEWEST_TRIED, _MOST_OUTCOMES // (trials * class_count or 1)))


def without_themselves(count: int, queries: np.ndarray) -> Exclude:
    """The rule for queries that are some of an index's `count` points."""
    return Exclude(np.arange(count), queries.astype(np.int64), np.ones(len(queries), np.uint64))


def disagreement(examples: Examples, ballots: Ballots) -> np.ndarray:
    """The standard deviation of each query's voters' targets."""
    queries, count = ballots.queries, ballots.query_count
    shares, means = np.abs(ballots.shares), examples.own_outcome(ballots.voters)
    shares = shares / np.bincount(queries, shares, count)[queries]
    squares = (means - np.bincount(queries, shares * means, count)[queries]) ** 2 + examples.variances[ballots.voters]
    return np.sqrt(np.bincount(queries, shares * squares, count))


@dataclass
class Assessment:
    error: float  # the error rate, or the RMSE
    doubt: float  # its standard error
    rows: int  # the number of distinct rows that it was measured on
    scores: np.ndarray  # for conformal intervals: evenly spaced quantiles of each miss over its margin
    cushion: float  # a margin is the voters' disagreement plus this

    @classmethod
    def of(cls, examples: Examples, trial: Trial, for_intervals: Trial) -> Self:
        weights, recurring = examples.masses[trial.points], _recurring(examples, trial.points)
        own = examples.own_outcome(trial.points[recurring])
        outcomes = trial.outcomes.copy()
        outcomes[recurring] = own
        losses = trial._replace(outcomes=outcomes).losses(examples)[1]
        error, count = float(np.average(losses, weights=weights)), len(losses)
        doubt = float(np.hypot.reduce((losses - error) * (weights / weights.sum()), initial=0))
        if examples.class_count:
            return cls(error, max(doubt, 1 / (count + 1)), count, np.zeros(0), 0.0)
        return cls(error**0.5, doubt / (2 * error**0.5 or 1), count, *_conformal(examples, for_intervals))

    def margins(self, spreads: np.ndarray, coverage: float) -> np.ndarray:
        """Half the width of the interval around predictions whose voters disagree by `spreads`."""
        coverage = checked_share(coverage, "coverage")
        rank = max(1, math.ceil(coverage * (len(self.scores) + 1) - 1e-9))
        if rank > len(self.scores):
            needed = math.ceil(coverage / (1 - coverage) - 1e-9)
            raise NearkinError(
                f"an interval that covers {100 * coverage:g}% needs the errors of {needed} examples, but this model "
                f"has those of {len(self.scores)}; ask for less coverage, or give it more rows"
            )
        return self.scores[rank - 1] * (spreads + self.cushion)


def _recurring(examples: Examples, points: np.ndarray) -> np.ndarray:
    """A new row at such a point is predicted by the rows there, so it is assessed that way too."""
    return (examples.masses[points] >= _RECURRING) & (examples.variances[points] > 0)


def _conformal(examples: Examples, trial: Trial) -> tuple[np.ndarray, float]:
    recurring = _recurring(examples, trial.points)
    spreads = np.where(recurring, np.sqrt(examples.variances[trial.points]), trial.spreads)
    places = np.full(len(examples.masses) + 1, -1)
    places[trial.points] = np.arange(len(trial.points))
    rows = np.flatnonzero(places[examples.points] >= 0)
    at = places[examples.points[rows]]
    misses = np.abs(
        np.where(recurring, examples.own_outcome(trial.points), trial.outcomes)[at] - examples.targets[rows]
    )
    cushion = float(spreads.mean() / 2) or 1.0
    scores, inverse = np.unique(misses / (spreads[at] + cushion), return_inverse=True)
    ranks = np.cumsum(np.bincount(inverse, examples.weights[rows]))
    count = min(max(len(scores), len(trial.points)), _MOST_SCORES)
    levels = np.arange(1, count + 1) / count
    return scores[np.searchsorted(ranks / ranks[-1], levels - 1e-9)], cushion
