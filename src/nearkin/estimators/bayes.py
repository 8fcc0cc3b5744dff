"""`NaiveBayes`."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from nearkin.estimators.base import Estimator
from nearkin.learn.model import Settings
from nearkin.learn.targets import CLASSIFICATION


class NaiveBayes(ClassifierMixin, Estimator):
    """Predicts a label from how often each class showed each of a row's values, on any table that `Classifier` takes.

    `plain=True` is the textbook's method: add one to every count, and weigh all columns alike. `class_weight` is
    "balanced" or a dict from labels to weights.
    """

    _task = CLASSIFICATION

    def __init__(self, *, plain: bool = False, class_weight: dict[Any, float] | str | None = None) -> None:
        self.plain = plain
        self.class_weight = class_weight

    @property
    def classes_(self) -> Any:
        return self.model_.classes

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, in the order of `classes_`."""
        return self._fitted().outcome(self._rows(X))

    def _settings(self) -> Settings:
        return Settings(method="bayes", **self.get_params())
