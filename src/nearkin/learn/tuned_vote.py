"""The vote of a tuned table model."""

from dataclasses import dataclass, fields
from numbers import Real
from typing import Self

import numpy as np

from nearkin.files.model_file import State
from nearkin.learn import kriging, votes
from nearkin.learn.examples import Examples
from nearkin.learn.kriging import Surface
from nearkin.learn.votes import Ballots
from nearkin.search.exclusion import Exclude
from nearkin.search.index import Index
from nearkin.search.ragged import Neighbours
from nearkin.search.threads import run_parallel, slices

FITTED = "fitted"

_VALUES_AT_ONCE = 1 << 19
# A weight further than this from the mean counts as if it were this far, which keeps the equations solvable.
_WIDEST_MASS = 1e8
# A fit takes time as the cube of its neighbours, so where ties bring in more than this, their votes are equal.
_MOST_FITTED = 256


@dataclass
class TunedVote:
    k: int
    kernel: str  # FITTED, or one of `votes.KERNELS`
    surface: Surface
    unit: float  # the mean weight of a distinct row
    counts_weight: bool = False  # whether k is the user's, as in `votes.cast`; a tuned k counts distinct rows
    twin_doubt: float = np.inf  # an identical row of this weight takes half of the vote
    sharpness: float = 1.0  # a probability is in proportion to (vote + cushion) ** sharpness
    cushion: float = 0.0

    def ballots(self, examples: Examples, points: np.ndarray, exclude: Exclude | None = None) -> Ballots:
        if self.counts_weight and self.kernel != FITTED:
            return examples.ballots(points, self.k, self.kernel, exclude)
        found = examples.index.neighbours_with_ties(points, self.k, exclude=exclude)
        return examples.within_bounds(self.among(examples.index, examples.masses, points, found))

    def among(self, index: Index, masses: np.ndarray, points: np.ndarray, found: Neighbours) -> Ballots:
        """Share each point's vote among its k nearest distinct rows, and those tied with the last."""
        weights = masses[found.ids]
        if len(weights) > self.k * len(points):
            weights = weights * votes.admitted(found, np.ones(len(weights)), self.k)
        if self.kernel == FITTED:
            shares = self._fitted_shares(index, points, found, weights)
            ballots = Ballots(found.queries, found.ids, found.distances, shares, len(points))
        else:
            ballots = votes.weighed(found, weights, self.kernel)
        if (trust := self.twin_trust(ballots, masses)) is not None:
            ballots.shares[:] *= 1 - trust[ballots.queries]
            ballots.shares[found.offsets[:-1]] += trust
        return ballots

    def twin_trust(self, ballots: Ballots, masses: np.ndarray) -> np.ndarray | None:
        """The part of each query's vote that is kept for the one training row that it equals."""
        if self.twin_doubt == np.inf or ballots.distances.all():
            return None
        same = ballots.distances == 0
        count, queries = ballots.query_count, ballots.queries[same]
        mass = np.bincount(queries, masses[ballots.voters[same]], count) * (np.bincount(queries, None, count) == 1)
        return mass / (mass + self.twin_doubt)

    def probabilities(self, shares: np.ndarray, trust: np.ndarray | None = None) -> np.ndarray:
        """Calibrate the classes' shares of a vote, without changing which one leads."""
        shares = np.maximum(shares, 0)
        calibrated = ((shares + self.cushion) / (shares.max(axis=1, keepdims=True) + self.cushion)) ** self.sharpness
        calibrated /= calibrated.sum(axis=1, keepdims=True)
        if trust is not None:
            calibrated += trust[:, None] * (shares / shares.sum(axis=1, keepdims=True) - calibrated)
        return calibrated

    def is_sound(self) -> bool:
        return self.k >= 1 and self.unit > 0 and all(isinstance(number, Real) for number in self.surface[:3])

    def state(self) -> State:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        restored: State = state | {"surface": Surface(*state["surface"])}
        return cls(**restored)

    def _fitted_shares(self, index: Index, points: np.ndarray, found: Neighbours, weights: np.ndarray) -> np.ndarray:
        """Queries with the same number of neighbours are solved together."""
        sizes, shares = np.diff(found.offsets), np.empty(len(weights))
        relative = (weights / self.unit).clip(1 / _WIDEST_MASS, _WIDEST_MASS)

        def solve(queries: np.ndarray) -> None:
            places = found.offsets[queries, None] + np.arange(sizes[queries[0]])
            if places.shape[1] > _MOST_FITTED:
                shares[places] = weights[places] / weights[places].sum(axis=1, keepdims=True)
            else:
                gaps = index.points(found.ids[places]) - points[queries, None]
                shares[places] = kriging.shares(gaps, relative[places], self.surface)

        batches = []
        for size in set(sizes.tolist()):
            queries, most = np.flatnonzero(sizes == size), 1 + _VALUES_AT_ONCE // (size * max(size, points.shape[1]))
            batches += [queries[part] for part in slices(len(queries), most, 16)]
        run_parallel(solve, batches)
        return shares
