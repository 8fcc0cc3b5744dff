"""Tunes a table model on a sample of its distinct rows, and measures it on others that the tuning never saw.

1. Some rows are put away. 2. A trend is fitted to the rest, and again without each of four folds. 3. The distance
is learnt, and then k and the kernel are chosen, by predicting each fold's rows from all the others. 4. The rows that
were put away are predicted, for the error estimate. 5. The trend is fitted once more, with them.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nearkin.features.basis import Basis
from nearkin.features.column import Column
from nearkin.features.columns import Cells
from nearkin.learn import votes
from nearkin.learn.advice import Advice, advise, shuffling_effects
from nearkin.learn.assessment import Assessment, Trial, affordable, without_themselves
from nearkin.learn.distance_learning import Fold, learn_distance, left_out
from nearkin.learn.distinct import DistinctRows
from nearkin.learn.examples import Examples
from nearkin.learn.geometry import Geometry
from nearkin.learn.kriging import Surface
from nearkin.learn.model import Settings
from nearkin.learn.trend import TrendFitter
from nearkin.learn.tuned_vote import FITTED, TunedVote
from nearkin.search.index import Index
from nearkin.search.ragged import Neighbours
from nearkin.search.threads import one_blas_thread, run_parallel

_FOLDS, _LARGEST_FOLD = 4, 4000
_MOST_PUT_AWAY, _FEWEST_SHUFFLED = 3000, 100
_MOST_TRIED, _PLACES_TRIED = 2400, 1 << 21
_SIMPLE_KS = (1, 2, 3, 5, 8, 12, 20, 32, 50, 80, 128)
_FITTED_KS = (8, 16, 32, 64)
_FIXED_FITTED_KS = range(5, 129)
_USUAL_K = 32
# Each neighbour costs time and lengthens an explanation, so it must gain this share of the squared error.
_PRICE_OF_K = 1e-4
# With fewer rows put away, intervals rest on the folds' errors too.
_ENOUGH_FOR_INTERVALS = 200


class Tuned(NamedTuple):
    geometry: Geometry
    examples: Examples
    vote: TunedVote
    assessment: Assessment
    advice: Advice
    errors_by_k: dict[str, dict[int, float]]


@dataclass
class Table:
    """What is tuned on."""

    columns: list[Column]
    cells: Cells  # of the distinct rows
    distinct: DistinctRows
    targets: np.ndarray
    weights: np.ndarray
    class_count: int

    def examples(self, points: np.ndarray, metric: str) -> Examples:
        return Examples(Index(points, metric), self.distinct.points, self.targets, self.weights, self.class_count)


@one_blas_thread()
def tune(table: Table, settings: Settings, fixed: Geometry | None) -> Tuned:
    """`fixed` is the geometry for a metric that cannot be learnt."""
    outputs, metric = table.distinct.outputs, settings.metric or "euclidean"
    size, unit = len(outputs), float(table.distinct.masses.mean())
    sample, masses = table.cells.take(slice(size)), table.distinct.masses[:size] / unit
    # Rows from `tuned` on are put away.
    tuned = size - min(size // 5, affordable(_MOST_PUT_AWAY, table.class_count))
    folds = np.array_split(np.arange(min(tuned, _FOLDS * _LARGEST_FOLD)), _FOLDS)
    basis = Basis.fit(table.columns, sample, masses, even=True)
    described = basis.describe(sample)
    logistic = table.class_count > 0 and outputs.shape[1] == 1
    fitter = TrendFitter(basis, described, outputs, masses, logistic)
    rows = np.arange(size)
    geometry = Geometry(basis, fitter.learn(rows < tuned), logistic, np.ones(0))
    described = described.take(slice(tuned))
    strengths = np.sqrt(geometry.curves(described.take(slice(1000))).var(axis=0).sum(axis=1))
    if fixed:
        geometry, surface = fixed, Surface(0, 0, 0, np.zeros(0))
        views = [Fold(fixed.points(sample.take(slice(tuned))), np.concatenate(folds))]
    else:
        trends = run_parallel(lambda fold: fitter.refit((rows < tuned) & ~np.isin(rows, fold)), folds)
        views = [Fold(replace(geometry, trend=t).coordinates(described), f) for t, f in zip(trends, folds, strict=True)]
        planes = not settings.weights and (not settings.k or settings.k in _FIXED_FITTED_KS)
        scales, surface = learn_distance(
            geometry, views, outputs[:tuned], masses[:tuned], strengths, fitter.clear, planes
        )
        geometry = replace(geometry, scales=scales)
        views = [Fold(view.coordinates[:, geometry.kept] * scales[geometry.kept], view.queries) for view in views]

    points = geometry.points(table.cells)
    examples = table.examples(points, metric)
    vote = TunedVote(1, FITTED, surface, unit, counts_weight=bool(settings.k))
    vote, tried, errors_by_k = _choose_vote(examples, views, vote, _candidates(settings, tuned - 1, fixed is None))
    away = rows[tuned:]
    trial = Trial.of(examples, away, vote.ballots(examples, points[away], without_themselves(len(points), away)))
    both = Trial.joined([trial, tried])
    assessment = Assessment.of(examples, trial, trial if len(away) >= _ENOUGH_FOR_INTERVALS else both)
    shuffled = rows[-max(len(away), _FEWEST_SHUFFLED) :]
    effects = shuffling_effects(geometry, examples, vote, sample.take(shuffled), shuffled, strengths)
    advice = advise(table.columns, sample, outputs, geometry, effects._replace(helpful=effects.helpful | fitter.clear))
    if not settings.weights:
        vote = replace(vote, twin_doubt=np.inf if settings.k else _twin_doubt(examples, both))
        vote = _calibrated(vote, examples, both) if table.class_count else vote
    if not fixed and size == len(table.distinct):
        geometry = replace(geometry, trend=fitter.learn(rows < size, rounds=2))
        examples = table.examples(geometry.points(table.cells), metric)
    return Tuned(geometry, examples, vote, assessment, advice, errors_by_k)


def _candidates(settings: Settings, most: int, fitted: bool) -> list[tuple[int, str]]:
    kernels = [settings.weights] if settings.weights else list(votes.KERNELS)
    fitted = fitted and not settings.weights
    if settings.k:
        return [(settings.k, kernel) for kernel in kernels + [FITTED] * (fitted and settings.k in _FIXED_FITTED_KS)]
    pairs = [(k, kernel) for kernel in kernels for k in _SIMPLE_KS] + [(k, FITTED) for k in _FITTED_KS if fitted]
    return sorted(pair for pair in pairs if pair[0] <= most)


def _choose_vote(
    examples: Examples, views: list[Fold], blank: TunedVote, candidates: list[tuple[int, str]]
) -> tuple[TunedVote, Trial, dict[str, dict[int, float]]]:
    """Try every candidate on one search. Returns the best, its trial, and the error of each."""
    trials: dict[tuple[int, str], list[Trial]] = {candidate: [] for candidate in candidates}
    widest = min(candidates[-1][0], len(views[0].coordinates) - 1)
    tried = affordable(min(_MOST_TRIED, _PLACES_TRIED // widest), examples.class_count, len(candidates))
    for points, queries in views:
        index = Index(points, examples.index.metric)
        queries = queries[: 1 + tried // len(views)]
        distances, ids = left_out(index, points, queries, widest)
        for k, kernel in candidates:
            vote = replace(blank, k=k, kernel=kernel)
            nearest = Neighbours(distances[:, :k].ravel(), ids[:, :k].ravel(), np.arange(len(ids) + 1) * min(k, widest))
            ballots = vote.among(index, examples.masses, points[queries], nearest)
            trials[k, kernel].append(Trial.of(examples, queries, ballots))
    errors: dict[str, dict[int, float]] = {}
    losses, weights = {}, examples.masses[Trial.joined(trials[candidates[0]]).points]
    weights = weights / weights.sum()
    for k, kernel in candidates:
        losses[k, kernel], wrong = Trial.joined(trials[k, kernel]).losses(examples)
        errors.setdefault(kernel, {})[k] = float(wrong @ weights) ** (1 if examples.class_count else 0.5)
    # The distance was learnt for one vote, and another must beat it by more than chance would.
    fitted = [(k, kernel) for k, kernel in candidates if kernel == FITTED and (k <= _USUAL_K or blank.counts_weight)]
    usual = fitted[-1] if fitted else min(candidates, key=lambda candidate: losses[candidate] @ weights)

    def cautious_loss(candidate: tuple[int, str]) -> float:
        gains = losses[candidate] - losses[usual]
        doubt = np.hypot.reduce((gains - gains @ weights) * weights)
        return (losses[candidate] @ weights) * (1 + _PRICE_OF_K * candidate[0]) + doubt

    best = min(candidates, key=cautious_loss)
    return replace(blank, k=best[0], kernel=best[1]), Trial.joined(trials[best]), errors


def _twin_doubt(examples: Examples, trial: Trial) -> float:
    """Compares how much copies disagree with each other and with the vote of other rows."""
    repeats = examples.masses >= 2
    masses = examples.masses[repeats]
    error = float(np.average(trial.losses(examples)[0], weights=examples.masses[trial.points]))
    noise = (masses @ examples.variances[repeats] + error) / (masses.sum() - len(masses) + 1)
    return float(noise / (error - noise)) if noise < error * (1 - 1e-9) else np.inf


def _calibrated(vote: TunedVote, examples: Examples, trial: Trial) -> TunedVote:
    """The sharpness and cushion with the least log loss, drawn a little towards leaving the vote as it is."""
    count = min(len(trial.points), 1 + (1 << 17) // examples.class_count)
    points, shares = trial.points[:count], trial.outcomes[:count]
    truths = examples.own_outcome(points) * (examples.masses[points] / examples.masses[points].mean())[:, None]
    cushions = np.array([0.002, 0.006, 0.02, 0.06, 0.2, 0.6]) / examples.class_count + 1e-6
    tried = [replace(vote, sharpness=2 ** (n / 4), cushion=float(c)) for c in cushions for n in range(-2, 9)]
    tried = [one for one in tried if one.cushion * examples.class_count >= 0.2 / count] or tried[-11:]
    return min(tried, key=lambda v: 2 * np.log(v.sharpness) ** 2 - np.vdot(truths, np.log(v.probabilities(shares))))
