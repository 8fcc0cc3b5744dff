"""The routes that show what led to a prediction: /explain and, where there are examples, the map."""

import threading
from collections.abc import Callable
from contextlib import suppress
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
from nearkin.web.kinds.rows import RowReader

_MOST_EXPLAINED, _MOST_NEIGHBOURS, _LIKELIEST_CLASSES = 100, 200, 10
_COVERAGES = 0.9, 0.8, 0.5  # a small model has too few errors on record for the first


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


def add_routes(api: Api, model: Model, reader: RowReader) -> None:
    example = {"rows": [reader.example]}

    class Explain(Question):
        rows: reader.list_type(_MOST_EXPLAINED)  # type: ignore[valid-type]
        n: int = Field(12, ge=1, le=_MOST_NEIGHBOURS, description="How many neighbours: those with the largest shares.")

    def each(question: Explain, work: Callable[[Any], Any]) -> list[Any]:
        results = []
        for number, row in enumerate(question.rows):
            with rows_counted_from(number):
                results.append(work(reader.read([row])))
        return results

    @api.post("/explain", example)
    def explain(question: Explain) -> Explanations:
        """Each row's prediction, how sure it is, and the examples or the evidence behind it."""
        return {"explanations": each(question, lambda row: _explained(model, reader, row, question.n))}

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


def _explained(model: Model, reader: RowReader, row: Any, count: int) -> dict[str, Any]:
    answer, explanation = _verdict(model, row) | reader.shown(row), model.explain(row)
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
        for line, more in zip(lines, reader.neighbours(explanation, chosen), strict=True)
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
