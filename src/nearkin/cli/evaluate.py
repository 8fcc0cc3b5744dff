import time
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl

from nearkin.cli import options
from nearkin.cli.fit import fitting_options
from nearkin.cli.notes import note
from nearkin.cli.predict import predict_with_progress, predictor
from nearkin.cli.printing import print_json
from nearkin.cli.progress import working
from nearkin.cli.scores import print_scores
from nearkin.errors import NearkinError, about
from nearkin.files.datasets import read_labelled
from nearkin.files.model_file import is_model_file
from nearkin.learn.inputs import inputs_of
from nearkin.learn.labelled import each_prediction, evaluate_labelled, likely_task
from nearkin.learn.media_model import MediaModel
from nearkin.learn.model import Model, Settings
from nearkin.learn.validation import DEFAULT_FOLDS, Trial, cross_validate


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
@fitting_options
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

    def trials_on(rows: Any, truth: pl.Series) -> list[Trial]:
        if model is None:
            return _cross_validate(rows, truth, **validation)
        return [Trial(model, np.arange(len(truth)), predict_with_progress(predictor(model, scheduler), rows))]

    split, inputs = ("test", inputs_of(model)) if model else ("train", None)
    with about(data):
        dataset, rows, truth = read_labelled(data, target, labels, split, inputs)
        began = time.perf_counter()
        evaluation = evaluate_labelled(rows, truth, dataset.names, trials_on)
        seconds = round(time.perf_counter() - began, 4)
    result = evaluation.scores() | {"seconds": seconds} | ({"each": each_prediction(evaluation)} if each else {})
    if grid and isinstance(model, MediaModel):
        from nearkin.report.grid import save_grid

        save_grid(grid, model, evaluation.rows, evaluation.truth, evaluation.predictions)
        note(f"Drew {grid}")
    if report:
        with working("Drawing"):
            save_report(report, evaluation, data.name, (model and model.target) or truth.name or None)
        note(f"Wrote {report}")
    if as_json:
        print_json(result)
    else:
        print_scores(result)


def _model_in(paths: tuple[Path, ...], validation: dict[str, Any]) -> Model | None:
    if len(paths) > 2:
        raise click.UsageError("give a model and its data, or data alone")
    if len(paths) == 1:
        if paths[0].is_file() and is_model_file(paths[0]):
            raise click.UsageError(f"{paths[0]} is a model; name the data to evaluate it on, too")
        return None
    context = click.get_current_context()
    for option in context.command.params:
        is_given = context.get_parameter_source(option.name or "") == click.core.ParameterSource.COMMANDLINE
        if is_given and option.name in validation:
            raise click.UsageError(f"{option.opts[0]} is for cross-validation, and cannot change a saved model")
    return options.model_of_kind(paths[0], Model, "nearkin fit")


def _cross_validate(rows: Any, targets: pl.Series, folds: int, task: str | None, **settings: Any) -> list[Trial]:
    chosen = task or likely_task(rows, targets)
    note(f"Cross-validated {chosen}" + (f" of {targets.name!r}" if targets.name else "") + f" in {folds} folds")
    with working("Fitting"):
        return cross_validate(rows, targets, chosen, Settings(**settings), folds)
