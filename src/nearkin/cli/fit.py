from pathlib import Path

import click

from nearkin.cli import options
from nearkin.cli.printing import about, note, working
from nearkin.features.media import are_media
from nearkin.files.datasets import read_labelled
from nearkin.learn.fitting import fit_model
from nearkin.learn.model import FEATURES, Settings
from nearkin.learn.targets import CLASSIFICATION, REGRESSION, guess_task


@click.command()
@click.argument("data", type=options.PATH)
@options.target
@options.labels
@click.option("--features", type=click.Choice(FEATURES), default="auto", help="How pictures or sounds become numbers.")
@click.option("-k", type=click.IntRange(1), metavar="N", help="How many neighbours vote.")
@click.option("--plain", is_flag=True, help="The textbook's method: raw features and equal votes.")
@click.option("--metric", metavar="NAME", help="The distance, such as euclidean or cosine.")
@click.option("--task", type=click.Choice([CLASSIFICATION, REGRESSION]), help="Overrule the guess from the target.")
@click.option("-o", "--output", type=options.PATH, required=True, metavar="MODEL", help="The model file to write.")
def fit(
    data: Path,
    target: str | None,
    labels: Path | None,
    features: str,
    k: int | None,
    plain: bool,
    metric: str | None,
    task: str | None,
    output: Path,
) -> None:
    """Learn from the labelled examples in DATA and save a model. A table's target is its last column by default."""
    with about(data), working("Fitting"):
        _, rows, targets = read_labelled(data, target, labels, "train")
        task = task or (CLASSIFICATION if are_media(rows) else guess_task(targets))
        model = fit_model(rows, targets, task, Settings(k=k, plain=plain, metric=metric, features=features))
    model.save(output)
    note(f"Saved {output}: {model.describe()}" + (f", predicting {model.target!r}" if model.target else ""))
