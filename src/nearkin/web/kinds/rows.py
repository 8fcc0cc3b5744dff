"""The rows that a classifier or regressor is asked about, as JSON holds them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field, WithJsonSchema

from nearkin.errors import RowError
from nearkin.learn.explanation import Explanation

_JSON_NAMES = {
    type(None): "a null",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "an object",
}


@dataclass
class RowReader:
    """How a kind of model takes its rows from JSON, and shows them."""

    schema: dict[str, Any]
    example: Any
    read: Callable[[list[Any]], Any]
    at_once: Callable[[list[Any]], int]  # how many of these rows may be decoded together
    quick: int = 0  # how many are predicted without a thread
    shown: Callable[[Any], dict[str, Any]] = lambda _: {}  # more about a row that was read
    neighbours: Callable[[Explanation, np.ndarray], list[dict[str, Any]]] = lambda _, chosen: [{}] * len(chosen)

    def list_type(self, most: int) -> Any:
        """The annotation for a request's rows. It only documents each row, since `read` does the checking."""
        return Annotated[list[Annotated[Any, WithJsonSchema(self.schema)]], Field(min_length=1, max_length=most)]


def records(rows: list[Any], names: Sequence[str], needed: dict[str, frozenset[type]]) -> list[dict[str, Any]]:
    """Rows that are objects, or lists in the order of `names`, as dicts of the needed columns' checked values."""
    result = []
    for number, row in enumerate(rows):
        if isinstance(row, list):
            if len(row) != len(names):
                raise RowError(number, f"has {len(row):,} values, but the model has {len(names):,} columns")
            row = dict(zip(names, row, strict=True))
        elif not isinstance(row, dict):
            raise RowError(number, f"is {_JSON_NAMES[type(row)]}; it must be an object, or a list of values")
        record = {}
        for name, types in needed.items():
            if name not in row:
                raise RowError(number, f"has no column {name!r}, which the model needs")
            value = record[name] = row[name]
            if type(value) not in types:
                raise RowError(number, f"holds {_JSON_NAMES[type(value)]} in column {name!r}, which cannot take one")
            if type(value) is int and not -(2**63) <= value < 2**63:
                record[name] = str(value)  # too wide for a frame's integers
        result.append(record)
    return result
