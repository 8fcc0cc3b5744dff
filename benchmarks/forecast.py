"""Forecasts against the naive rules, boosting and statsforecast's AutoETS.

    python -m benchmarks.forecast [daily] [speed] [single] [m4] [verdicts] [--earlier]

`--earlier` drops each set's test period and scores the period before it, which is where settings are chosen.
"""

import argparse
import logging
import lzma
import time

import numpy as np
import polars as pl

from benchmarks.harness import DATA, best_of, in_own_process, markdown_table
from nearkin import Forecaster
from nearkin.files.tables import read_table

SERIES = DATA / "series"
YEAR, HOURS_AHEAD = 365, 48
# Name: rows, their unit, the season and the steps ahead.
SINGLE = {
    "12 months from 60": (60, "M", 12, 12),
    "7 days from 100": (100, "D", 7, 7),
    "28 days from 3,000": (3000, "D", 7, 28),
    "48 hours from 1,000": (1000, "h", 24, 48),
}


def daily_set(name, earlier):
    """The forecaster, its history, its other tables and the number of rows to test."""
    if name == "Bakery":
        folder = SERIES / "bakery-kiel"
        sales = read_table(folder / "umsatzdaten_gekuerzt.csv").group_by("Datum").agg(pl.col("Umsatz").sum())
        history, forecaster = sales.sort("Datum"), Forecaster("Datum", "Umsatz", country="DE-SH")
        extra = [read_table(folder / "wetter.csv"), read_table(folder / "kiwo.csv")]
    else:
        history = read_table(SERIES / "bike-sharing" / "day.csv").drop("casual", "registered")
        forecaster, extra = Forecaster("dteday", "cnt"), []
    history = history[:-YEAR] if earlier else history
    return forecaster, history, extra, min(YEAR, 2 * len(history) // 3)


def ours(name, earlier):
    forecaster, history, extra, last = daily_set(name, earlier)
    seconds, result = best_of(lambda: forecaster.backtest(history, last, extra=extra), repeats=5)
    return seconds, result.summary


def boosting(name, earlier):
    """The error of boosted trees on nearkin's baseline and features, refitted at the same checkpoints."""
    from sklearn.ensemble import HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    from nearkin.forecast.backtest import GROWTH
    from nearkin.forecast.recipe import Recipe, unsqueeze
    from nearkin.forecast.signals import Demand
    from nearkin.forecast.walk import checkpoints

    forecaster, table, extra, last = daily_set(name, earlier)
    history = forecaster.fit(table, extra).history
    series, rows = history.series(history.table), np.arange(len(table))
    learnt, errors = checkpoints(rows[-last:], GROWTH), {"squared_error": [], "absolute_error": []}
    for checkpoint in np.unique(learnt):
        recipe = Recipe.learn(series.head(checkpoint), history.trust())
        signals, tested = Demand(series, recipe), rows[-last:][learnt == checkpoint]
        baseline, *features = signals.describe(rows, rows, np.ones(len(rows)))
        features, seen = np.hstack(features), slice(signals.warm_up, checkpoint)
        for loss, found in errors.items():
            with threadpool_limits(1):
                trees = HistGradientBoostingRegressor(loss).fit(features[seen], (signals.values - baseline)[seen])
                predictions = unsqueeze(baseline[tested] + trees.predict(features[tested]), recipe.scale)
            found.extend(np.abs(predictions - series.values[tested]))
    return min(map(np.mean, errors.values()))


def auto_ets(name, earlier):
    """It needs a row for every day, so a gap takes the same weekday's last value, and is not scored."""
    import pandas as pd
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    forecaster, history, _, last = daily_set(name, earlier)
    dates, values = (history[column].to_numpy() for column in (forecaster.options.date, forecaster.options.target))
    observed = pd.Series(values, pd.to_datetime(dates))
    days = observed.asfreq("D")
    frame = pd.DataFrame({"unique_id": 1, "ds": days.index, "y": days.groupby(days.index.day_of_week).ffill()})
    model, windows = StatsForecast([AutoETS(season_length=7)], "D"), len(days[observed.index[-last] :])
    seconds, rows = best_of(lambda: model.cross_validation(1, frame, windows, refit=30), patience=9)
    return seconds, (observed - rows.set_index("ds")["AutoETS"]).abs().mean()


def daily(earlier):
    lines = []
    for name in ("Bakery", "Bike sharing"):
        summary = ours(name, earlier)[1]
        errors = summary["rules"]["same season (7)"], in_own_process(boosting, name, earlier), summary["mae"]
        lines.append([name, *(f"{error:.1f}" for error in errors), f"{summary['coverage']:.1%}", summary["verdict"]])
    return markdown_table(["Set", "Same weekday", "Boosting", "nearkin", "Coverage", "Verdict"], lines)


def speed(earlier):
    lines = []
    for name in ("Bakery", "Bike sharing"):
        (theirs, error), (seconds, _) = (in_own_process(side, name, earlier) for side in (auto_ets, ours))
        lines.append([name, f"{error:.1f}", f"{theirs:.2f}", f"{seconds:.2f}", f"{theirs / seconds:.1f}"])
    return markdown_table(["Set", "AutoETS error", "AutoETS, s", "nearkin, s", "Ratio"], lines)


def single_seconds(name):
    """One forecast with intervals, fit included, from a season on a trend with 5% noise."""
    count, unit, season, steps = SINGLE[name]
    waves = 1 + 0.3 * np.sin(np.arange(count) * 2 * np.pi / season)
    values = np.linspace(100, 130, count) * waves * np.random.default_rng(0).lognormal(0, 0.05, count)
    history = pl.DataFrame(
        {"date": (np.datetime64("2015-01-05", unit) + np.arange(count)).astype("M8[ms]"), "y": values}
    )
    from statsforecast.models import AutoETS

    fitted = Forecaster().fit(history)
    return [
        best_of(work, 7)[0]
        for work in (
            lambda: AutoETS(season_length=season).forecast(values, steps, level=[90]),
            lambda: Forecaster().fit(history).predict(steps),
            lambda: fitted.predict(steps),
        )
    ]


def single(earlier):
    lines = [[name, *(f"{1000 * seconds:.0f}" for seconds in in_own_process(single_seconds, name))] for name in SINGLE]
    return markdown_table(["Forecast", "AutoETS, ms", "nearkin, ms", "Asked again, ms"], lines)


def m4_set(earlier):
    train, test = (
        [np.array([cell for cell in line.replace('"', "").split(",")[1:] if cell], float) for line in text.split()[1:]]
        for text in (lzma.open(SERIES / "m4" / f"Hourly-{part}.csv.xz", "rt").read() for part in ("train", "test"))  # noqa: SIM115
    )
    if earlier:
        return [values[:-HOURS_AHEAD] for values in train], np.array([values[-HOURS_AHEAD:] for values in train])
    return train, np.array(test)


def m4_ours(train):
    """The files have no dates, so every series starts at the same arbitrary hour."""
    start = np.datetime64("2015-07-01T00", "h")
    history = pl.concat(
        pl.DataFrame({"series": number, "hour": (start + np.arange(len(values))).astype("M8[ms]"), "value": values})
        for number, values in enumerate(train)
    )
    table = Forecaster("hour", "value", by="series").fit(history).predict(HOURS_AHEAD)
    return [table[name].to_numpy().reshape(len(train), -1) for name in ("prediction", "low", "high")]


def m4_auto_ets(train):
    from statsforecast.models import AutoETS

    answers = [AutoETS(season_length=24).forecast(values, HOURS_AHEAD, level=[90]) for values in train]
    return [np.array([answer[name] for answer in answers]) for name in ("mean", "lo-90", "hi-90")]


def m4_naive(train):
    return [np.array([np.resize(values[-24:], HOURS_AHEAD) for values in train]), None, None]


def m4_line(method, earlier):
    train, test = m4_set(earlier)
    began = time.process_time()
    predictions, low, high = method(train)
    seconds, errors = time.process_time() - began, np.abs(predictions - test)
    smape = 200 * (errors / (np.abs(predictions) + np.abs(test))).mean()
    mase = (errors.mean(axis=1) / [np.abs(values[24:] - values[:-24]).mean() for values in train]).mean()
    coverage = "" if low is None else f"{((test >= low) & (test <= high)).mean():.1%}"
    return [f"{smape:.2f}", f"{mase:.3f}", coverage, f"{seconds:.0f}"]


def m4(earlier):
    methods = {"Seasonal naive": m4_naive, "AutoETS": m4_auto_ets, "nearkin": m4_ours}
    lines = [[name, *in_own_process(m4_line, method, earlier)] for name, method in methods.items()]
    return markdown_table(["Method", "sMAPE", "MASE", "Coverage", "CPU seconds"], lines)


def verdicts(earlier):
    prices = read_table(SERIES / "stocks" / "sp500.csv.gz")
    prices, last = (prices[:-2520], 1260) if earlier else (prices, 2520)
    days = np.datetime64("2020-01-06") + np.arange(1000)
    lines = []
    for question, direction in (("value", False), ("direction", True)):
        print(Forecaster("Date", "Close", direction=direction).backtest(prices, last))
        for name, monday, count in (("Random walks", 0, 100), ("Walks with a weekly signal", 1.5, 20)):
            random, edges = np.random.default_rng(int(earlier)), 0
            for _ in range(count):
                moves = random.normal(size=len(days)) + monday * np.resize([1, 0, 0, 0, -1, 0, 0], len(days))
                walk = pl.DataFrame({"day": days, "price": 100 * np.exp(np.cumsum(moves / 100))})
                edges += Forecaster(direction=direction).backtest(walk).verdict == "edge"
            lines.append([name, question, f"{edges} of {count}"])
    return markdown_table(["Series", "Forecast of the", 'Verdicts of "edge"'], lines)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (daily, speed, single, m4, verdicts)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--earlier", action="store_true")
    arguments = parser.parse_args()
    logging.getLogger("nearkin").setLevel(logging.ERROR)
    for part in arguments.parts or parts:
        print(parts[part](arguments.earlier), end="\n\n", flush=True)
