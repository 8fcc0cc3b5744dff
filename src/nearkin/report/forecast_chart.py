"""Charts of a forecast and of a backtest, with a panel for each series."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from nearkin.files.atomic import PathLike
from nearkin.forecast.history import History
from nearkin.report.charts import BLUE, INK, MUTED, ORANGE, drawing, save_chart

_MOST_PANELS = 8
_FEWEST_PAST_ROWS = 56


def draw_forecast(path: PathLike, history: History, table: pl.DataFrame, days: pl.DataFrame, coverage: float) -> None:
    """The recent past, the forecast, and what each of the most similar days implies."""
    pasts = {name: past for name, past, _ in history.groups()}
    similar = _by_series(days, history)
    for axes, name, rows in _panels(path, history, table.sort("date"), "forecast"):
        past, dates = pasts[name].tail(max(_FEWEST_PAST_ROWS, 3 * len(rows))), rows["date"].to_numpy()
        axes.plot(past[history.date].to_numpy(), past[history.target], color=INK, linewidth=1.2, label="history")
        if history.options.direction:
            for call, marker, colour in (("up", "^", BLUE), ("down", "v", ORANGE)):
                called = dates[(rows["prediction"] == call).to_numpy()]
                axes.scatter(called, [past[history.target][-1]] * len(called), marker=marker, color=colour, label=call)
            continue
        label = f"{coverage * 100:g}% interval"
        axes.vlines(
            dates, rows["low"], rows["high"], color=BLUE, alpha=0.22, linewidth=min(7, 120 / len(rows)), label=label
        )
        axes.scatter(
            similar[name]["date"].to_numpy(), similar[name]["implied"], s=5, color=MUTED, label="similar days, adjusted"
        )
        axes.plot(
            dates, rows["prediction"], color=BLUE, marker="o", markersize=4 if len(rows) < 30 else 0, label="forecast"
        )
        if "quantity" in rows.columns:
            axes.scatter(dates, rows["quantity"], marker="_", s=90, color=ORANGE, zorder=3, label="quantity to make")


def draw_backtest(path: PathLike, history: History, table: pl.DataFrame, summary: dict[str, Any]) -> None:
    """Forecasts against outcomes; for a direction, how far the calls are ahead of "always up"."""
    verdict = "an edge" if summary["verdict"] == "edge" else "no edge"
    for axes, _, rows in _panels(path, history, table, f"backtest, with {verdict} over the naive rules"):
        dates = rows["date"].to_numpy()
        if history.options.direction:
            lead = (rows["prediction"] == rows["actual"]).cast(pl.Int64) - (rows["actual"] == "up").cast(pl.Int64)
            axes.plot(dates, np.cumsum(lead.to_numpy()), color=BLUE, label='right calls, less those of "always up"')
            axes.axhline(0, color=INK, linewidth=1)
            continue
        label = f"{summary['nominal_coverage'] * 100:g}% interval"
        axes.fill_between(dates, rows["low"], rows["high"], color=BLUE, alpha=0.18, linewidth=0, label=label)
        axes.plot(dates, rows["prediction"], color=BLUE, linewidth=1, label="forecast")
        axes.scatter(dates, rows["actual"], s=6, color=INK, zorder=3, label="actual")


def _panels(
    path: PathLike, history: History, table: pl.DataFrame, subject: str
) -> Iterator[tuple[Any, tuple, pl.DataFrame]]:
    """Yield the axes, name and rows of each of the first few series, and then save the figure."""
    parts = list(_by_series(table, history).items())
    shown = parts[:_MOST_PANELS]
    with drawing(10, 2 + 2.1 * len(shown)) as figure:
        for axes, (name, rows) in zip(figure.subplots(len(shown), squeeze=False)[:, 0], shown, strict=True):
            axes.set_title(", ".join(f"{key} {value}" for key, value in zip(history.by, name, strict=True)))
            yield axes, name, rows
        cut = f" (the first {len(shown)} of {len(parts):,} series)" if len(parts) > len(shown) else ""
        figure.suptitle(f"{history.target}: {subject}{cut}", x=0.01, ha="left", weight="bold")
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
        save_chart(figure, path)


def _by_series(table: pl.DataFrame, history: History) -> dict[tuple, pl.DataFrame]:
    return table.partition_by(history.by, as_dict=True) if history.by else {(): table}
