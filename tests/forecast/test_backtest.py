import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import Forecaster, NearkinError
from nearkin.files.tables import read_table
from nearkin.forecast.backtest import GROWTH
from nearkin.forecast.verdict import p_value
from nearkin.forecast.walk import checkpoints


def walk(seed, rows=500, drift=0):
    return 100 * np.exp(np.cumsum(np.random.default_rng(seed).normal(size=rows) + drift) / 100)


@pytest.mark.parametrize(("steps", "direction"), [(1, False), (5, False), (1, True), (3, True)])
def test_later_rows_change_no_earlier_forecast(shop, steps, direction):
    table = shop(150).with_columns(loaves=pl.col("loaves") * (pl.int_range(150) % 23 > 0))
    forecaster = Forecaster(target="loaves", known="advert", country="US", direction=direction)
    before = forecaster.backtest(table, 60, steps=steps).rows.drop("actual")
    # From row 120 on: another scale, negative values, a new category, a leaking column and another frequency.
    wild = shop(260, 1)[120:].with_columns(loaves=pl.col("warmth") * -1e4, warmth=pl.col("warmth") * 1e4)
    wild = wild.with_columns(advert=pl.lit("Poster"), day=table["day"][120] + pl.duration(days=7 * pl.int_range(140)))
    wild = wild.with_columns(loaves=pl.col("loaves").cum_sum()) if direction else wild
    changed = forecaster.backtest(pl.concat([table[:120], wild]), 170, steps=steps).rows.drop("actual")
    assert_frame_equal(changed[:30], before[:30], check_exact=True)
    # The forecasts of the next `steps` rows were made before any of their values was known.
    hidden = table.with_columns(loaves=pl.col("loaves") + 999 * (pl.int_range(150) >= 120))
    changed = forecaster.backtest(hidden, 60, steps=steps).rows.drop("actual")
    assert_frame_equal(changed[: 30 + steps], before[: 30 + steps], check_exact=True)
    assert not changed.equals(before)


def test_a_backtest_makes_the_forecast_that_predict_would_have(shop):
    known = checkpoints(np.array([120]), GROWTH)[0]
    table, forecaster = shop(known + 1), Forecaster(target="loaves")
    expected = forecaster.fit(table[:-1]).predict(table[-1:])["prediction"][0]
    assert forecaster.backtest(table, 5).rows["prediction"][-1] == pytest.approx(expected)


def test_a_weekly_pattern_is_an_edge_and_the_summary_matches_the_rows(shop):
    table = shop(600)
    result = Forecaster(target="loaves").backtest(table, 365)
    rows, summary = result.rows, result.summary
    assert rows.columns == ["date", "actual", "prediction", "low", "high"]
    assert (result.verdict, summary["left_out"]) == ("edge", {})
    assert summary["mae"] == pytest.approx((rows["actual"] - rows["prediction"]).abs().mean())
    assert summary["mae"] < 5
    assert 0.86 < summary["coverage"] == rows["actual"].is_between(rows["low"], rows["high"]).mean() < 0.94
    for rule, lag in (("last value", 1), ("same season (7)", 7)):
        assert summary["rules"][rule] == pytest.approx(table["loaves"].diff(lag)[-365:].abs().mean())


@pytest.mark.parametrize(("steps", "direction"), [(1, False), (1, True), (20, True)])
def test_random_walks_have_no_edge(daily, steps, direction):
    results = [Forecaster(direction=direction).backtest(daily(walk(seed)), steps=steps) for seed in range(4)]
    assert [result.verdict for result in results] == ["no edge"] * 4
    if direction:
        assert np.mean([result.summary["accuracy"] for result in results]) == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("direction", [False, True])
def test_a_weekly_signal_in_prices_is_found(daily, direction):
    prices = daily(walk(0, 900, np.resize([2, 0, 0, 0, -2, 0, 0], 900)))
    assert Forecaster(direction=direction).backtest(prices).verdict == "edge"


