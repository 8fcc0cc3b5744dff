"""Models of unusual shapes are served too: each route answers its own example."""

import datetime

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from made_media import letters

from nearkin import Classifier, Forecaster, Index, NaiveBayes, Recommender, Regressor

RANDOM = np.random.default_rng(0)
WITH_A_CONSTANT, LABELS = np.c_[np.ones(20), RANDOM.random((20, 2))], np.arange(20) % 2
MIXED = pl.DataFrame(
    {
        "id": range(20),
        "note": [f"the note number {n}" for n in range(20)],
        "wait": [datetime.timedelta(seconds=n) for n in range(20)],
        "when": [datetime.datetime(2024, 1, 1, n) for n in range(20)],
        "gaps": [None if n % 2 else n / 3 for n in range(20)],
    }
)
DAYS = np.datetime64("2024-01-01") + np.arange(40)
PLAYS = {"user": list("aabbc"), "item": list("xyyzx"), "plays": [30, 1, 700, 2, 5]}
MODELS = {
    "an array with a column set aside": lambda: Classifier().fit(WITH_A_CONSTANT, LABELS),
    "naive Bayes on that array": lambda: NaiveBayes().fit(WITH_A_CONSTANT, LABELS == 1),
    "every kind of column": lambda: Regressor().fit(MIXED, RANDOM.random(20)),
    "naive Bayes on every kind": lambda: NaiveBayes().fit(MIXED, LABELS),
    "one example": lambda: Regressor(k=1, plain=True).fit([[1.0]], [2.0]),
    "a regression on pixels": lambda: Regressor(features="pixels").fit(letters()[0][:4], [1.0, 2.5, 3, 4]),
    "places": lambda: Index([[0.5, 0.1], [0.2, 0.3]], "haversine"),
    "sparse rows": lambda: Index(scipy.sparse.eye(4, format="csr"), "cosine"),
    "plays": lambda: Recommender(feedback="implicit").fit(PLAYS),
    "the textbook's recommender": lambda: Recommender(plain=True, k=1).fit(
        {"a": {"x": 5, "y": 1}, "b": {"x": 4, "z": 2}}
    ),
    "two series": lambda: Forecaster(by="shop").fit(
        {"day": np.tile(DAYS, 2), "shop": np.repeat(["a", "b"], 40), "sold": RANDOM.random(80)}
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_each_route_answers_its_example(client_of, name):
    client = client_of(MODELS[name]())
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        if "post" in methods:
            response = client.post(path, json=methods["post"]["requestBody"]["content"]["application/json"]["example"])
        else:
            response = client.get(path)
        assert response.status_code == 200, (path, response.text)


def test_an_index_gives_its_rows_names_as_the_command_does(client_of, tmp_path):
    (tmp_path / "words.csv").write_text("word,x,y\ncat,0,1\ndog,0,2\ncar,9,9\n")
    answer = client_of(Index.from_file(tmp_path / "words.csv")).post("/search", json={"queries": [[0, 3]], "k": 2})
    assert answer.json() == {"ids": [[1, 0]], "distances": [[1, 2]], "names": [["dog", "cat"]]}
