import io
import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest


@pytest.fixture
def recommend(cli, ratings, titles):
    ratings.write_csv("ratings.csv")
    titles.write_csv("movies.csv")
    assert cli("recommend", "fit", "ratings.csv", "--titles", "movies.csv", "-o", "films").status == 0
    return lambda *arguments: cli("recommend", *arguments)


def table(outcome):
    assert outcome.status == 0, outcome.err
    return pl.read_csv(io.StringIO(outcome.out))


def test_the_commands_print_what_the_library_returns(recommend, films):
    Path("allowed.txt").write_text("Heat\n105\n")
    for arguments, expected in [
        (("top", "films", 10, 11, "-n", 3), films.recommend([10, 11], 3, reasons=True)),
        (("top", "films", "--all"), films.recommend(reasons=True)),
        (("top", "films", "--allow", "allowed.txt"), films.recommend_for(allow=[101, 105])),
        (
            ("top", "films", "--rated", "Heat=5", "--taste", "comedy=4"),
            films.recommend_for({101: 5}, tastes={"Comedy": 4}),
        ),
        (("similar", "films", "Heat"), films.similar_items(101)),
        (("similar", "films", "--user", 10), films.similar_users(10)),
        (("ask", "films"), films.ask()),
        (("search", "films", "toy"), films.search("toy")),
    ]:
        assert table(recommend(*arguments)).equals(expected)
    assert table(recommend("rate", "films", 10, "Heat"))["prediction"][0] == films.predict(10, 101)[0]
    pairs = table(recommend("rate", "films", "ratings.csv"))
    assert pairs["prediction"].to_list() == films.predict(pairs["user"], pairs["item"]).tolist()
    terms = table(recommend("explain", "films", 10, "Heat", "--of", "rating"))
    assert terms["term"].sum() == pytest.approx(films.predict(10, 101)[0])


def test_added_ratings_are_saved(recommend):
    Path("more.csv").write_text("user,title,rating\nann,Heat,5\n")
    assert recommend("add", "films", "more.csv").status == 0
    assert table(recommend("top", "films", "ann"))["reason"][0] == "you gave 5 to Heat (1995)"


def test_evaluate_gives_the_baseline_too(recommend):
    scores = json.loads(recommend("evaluate", "ratings.csv", "--json").out)
    assert scores["rmse"] < scores["popular"]["rmse"]
    assert table(recommend("evaluate", "ratings.csv", "--plain", "-k", 9))["method"].to_list() == ["nearkin", "popular"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("top", "films", "nobody"), "no user 'nobody'"),
        (("top", "films", "--rated", "Heat=good"), "'Heat=good'"),
        (("top", "films", 10, "--all"), "only one"),
        (("rate", "films", 10, "Heat", "Jaws"), "no item 'Jaws'"),
        (("rate", "films", 10), "no file 10"),
        (("top", "ratings.csv"), "not a nearkin model"),
    ],
)
def test_a_mistake_is_one_line(recommend, arguments, message):
    assert message in recommend(*arguments).complaint


def test_one_list_loads_no_heavy_library(recommend):
    code = "import sys, nearkin.cli as c; c.run(['recommend', 'top', 'films', '10']); print(sorted(sys.modules))"
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "you gave" in out
    assert not any(f"'{name}'" in out for name in ("numba", "scipy", "sklearn", "pandas"))
