import time
from pathlib import Path
from typing import Any

import click
import polars as pl

from nearkin.cli import options
from nearkin.cli.predict import predict_with_progress
from nearkin.cli.printing import about, note, print_json, print_table
from nearkin.errors import NearkinError
from nearkin.files.datasets import read_labelled
from nearkin.learn.media_model import MediaModel
from nearkin.learn.model import Model
from nearkin.learn.scoring import label_texts, score

_WIDEST_MATRIX = 30


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@click.argument("data", type=options.PATH)
@options.target
@options.labels
@click.option("--each", is_flag=True, help="List every prediction beside its truth.")
@click.option("--grid", type=options.PATH, metavar="OUT.png", help="Draw test images with their neighbours.")
@options.as_json
def evaluate(
    model_path: Path, data: Path, target: str | None, labels: Path | None, each: bool, grid: Path | None, as_json: bool
) -> None:
    """Measure the error of MODEL on the labelled examples in DATA."""
    model = options.model_of_kind(model_path, Model, "nearkin fit")
    if grid and not (isinstance(model, MediaModel) and model.classes is not None):
        raise NearkinError(f"--grid needs a classifier of pictures, which {model_path} is not")
    with about(data):
        dataset, rows, truth = read_labelled(data, target or model.target, labels, "test")
        began = time.perf_counter()
        predictions = predict_with_progress(model, rows)
        seconds = time.perf_counter() - began
        result = score(truth, predictions, model.classes) | {"seconds": round(seconds, 4)}
    if each:
        pairs = pl.DataFrame(
            {"row": dataset.names or range(len(truth)), "truth": truth, "prediction": predictions.tolist()}
        )
        if model.classes is not None:
            pairs = pairs.with_columns(correct=label_texts(truth) == label_texts(predictions))
        result["each"] = pairs.to_dicts()
    if grid and isinstance(model, MediaModel):
        from nearkin.report.grid import save_grid

        save_grid(grid, model, rows, truth, predictions)
        note(f"Drew {grid}")
    if as_json:
        print_json(result)
    else:
        print_scores(result)


def print_scores(result: dict[str, Any]) -> None:
    if "each" in result:
        print_table(list(result["each"][0]), [list(pair.values()) for pair in result["each"]])
        click.echo()
    if "rmse" in result:
        click.echo(f"RMSE {result['rmse']:.6g}, mean absolute error {result['mae']:.6g}, over {result['rows']:,} rows")
    else:
        _print_confusion(result["labels"], result["confusion"])
        click.echo(f"\nError rate {result['error_rate']:.2%} ({result['mistakes']:,} of {result['rows']:,})")
    click.echo(f"Time {result['seconds']:.2f} s")


def _print_confusion(labels: list[str], confusion: list[list[int]]) -> None:
    rows = list(zip(labels, confusion, strict=True))
    if len(labels) <= _WIDEST_MATRIX:
        click.echo("Confusion matrix (a row for each true label, a column for each prediction)")
        print_table(["", *labels], [[label, *counts] for label, counts in rows])
        return
    cells = [(truth, said, n) for truth, counts in rows for said, n in zip(labels, counts, strict=True) if n]
    mistakes = sorted((cell for cell in cells if cell[0] != cell[1]), key=lambda cell: -cell[2])
    click.echo("Commonest confusions")
    print_table(["truth", "prediction", "rows"], mistakes[:_WIDEST_MATRIX])
