from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl

from nearkin.cli import options
from nearkin.cli.printing import about, emit, in_batches
from nearkin.errors import NearkinError
from nearkin.files.datasets import read_dataset
from nearkin.learn.model import Model


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@click.argument("data", type=options.PATH)
@options.output
@options.as_json
def predict(model_path: Path, data: Path, output: Path | None, as_json: bool) -> None:
    """Print the rows of DATA in order, with a column `prediction` added."""
    model = options.model_of_kind(model_path, Model, "nearkin fit")
    with about(data):
        dataset = read_dataset(data)
        table = dataset.identities()
        if "prediction" in table.columns:
            raise NearkinError("it has a column 'prediction' already; rename or remove it")
        predictions = predict_with_progress(model, dataset.rows)
    emit(table.with_columns(prediction=pl.Series(predictions.tolist())), output, as_json)


def predict_with_progress(model: Model, rows: Any) -> np.ndarray:
    return np.concatenate(in_batches(len(rows), "Predicting", lambda part: model.predict(rows[part])))
