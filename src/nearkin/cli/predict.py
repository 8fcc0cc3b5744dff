from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl

from nearkin.cli import options
from nearkin.cli.printing import emit_batches
from nearkin.cli.progress import in_batches
from nearkin.errors import NearkinError, about
from nearkin.files.datasets import Dataset, dataset_batches, read_media_files
from nearkin.files.frames import to_series
from nearkin.lazy import resolve
from nearkin.learn.inputs import inputs_of
from nearkin.learn.model import Model


@click.command()
@options.model
@options.data
@options.scheduler
@options.extended_output
@options.as_json
def predict(
    model_path: Path, paths: tuple[Path, ...], scheduler: str | None, output: Path | None, as_json: bool
) -> None:
    """Print the rows of DATA in order, with a column `prediction` added.

    DATA is a table, an array, a folder, or several pictures or recordings. It may be larger than memory, or -.
    """
    model = options.model_of_kind(model_path, Model, "nearkin fit")
    inputs, name = inputs_of(model), paths[0] if len(paths) == 1 else ""
    with about(name):
        batches = dataset_batches(paths[0], inputs) if name else iter([read_media_files(paths, inputs)])
        first = next(batches)
    verbatim = first.identities().columns if first.source and first.source.from_text else []
    tables = _with_predictions(predictor(model, scheduler), name, chain([first], batches))
    emit_batches(tables, output, as_json, verbatim)


def predictor(model: Model, scheduler: str | None) -> Any:
    """The model, or with a cluster a stand-in that shares the rows among its workers."""
    return resolve("nearkin.cluster.predicting:Spread")(model) if scheduler and model.kind != "sharded" else model


def predict_with_progress(model: Model, rows: Any, first: int = 0) -> np.ndarray:
    return np.concatenate(in_batches(len(rows), "Predicting", lambda part: model.predict(rows[part]), first))


def _with_predictions(model: Model, name: Path | str, batches: Iterator[Dataset]) -> Iterator[pl.DataFrame]:
    with about(name):
        for batch in batches:
            table = batch.identities()
            if "prediction" in table.columns:
                raise NearkinError("it has a column 'prediction' already; rename or remove it")
            predictions = predict_with_progress(model, batch.rows, batch.first)
            yield table.with_columns(prediction=to_series(predictions))
