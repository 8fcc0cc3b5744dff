"""The training rows as the user gave them, kept so that an explanation can show them."""

import io
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.features.columns import Columns
from nearkin.files.model_file import Deferred, State


class OwnRows:
    """Held as a matrix, as a frame, or, until something asks for a row, as the Parquet bytes of a model file."""

    def __init__(self, stored: Deferred | pl.DataFrame) -> None:
        self._stored = stored

    @classmethod
    def of(cls, rows: Any, columns: Columns) -> Self:
        if isinstance(rows, np.ndarray) and rows.dtype.kind in "biuf":
            return cls(Deferred(rows.copy()))
        # A frame made from arrays shares their memory, and gathering is what copies it.
        frame = columns.frame(rows)
        return cls(frame if isinstance(rows, pl.DataFrame) else frame[np.arange(len(frame))[::-1]].reverse())

    def take(self, numbers: Any, columns: Columns) -> pl.DataFrame:
        if isinstance(self._stored, Deferred) and self._stored.array.ndim == 2:
            return pl.DataFrame(self._stored.check()[numbers], columns.names, orient="row")
        if isinstance(self._stored, Deferred):
            self._stored = pl.read_parquet(self._stored.check().tobytes())
        return self._stored[numbers]

    def extended(self, rows: Any, columns: Columns) -> Self:
        stored = self._stored
        if (
            isinstance(stored, Deferred)
            and stored.array.ndim == 2
            and getattr(rows, "dtype", None) == stored.array.dtype
        ):
            return type(self)(Deferred(np.concatenate([stored.check(), rows])))
        old, new = (own.take(slice(None), columns) for own in (self, self.of(rows, columns)))
        for name in new.columns:
            if old[name].dtype != new[name].dtype and not all(
                t.is_numeric() or t == pl.Null for t in (old[name].dtype, new[name].dtype)
            ):
                old, new = (frame.with_columns(frame[name].cast(pl.String)) for frame in (old, new))
        return type(self)(pl.concat([old, new], how="diagonal_relaxed"))

    def state(self) -> State:
        if isinstance(self._stored, Deferred):
            return {"stored": self._stored}
        self._stored.write_parquet(content := io.BytesIO(), compression="lz4", statistics=False)
        return {"stored": Deferred(np.frombuffer(content.getbuffer(), np.uint8))}
