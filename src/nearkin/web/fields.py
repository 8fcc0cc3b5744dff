"""The values that questions and answers of several kinds hold."""

import base64
import io
from typing import Annotated, Any

import numpy as np
from PIL import Image
from pydantic import Field, GetPydanticSchema
from pydantic_core import core_schema

from nearkin.errors import NearkinError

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
