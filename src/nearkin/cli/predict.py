from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl

from nearkin.cli import options
from nearkin.cli.printing import about, emit_batches, in_batches
from nearkin.errors import NearkinError
from nearkin.files.datasets import Dataset, dataset_batches
from nearkin.files.frames import to_series
from nearkin.lazy import resolve
from nearkin.learn.inputs import inputs_of
from nearkin.learn.model import Model


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@click.argument("data", type=options.PATH)
@options.scheduler
@options.extended_output
@options.as_json
def predict(model_path: Path, data: Path, scheduler: str | None, output: Path | None, as_json: bool) -> None:
    """Print the rows of DATA in order, with a column `prediction` added. DATA may be larger than memory, or -."""
    model = options.model_of_kind(model_path, Model, "nearkin fit")
    batches = dataset_batches(data, inputs_of(model))
    with about(data):
        first = next(batches)
    verbatim = first.identities().columns if first.source and first.source.from_text else []
    emit_batches(
        _with_predictions(predictor(model, scheduler), data, chain([first], batches)), output, as_json, verbatim
    )


def predictor(model: Model, scheduler: str | None) -> Any:
    """The model, or with a cluster a stand-in that shares the rows among its workers."""
    return resolve("nearkin.cluster.predicting:Spread")(model) if scheduler and model.kind != "sharded" else model


def predict_with_progress(model: Model, rows: Any, first: int = 0) -> np.ndarray:
    return np.concatenate(in_batches(len(rows), "Predicting", lambda part: model.predict(rows[part]), first))


def _with_predictions(model: Model, path: Path, batches: Iterator[Dataset]) -> Iterator[pl.DataFrame]:
    with about(path):
        for batch in batches:
            table = batch.identities()
            if "prediction" in table.columns:
                raise NearkinError("it has a column 'prediction' already; rename or remove it")
            predictions = predict_with_progress(model, batch.rows, batch.first)
            yield table.with_columns(prediction=to_series(predictions))
