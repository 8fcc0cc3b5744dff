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

_VALUES_AT_ONCE = 1 << 17
# A weight further than this from the mean counts as if it were this far, which keeps the equations solvable.
_WIDEST_MASS = 1e8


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
        k = min(self.k, examples.index.next_id - (exclude is not None))
        return self.among(examples.index, examples.masses, points, *examples.index.search(points, k, exclude=exclude))

    def among(
        self, index: Index, masses: np.ndarray, points: np.ndarray, distances: np.ndarray, ids: np.ndarray
    ) -> Ballots:
        """Share each point's vote among the result of a search."""
        count, k = ids.shape
        if self.kernel == FITTED:

            def solve(part: slice) -> np.ndarray:
                relative = np.clip(masses[ids[part]] / self.unit, 1 / _WIDEST_MASS, _WIDEST_MASS)
                return kriging.shares(index.points(ids[part]) - points[part, None], relative, self.surface)

            parts = slices(count, 1 + _VALUES_AT_ONCE // (k * max(k, points.shape[1])), 16)
            shares = np.concatenate([np.empty((0, k)), *run_parallel(solve, parts)])
        else:
            found = Neighbours(distances.ravel(), ids.ravel(), np.arange(count + 1) * k)
            shares = votes.cast(found, masses, np.inf, self.kernel).shares.reshape(count, k)
        ballots = Ballots(np.arange(count).repeat(k), ids.ravel(), distances.ravel(), shares.ravel(), count)
        if (trust := self.twin_trust(ballots, masses)) is not None:
            shares *= 1 - trust[:, None]
            shares[:, 0] += trust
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
