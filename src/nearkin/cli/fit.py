from pathlib import Path
from typing import Any

import click

from nearkin.cli import options
from nearkin.cli.notes import note
from nearkin.cli.progress import working
from nearkin.errors import about
from nearkin.files.datasets import read_labelled
from nearkin.lazy import resolve
from nearkin.learn.labelled import fit_labelled
from nearkin.learn.model import FEATURES, Model, Settings
from nearkin.learn.remarks import remarks
from nearkin.learn.table_model import TableModel
from nearkin.learn.targets import CLASSIFICATION, REGRESSION
from nearkin.learn.votes import KERNELS

# --task, and an option for each field of `Settings`.
fitting_options = options.together(
    click.option("--features", type=click.Choice(FEATURES), default="auto", help="What describes a picture or sound."),
    click.option("--method", type=click.Choice(["knn", "bayes"]), default="knn", help="Neighbours, or naive Bayes."),
    click.option("-k", type=click.IntRange(1), metavar="N", help="How many neighbours vote."),
    click.option("--plain", is_flag=True, help="The textbook's method: raw features and equal votes."),
    click.option("--weights", type=click.Choice(list(KERNELS)), help="Equal votes, or votes by inverse distance."),
    click.option("--balanced", "class_weight", flag_value="balanced", help="Give every class the same total weight."),
    options.metric,
    click.option("--task", type=click.Choice([CLASSIFICATION, REGRESSION]), help="Overrule the guess from the target."),
)


@click.command()
@click.argument("data", type=options.PATH)
@options.target
@options.labels
@fitting_options
@options.scheduler
@options.model_output
def fit(
    data: Path,
    target: str | None,
    labels: Path | None,
    task: str | None,
    scheduler: str | None,
    output: Path,
    **settings: Any,
) -> None:
    """Learn from the labelled examples in DATA and save a model. A table's target is its last column by default."""
    if scheduler:
        model = _fit_on_cluster(data, target, task, Settings(**settings))
    else:
        with about(data), working("Fitting"):
            _, rows, targets = read_labelled(data, target, labels, "train")
            model = fit_labelled(rows, targets, task, Settings(**settings))
    model.save(output)
    note(f"Saved {output}: {model.describe()}" + (f", predicting {model.target!r}" if model.target else ""))
    for remark in remarks(model) if isinstance(model, TableModel) else []:
        note(remark)


def _fit_on_cluster(data: Path, target: str | None, task: str | None, settings: Settings) -> Model:
    if not (target and settings.plain) or settings.class_weight or settings.method != "knn":
        raise click.UsageError(
            "a cluster fits the textbook's knn on a named column; add --plain and --target, and no --balanced"
        )
    vote = {"task": task, "weights": settings.weights, "metric": settings.metric}
    return resolve("nearkin.cluster:fit")(data, target, settings.k, **vote)
