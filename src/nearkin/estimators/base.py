"""What every estimator shares: scikit-learn's protocol, around a `Model` that does the work."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from nearkin.errors import NearkinError
from nearkin.files.atomic import PathLike
from nearkin.files.frames import like_input
from nearkin.learn.fitting import extend_model, fit_model, with_labels
from nearkin.learn.model import Model, Settings
from nearkin.learn.targets import CLASSIFICATION


class Estimator(BaseEstimator):
    _task: ClassVar[str]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from rows and their targets. A sample weight of 2 counts as two copies of the row."""
        self.model_ = fit_model(_checked(X), self._targets(y), self._task, self._settings(), sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._fitted().predict(self._rows(X))

    def explain(self, X: Any) -> Any:
        """What led to each prediction, as a frame: pandas if the rows are, and otherwise Polars."""
        return like_input(self._fitted().explain(self._rows(X)).frame(), X)

    def save(self, path: PathLike) -> None:
        """Write the fitted model to a file, which `nearkin.load` and the commands open."""
        self._fitted().save(path)

    @property
    def feature_importances_(self) -> np.ndarray:
        """How much each of the original columns matters; they add up to 1."""
        return self._fitted().importances

    @property
    def n_features_in_(self) -> int:
        return len(self.model_.columns.all)  # type: ignore[attr-defined]

    @property
    def feature_names_in_(self) -> np.ndarray:
        columns = self.model_.columns  # type: ignore[attr-defined]
        if not columns.named:
            raise AttributeError("the model was fitted on columns without names")
        return np.array(columns.names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _settings(self) -> Settings:
        return Settings(**self.get_params())

    def _fitted(self) -> Model:
        if "model_" not in vars(self):
            check_is_fitted(self)
        return self.model_

    def _add(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        if "model_" in vars(self):
            self.model_ = extend_model(self.model_, self._rows(X), self._targets(y), sample_weight)
        else:
            self.fit(X, y, sample_weight)
        if classes is not None:
            self.model_ = with_labels(self.model_, classes)
        return self

    def _rows(self, X: Any) -> Any:
        width = getattr(self, "n_features_in_", None)
        if width is None:
            return X
        if isinstance(X := _checked(X), np.ndarray) and X.ndim == 2 and X.shape[1] != width:
            name = type(self).__name__
            raise NearkinError(f"X has {X.shape[1]} features, but {name} is expecting {width} features as input")
        return X

    def _targets(self, y: Any) -> Any:
        if y is None:
            raise NearkinError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        if isinstance(y, str):
            raise NearkinError(f"y must be the targets themselves; give the column {y!r}, and X without it")
        values = np.asarray(y)
        if values.ndim != 1:
            y = values = column_or_1d(values, warn=True)
        if self._task == CLASSIFICATION and values.dtype.kind == "f" and (values > np.floor(values)).any():
            raise NearkinError("the targets are continuous, not labels; use Regressor, or turn them into text")
        return y


class LabelEstimator(ClassifierMixin, Estimator):
    _task = CLASSIFICATION

    @property
    def classes_(self) -> Any:
        return self.model_.classes

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, in the order of `classes_`."""
        return self._fitted().outcome(self._rows(X))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add examples, of new classes too, without tuning again. On a model not yet fitted, this is `fit`."""
        return self._add(X, y, sample_weight, classes)


def _checked(X: Any) -> Any:
    """An array that cannot be a table gets the message that scikit-learn's users, and its checks, expect."""
    if isinstance(X, np.ndarray) and (X.dtype.kind == "c" or (X.dtype.kind in "biuf" and (X.ndim < 2 or not X.size))):
        check_array(X, ensure_min_samples=0)
    return X
