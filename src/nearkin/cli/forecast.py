from pathlib import Path
from typing import Any

import click
import polars as pl

from nearkin.cli import options
from nearkin.cli.notes import note, release_notes
from nearkin.cli.printing import emit, print_json, print_table
from nearkin.cli.progress import working
from nearkin.errors import NearkinError, about
from nearkin.files.frames import to_polars
from nearkin.files.model_file import is_model_file
from nearkin.files.tables import read_table
from nearkin.forecast.forecaster import Forecaster

_SHOWN_DAYS = 3
_shared_options = options.together(
    click.argument("data", type=options.PATH),
    options.target,
    click.option("--date", metavar="COLUMN", help="The column of dates, if there are several."),
    click.option("--by", metavar="COLUMN", multiple=True, help="A column that tells series apart."),
    click.option("--with", "extra", type=options.PATH, metavar="FILE", multiple=True, help="More columns, by date."),
    click.option("--country", metavar="CODE", help="Use the public holidays of US, DE-SH and so on."),
    click.option("--known", metavar="COLUMN", multiple=True, help="Vouch that a column is known in advance."),
    click.option("--ignore", metavar="COLUMN", multiple=True, help="Do not use a column."),
    click.option("--direction", is_flag=True, help="Predict whether a price will be up or down."),
    click.option("--day-first/--month-first", default=None, help="How to read a date such as 01/02/2024."),
    click.option("--coverage", default=0.9, show_default=True, help="The share of outcomes for low and high to hold."),
    click.option("--chart", type=options.OUTPUT, metavar="OUT.png", help="Draw the result, as PNG, SVG or PDF."),
    options.output,
    options.as_json,
)


@click.command()
@_shared_options
@click.option("--steps", type=click.IntRange(1), metavar="N", help="Forecast the next N days, hours or months.")
@click.option("--future", type=options.PATH, metavar="FILE", help="Forecast the rows of this file.")
@click.option("--unsold-cost", type=float, metavar="X", help="What a unit that is left over costs.")
@click.option("--missed-cost", type=float, metavar="X", help="What a missed sale costs.")
@click.option("--explain", is_flag=True, help="List the similar past days in full, in place of the forecast.")
@click.option("--save", type=options.OUTPUT, metavar="MODEL", help="Keep the history and the settings in one file.")
def forecast(
    data: Path,
    steps: int | None,
    future: Path | None,
    coverage: float,
    unsold_cost: float | None,
    missed_cost: float | None,
    explain: bool,
    save: Path | None,
    chart: Path | None,
    output: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Forecast the rows at the end of DATA whose target is empty, or else the next step.

    DATA is a table with a column of dates, or a saved MODEL.
    """
    if steps and future:
        raise NearkinError("give --steps or --future, not both")
    if chart:  # before the work, in case matplotlib is missing
        from nearkin.report.forecast_chart import draw_forecast
    forecaster, coming = _fitted(data, **settings), read_table(future) if future else steps
    with about(future or data), working("Forecasting"):
        table = to_polars(
            forecaster.predict(coming, coverage=coverage, unsold_cost=unsold_cost, missed_cost=missed_cost)
        )
        days = to_polars(forecaster.explain(coming) if explain else forecaster.explain(coming, _SHOWN_DAYS))
    if forecaster.options.direction:
        note('Such calls seldom beat "always up"; `nearkin backtest --direction` says whether these do')
    if chart:
        draw_forecast(chart, forecaster.history, table, days, coverage)
        note(f"Drew {chart}")
    if save:
        forecaster.save(save)
        note(f"Saved {save}")
    emit(days if explain else _beside(table, days, forecaster.history.by), output, as_json)


@click.command()
@_shared_options
@click.option("--last", type=click.IntRange(1), metavar="N", help="Test the last N rows.  [default: 365, or half]")
@click.option("--steps", type=click.IntRange(1), default=1, metavar="N", help="Forecast each from N rows before.")
def backtest(
    data: Path,
    last: int | None,
    steps: int,
    coverage: float,
    chart: Path | None,
    output: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Forecast the last rows of DATA from earlier rows alone, and say whether that beats the naive rules.

    -o writes every forecast beside what happened.
    """
    if chart:  # before the work, in case matplotlib is missing
        from nearkin.report.forecast_chart import draw_backtest
    forecaster = _fitted(data, **settings)
    with about(data), working("Backtesting"):
        result = forecaster.backtest(last=last, steps=steps, coverage=coverage)
    if chart:
        draw_backtest(chart, forecaster.history, to_polars(result.rows), result.summary)
        note(f"Drew {chart}")
    if output:
        emit(to_polars(result.rows), output)
    if as_json:
        print_json(result.summary)
    else:
        _print_summary(result.summary)
        click.echo(f"\n{result}")


def _fitted(data: Path, extra: tuple[Path, ...], **settings: Any) -> Forecaster:
    if is_model_file(data):
        if extra or any(settings.values()):
            raise NearkinError(f"{data} is a saved model, whose columns and settings are fixed; give the table instead")
        return options.model_of_kind(data, Forecaster, "nearkin forecast --save")
    forecaster, extras = Forecaster(**settings), [read_table(path) for path in extra]
    with about(data):
        return forecaster.fit(read_table(data), extras)


def _beside(table: pl.DataFrame, days: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    when = pl.col("similar_date").dt.to_string("%F" if table["date"].dtype == pl.Date else "%F %R")
    actual = pl.col("actual").round(2) if days["actual"].dtype.is_numeric() else pl.col("actual")
    listed = pl.format("{} ({})", when, actual.cast(pl.String).str.strip_suffix(".0"))
    days = days.group_by(*by, "date").agg(similar_days=listed.str.join("; "))
    return table.join(days, [*by, "date"], "left", maintain_order="left", nulls_equal=True)


def _print_summary(summary: dict[str, Any]) -> None:
    measure, heading = ("mae", "mean absolute error") if "mae" in summary else ("accuracy", "share right")
    steps = summary["steps"]
    release_notes()
    click.echo(f"{summary['rows']:,} forecasts, each {steps} step{'s' * (steps > 1)} ahead\n")
    print_table(["method", heading], [("nearkin", summary[measure]), *summary["rules"].items()])
    if "coverage" in summary:
        click.echo(
            f"\nThe {summary['nominal_coverage'] * 100:g}% intervals held {summary['coverage']:.1%} of the outcomes."
        )
    if "series" in summary:
        click.echo()
        rows = [
            (s["name"], s["rows"], s[measure], s["best_rule"], s["rules"][s["best_rule"]], s["verdict"])
            for s in summary["series"]
        ]
        print_table(["series", "rows", "nearkin", "best rule", "its score", "verdict"], rows)
