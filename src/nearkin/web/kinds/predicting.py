"""The routes that every classifier and regressor has: predict, explain and, where there are examples, the map."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from nearkin.errors import NearkinError, rows_counted_from
from nearkin.learn.explanation import Explanation, largest_shares
from nearkin.learn.maps import ExampleMap
from nearkin.learn.model import Model
from nearkin.learn.nearest_model import NearestModel
from nearkin.web.api import Api, Question
from nearkin.web.fields import MOST_ROWS, Coverage, rows_of
from nearkin.web.pooling import Pool

_MOST_EXPLAINED, _MOST_NEIGHBOURS, _MOST_PROBABILITIES = 100, 200, 5_000_000
_LIKELIEST_CLASSES = 10
_COVERAGES = 0.9, 0.8, 0.5  # a small model has too few errors on record for the first


@dataclass
class Rows:
    """How a kind of model takes its rows from JSON, and shows them."""

    schema: dict[str, Any]
    example: Any
    read: Callable[[list[Any]], Any]
    at_once: int  # how many are decoded together
    quick: int = 0  # how many are predicted without a thread
    shown: Callable[[Any], dict[str, Any]] = lambda _: {}  # more about a row that was read
    neighbours: Callable[[Explanation, np.ndarray], list[dict[str, Any]]] = lambda _, chosen: [{}] * len(chosen)


class Predictions(TypedDict):
    predictions: list[Any]
    classes: NotRequired[list[Any]]
    probabilities: NotRequired[list[list[float]]]
    low: NotRequired[list[float]]
    high: NotRequired[list[float]]


class Chance(TypedDict):
    label: Any
    probability: float


class Interval(TypedDict):
    low: float
    high: float
    coverage: float


class Neighbour(TypedDict):
    neighbour: int
    distance: float
    share: float
    target: Any
    contribution: float
    values: NotRequired[dict[str, Any]]
    differences: NotRequired[dict[str, float]]
    picture: NotRequired[str]


class Explained(TypedDict, total=False):
    prediction: Any
    probabilities: list[Chance]
    interval: Interval
    unusual: str | None
    neighbour_count: int
    neighbours: list[Neighbour]
    evidence: list[dict[str, Any]]
    picture: str


class Explanations(TypedDict):
    explanations: list[Explained]


class Map(TypedDict):
    places: list[list[float]]
    targets: list[Any]
    total: int


class Location(TypedDict):
    place: list[float]
    neighbours: list[list[float]]


class Locations(TypedDict):
    locations: list[Location]


def add_routes(api: Api, model: Model, rows: Rows) -> dict[str, Any]:
    schema, example = rows.schema, {"rows": [rows.example]}

    class Predict(Question):
        rows: rows_of(schema, MOST_ROWS)  # type: ignore[valid-type]
        probabilities: bool = Field(False, description="Also give each class's probability.")
        coverage: Coverage | None = Field(None, description="Also give intervals that hold this share of true values.")

        def is_quick(self) -> bool:
            return len(self.rows) <= rows.quick

        def can_pool(self) -> bool:
            return len(self.rows) == 1 <= rows.quick and self.coverage is None and not self.probabilities

    class Explain(Question):
        rows: rows_of(schema, _MOST_EXPLAINED)  # type: ignore[valid-type]
        n: int = Field(12, ge=1, le=_MOST_NEIGHBOURS, description="How many neighbours: those with the largest shares.")

    def predict_all(questions: list[Predict]) -> list[Predictions]:
        together = model.predict(rows.read([question.rows[0] for question in questions]))
        return [{"predictions": [prediction]} for prediction in together.tolist()]

    @api.post("/predict", example, pool=Pool(predict_all))
    def predict(question: Predict) -> Predictions:
        """A prediction for each row, in order."""
        if question.probabilities and model.classes is None:
            raise NearkinError("only a classification has probabilities; for intervals, give a coverage")
        if question.probabilities and len(question.rows) * np.asarray(model.classes).size > _MOST_PROBABILITIES:
            raise NearkinError(f"an answer holds at most {_MOST_PROBABILITIES:,} probabilities; send fewer rows")
        answer: Any = {"classes": np.asarray(model.classes).tolist()} if question.probabilities else {}
        for start in range(0, len(question.rows), rows.at_once):
            with rows_counted_from(start):
                part = _predicted(model, rows.read(question.rows[start : start + rows.at_once]), question)
            for name, values in part.items():
                answer.setdefault(name, []).extend(values.tolist())
        return answer

    def each(question: Explain, work: Callable[[Any], Any]) -> list[Any]:
        results = []
        for number, row in enumerate(question.rows):
            with rows_counted_from(number):
                results.append(work(rows.read([row])))
        return results

    @api.post("/explain", example)
    def explain(question: Explain) -> Explanations:
        """Each row's prediction, how sure it is, and the examples or the evidence behind it."""
        return {"explanations": each(question, lambda row: _explained(model, rows, row, question.n))}

    if isinstance(model, NearestModel):
        lock, lay_out = threading.Lock(), cache(lambda: ExampleMap.of(model))

        def laid_out() -> ExampleMap:
            with lock:
                return lay_out()

        @api.get("/map")
        def map_of_examples() -> Map:
            """A sample of the examples, laid flat so that similar ones lie close. The first call takes seconds."""
            flat = laid_out()
            targets = model.examples.targets[flat.rows]
            targets = targets if model.classes is None else model.classes[targets]
            return {"places": flat.places.round(4).tolist(), "targets": targets.tolist(), "total": flat.total}

        def location(row: Any, count: int) -> Location:
            voters, flat = model.voters(row), laid_out()
            chosen = voters.voters[largest_shares(voters.shares, count)]
            near = model.examples.index.points(model.examples.points[chosen])
            return {"place": flat.place(model.encode(row))[0].tolist(), "neighbours": flat.place(near).tolist()}

        @api.post("/locate", example, warm=False)
        def locate(question: Explain) -> Locations:
            """Where each row falls on the map, with the neighbours that /explain gives."""
            return {"locations": each(question, lambda row: location(row, question.n))}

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


