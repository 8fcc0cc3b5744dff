"""The part that table and picture models share: turn rows into numbers, find the nearest examples, let them vote."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nearkin.errors import NearkinError
from nearkin.files.model_file import State
from nearkin.learn.assessment import Assessment, Trial, disagreement, without_themselves
from nearkin.learn.examples import Examples
from nearkin.learn.explanation import Explanation
from nearkin.learn.model import DEFAULT_K, Model, Settings
from nearkin.learn.votes import Ballots

_SAMPLE = 2000
_VALUES_AT_ONCE = 1 << 20
# How many times further from its nearest example than 99% of the examples are from theirs.
_ODD = 1.5


@dataclass
class NearestModel(Model):
    examples: Examples
    k: int
    kernel: str

    @abstractmethod
    def encode(self, rows: Any) -> np.ndarray:
        """The rows as points."""

    def ballots(self, points: np.ndarray) -> Ballots:
        """The vote on what `encode` returned."""
        return self.examples.ballots(points, self.k, self.kernel)

    def tallied(self, ballots: Ballots) -> np.ndarray:
        """The outcome of a vote."""
        return self.examples.outcome(ballots)

    def outcome(self, rows: Any) -> np.ndarray:
        return np.concatenate([self.tallied(ballots) for ballots in self._batches(rows)])

    def predict(self, rows: Any) -> np.ndarray:
        return np.concatenate([self.decided(self.tallied(ballots)) for ballots in self._batches(rows)])

    def voters(self, rows: Any) -> Ballots:
        """The training rows behind each prediction."""
        return self.examples.by_row(self.ballots(self.encode(rows)))

    def predict_interval(self, rows: Any, coverage: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        if self.classes is not None:
            raise NearkinError("only a regression has intervals; a classification has probabilities")
        votes = [(self.tallied(ballots), disagreement(self.examples, ballots)) for ballots in self._batches(rows)]
        middles, spreads = map(np.concatenate, zip(*votes, strict=True))
        margins = self.assessment.margins(spreads, coverage)
        return (middles - margins).clip(*self.examples.bounds), (middles + margins).clip(*self.examples.bounds)

    @property
    def assessment(self) -> Assessment:
        """The error on rows that played no part in any choice."""
        return self._left_out

    def explain(self, rows: Any) -> Explanation:
        return self.explained(self.ballots(self.encode(rows)))

    def explained(self, ballots: Ballots) -> Explanation:
        outcome, count = self.tallied(ballots), ballots.query_count
        queries, voters, distances, shares, _ = self.examples.by_row(ballots)
        targets = self.examples.targets[voters]
        nearest = distances[np.searchsorted(queries, np.arange(count))]
        oddities = ["no example is near it" if far else None for far in (nearest > self._usual_reach).tolist()]
        votes = queries, voters, distances, shares
        if self.classes is None:
            return Explanation(outcome, None, oddities, *votes, targets, shares * targets)
        # Each class's probability goes to the neighbours that voted for it.
        cells, backing = queries * len(self.classes) + targets, np.maximum(shares, 0)
        contributions = outcome.ravel()[cells] * (backing / np.maximum(np.bincount(cells, backing)[cells], 1e-300))
        predictions = self.decided(outcome)
        return Explanation(predictions, outcome.max(axis=1), oddities, *votes, self.classes[targets], contributions)

    def with_classes(self, classes: np.ndarray) -> Self:
        assert self.classes is not None
        targets = np.searchsorted(classes, self.classes)[self.examples.targets]
        return replace(
            self, classes=classes, examples=replace(self.examples, targets=targets, class_count=len(classes))
        )

    @cached_property
    def sampled_points(self) -> np.ndarray:
        return sampled(np.arange(len(self.examples.masses)), _SAMPLE)

    def _batches(self, rows: Any) -> Iterator[Ballots]:
        """The vote on some of the rows at a time, so that memory does not grow as rows times neighbours or classes."""
        points, step = self.encode(rows), 1 + _VALUES_AT_ONCE // max(self.k, self.examples.class_count)
        return (self.ballots(points[start : start + step]) for start in range(0, len(points) or 1, step))

    @cached_property
    def _left_out(self) -> Assessment:
        examples, points = self.examples, self.sampled_points
        if len(points) < 2:
            raise NearkinError("the model has only one distinct example, so its error cannot be estimated")
        others = without_themselves(len(examples.masses), points)
        trial = Trial.of(examples, points, examples.ballots(examples.index.points(points), self.k, self.kernel, others))
        return Assessment.of(examples, trial, trial)

    @cached_property
    def _usual_reach(self) -> float:
        """A row is odd if its nearest example is further than this."""
        index, points = self.examples.index, self.sampled_points[:: 1 + len(self.sampled_points) // 500]
        if len(points) < 2:
            return 0.0
        return _ODD * float(np.quantile(index.search(index.points(points), 2)[0][:, 1], 0.99))

    def is_sound(self) -> bool:
        counted = () if self.classes is None else self.classes.shape
        return self.k >= 1 and counted == ((self.examples.class_count,) if self.examples.class_count else ())

    def _state(self) -> State:
        return {"examples": self.examples.state(), "k": self.k, "kernel": self.kernel}

    @classmethod
    def _restored(cls, state: State) -> dict[str, Any]:
        return {"examples": Examples.from_state(state["examples"])}


def sampled(numbers: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` of the numbers, in order: at random, but the same each time."""
    return np.sort(np.random.default_rng(0).choice(numbers, min(count, len(numbers)), replace=False))


def untuned_vote(settings: Settings, examples: Examples) -> tuple[int, str]:
    """The k and kernel that the user fixed, or the defaults."""
    if settings.k:
        examples.check_k(settings.k)
    return settings.k or DEFAULT_K, settings.weights or ("uniform" if settings.plain else "distance")
