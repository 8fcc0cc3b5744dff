"""The part that table and picture models share: turn rows into numbers, find the nearest examples, let them vote."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.files.model_file import State
from nearkin.learn.examples import Examples
from nearkin.learn.model import DEFAULT_K, Model, Settings
from nearkin.learn.votes import Ballots


@dataclass
class NearestModel(Model):
    examples: Examples
    k: int
    kernel: str

    @abstractmethod
    def encode(self, rows: Any) -> np.ndarray:
        """The rows as points."""

    def outcome(self, rows: Any) -> np.ndarray:
        return self.examples.outcome(self.examples.ballots(self.encode(rows), self.k, self.kernel))

    def voters(self, rows: Any) -> Ballots:
        """The training rows behind each prediction."""
        return self.examples.by_row(self.examples.ballots(self.encode(rows), self.k, self.kernel))

    def _state(self) -> State:
        return {"examples": self.examples.state(), "k": self.k, "kernel": self.kernel}

    @classmethod
    def _restored(cls, state: State) -> dict[str, Any]:
        return {"examples": Examples.from_state(state["examples"])}


def untuned_vote(settings: Settings, examples: Examples) -> tuple[int, str]:
    """The k and kernel that the user fixed, or the defaults."""
    if settings.k:
        examples.check_k(settings.k)
    return settings.k or DEFAULT_K, settings.weights or ("uniform" if settings.plain else "distance")
