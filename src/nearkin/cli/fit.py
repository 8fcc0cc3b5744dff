from pathlib import Path

import click

from nearkin.cli import options
from nearkin.cli.notes import note
from nearkin.cli.progress import working
from nearkin.errors import about
from nearkin.files.datasets import read_labelled
from nearkin.lazy import resolve
from nearkin.learn.labelled import fit_labelled
from nearkin.learn.model import FEATURES, Settings
from nearkin.learn.remarks import remarks
from nearkin.learn.table_model import TableModel
from nearkin.learn.targets import CLASSIFICATION, REGRESSION
from nearkin.learn.votes import KERNELS


@click.command()
@click.argument("data", type=options.PATH)
@options.target
@options.labels
@click.option("--features", type=click.Choice(FEATURES), default="auto", help="How pictures or sounds become numbers.")
@click.option("--method", type=click.Choice(["knn", "bayes"]), default="knn", help="Neighbours, or naive Bayes.")
@click.option("-k", type=click.IntRange(1), metavar="N", help="How many neighbours vote.")
@click.option("--plain", is_flag=True, help="The textbook's method: raw features and equal votes.")
@click.option("--weights", type=click.Choice(list(KERNELS)), help="Equal votes, or votes by inverse distance.")
@click.option("--balanced", is_flag=True, help="Give every class the same total weight.")
@options.metric
@click.option("--task", type=click.Choice([CLASSIFICATION, REGRESSION]), help="Overrule the guess from the target.")
@options.scheduler
@options.model_output
def fit(
    data: Path,
    target: str | None,
    labels: Path | None,
    features: str,
    method: str,
    k: int | None,
    plain: bool,
    weights: str | None,
    balanced: bool,
    metric: str | None,
    task: str | None,
    scheduler: str | None,
    output: Path,
) -> None:
    """Learn from the labelled examples in DATA and save a model. A table's target is its last column by default."""
    if scheduler:
        if not (target and plain) or balanced or method != "knn":
            raise click.UsageError(
                "a cluster fits the textbook's knn on a named column; add --plain and --target, and no --balanced"
            )
        model = resolve("nearkin.cluster:fit")(data, target, k, task=task, weights=weights, metric=metric)
        model.save(output)
        note(f"Saved {output}: {model.describe()}")
        return
    with about(data), working("Fitting"):
        _, rows, targets = read_labelled(data, target, labels, "train")
        class_weight = "balanced" if balanced else None
        model = fit_labelled(rows, targets, task, Settings(k, plain, weights, metric, features, class_weight, method))
    model.save(output)
    note(f"Saved {output}: {model.describe()}" + (f", predicting {model.target!r}" if model.target else ""))
    for remark in remarks(model) if isinstance(model, TableModel) else []:
        note(remark)
