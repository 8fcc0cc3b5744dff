"""Fit, predict, evaluate and search, through the command."""

import json
from pathlib import Path

import numpy as np
import pytest

from nearkin import Index

BAKERY = "weather,weekend,event,loaves\n5,1,0,300\n3,1,1,225\n1,1,0,75\n4,0,1,200\n4,0,0,150\n2,0,0,50\n"


@pytest.fixture
def bakery(cli):
    Path("bakery.csv").write_text(BAKERY)
    assert cli("fit", "bakery.csv", "--target", "loaves", "-k", 4, "--plain", "-o", "bakery.nk").status == 0


def test_the_textbook_bakery(cli, bakery):
    Path("today.csv").write_text("event,weather,weekend\n0,4,1\n")
    assert cli("predict", "bakery.nk", "today.csv").out == "event,weather,weekend,prediction\n0,4,1,218.75\n"


def test_the_demo_gives_the_textbook_numbers(cli):
    out = cli("demo").out
    assert [text for text in ("Error rate", "is: orange", "4.2 stars", "218.75 loaves") if text not in out] == []


def test_search_with_and_without_queries(cli):
    np.save("points.npy", [[0, 0], [3, 4], [0, 1]])
    Path("queries.csv").write_text("3,3\n")
    assert cli("search", "points.npy", "queries.csv", "-k", 1).out == "query,rank,id,distance\n0,1,1,1.0\n"
    assert [row["id"] for row in json.loads(cli("search", "points.npy", "-k", 1, "--json").out)] == [2, 2, 0]


@pytest.mark.parametrize("metric", ["mahalanobis", "haversine"])
def test_each_point_s_neighbours_under_a_metric_that_moves_the_points(cli, metric):
    np.save("points.npy", points := np.random.default_rng(0).random((40, 2)) * [1, 0.1])
    rows = json.loads(cli("search", "points.npy", "-k", 1, "--metric", metric, "--json").out)
    assert [row["id"] for row in rows] == Index(points, metric).search(points, 2)[1][:, 1].tolist()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("fit absent.csv -o m.nk", ["absent.csv", "No such file"]),
        ("fit empty.csv -o m.nk", ["empty.csv", "empty"]),
        ("fit bakery.csv --target price -o m.nk", ["price", "loaves"]),
        ("fit bakery.csv -k 7 --plain --task regression -o m.nk", ["7", "6"]),
        ("fit bakery.csv --plain --task regression -o absent/m.nk", ["absent/m.nk"]),
        ("fit bakery.csv", ["-o"]),
        ("predict bakery.csv bakery.csv", ["not a nearkin model"]),
        ("predict bakery.nk narrow.npy", ["2 columns", "3"]),
        ("predict bakery.nk nan.npy", ["nan.npy", "row 2000", "NaN"]),
        ("search nan.npy", ["nan.npy", "row 2000", "NaN"]),
        ("search narrow.npy narrow.npy -k 5", ["5", "4"]),
    ],
)
def test_a_mistake_is_one_line_that_names_its_cause(cli, bakery, arguments, words):
    Path("empty.csv").touch()
    np.save("narrow.npy", np.ones((4, 2)))
    np.save("nan.npy", np.vstack([np.ones((2000, 3)), [[1, np.nan, 1]]]))
    complaint = cli(*arguments.split()).complaint
    assert [word for word in words if word not in complaint] == []


@pytest.mark.parametrize(
    ("train", "test", "k", "mistakes"),
    [
        ("mnist/train-images-idx3-ubyte.gz", "mnist/t10k-images-idx3-ubyte.gz", 1, 309),
        ("digits32/digits.zip", "digits32/digits.zip", 3, 10),
    ],
)
def test_the_known_error_on_real_digits(cli, data, train, test, k, mistakes):
    assert cli("fit", data / train, "--plain", "-k", k, "-o", "digits.nk").status == 0
    assert json.loads(cli("evaluate", "digits.nk", data / test, "--json").out)["mistakes"] == mistakes
