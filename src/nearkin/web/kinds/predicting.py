"""The routes that every classifier and regressor has."""

from typing import Any, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from nearkin.errors import NearkinError, rows_counted_from
from nearkin.learn.model import Model
from nearkin.learn.nearest_model import NearestModel
from nearkin.web.api import Api, Question
from nearkin.web.fields import MOST_ROWS, Coverage
from nearkin.web.kinds import explaining
from nearkin.web.kinds.rows import RowReader
from nearkin.web.pooling import Pool

_MOST_PROBABILITIES = 5_000_000


class Predictions(TypedDict):
    predictions: list[Any]
    classes: NotRequired[list[Any]]
    probabilities: NotRequired[list[list[float]]]
    low: NotRequired[list[float]]
    high: NotRequired[list[float]]


def add_routes(api: Api, model: Model, reader: RowReader) -> dict[str, Any]:
    class Predict(Question):
        rows: reader.list_type(MOST_ROWS)  # type: ignore[valid-type]
        probabilities: bool = Field(False, description="Also give each class's probability.")
        coverage: Coverage | None = Field(None, description="Also give intervals that hold this share of true values.")

        def is_quick(self) -> bool:
            return len(self.rows) <= reader.quick

        def can_pool(self) -> bool:
            return len(self.rows) == 1 <= reader.quick and self.coverage is None and not self.probabilities

    def predict_all(questions: list[Predict]) -> list[Predictions]:
        together = model.predict(reader.read([question.rows[0] for question in questions]))
        return [{"predictions": [prediction]} for prediction in together.tolist()]

    @api.post("/predict", {"rows": [reader.example]}, pool=Pool(predict_all))
    def predict(question: Predict) -> Predictions:
        """A prediction for each row, in order."""
        if question.probabilities and model.classes is None:
            raise NearkinError("only a classification has probabilities; for intervals, give a coverage")
        if question.probabilities and len(question.rows) * np.asarray(model.classes).size > _MOST_PROBABILITIES:
            raise NearkinError(f"an answer holds at most {_MOST_PROBABILITIES:,} probabilities; send fewer rows")
        answer: Any = {"classes": np.asarray(model.classes).tolist()} if question.probabilities else {}
        step = reader.at_once(question.rows)
        for start in range(0, len(question.rows), step):
            with rows_counted_from(start):
                part = _predicted(model, reader.read(question.rows[start : start + step]), question)
            for name, values in part.items():
                answer.setdefault(name, []).extend(values.tolist())
        return answer

    explaining.add_routes(api, model, reader)
    classes = None if model.classes is None else model.classes.tolist()
    facts = {"description": model.describe(), "target": model.target, "classes": classes}
    return facts | {"has_neighbours": isinstance(model, NearestModel)}


def _predicted(model: Model, rows: Any, question: Any) -> dict[str, np.ndarray]:
    if question.probabilities:
        outcome = model.outcome(rows)
        result = {"predictions": np.asarray(model.classes)[outcome.argmax(axis=1)], "probabilities": outcome}
    else:
        result = {"predictions": model.predict(rows)}
    if question.coverage:
        result["low"], result["high"] = model.predict_interval(rows, question.coverage)
    return result
