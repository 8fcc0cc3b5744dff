"""A forecaster."""

from contextlib import suppress
from typing import Annotated, Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from nearkin.errors import NearkinError
from nearkin.files.frames import to_polars
from nearkin.forecast.forecaster import Forecaster
from nearkin.web.api import Api, Question
from nearkin.web.fields import MOST_ROWS, Cell, Coverage

_MOST_STEPS, _RECENT_ROWS = 1000, 60

Cost = Annotated[float, Field(gt=0)]


class Coming(Question):
    steps: int | None = Field(None, ge=1, le=_MOST_STEPS, description="How many steps ahead.")
    rows: list[dict[str, Cell]] | None = Field(
        None, min_length=1, max_length=MOST_ROWS, description="In its place, the coming days and what is known of them."
    )

    def days(self) -> Any:
        if self.steps and self.rows:
            raise NearkinError("give steps or rows, but not both")
        return to_polars(self.rows) if self.rows else self.steps


class Predict(Coming):
    coverage: Coverage = 0.9
    unsold_cost: Cost | None = None
    missed_cost: Cost | None = None


class Explain(Coming):
    n: int = Field(5, ge=1, le=50, description="How many similar days for each step.")


class Forecast(TypedDict):
    predictions: list[Any]
    rows: list[dict[str, Any]]
    notes: NotRequired[list[str]]


class SimilarDays(TypedDict):
    rows: list[dict[str, Any]]


class Recent(TypedDict):
    series: list[dict[str, Any]]


def add_routes(api: Api, model: Forecaster) -> dict[str, Any]:
    history = model.history

    @api.post("/predict", {"steps": 7}, warm=False)
    def predict(question: Predict) -> Forecast:
        """The forecast for each coming step, with its date and interval."""
        costs = {"unsold_cost": question.unsold_cost, "missed_cost": question.missed_cost}
        table = to_polars(model.predict(question.days(), coverage=question.coverage, **costs))
        return {"predictions": table["prediction"].to_list(), "rows": table.to_dicts()}

    @api.post("/explain", {"steps": 1}, warm=False)
    def explain(question: Explain) -> SimilarDays:
        """The most similar past days behind each forecast."""
        return {"rows": to_polars(model.explain(question.days(), question.n)).to_dicts()}

    @api.get("/history")
    def recent() -> Recent:
        """The last rows of each series."""
        return {
            "series": [
                {
                    "name": dict(zip(history.by, name, strict=True)),
                    "dates": past[history.date].tail(_RECENT_ROWS).to_list(),
                    "values": past[history.target].tail(_RECENT_ROWS).to_list(),
                }
                for name, past, _ in history.groups()
            ]
        }

    with suppress(NearkinError):  # it may forecast only when it is told about the coming days
        model.predict(7)
    description = f"forecasts from {len(history.table):,} rows of history"
    names = {"target": history.target, "date": history.date, "by": history.by, "columns": history.columns}
    return {"kind": "forecast", "description": description, **names}
