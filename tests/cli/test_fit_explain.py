import json
import sys

import numpy as np
import polars as pl
import pytest

from nearkin.learn.targets import guess_task


@pytest.fixture
def fitted(cli):
    rng = np.random.default_rng(0)
    area, district = rng.uniform(40, 200, 200), rng.choice(["north", "south"], 200)
    price = [None, *(area * (1 + (district == "north")) + rng.normal(size=200))[1:]]
    columns = {"code": [f"{n:03}" for n in range(200)], "area": area, "district": district, "price": price}
    pl.DataFrame(columns | {"dice": rng.random(200)}).write_csv("houses.csv")
    return cli("fit", "houses.csv", "--target", "price", "-o", "houses.nk")


def test_fit_says_what_it_did_and_found(fitted):
    for phrase in ("regression", "code (id-like)", "Left out 1 of 200", "Expected RMSE", "Useless, or nearly: dice"):
        assert phrase in fitted.err


def test_explain_adds_up_to_predict_and_numbers_rows_as_the_file_does(cli, fitted):
    lines = json.loads(cli("explain", "houses.nk", "houses.csv", "--row", 7, "--json").out)
    prediction = json.loads(cli("predict", "houses.nk", "houses.csv", "--json").out)[7]["prediction"]
    assert sum(line["contribution"] for line in lines) == pytest.approx(prediction)
    assert (lines[0]["row"], lines[0]["neighbour"], lines[0]["code"]) == (7, 7, "007")
    assert "0 to 199" in cli("explain", "houses.nk", "houses.csv", "--row", 200).complaint


def test_a_terminal_gets_the_loudest_neighbours(cli, fitted, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    lines = cli("explain", "houses.nk", "houses.csv", "--row", 7, "--top", 3).out.splitlines()
    assert "Row 7: price is" in lines[0]
    assert "more" in lines[6]


@pytest.mark.parametrize(
    ("targets", "task"),
    [
        (["a", "b"], "classification"),
        (np.arange(100) % 10, "classification"),
        (np.repeat([3, 4, 5, 6, 7, 8], [2, 15, 70, 60, 20, 3]), "regression"),
        ([300, 225, 75, 200, 150, 50], "regression"),
    ],
)
def test_the_task_is_told_from_the_target(targets, task):
    assert guess_task(targets) == task
