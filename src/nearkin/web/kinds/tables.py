"""A model of a table's rows: nearest neighbours or naive Bayes."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np

from nearkin.features.column import BOOLEAN, CATEGORY, DATE, NUMBER, TEXT, Column
from nearkin.learn.explanation import Explanation
from nearkin.learn.table_model import TableModel
from nearkin.web.api import Api
from nearkin.web.kinds import predicting
from nearkin.web.kinds.rows import RowReader, records
from nearkin.web.pooling import MOST_POOLED

_SAMPLES, _CELLS_IN_SAMPLES, _MOST_LEVELS = 20, 20_000, 2000
_ROWS_AT_ONCE, _QUICK_VALUES = 8192, 20_000_000

# A number may also come as a string, as it does from a form or a CSV file.
_ANY: frozenset[type] = frozenset({int, float, str, bool, type(None)})
_TYPES: dict[str, frozenset[type]] = {NUMBER: _ANY - {bool}, DATE: frozenset({str, type(None)})}
_SCHEMAS = {NUMBER: ["number", "string"], DATE: ["string"]}


def add_routes(api: Api, model: Any) -> dict[str, Any]:
    names, used = model.columns.names, model.columns.used
    needed = {column.name: _TYPES.get(column.kind, _ANY) for column in used}
    samples = _samples(model)
    properties = {
        column.name: {"type": [*_SCHEMAS.get(column.kind, ["string", "number", "boolean"]), "null"]} for column in used
    }
    shapes = [
        {"type": "object", "properties": properties, "required": list(needed)},
        {"type": "array", "minItems": len(names), "maxItems": len(names), "description": "Every column, in order."},
    ]
    is_large = isinstance(model, TableModel) and len(model.examples.index) * model.examples.index.width > _QUICK_VALUES
    # A model of an array counts the columns, and so needs even those that it set aside.
    blank = dict.fromkeys([] if model.columns.named or len(used) == len(names) else names)

    def read(given: list[Any]) -> list[dict[str, Any]]:
        checked = records(given, names, needed)
        return [blank | record for record in checked] if blank else checked

    reader = RowReader(
        {"anyOf": shapes},
        {name: "" if value is None else value for name, value in samples[0].items()},  # the docs would drop a null
        read,
        lambda _: _ROWS_AT_ONCE,
        0 if is_large else MOST_POOLED,
        neighbours=_neighbours,
    )
    facts = predicting.add_routes(api, model, reader)
    model.predict(read(samples[:1] * 256))  # a batch takes other code than one row does
    importances = model.importances[model.columns.places].tolist()
    columns = [_described(*pair) for pair in zip(used, importances, strict=True)]
    return facts | {"kind": "table", "columns": columns, "samples": samples}


def _neighbours(explanation: Explanation, chosen: np.ndarray) -> list[dict[str, Any]]:
    assert explanation.examples and explanation.parts is not None
    own, parts = explanation.examples(explanation.neighbours[chosen]).to_dicts(), explanation.parts[chosen].tolist()
    return [
        {"values": values, "differences": dict(zip(explanation.columns, shares, strict=True))}
        for values, shares in zip(own, parts, strict=True)
    ]


def _described(column: Column, importance: float) -> dict[str, Any]:
    facts: dict[str, Any] = {"name": column.name, "kind": column.kind, "importance": importance}
    if column.kind == CATEGORY:
        return facts | {"levels": column.levels[:_MOST_LEVELS]}
    if column.low is None or column.high is None:
        return facts
    return facts | {"low": _as_json(column, column.low), "high": _as_json(column, column.high)}


def _samples(model: Any) -> list[dict[str, Any]]:
    """Rows with which to fill a form: some of the examples, or a middling row if the model keeps none."""
    used = model.columns.used
    if not isinstance(model, TableModel):
        return [{column.name: _as_json(column, _middle(column)) for column in used}]
    counted = np.flatnonzero(model.examples.points >= 0)
    count = min(len(counted), _SAMPLES, 1 + _CELLS_IN_SAMPLES // len(used))
    picked = np.random.default_rng(0).choice(counted, count, replace=False)
    values, texts = model.columns.read(model.own_rows.take(picked, model.columns))
    return [
        {column.name: _as_json(column, row[place], texts.get(place)) for place, column in enumerate(used)}
        for row in values.tolist()
    ]


def _middle(column: Column) -> float:
    if column.low is None or column.high is None:
        return 0
    middle = (column.low + column.high) / 2
    return middle // 1 if column.low % 1 == column.high % 1 == 0 else float(f"{middle:.12g}")


def _as_json(column: Column, cell: float, texts: list[str] | None = None) -> Any:
    """The value that the model would read as this cell."""
    if cell != cell:
        return None
    if column.kind in (CATEGORY, TEXT):
        choices = texts if column.kind == TEXT else column.levels
        return choices[int(cell)] if choices and cell >= 0 else None
    if column.kind == DATE:
        moment = datetime(1970, 1, 1) + timedelta(seconds=round(timedelta(days=cell).total_seconds()))
        return moment.isoformat().removesuffix("T00:00:00")
    return bool(cell) if column.kind == BOOLEAN else cell
