"""Any fitted model, copied to the workers, predicting many rows."""

from typing import Any

import numpy as np
from dask import delayed

from nearkin.cluster.connection import working_client
from nearkin.cluster.model import ShardedModel
from nearkin.errors import NearkinError, rows_counted_from


def predict(model: Any, rows: Any) -> Any:
    """Lazy predictions for a Dask frame or array: a Dask series named "prediction", or a Dask array."""
    model = getattr(model, "model_", model)
    if isinstance(model, ShardedModel):
        raise NearkinError("a sharded model is on the cluster already; call its own `predict`")
    dtype = np.float64 if model.classes is None else model.classes.dtype
    shared = delayed(model, traverse=False)
    if hasattr(rows, "map_partitions"):
        return rows.map_partitions(
            _predict_frame, shared, dtype, meta=("prediction", dtype if np.dtype(dtype).kind != "U" else object)
        )
    others = tuple(range(1, rows.ndim))
    return rows.rechunk(dict.fromkeys(others, -1)).map_blocks(
        _predict, shared, dtype, drop_axis=others, meta=np.empty(0, dtype)
    )


class Spread:
    """Shares each batch of rows in memory among the workers."""

    def __init__(self, model: Any) -> None:
        self._client = working_client(None)
        self._model = self._client.scatter([model], broadcast=True, hash=False)[0]

    def predict(self, rows: Any) -> np.ndarray:
        step = -(-len(rows) // sum(self._client.nthreads().values()))
        starts = range(0, len(rows), step)
        tasks = [
            self._client.submit(_predict_from, start, rows[start : start + step], self._model, pure=False)
            for start in starts
        ]
        return np.concatenate(self._client.gather(tasks))


def _predict(rows: Any, model: Any, dtype: Any) -> np.ndarray:
    return model.predict(rows) if len(rows) else np.empty(0, dtype)


def _predict_frame(rows: Any, model: Any, dtype: Any) -> Any:
    import pandas as pd

    return pd.Series(_predict(rows, model, dtype), rows.index, name="prediction")


def _predict_from(start: int, rows: Any, model: Any) -> np.ndarray:
    with rows_counted_from(start):
        return model.predict(rows)
