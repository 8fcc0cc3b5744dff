"""The values that questions and answers of several kinds hold."""

import base64
import io
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from PIL import Image
from pydantic import Field, GetPydanticSchema, WithJsonSchema
from pydantic_core import core_schema

from nearkin.errors import NearkinError, RowError

MOST_ROWS = 100_000


def _one_of(wanted: str, *choices: core_schema.CoreSchema) -> GetPydanticSchema:
    """A union with one message, in place of one for each choice."""
    message = f"Input should be {wanted}"
    schema = core_schema.union_schema(list(choices), custom_error_type="wrong_type", custom_error_message=message)
    return GetPydanticSchema(lambda *_: schema)


_TEXT, _WHOLE = core_schema.str_schema(strict=True), core_schema.int_schema(ge=-(2**63), lt=2**63, strict=True)
_NUMBER = core_schema.float_schema(strict=True)
_OTHERS = core_schema.bool_schema(strict=True), core_schema.none_schema()

Id = Annotated[int | str, _one_of("a whole number or a string", _WHOLE, _TEXT)]
Cell = Annotated[Any, _one_of("a number, a string, true, false or null", _WHOLE, _NUMBER, _TEXT, *_OTHERS)]
Coverage = Annotated[float, Field(gt=0, lt=1, description="The share of true values that an interval should hold.")]
File = Annotated[str, Field(description="A file's bytes in base64, or a data: URL.")]


def rows_of(schema: dict[str, Any], most: int) -> Any:
    """The type of a list of rows that `records` or the like will check."""
    return Annotated[list[Annotated[Any, WithJsonSchema(schema)]], Field(min_length=1, max_length=most)]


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


_JSON_NAMES = {
    type(None): "a null",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "an object",
}


def file_bytes(text: str, name: str) -> bytes:
    """A string in a request is always content, and never the name of a file on the server."""
    try:
        return base64.b64decode("".join(text.rpartition(",")[2].split()), validate=True)
    except ValueError:
        raise NearkinError(f"{name} must be a file's bytes in base64, or a data: URL") from None


def picture_url(picture: np.ndarray | Image.Image) -> str:
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    image.save(content := io.BytesIO(), "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()
