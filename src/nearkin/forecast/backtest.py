"""Forecasts the last rows as if each were still to come, and judges the result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.forecast import intervals
from nearkin.forecast.history import FEWEST_ROWS, History
from nearkin.forecast.notes import Notes
from nearkin.forecast.outlook import bounded, calls
from nearkin.forecast.recipe import Recipe
from nearkin.forecast.verdict import LEVEL, naive_directions, naive_values, p_value
from nearkin.forecast.walk import FIRST_ORIGIN, bands, checkpoints, walk

GROWTH = 1.06
_USUAL_LAST = 365
_LOSS = "__loss "


@dataclass(frozen=True)
class Backtest:
    rows: Any  # a frame with each forecast beside what happened
    summary: dict[str, Any]

    @property
    def verdict(self) -> str:
        """Either "edge" or "no edge"."""
        return self.summary["verdict"]

    def __str__(self) -> str:
        summary = self.summary
        best, p = summary["best_rule"], summary["p_value"]
        if "accuracy" in summary:
            score, ahead = f"Right {summary['accuracy']:.1%} of the time", summary["accuracy"] > summary["rules"][best]
            rule = f"{summary['rules'][best]:.1%}"
        else:
            score, ahead = f"Mean absolute error {summary['mae']:.5g}", summary["mae"] < summary["rules"][best]
            rule = f"{summary['rules'][best]:.5g}"
        chance = "p < 0.0001" if p < 0.0001 else f"p = {p:.2g}"
        finding = "That is no better"
        if ahead:
            relation = "is more than" if self.verdict == "edge" else "could be"
            finding = f"The gain {relation} chance ({chance}, tested at {LEVEL:.0%})"
        return f'Verdict: {self.verdict}. {score}, against {rule} for the best naive rule, "{best}". {finding}.'


def run_backtest(
    history: History, last: int | None, steps: int, coverage: float
) -> tuple[pl.DataFrame, dict[str, Any]]:
    notes, tables, first = Notes(history), [], FEWEST_ROWS + steps - 1
    for name, past, _ in history.groups():
        count = last or min(_USUAL_LAST, len(past) // 2)
        if history.by or not last:  # a newer series is tested on the rows that it has
            count = max(1, min(count, len(past) - first))
        if len(past) < first + count:
            notes.too_short(name, len(past), first + count, f"a backtest of the last {count}")
        else:
            tables.append(_forecasts(history, past, count, steps, coverage, notes))
    notes.check()
    notes.tell()
    table = pl.concat(tables, how="diagonal")
    if not history.options.direction:  # a season that only some series have
        table = table.with_columns(pl.col(f"^{_LOSS}.+$").fill_null(pl.col(_LOSS + "last value")))
    summary = {"target": history.target, "steps": steps} | _judge(table, steps) | {"left_out": notes.left_out}
    if "coverage" in summary:
        summary["nominal_coverage"] = coverage
    if history.by:
        parts = table.partition_by(history.by, as_dict=True).items()
        summary["series"] = [{"name": " / ".join(map(str, name))} | _judge(part, steps) for name, part in parts]
    return table.select(pl.exclude(f"^{_LOSS}.*$")), summary


def _forecasts(
    history: History, past: pl.DataFrame, count: int, steps: int, coverage: float, notes: Notes
) -> pl.DataFrame:
    """The tested rows, with a column of losses for the forecast and for each rule."""
    series, trust, direction = history.series(past), history.trust(), history.options.direction
    # The rows before the tested ones are forecast too, because their errors set the first intervals.
    before = 0 if direction else intervals.WINDOW + steps - 1
    targets = np.arange(max(len(past) - count - before, FIRST_ORIGIN + steps - 1), len(past))
    origins, horizons, tested = targets + 1 - steps, np.full(len(targets), steps), slice(-count, None)
    learnt = checkpoints(origins, GROWTH)
    estimates = walk(series, trust, direction, targets, origins, horizons, learnt)
    recipe = Recipe.learn(series.head(learnt[-1]), trust)
    notes.learnt(recipe)

    table, actual = past[tested].select(*history.by, date=history.date), series.values[tested]
    if direction:
        rose = actual > series.values[origins - 1]
        table = table.with_columns(actual=np.where(rose, "up", "down"), **calls(estimates.centres))
        rules = {"": estimates.centres > 0.5} | naive_directions(series, targets, steps)
        return table.with_columns(**{_LOSS + name: (said != rose) * 1.0 for name, said in rules.items()})
    record = intervals.Record(targets, estimates, series.values[targets])
    levels = [(1 - coverage) / 2, (1 + coverage) / 2]
    bounds = intervals.quantiles(record, estimates[tested], origins[tested], bands(horizons)[0], levels)
    prediction = intervals.predictions(estimates[tested])
    seasons = sorted({*recipe.frequency.seasons, *recipe.seasons})
    rules = {"": prediction} | naive_values(series, recipe.frequency, seasons, targets[tested], steps)
    table = table.with_columns(actual=actual, **bounded(prediction, *bounds))
    return table.with_columns(**{_LOSS + name: np.abs(said - actual) for name, said in rules.items()})


def _judge(table: pl.DataFrame, steps: int) -> dict[str, Any]:
    losses = {c.name.removeprefix(_LOSS): float(c.to_numpy().mean()) for c in table if c.name.startswith(_LOSS)}
    ours, best = losses.pop(""), min(losses, key=losses.__getitem__)
    # Series move together, so all that happened on one date is one piece of evidence.
    gains = table.group_by("date").agg(gain=(pl.col(_LOSS + best) - pl.col(_LOSS)).sum()).sort("date")["gain"]
    p = p_value(gains.to_numpy(), steps)
    if "low" in table.columns:
        actual, prediction, low, high = table.select("actual", "prediction", "low", "high").to_numpy().T
        rounding = 1e-9 * np.abs(actual).mean()
        covered = (actual >= low - rounding) & (actual <= high + rounding)
        scores = {
            "mae": ours,
            "rmse": float(np.sqrt(((actual - prediction) ** 2).mean())),
            "coverage": float(covered.mean()),
        }
        p = p if losses[best] > rounding else 1.0
    else:
        scores, losses = {"accuracy": 1 - ours}, {name: 1 - loss for name, loss in losses.items()}
    verdict = "edge" if p < LEVEL else "no edge"
    return {"rows": len(table), **scores, "rules": losses, "best_rule": best, "p_value": p, "verdict": verdict}
