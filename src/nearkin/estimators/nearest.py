"""`Classifier` and `Regressor`."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from nearkin.estimators.base import Estimator, LabelEstimator
from nearkin.estimators.bayes import NaiveBayes
from nearkin.learn.model import Model
from nearkin.learn.targets import REGRESSION


class _Nearest(Estimator):
    def __init__(
        self,
        k: int | None = None,
        *,
        plain: bool = False,
        weights: str | None = None,
        metric: str | None = None,
        features: str = "auto",
    ) -> None:
        self.k = k
        self.plain = plain
        self.weights = weights
        self.metric = metric
        self.features = features

    @property
    def k_(self) -> int:
        """The k in use: the one given, or the one that tuning chose."""
        return self._fitted().k  # type: ignore[attr-defined]


class Classifier(LabelEstimator, _Nearest):
    """Predicts a label from the labels of the nearest examples. Whatever is left as None is tuned.

    `plain=True` is the textbook's method: raw features and equal votes. `weights` is "uniform" or "distance",
    `metric` is any that `Index` takes, and `class_weight` is "balanced" or a dict from labels to weights.
    """

    def __init__(
        self,
        k: int | None = None,
        *,
        plain: bool = False,
        weights: str | None = None,
        metric: str | None = None,
        features: str = "auto",
        class_weight: dict[Any, float] | str | None = None,
    ) -> None:
        super().__init__(k, plain=plain, weights=weights, metric=metric, features=features)
        self.class_weight = class_weight


class Regressor(RegressorMixin, _Nearest):
    """Predicts a number from the targets of the nearest examples. Its arguments are those of `Classifier`."""

    _task = REGRESSION

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends of intervals that hold this share of true values."""
        return self._fitted().predict_interval(self._rows(X), coverage)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add examples without tuning again. On a model not yet fitted, this is `fit`."""
        return self._add(X, y, sample_weight)


def estimator_for(model: Model) -> Estimator:
    kind = NaiveBayes if model.settings.method == "bayes" else Regressor if model.classes is None else Classifier
    estimator = kind()
    estimator.set_params(**{name: getattr(model.settings, name) for name in estimator.get_params()})
    estimator.model_ = model
    return estimator
