import dataclasses
import time
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl

from nearkin.cli import options
from nearkin.cli.fit import fit
from nearkin.cli.notes import release_notes
from nearkin.cli.predict import predict_with_progress, predictor
from nearkin.cli.printing import about, note, print_json, print_table, working
from nearkin.errors import NearkinError
from nearkin.features.media import are_media
from nearkin.files.datasets import read_labelled
from nearkin.files.model_file import is_model_file
from nearkin.learn.inputs import inputs_of
from nearkin.learn.media_model import MediaModel
from nearkin.learn.model import Model, Settings
from nearkin.learn.scoring import commonest_confusions, label_texts
from nearkin.learn.targets import CLASSIFICATION, guess_task
from nearkin.learn.validation import DEFAULT_FOLDS, Evaluation, Trial, cross_validate, labelled_rows, rows_numbered

_WIDEST_MATRIX = 30
_FITTING = {"task", *(field.name for field in dataclasses.fields(Settings))}


@click.command()
@click.argument("paths", metavar="[MODEL] DATA", type=options.PATH, nargs=-1, required=True)
@options.target
@options.labels
@click.option("--each", is_flag=True, help="List every prediction beside its truth.")
@click.option("--grid", type=options.OUTPUT, metavar="OUT.png", help="Draw test images with their neighbours.")
@click.option("--report", type=options.OUTPUT, metavar="OUT.html", help="Write a page of charts and worst mistakes.")
@options.as_json
@options.scheduler
@click.option("--folds", type=click.IntRange(2), default=DEFAULT_FOLDS, metavar="N", help="Folds to cross-validate on.")
def evaluate(
    paths: tuple[Path, ...],
    target: str | None,
    labels: Path | None,
    each: bool,
    grid: Path | None,
    report: Path | None,
    as_json: bool,
    scheduler: str | None,
    **validation: Any,
) -> None:
    """Measure the error of MODEL on the labelled examples in DATA, beside that of a naive guess.

    With no MODEL, cross-validate on DATA, with the options of `nearkin fit`.
    """
    data, model = paths[-1], _model_in(paths, validation)
    if scheduler and not model:
        raise click.UsageError("--scheduler needs a saved model; cross-validation runs in this process")
    if grid and not (isinstance(model, MediaModel) and model.classes is not None):
        raise NearkinError("--grid needs a saved classifier of pictures")
    if report:  # before the work, in case matplotlib is missing
        from nearkin.report.evaluation import save_report
    inputs = inputs_of(model) if model else None
    with about(data):
        dataset, rows, truth = read_labelled(data, target, labels, "test" if model else "train", inputs)
        kept = labelled_rows(truth)
        if len(kept) < len(truth):
            rows, truth = rows[kept], truth[kept]
        with rows_numbered(kept):
            began = time.perf_counter()
            if model:
                trials = [Trial(model, np.arange(len(truth)), predict_with_progress(predictor(model, scheduler), rows))]
            else:
                trials = _cross_validate(rows, truth, **validation)
            seconds = time.perf_counter() - began
            names = [dataset.names[row] for row in kept] if dataset.names else kept.tolist()
            evaluation = Evaluation.of(trials, rows, truth, names)
    result = evaluation.scores() | {"seconds": round(seconds, 4)}
    if each:
        result["each"] = _each(evaluation)
    if grid and isinstance(model, MediaModel):
        from nearkin.report.grid import save_grid

        save_grid(grid, model, rows, evaluation.truth, evaluation.predictions)
        note(f"Drew {grid}")
    if report:
        with working("Drawing"):
            save_report(report, evaluation, data.name, (model and model.target) or truth.name or None)
        note(f"Wrote {report}")
    if as_json:
        print_json(result)
    else:
        print_scores(result)


evaluate.params += [option for option in fit.params if option.name in _FITTING]


def _model_in(paths: tuple[Path, ...], validation: dict[str, Any]) -> Model | None:
    if len(paths) > 2:
        raise click.UsageError("give a model and its data, or data alone")
    if len(paths) == 1:
        if paths[0].is_file() and is_model_file(paths[0]):
            raise click.UsageError(f"{paths[0]} is a model; name the data to evaluate it on, too")
        return None
    context = click.get_current_context()
    for option in context.command.params:
        if (
            option.name in validation
            and context.get_parameter_source(option.name) != click.core.ParameterSource.DEFAULT
        ):
            raise click.UsageError(f"{option.opts[0]} is for cross-validation, and cannot change a saved model")
    return options.model_of_kind(paths[0], Model, "nearkin fit")


def _cross_validate(rows: Any, targets: pl.Series, folds: int, task: str | None, **settings: Any) -> list[Trial]:
    chosen = task or (CLASSIFICATION if are_media(rows) else guess_task(targets))
    note(f"Cross-validated {chosen}" + (f" of {targets.name!r}" if targets.name else "") + f" in {folds} folds")
    with working("Fitting"):
        return cross_validate(rows, targets, chosen, Settings(**settings), folds)


def _each(evaluation: Evaluation) -> list[dict[str, Any]]:
    truth, predictions = evaluation.truth, evaluation.predictions
    pairs = pl.DataFrame({"row": evaluation.names})
    if evaluation.classes is None:
        return pairs.with_columns(truth=truth, prediction=predictions).to_dicts()
    said = label_texts(predictions)
    return pairs.with_columns(truth=truth, prediction=said, correct=truth == said).to_dicts()


def print_scores(result: dict[str, Any]) -> None:
    release_notes()
    if "each" in result:
        print_table(list(result["each"][0]), [list(pair.values()) for pair in result["each"]])
        click.echo()
    baseline = result["baseline"]
    if "rmse" in result:
        click.echo(f"RMSE {result['rmse']:.6g}, mean absolute error {result['mae']:.6g}, over {result['rows']:,} rows")
        click.echo(
            f"Baseline RMSE {baseline['rmse']:.6g}, from always answering the mean, {baseline['prediction']:.6g}"
        )
    else:
        if "confusion" in result:
            _print_confusion(result["labels"], result["confusion"])
        click.echo(f"\nError rate {result['error_rate']:.2%} ({result['mistakes']:,} of {result['rows']:,})")
        click.echo(f"Baseline {baseline['error_rate']:.2%}, from always answering {baseline['prediction']!r}")
    measure = "rmse" if "rmse" in result else "error_rate"
    if result[measure] >= baseline[measure] > 0:
        click.echo("The model does no better than the baseline.")
    if "folds" in result:
        click.echo(
            "Folds " + ", ".join(format(error, ".6g" if measure == "rmse" else ".2%") for error in result["folds"])
        )
    click.echo(f"Time {result['seconds']:.2f} s")


def _print_confusion(labels: list[str], confusion: list[list[int]]) -> None:
    if len(labels) <= _WIDEST_MATRIX:
        click.echo("Confusion matrix (a row for each true label, a column for each prediction)")
        print_table(["", *labels], [[label, *counts] for label, counts in zip(labels, confusion, strict=True)])
    else:
        click.echo("Commonest confusions")
        print_table(["truth", "prediction", "rows"], commonest_confusions(labels, confusion, _WIDEST_MATRIX))
