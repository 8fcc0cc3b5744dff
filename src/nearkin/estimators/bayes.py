"""`NaiveBayes`."""

from typing import Any

from nearkin.estimators.base import LabelEstimator
from nearkin.learn.model import Settings


class NaiveBayes(LabelEstimator):
    """Predicts a label from how often each class showed each of a row's values, on any table that `Classifier` takes.

    `plain=True` is the textbook's method: add one to every count, and weigh all columns alike. `class_weight` is
    "balanced" or a dict from labels to weights.
    """

    def __init__(self, *, plain: bool = False, class_weight: dict[Any, float] | str | None = None) -> None:
        self.plain = plain
        self.class_weight = class_weight

    def _settings(self) -> Settings:
        return Settings(method="bayes", **self.get_params())