def _explained(model: Model, rows: Rows, row: Any, count: int) -> dict[str, Any]:
    answer, explanation = _verdict(model, row) | rows.shown(row), model.explain(row)
    if not isinstance(explanation, Explanation):
        return answer | {"evidence": explanation.frame().drop("row", "prediction", "probability").to_dicts()}
    chosen = largest_shares(explanation.shares, count)
    votes = {
        "neighbour": explanation.neighbours,
        "distance": explanation.distances,
        "share": explanation.shares,
        "target": explanation.targets,
        "contribution": explanation.contributions,
    }
    lines = zip(*(values[chosen].tolist() for values in votes.values()), strict=True)
    neighbours = [
        dict(zip(votes, line, strict=True)) | more
        for line, more in zip(lines, rows.neighbours(explanation, chosen), strict=True)
    ]
    size = len(explanation.shares)
    return answer | {"unusual": explanation.oddities[0], "neighbour_count": size, "neighbours": neighbours}


def _verdict(model: Model, row: Any) -> dict[str, Any]:
    outcome = model.outcome(row)[0]
    if model.classes is not None:
        order = np.argsort(-outcome, kind="stable")[:_LIKELIEST_CLASSES]
        pairs = zip(model.classes[order].tolist(), outcome[order].tolist(), strict=True)
        chances = [{"label": label, "probability": probability} for label, probability in pairs]
        return {"prediction": chances[0]["label"], "probabilities": chances}
    for coverage in _COVERAGES:
        with suppress(NearkinError):
            low, high = (end.item() for end in model.predict_interval(row, coverage))
            return {"prediction": outcome.item(), "interval": {"low": low, "high": high, "coverage": coverage}}
    return {"prediction": outcome.item()}
