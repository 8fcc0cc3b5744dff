"""The classifiers and regressors. Their votes are scikit-learn's: exactly k voters, and a draw to the first class."""

import warnings
from typing import Any

import numpy as np
from sklearn import neighbors
from sklearn.neighbors._base import _get_weights

from nearkin.errors import NearkinError
from nearkin.neighbors.base import ByCount, ByRadius, as_objects
from nearkin.search.ragged import Neighbours

# With more classes than this for each voter, a table of every class's votes would be mostly zeros.
_CLASSES_PER_VOTER = 16


class KNeighborsClassifier(ByCount, neighbors.KNeighborsClassifier):
    """`sklearn.neighbors.KNeighborsClassifier`, with nearkin's search."""

    def predict(self, X: Any) -> np.ndarray:
        """The class with the most votes, for each query and output."""
        ids, weights = self._voters(X)
        winners = [classes[_winners(labels[ids], weights, len(classes))] for classes, labels in _outputs(self)]
        return np.stack(winners, axis=1) if self.outputs_2d_ else winners[0]

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, in the order of `classes_`; for several outputs, a list of such arrays."""
        ids, weights = self._voters(X)
        votes = [_tally(labels[ids], weights, len(classes)) for classes, labels in _outputs(self)]
        shares = [table / table.sum(axis=1, keepdims=True) for table in votes]
        return shares if self.outputs_2d_ else shares[0]

    def _voters(self, X: Any) -> tuple[np.ndarray, np.ndarray | None]:
        distances, ids = self.kneighbors(X)
        if (weights := _get_weights(distances, self.weights)) is not None:
            weights = np.where(np.isnan(distances), 0, weights)
            if not weights.any(axis=1).all():
                raise NearkinError(
                    "All neighbors of some sample is getting zero weights. Please modify 'weights' to avoid this case "
                    "if you are using a user-defined function."
                )
        return ids, weights


class KNeighborsRegressor(ByCount, neighbors.KNeighborsRegressor):
    """`sklearn.neighbors.KNeighborsRegressor`, with nearkin's search."""


class RadiusNeighborsClassifier(ByRadius, neighbors.RadiusNeighborsClassifier):
    """`sklearn.neighbors.RadiusNeighborsClassifier`, with nearkin's search."""

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, in the order of `classes_`; for several outputs, a list of such arrays."""
        found = self._within(X)
        count, lonely = len(found.offsets) - 1, np.flatnonzero(np.diff(found.offsets) == 0)
        if len(lonely) and self.outlier_label_ is None:
            raise NearkinError(
                f"No neighbors found for test samples {lonely!r}, you can try using larger radius, giving a label for "
                "outliers, or considering removing them from your dataset."
            )
        queries, weights, shares = found.queries, _weights_within(found, self.weights), []
        for output, (classes, labels) in enumerate(_outputs(self)):
            cells = queries * len(classes) + labels[found.ids]
            votes = np.bincount(cells, weights, count * len(classes)).reshape(count, -1)
            if len(lonely):
                votes[lonely] = classes == (label := self.outlier_label_[output])
                if not votes[lonely[0]].any():
                    warnings.warn(
                        f"Outlier label {label} is not in training classes. All class probabilities of outliers will "
                        "be assigned with 0.",
                        stacklevel=2,
                    )
            totals = votes.sum(axis=1, keepdims=True)
            shares.append(votes / np.where(totals == 0, 1, totals))
        return shares if self.outputs_2d_ else shares[0]


class RadiusNeighborsRegressor(ByRadius, neighbors.RadiusNeighborsRegressor):
    """`sklearn.neighbors.RadiusNeighborsRegressor`, with nearkin's search."""

    def predict(self, X: Any) -> np.ndarray:
        """The mean target of the rows within the radius, or NaN where there are none."""
        found = self._within(X)
        count, queries, weights = len(found.offsets) - 1, found.queries, _weights_within(found, self.weights)
        targets = self._y.reshape(len(self._y), -1).T.astype(np.float64, copy=False)
        sums = [
            np.bincount(queries, column[found.ids] * (1 if weights is None else weights), count) for column in targets
        ]
        with np.errstate(invalid="ignore"):
            means = np.stack(sums, axis=1) / np.bincount(queries, weights, count)[:, None]
        if np.isnan(means).any():
            warnings.warn(
                "One or more samples have no neighbors within specified radius; predicting NaN.", stacklevel=2
            )
        dtype = self._y.dtype if weights is None and self._y.dtype.kind == "f" else np.float64
        return means.reshape(count, *self._y.shape[1:]).astype(dtype, copy=False)


def _outputs(classifier: Any) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each output's classes, and each fitted row's place among them."""
    if classifier.outputs_2d_:
        return list(zip(classifier.classes_, classifier._y.T, strict=True))
    return [(classifier.classes_, classifier._y)]


def _tally(labels: np.ndarray, weights: np.ndarray | None, classes: int) -> np.ndarray:
    count = len(labels)
    cells = labels + np.arange(0, count * classes, classes)[:, None] if count > 1 else labels
    return np.bincount(cells.ravel(), None if weights is None else weights.ravel(), count * classes).reshape(count, -1)


def _winners(labels: np.ndarray, weights: np.ndarray | None, classes: int) -> np.ndarray:
    if classes <= _CLASSES_PER_VOTER * labels.shape[1]:
        return _tally(labels, weights, classes).argmax(axis=1)
    rows, order = np.arange(len(labels)), labels.argsort(axis=1, kind="stable")
    labels, weights = labels[rows[:, None], order], None if weights is None else weights[rows[:, None], order]
    ranks = np.cumsum(np.diff(labels, axis=1, prepend=labels[:, :1]) > 0, axis=1)
    best = _tally(ranks, weights, labels.shape[1]).argmax(axis=1)
    return labels[rows, (ranks == best[:, None]).argmax(axis=1)]


def _weights_within(found: Neighbours, weights: Any) -> np.ndarray | None:
    """A weight for each neighbour, or None for equal votes. Under "distance", exact matches vote alone."""
    if callable(weights):
        given = zip(weights(as_objects(found.split()[0])), np.diff(found.offsets), strict=True)
        return np.concatenate([np.broadcast_to(part, size) for part, size in given]).astype(np.float64)
    if weights != "distance":
        return None
    with np.errstate(divide="ignore"):
        return np.where(found.distances[found.offsets[found.queries]] == 0, found.distances == 0, 1 / found.distances)
