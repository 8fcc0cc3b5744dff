"""Nearest neighbours on pictures."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nearkin.features.pixels import pixel_rows
from nearkin.files.model_file import State
from nearkin.learn.examples import Examples
from nearkin.learn.model import Settings
from nearkin.learn.nearest_model import NearestModel, untuned_vote


@dataclass
class MediaModel(NearestModel):
    kind = "media"

    shape: list[int]

    @classmethod
    def fit(
        cls,
        rows: Any,
        targets: np.ndarray,
        weights: np.ndarray,
        classes: np.ndarray | None,
        settings: Settings,
        target: str | None,
    ) -> Self:
        shape = list(np.shape(rows[0]))
        class_count = 0 if classes is None else len(classes)
        examples = Examples.gather(
            pixel_rows(rows, shape), targets, weights, class_count, settings.metric or "euclidean"
        )
        return cls(settings, classes, target, examples, *untuned_vote(settings, examples), shape)

    def encode(self, rows: Any) -> np.ndarray:
        return pixel_rows(rows, self.shape)

    def pictures(self, rows: np.ndarray) -> np.ndarray:
        """The training pictures with these row numbers."""
        return self.examples.index.points(self.examples.points[rows]).reshape(-1, *self.shape)

    def describe(self) -> str:
        size = " x ".join(map(str, self.shape))
        return f"{self.task} from {len(self.examples.points):,} pictures of {size} pixels, k = {self.k}"

    def _state(self) -> State:
        return super()._state() | {"shape": self.shape}
