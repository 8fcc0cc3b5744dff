"""`Classifier` and `Regressor`."""

from dataclasses import asdict
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from nearkin.files.atomic import PathLike
from nearkin.learn.fitting import fit_model
from nearkin.learn.model import Model, Settings
from nearkin.learn.targets import CLASSIFICATION, REGRESSION


class _Estimator(BaseEstimator):
    _task: ClassVar[str]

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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from rows and their targets. A sample weight of 2 counts as two copies of the row."""
        self.model_ = fit_model(X, y, self._task, Settings(**self.get_params()), sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._fitted().predict(X)

    def save(self, path: PathLike) -> None:
        """Write the fitted model to a file, which `nearkin.load` and the commands open."""
        self._fitted().save(path)

    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self.model_


class Classifier(ClassifierMixin, _Estimator):
    """Predicts a label from the labels of the k nearest examples.

    `plain=True` is the textbook's method: raw features and equal votes. `weights` is "uniform" or "distance", and
    `metric` is any that `Index` takes.
    """

    _task = CLASSIFICATION

    @property
    def classes_(self) -> Any:
        return self.model_.classes

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the vote, in the order of `classes_`."""
        return self._fitted().outcome(X)


class Regressor(RegressorMixin, _Estimator):
    """Predicts a number from the targets of the k nearest examples. Its arguments are those of `Classifier`."""

    _task = REGRESSION


def estimator_for(model: Model) -> Classifier | Regressor:
    estimator = (Regressor if model.classes is None else Classifier)(**asdict(model.settings))
    estimator.model_ = model
    return estimator
