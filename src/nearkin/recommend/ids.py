"""The user's own ids, numbered from 0. However an id is typed (10, 10.0, "10", "010"), it finds the same number."""

from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.files.frames import to_series

_FEW = 64


def as_ids(values: Any) -> pl.Series:
    """Whole numbers as Int64, and any other ids as text."""
    if not isinstance(values, pl.Series):
        values = to_series(values if hasattr(values, "dtype") else list(values))
    if values.dtype.is_integer() or (values.dtype.is_float() and (values == values.floor()).all()):
        whole = values.cast(pl.Int64, strict=False)
        if whole.null_count() == values.null_count():
            return whole
    return values.cast(pl.String)


def is_one(ids: Any) -> bool:
    """Whether this is one id rather than several."""
    return isinstance(ids, str | bytes) or not hasattr(ids, "__iter__")


class Ids:
    def __init__(self, values: Any = ()) -> None:
        self.values = as_ids(values)

    def __len__(self) -> int:
        return len(self.values)

    def find(self, ids: Any) -> np.ndarray:
        """Each id's number, or -1."""
        if isinstance(ids, list) and len(ids) <= _FEW:  # a dictionary answers before Polars has made a plan
            plain = all(isinstance(one, str | Real) for one in ids)
            if plain and -1 not in (found := [self._numbers.get(one, -1) for one in ids]):
                return np.array(found, np.int64)
        ids = as_ids(ids)
        if ids.dtype == self.values.dtype:
            numbers = _places(ids, self.values)
            if ids.dtype == pl.Int64 or not len(numbers) or numbers.min() >= 0:
                return numbers
        else:
            numbers = _places(ids.cast(pl.String), self.values.cast(pl.String))
        missing = np.flatnonzero(numbers < 0)
        known = _whole(self.values)
        numbers[missing] = _places(_whole(ids[missing]), known.set(known.is_duplicated(), None))
        return numbers

    def including(self, ids: pl.Series) -> Self:
        """With the ids that are new at the end, sorted, so that the order of a file's rows decides nothing."""
        distinct = as_ids(ids).unique()
        new = distinct.filter(self.find(distinct) < 0) if len(self) else distinct
        if not len(new):
            return self
        if (
            self.values.dtype == pl.Int64
            and (_whole(new).cast(pl.String) == new.cast(pl.String)).fill_null(False).all()
        ):
            new = _whole(new)
        if len(self) and new.dtype != self.values.dtype:
            return type(self)(pl.concat([self.values.cast(pl.String), new.cast(pl.String).sort()]))
        return type(self)(pl.concat([self.values, new.sort()]) if len(self) else new.sort())

    def state(self) -> Any:
        return self.values.to_numpy() if self.values.dtype == pl.Int64 else self.values.to_list()

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {value: number for number, value in enumerate(self.values.to_list())}


def _whole(ids: pl.Series) -> pl.Series:
    if ids.dtype == pl.Int64:
        return ids
    return ids.str.strip_chars().str.strip_suffix(".0").cast(pl.Int64, strict=False)


def _places(wanted: pl.Series, known: pl.Series) -> np.ndarray:
    places = np.flatnonzero(known.is_not_null().to_numpy())
    if not len(places) or not len(wanted):
        return np.full(len(wanted), -1)
    found = wanted.replace_strict(known.drop_nulls(), pl.Series(places), default=-1, return_dtype=pl.Int64)
    return found.fill_null(-1).to_numpy(writable=True)
