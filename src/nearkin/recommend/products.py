"""The highest entries in each row of a sparse product: an item's nearest items, or a user's best ones."""

import sys
from typing import NamedTuple

import numpy as np

from nearkin.recommend.rows import Rows, from_padded, largest, stacked
from nearkin.search.records import NO_IDS, new_nearest
from nearkin.search.threads import run_parallel, slices

# Up to this many multiplications, NumPy has finished before Numba has loaded.
_WORK_IN_NUMPY = 3_000_000


class Ranking(NamedTuple):
    """A column's score is `product * scale + prior`. `by_prior` lists, best first, those that need no product."""

    scale: np.ndarray
    prior: np.ndarray
    by_prior: np.ndarray


def ranking_by(prior: np.ndarray) -> Ranking:
    return Ranking(np.ones(len(prior)), prior, np.argsort(-prior, kind="stable"))


def best_unseen(profiles: Rows, weights: Rows, ranking: Ranking, n: int, allow: np.ndarray | None) -> Rows:
    """For each profile, the n best of the allowed columns that it does not hold, with their scores."""
    n = min(n, len(ranking.prior))
    if allow is not None:
        prior = np.where(allow, ranking.prior, -np.inf)
        ranking = Ranking(ranking.scale, prior, ranking.by_prior[allow[ranking.by_prior]])
    rows = np.arange(profiles.height)
    if "numba" not in sys.modules and len(rows) * len(ranking.prior) < _WORK_IN_NUMPY:
        work = (weights.offsets[profiles.ids + 1] - weights.offsets[profiles.ids]).sum() + 5_000 * len(rows)
        if work < _WORK_IN_NUMPY:
            return stacked([_in_numpy(profiles.take(row), weights, ranking, n) for row in rows[:, None]])
    return _compiled(profiles, rows, weights, ranking, n, unseen=True)


def nearest_columns(columns: Rows, targets: np.ndarray, rows: Rows, scale: np.ndarray, n: int) -> Rows:
    """For each target, up to n other columns with the highest positive `product * scale`, and that score."""
    ranking = Ranking(scale, np.zeros(len(scale)), NO_IDS.astype(np.int64))
    return _compiled(columns, targets, rows, ranking, min(n, len(scale)), unseen=False)


def _in_numpy(profile: Rows, weights: Rows, ranking: Ranking, n: int) -> Rows:
    """The kernel's sums in the kernel's order, and so its very digits."""
    edges = weights.take(profile.ids)
    terms = np.repeat(profile.values.astype(np.float64), edges.sizes) * edges.values
    scores = np.bincount(edges.ids, terms, len(ranking.prior)) * ranking.scale + ranking.prior
    scores[profile.ids] = -np.inf
    best = largest(scores, n)[None]
    return from_padded(best, scores[best])


def _compiled(left: Rows, rows: np.ndarray, right: Rows, ranking: Ranking, n: int, unseen: bool) -> Rows:
    from nearkin.recommend.kernels.products import best_columns

    def work(part: slice) -> Rows:
        best = new_nearest(len(rows[part]), n)
        if not unseen:
            best.queries["own"], best.queries["reach"] = rows[part], -np.finfo(np.float32).tiny
        best_columns(left, rows[part], right, *ranking, unseen, np.zeros(len(ranking.prior)), best)
        return from_padded(best.ids, -best.distances)

    return stacked(run_parallel(work, slices(len(rows), max(64, min(2048, len(rows) // 8)), 8)))
