"""A model's examples laid flat, so that neighbours stay close."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.learn.nearest_model import NearestModel, sampled
from nearkin.search.index import Index

_POINTS_ON_A_MAP, _ANCHORS = 1200, 6


@dataclass
class ExampleMap:
    rows: np.ndarray  # the examples on the map, by their row numbers
    places: np.ndarray  # two coordinates for each, around 0
    total: int  # the number of examples that these stand for
    others: np.ndarray  # the places of the points that were laid out with them
    points: Index

    @classmethod
    def of(cls, model: NearestModel, others: np.ndarray | None = None) -> Self:
        """A sample of the examples, and any other points that `model.encode` returned, placed by t-SNE."""
        counted = np.flatnonzero(model.examples.points >= 0)
        rows = sampled(counted, _POINTS_ON_A_MAP)
        points = model.examples.index.points(model.examples.points[rows]).astype(np.float64)
        places = _flattened(points if others is None else np.concatenate([points, others]))
        return cls(rows, places[: len(rows)], len(counted), places[len(rows) :], Index(points))

    def place(self, points: np.ndarray) -> np.ndarray:
        """Where new points fall. t-SNE has no formula for that, so each goes among its nearest on the map."""
        if self.points.width <= 2:
            origin = _two_columns(self.points.points([0])) - self.places[0]
            return _two_columns(points) - origin
        distances, ids = self.points.search(points, min(_ANCHORS, len(self.rows)))
        places = self.places[ids]
        weights = np.divide(distances[:, :1], distances, out=np.ones_like(distances), where=distances > 0) ** 2
        # The mean of two clusters would lie in neither, so only the heaviest group counts.
        together = (
            np.linalg.norm(places[:, None] - places[:, :, None], axis=3) <= 0.1 * np.ptp(self.places, axis=0).max()
        )
        groups = together * weights[:, None]
        weights = groups[np.arange(len(groups)), groups.sum(axis=2).argmax(axis=1)]
        return (weights[..., None] * places).sum(axis=1) / weights.sum(axis=1, keepdims=True)


def _flattened(points: np.ndarray) -> np.ndarray:
    points = points - points.mean(axis=0)
    if points.shape[1] <= 2 or len(points) < 5 or not points.any():
        return _two_columns(points)
    from sklearn.manifold import TSNE

    layout = TSNE(perplexity=min(30, (len(points) - 1) / 3), max_iter=450, angle=0.7, random_state=0)
    return layout.fit_transform(points / np.abs(points).max()).astype(np.float64)


def _two_columns(points: np.ndarray) -> np.ndarray:
    return np.pad(points, ((0, 0), (0, 1)))[:, :2]
