from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nearkin
from nearkin import Forecaster, NearkinError
from nearkin.forecast.recipe import squeeze
from nearkin.forecast.smoothing import Chain

WEEK = np.array([100, 90, 90, 100, 120, 160, 60.0])


def noise(count, size=2):
    return size * np.random.default_rng(0).normal(size=count)


def blanked(table, count):
    return table.with_columns(loaves=pl.when(pl.int_range(pl.len()) < pl.len() - count).then("loaves"))


def test_running_means_match_a_plain_loop():
    random = np.random.default_rng(0)
    keys, counted, values = random.integers(4, size=90), random.random(90) < 0.8, random.normal(size=90)
    targets = np.arange(90)
    origins = np.maximum(targets - random.integers(5, size=90), 0)
    chain = Chain(keys, counted)
    found = chain.means(values, 0.1, prior=2)[chain.latest(targets, origins)]
    for target, origin in zip(targets, origins, strict=True):
        earlier = values[:origin][(keys[:origin] == keys[target]) & counted[:origin]]
        weights = 0.9 ** np.arange(len(earlier))[::-1]
        assert found[target] == pytest.approx(earlier @ weights / (weights.sum() + 2))


def test_coming_days_may_be_empty_rows_a_frame_or_a_second_table(shop):
    table = shop()
    past, coming = table[:-3], table[-3:].drop("loaves")
    expected = Forecaster(target="loaves").fit(blanked(table, 3)).predict()
    assert expected.columns == ["date", "prediction", "low", "high"]
    assert np.abs(expected["prediction"] - table["loaves"][-3:]).max() < 15
    assert_frame_equal(Forecaster(target="loaves").fit(past).predict(coming), expected)
    assert_frame_equal(Forecaster(target="loaves").fit(past).predict(coming.reverse()), expected.reverse())
    assert_frame_equal(Forecaster(target="loaves").fit(past, coming).predict(3), expected)
    apart = Forecaster().fit(past.select("day", "loaves"), table.drop("loaves").rename({"day": "when"}))
    assert_frame_equal(apart.predict(3), expected)


def test_row_order_and_date_spelling_change_nothing(shop):
    table = blanked(shop(80), 2)
    untidy = table.sample(fraction=1, shuffle=True, seed=1).with_columns(pl.col("day").dt.to_string("%d/%m/%Y"))
    assert_frame_equal(*(Forecaster(target="LOAVES").fit(side).predict() for side in (untidy, table)))


def test_a_forecast_is_the_weighted_sum_of_its_similar_days(shop):
    table = shop(90)
    forecaster = Forecaster(target="loaves").fit(blanked(table, 1))
    days, scale = forecaster.explain(n=1000), 0.7 * table["loaves"][:-1].mean()
    assert days["weight"].sum() == pytest.approx(1)
    assert days["distance"].is_sorted()
    assert days["actual"][0] == table.filter(day=days["similar_date"][0])["loaves"].item()
    total = days["weight"].to_numpy() @ squeeze(days["implied"].to_numpy(), scale)
    assert total == pytest.approx(squeeze(forecaster.predict()["prediction"][0], scale))


def test_dearer_missed_sales_mean_more_loaves(daily):
    forecaster = Forecaster().fit(daily(np.rint(100 + noise(400, 10))))
    few, many = (forecaster.predict(unsold_cost=u, missed_cost=m)["quantity"][0] for u, m in ((9, 1), (1, 9)))
    assert (few, many) == (pytest.approx(87, abs=6), pytest.approx(113, abs=6))
    with pytest.raises(NearkinError, match="supply both"):
        forecaster.predict(unsold_cost=1)


@pytest.mark.parametrize(
    ("dates", "pattern", "following"),
    [
        (pd.date_range("2023-01-02", periods=480, freq="h"), 50 + np.arange(24.0) ** 1.5, datetime(2023, 1, 22)),
        (pd.date_range("2023-01-02", periods=150, freq="D"), np.arange(50.0, 150, 10), datetime(2023, 6, 1)),
        (pd.date_range("2023-01-02", periods=100, freq="B"), WEEK[1:6], datetime(2023, 5, 22)),
        (
            pd.date_range("2020-01-05", periods=208, freq="W"),
            100 + 40 * np.sin(np.arange(52) / 8.276),
            datetime(2023, 12, 31),
        ),
        (pd.date_range("2015-03-31", periods=72, freq="ME"), 100 + np.arange(12.0) ** 2, datetime(2021, 3, 31)),
        (pd.date_range("2010-01-01", periods=40, freq="QS"), WEEK[3:], datetime(2020, 1, 1)),
    ],
    ids=["hourly", "ten days", "weekdays", "weekly", "month ends", "quarterly"],
)
def test_frequency_and_season_are_found(dates, pattern, following):
    history = pd.Series(np.resize(pattern, len(dates)) + noise(len(dates), 1), dates, name="y")
    result = Forecaster().fit(history).predict(4)
    assert list(result["date"]) == list(pd.date_range(following, periods=4, freq=dates.freq))
    np.testing.assert_allclose(result["prediction"], pattern[:4], atol=6)


