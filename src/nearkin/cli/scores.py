"""Prints an evaluation's scores for a person."""

from typing import Any

import click

from nearkin.cli.notes import release_notes
from nearkin.cli.printing import print_table
from nearkin.learn.scoring import commonest_confusions

_WIDEST_MATRIX = 30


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
