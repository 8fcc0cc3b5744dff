import io
import json
from pathlib import Path

import polars as pl
import pytest


@pytest.fixture
def files(cli, shop):
    table = shop(100)
    table[:-2].write_csv("sales.csv")
    table[-2:].drop("loaves").write_csv("coming.csv")
    both = (
        shop(60, seed).select("day", "loaves", product=pl.lit(name)) for seed, name in enumerate(("$rye$", "wheat"))
    )
    pl.concat(both).write_csv("products.csv")


def test_forecast_says_how_many_to_bake_and_why(cli, files, caplog):
    caplog.set_level("INFO", "nearkin")
    costs = ("--future", "coming.csv", "--unsold-cost", 1, "--missed-cost", 3)
    result = cli("forecast", "sales.csv", "--target", "loaves", *costs, "--save", "sales.nk")
    table = pl.read_csv(io.StringIO(result.out))
    assert table.columns == ["date", "prediction", "low", "high", "quantity", "similar_days"]
    assert table["date"].to_list() == ["2023-04-10", "2023-04-11"]
    assert (table["quantity"] > table["prediction"]).all()
    assert "every day; a season of 7" in result.err
    assert cli("forecast", "sales.nk", *costs).out == result.out
    days = json.loads(cli("forecast", "sales.nk", "--future", "coming.csv", "--explain", "--json").out)
    assert table["similar_days"][0].startswith(days[0]["similar_date"])


def test_backtest_prints_a_verdict_for_each_series_and_for_all(cli, files):
    result = cli("backtest", "products.csv", "--by", "product", "-o", "rows.csv")
    assert "same season (7)" in result.out
    assert "$rye$" in result.out
    assert result.out.splitlines()[-1].startswith("Verdict: ")
    summary = json.loads(cli("backtest", "products.csv", "--by", "product", "--json").out)
    assert summary["rows"] == len(pl.read_csv("rows.csv")) == sum(series["rows"] for series in summary["series"])


@pytest.mark.parametrize(
    ("command", "flags"),
    [("forecast", []), ("backtest", []), ("forecast", ["--direction"]), ("backtest", ["--direction"])],
)
def test_charts_keep_names_as_text(cli, files, command, flags):
    assert cli(command, "products.csv", "--by", "product", "--chart", "chart.svg", *flags).status == 0
    assert "product $rye$" in Path("chart.svg").read_text()


def test_mistakes_are_one_line(cli, files):
    assert "--by product" in cli("forecast", "products.csv").complaint
    missing = cli("forecast", "sales.csv", "--target", "loaves", "--with", "coming.csv", "--steps", 3)
    assert "'warmth' is missing for 2023-04-12" in missing.complaint