def test_a_steady_rise_is_no_edge_over_always_up(daily):
    result = Forecaster(direction=True).backtest(daily(walk(0, drift=1)))
    assert result.summary["accuracy"] > 0.75
    assert (result.summary["best_rule"], result.verdict) == ("always up", "no edge")


def test_the_days_behind_a_direction_show_which_way_they_went(daily):
    prices = daily(walk(0))
    days = Forecaster(direction=True).fit(prices).explain(n=20)
    moves = days.join(prices.select(similar_date="day", rose=pl.col("y").diff() > 0), "similar_date")
    assert ((moves["actual"] == "up") == moves["rose"]).sum() == 20


def test_returns_are_not_taken_for_prices(daily):
    with pytest.raises(NearkinError, match="supply the prices"):
        Forecaster(direction=True).backtest(daily(np.diff(walk(0))))


@pytest.mark.parametrize("steps", [1, 20])
def test_the_test_keeps_its_level_when_gains_overlap(steps):
    gains = np.random.default_rng(0).normal(size=(2000, 365 + steps)).cumsum(axis=1)
    p = np.array([p_value(row, steps) for row in gains[:, steps:] - gains[:, :-steps]])
    assert 0.003 < (p < 0.01).mean() < 0.02


@pytest.mark.parametrize("direction", [False, True])
def test_the_same_days_prices_are_not_skill(daily, direction):
    close, spread = walk(0), np.abs(np.diff(walk(1, 501))) / 2
    opening = np.append(close[0], close[:-1])
    columns = {"high": np.maximum(opening, close) + spread, "rose": close > opening, "rival": close * walk(2) / 7}
    forecaster = Forecaster(target="y", direction=direction)
    result = forecaster.backtest(daily(close, **columns))
    assert result.verdict == "no edge"
    assert result.rows["prediction"].equals(forecaster.backtest(daily(close)).rows["prediction"])


def test_parts_and_takings_are_left_out_unless_vouched_for(shop):
    table, random = shop(), np.random.default_rng(1)
    few = np.rint(table["loaves"] * random.uniform(0, 0.1, 200))
    leaky = table.with_columns(
        online=few, counter=table["loaves"] - few, takings=table["loaves"] * random.normal(3, 0.1, 200)
    )
    result = Forecaster(target="loaves").backtest(leaky, 50)
    assert set(result.summary["left_out"]) == {"online", "counter", "takings"}
    assert_frame_equal(
        *(side.rows["prediction",] for side in (result, Forecaster(target="loaves").backtest(table, 50)))
    )
    vouched = Forecaster(target="loaves", known=["online", "counter"]).backtest(leaky, 50)
    assert vouched.summary["mae"] < result.summary["mae"] / 2


def test_strong_weather_is_not_taken_for_a_leak(daily):
    random = np.random.default_rng(0)
    warmth = random.uniform(5, 30, 200)
    result = Forecaster(target="y").backtest(daily(50 + 3 * warmth + 4 * random.normal(size=200), warmth=warmth))
    assert (result.summary["left_out"], result.verdict) == ({}, "edge")


def test_bike_sharing(data):
    result = Forecaster(target="cnt").backtest(read_table(data / "series/bike-sharing/day.csv"))
    assert set(result.summary["left_out"]) == {"casual", "registered"}
    assert 400 < result.summary["mae"] <= 500
    assert 0.86 <= result.summary["coverage"] <= 0.94


def test_the_kiel_bakery(data):
    sales, *extra = (
        read_table(data / f"series/bakery-kiel/{name}.csv") for name in ("umsatzdaten_gekuerzt", "wetter", "kiwo")
    )
    summary = Forecaster(country="DE-SH").backtest(sales.group_by("Datum").agg(pl.sum("Umsatz")), extra=extra).summary
    assert summary["mae"] <= 79
    assert 0.86 <= summary["coverage"] <= 0.94


@pytest.mark.parametrize("direction", [False, True])
def test_the_s_and_p_500_has_no_edge(data, direction):
    prices = read_table(data / "series/stocks/sp500.csv.gz")
    assert Forecaster(target="Close", direction=direction).backtest(prices).verdict == "no edge"
