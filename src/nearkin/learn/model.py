"""What every fitted classifier and regressor offers, with no need of scikit-learn."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from nearkin.errors import NearkinError, checked_count
from nearkin.files.atomic import PathLike
from nearkin.files.model_file import State, write_model
from nearkin.files.soundness import require_sound
from nearkin.learn.targets import CLASSIFICATION, REGRESSION

DEFAULT_K = 5
FEATURES = ("auto", "pixels", "glyphs", "faces", "sounds")


@dataclass(frozen=True)
class Settings:
    """What the user fixed; None leaves the choice to the model. The estimators take the same names."""

    k: int | None = None
    plain: bool = False
    weights: str | None = None
    metric: str | None = None
    features: str = "auto"
    class_weight: dict[Any, float] | str | None = None
    method: str = "knn"  # or "bayes"

    def __post_init__(self) -> None:
        if self.k is not None:
            checked_count(self.k, "k")
        if self.features not in FEATURES:
            raise NearkinError(f"features must be one of {', '.join(FEATURES)}, not {self.features!r}")


@dataclass
class Model(ABC):
    kind: ClassVar[str]  # its name in a model file

    settings: Settings
    classes: np.ndarray | None  # None for regression
    target: str | None  # the name of the column that it predicts

    @property
    def task(self) -> str:
        return REGRESSION if self.classes is None else CLASSIFICATION

    @abstractmethod
    def outcome(self, rows: Any) -> np.ndarray:
        """Probabilities as (rows, classes), or predicted values."""

    @abstractmethod
    def describe(self) -> str:
        """What was fitted, for a person."""

    def predict(self, rows: Any) -> np.ndarray:
        return self.decided(self.outcome(rows))

    def decided(self, outcome: np.ndarray) -> np.ndarray:
        """The values, or each row's likeliest class."""
        return outcome if self.classes is None else self.classes[outcome.argmax(axis=1)]

    @property
    def importances(self) -> np.ndarray:
        """How much each column of the rows matters; they add up to 1."""
        raise AttributeError(f"a model of kind {self.kind!r} has no feature importances")

    def explain(self, rows: Any) -> Any:
        """What led to each prediction: an object whose `frame()` is a Polars frame."""
        raise NearkinError(f"a model of kind {self.kind!r} cannot explain its predictions")

    def predict_interval(self, rows: Any, coverage: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper ends that hold this share of true values."""
        raise NearkinError(f"a model of kind {self.kind!r} gives no intervals")

    def extended(self, rows: Any, targets: np.ndarray, weights: np.ndarray) -> Self:
        """The model with more examples. `targets` are class numbers or values."""
        raise NearkinError(f"a model of kind {self.kind!r} cannot take more examples; fit it again on all of them")

    def with_classes(self, classes: np.ndarray) -> Self:
        """The same model, knowing these sorted classes, which include its own."""
        raise NearkinError(f"a model of kind {self.kind!r} cannot take new classes; fit it again")

    def save(self, path: PathLike) -> None:
        common = {"settings": asdict(self.settings), "classes": self.classes, "target": self.target}
        write_model(path, self.kind, common | self._state())

    @classmethod
    def from_state(cls, state: State) -> Self:
        fields: State = {**state, "settings": Settings(**state["settings"]), **cls._restored(state)}
        require_sound(model := cls(**fields))
        return model

    @abstractmethod
    def _state(self) -> State:
        """The fields that a subclass adds, as a model file holds them."""

    @classmethod
    @abstractmethod
    def _restored(cls, state: State) -> dict[str, Any]:
        """Those of the fields that are not plain data, rebuilt."""