def test_gaps_do_not_shift_the_week(daily):
    table = daily(np.resize(WEEK, 210) + noise(210)).filter((noise(210)[::-1] < 2) | (np.arange(210) == 209))
    np.testing.assert_allclose(Forecaster().fit(table).predict(7)["prediction"], WEEK, atol=6)


def test_a_trend_carries_on(daily):
    result = Forecaster().fit(daily(50 + 2.0 * np.arange(200) + noise(200))).predict(14)
    np.testing.assert_allclose(result["prediction"], 50 + 2 * np.arange(200, 214), atol=8)


def test_closed_days_are_foreseen_and_do_not_drag_the_others_down(daily):
    sales = (np.resize(WEEK, 140) + noise(140)) * np.resize([1, 1, 1, 1, 1, 1, 0], 140)
    sales[-5:] = 0  # a holiday, which a column announces
    away = np.isin(np.arange(140), [30, 31, 32, 80, 81, *range(135, 140)])
    forecaster = Forecaster(target="y").fit(daily(sales * ~away, away=away))
    coming = daily(np.zeros(147), away=np.arange(147) == 141)[140:]
    np.testing.assert_allclose(forecaster.predict(coming)["prediction"], WEEK * [1, 0, 1, 1, 1, 1, 0], atol=7)
    assert forecaster.explain(coming, 1)["actual"][-1] == 0


@pytest.mark.parametrize("values", [np.zeros(30), np.full(30, 7.0), np.full(14, -3.0)], ids=["0", "7", "-3"])
def test_a_constant_stays_constant(daily, values):
    result = Forecaster().fit(daily(values)).predict(9)
    np.testing.assert_allclose(result.drop("date"), values[0], atol=1e-5)


def test_slow_sellers_are_never_forecast_below_zero(daily):
    result = Forecaster().fit(daily(np.random.default_rng(0).poisson(0.4, 150))).predict(4)
    assert result["low"].min() == 0
    assert result["high"].min() >= 1


@pytest.mark.parametrize("slip", [1e6, -5])
def test_one_wild_value_does_not_move_the_level(daily, slip):
    sales = 100 + noise(100)
    sales[-3] = slip
    np.testing.assert_allclose(Forecaster().fit(daily(sales)).predict(2)["prediction"], 100, atol=8)


def test_a_product_that_starts_after_a_row_of_zeros_gets_a_sane_interval(daily):
    result = Forecaster().fit(daily((100 + noise(100)) * (np.arange(100) > 85))).predict(2)
    np.testing.assert_allclose(result["prediction"], 100, atol=10)
    assert 105 < result["high"].max() < 130


def test_dates_keep_their_local_clock_and_may_be_periods_or_a_list():
    days, sales = pd.date_range("2023-03-01", periods=40, tz="Europe/Berlin"), 100 + noise(40)
    spelt = Forecaster().fit(pd.DataFrame({"day": [day.isoformat() for day in days], "y": sales}))
    periods = Forecaster().fit(pd.Series(sales, pd.period_range("2023-03-01", periods=40, freq="D")))
    assert spelt.predict()["date"][0] == datetime(2023, 4, 10)
    pd.testing.assert_frame_equal(periods.predict(["2023-04-10"]), spelt.predict())


def test_public_holidays_are_learnt():
    days = pd.date_range("2021-01-04", "2023-05-28")
    holidays = days.isin(pd.to_datetime(["2021-05-31", "2022-05-30"]))
    history = pd.DataFrame({"day": days, "y": 100 + 80 * holidays + noise(len(days))})
    assert Forecaster(country="us").fit(history).predict()["prediction"][0] > 150  # Memorial Day
    assert Forecaster().fit(history).predict()["prediction"][0] < 130
    with pytest.raises(NearkinError, match="such as US"):
        Forecaster(country="Atlantis")


