"""Checks what was restored from a model file. Checksums catch accidents; this catches a file that no save wrote."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin

import numpy as np

from nearkin.files.model_file import require

Check = Callable[[Any], bool]

# Users pass flags loosely, and a file keeps a tuple as a list.
_RESTORED_AS: dict[Any, Any] = {bool: int | str | None, float: int | float, list: list | tuple, tuple: list | tuple}


def require_sound(record: Any) -> None:
    """Within `understanding`, check a dataclass and those inside it: each field's type, then its own `is_sound()`."""
    require(_check_for(type(record))(record))  # type: ignore[arg-type]


def is_table(value: Any, *shape: int) -> bool:
    """Whether this is an array of floats of this shape."""
    return isinstance(value, np.ndarray) and value.dtype in (np.float32, np.float64) and value.shape == shape


def are_places(value: np.ndarray, count: int, first: int = 0) -> bool:
    """Whether this is a flat array of whole numbers from `first` up to, but without, `count`."""
    whole = value.dtype.kind in "iu" and value.ndim == 1
    return whole and (not len(value) or bool(first <= value.min() and value.max() < count))


@cache
def _check_for(annotation: Any) -> Check:
    kind = get_origin(annotation) or annotation
    if kind in (Union, UnionType):
        options = list(map(_check_for, get_args(annotation)))
        return lambda value: any(option(value) for option in options)
    if kind is list and get_args(annotation):
        item = _check_for(*get_args(annotation))
        return lambda value: isinstance(value, list | tuple) and all(map(item, value))
    if is_dataclass(kind) and isinstance(kind, type):
        return lambda value: isinstance(value, kind) and _is_sound(value)
    allowed = _RESTORED_AS.get(kind, kind if isinstance(kind, type) and kind is not Any else object)
    return lambda value: isinstance(value, allowed)


def _is_sound(record: Any) -> bool:
    annotations: dict[str, Any] = {field.name: field.type for field in fields(record)}
    typed = all(_check_for(annotation)(getattr(record, name)) for name, annotation in annotations.items())
    return typed and (not hasattr(record, "is_sound") or record.is_sound())