def test_each_series_is_forecast_as_if_alone(shop, caplog):
    parts = {"rye": shop(60), "wheat": shop(70, 1), "new": shop(5)}
    table = pl.concat(part.select("day", "loaves", product=pl.lit(name)) for name, part in parts.items())
    result = Forecaster(by="product").fit(table).predict(2)
    assert result["product"].to_list() == ["rye", "rye", "wheat", "wheat"]
    assert_frame_equal(result[2:].drop("product"), Forecaster().fit(parts["wheat"]["day", "loaves"]).predict(2))
    assert "'new' is too short" in caplog.text
    with pytest.raises(NearkinError, match=r"2023-01-02 is repeated.*--by product"):
        Forecaster().fit(table)


def test_an_hour_column_joins_the_date_and_a_clock_change_is_no_repeat():
    hours = pd.date_range("2023-10-25", periods=200, freq="h", tz="Europe/Berlin")
    sales = 50.0 + hours.hour
    whole = Forecaster().fit(pd.DataFrame({"at": hours, "y": sales})).predict()
    split = Forecaster().fit(pd.DataFrame({"day": hours.date, "hr": hours.hour, "y": sales})).predict()
    pd.testing.assert_frame_equal(whole, split)
    assert whole["prediction"][0] == pytest.approx(57, abs=1)


def test_columns_that_the_coming_days_lack_are_done_without(shop, caplog):
    table = shop(60)
    assert_frame_equal(*(Forecaster(target="loaves").fit(side).predict(2) for side in (table, table.drop("warmth"))))
    assert "without 'warmth'" in caplog.text


def test_messages_say_what_to_supply(shop):
    table = shop(40)
    forecaster = Forecaster(target="loaves").fit(table[:-2])
    monthly = pl.DataFrame({"day": [f"01/{m:02}/{y}" for y in (2021, 2022) for m in range(1, 13)], "y": range(24)})
    for call, message in [
        (lambda: Forecaster(target="loaves").fit(table[:9]), "too short.*supply at least 5 more"),
        (lambda: forecaster.predict(60), "too short.*supply at least 22 more"),
        (lambda: forecaster.backtest(last=30), "too short.*supply at least 6 more"),
        (
            lambda: forecaster.predict(table[-2:].with_columns(warmth=pl.Series([9, None]))),
            "'warmth' is missing for 2023-02-10",
        ),
        (lambda: forecaster.predict(table[-2:].drop("warmth")), "'warmth' is missing for 2023-02-09; supply it"),
        (lambda: forecaster.predict(table[5:7]), "not after the history"),
        (lambda: forecaster.predict(table[-1:].with_columns(day=date(2033, 1, 1))), "so far ahead"),
        (lambda: forecaster.predict(0), "1 or more"),
        (lambda: forecaster.predict(coverage=90), "such as 0.9"),
        (lambda: Forecaster().predict(), "call fit"),
        (lambda: Forecaster().fit(table), "--target"),
        (lambda: Forecaster(target="advert").fit(table), "'Radio' in column 'advert'"),
        (lambda: Forecaster().fit(table["loaves", "warmth"]), "no column holds dates"),
        (lambda: Forecaster().fit(monthly), "day or the month first.*--day-first"),
    ]:
        with pytest.raises(NearkinError, match=message):
            call()
    assert Forecaster(day_first=True).fit(monthly).predict()["date"][0] == date(2023, 1, 1)


def test_a_saved_forecaster_gives_the_same_answers(shop, tmp_path):
    table = shop(60)
    history = pd.DataFrame(table[:-2].select("day", "loaves", "advert").to_dict(as_series=False))
    forecaster = Forecaster(target="loaves", country="DE-SH").fit(history, table["day", "warmth"])
    forecaster.save(tmp_path / "sales.nk")
    pd.testing.assert_frame_equal(
        nearkin.load(tmp_path / "sales.nk").predict(2), forecaster.predict(2), check_exact=True
    )


def test_a_frame_s_text_is_read_as_a_file_s_is():
    days, sales = np.datetime64("2024-01-01") + np.arange(30), 1000 + 100 * (np.arange(30) % 7)
    spelt = [f"${value}" for value in sales[:-1]]
    found = Forecaster("day", "sales").fit({"day": days, "sales": [*spelt, "NA"]}).predict()
    assert found.equals(Forecaster("day", "sales").fit({"day": days[:-1], "sales": sales[:-1]}).predict(1))


def test_an_earlier_question_changes_no_later_answer():
    random = np.random.default_rng(0)
    warmth = random.normal(15, 5, 66)
    table = pl.DataFrame({"day": np.datetime64("2024-01-01") + np.arange(66), "warmth": warmth})
    history = table[:60].with_columns(sales=100 + warmth[:60] + random.normal(0, 4, 60))
    asked = Forecaster("day", "sales").fit(history)
    for steps in (3, 6, table[60:], 6):
        assert asked.predict(steps).equals(Forecaster("day", "sales").fit(history).predict(steps))
