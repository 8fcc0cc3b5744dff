import io
import math
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.naive_bayes import CategoricalNB
from sklearn.utils.estimator_checks import parametrize_with_checks

import nearkin
from nearkin import NaiveBayes, NearkinError
from nearkin.features.columns import Columns
from nearkin.learn.bayes_tally import Tally

FRUIT = """size,colour,fruit
big,red,grapefruit
big,red,grapefruit
big,orange,grapefruit
small,orange,orange
small,orange,orange
big,orange,orange
small,red,orange
"""


def mixed(count, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=count)

    def mostly(share):
        return np.where(rng.random(count) < share, labels, 1 - labels)

    frame = pl.DataFrame(
        {
            "id": [f"r{number}" for number in range(count)],
            "number": pl.Series(np.where(rng.random(count) < 0.1, np.nan, rng.normal(labels)), nan_to_null=True),
            "category": np.array(["a", "b"])[mostly(0.7)],
            "flag": mostly(0.6) == 1,
            "day": [date(2020, 1, 1) + timedelta(int(days)) for days in rng.normal(100 * labels, 200)],
            "note": [f"{['poor', 'fine'][side]} item number {rng.integers(50)}" for side in mostly(0.7)],
            "noise": rng.random(count),
        }
    )
    return frame, np.array(["no", "yes"])[labels]


@parametrize_with_checks([NaiveBayes()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_big_red_fruit():
    fruit = pl.read_csv(io.StringIO(FRUIT))
    grapefruit, orange = 3 / 7 * 4 / 5 * 3 / 5, 4 / 7 * 2 / 6 * 2 / 6
    model = NaiveBayes(plain=True).fit(fruit.drop("fruit"), fruit["fruit"])
    asked = {"colour": "red", "size": "big"}
    assert model.predict_proba(asked)[0, 0] == pytest.approx(grapefruit / (grapefruit + orange))
    assert model.explain(asked)["likelihood"].to_list() == pytest.approx([3 / 7, 4 / 5, 3 / 5])
    assert model.predict_proba({"colour": "blue", "size": None})[0] == pytest.approx([3 / 7, 4 / 7])
    assert NaiveBayes().fit(fruit.drop("fruit"), fruit["fruit"]).predict(asked) == ["grapefruit"]


def test_plain_is_scikit_learns_categorical_method():
    rng = np.random.default_rng(0)
    rows, labels, weights = rng.integers(4, size=(200, 3)), rng.integers(3, size=200), rng.random(200)
    expected = CategoricalNB().fit(rows, labels, weights).predict_proba(rows)
    np.testing.assert_allclose(NaiveBayes(plain=True).fit(rows, labels, weights).predict_proba(rows), expected)


def test_numbers_on_a_few_rows():
    model = NaiveBayes().fit([[1, 1], [2, 1], [2, 2], [4, 5], [5, 4], [5, 5]], ["orange"] * 3 + ["grapefruit"] * 3)
    assert model.predict([[4.5, 4], [1.5, 0], [99, 99]]).tolist() == ["grapefruit", "orange", "grapefruit"]


@pytest.mark.parametrize("place", range(6))
def test_leaving_out_is_counting_again_without_the_row(place):
    frame, labels = mixed(60)
    labels, weights = (labels == "yes").astype(int), np.ones(60)
    columns, cells = Columns.fit(frame, weights)
    tally = Tally.of(columns.used[place], cells, place, labels, weights, 2, False)
    totals, own, first = np.bincount(labels) * 1.0, np.eye(2)[labels[0]], cells.take([0])
    found = tally.find(first, place)
    counts = tally.counts.copy()
    counts[found.levels] -= own * (1 - 1e-12)  # the level stays known
    smoothing = tally.smoothing * (totals - own).mean() / totals.mean()
    without = Tally(tally.edges, tally.vocabulary, counts, smoothing, tally.blur)
    table, lines = without.cases(found, without.logs(totals - own))
    np.testing.assert_allclose(tally.left_out(found, labels[:1], np.ones(1), totals), table[lines, labels[0]])


def test_partial_fit_counts_on_and_takes_new_classes():
    rng = np.random.default_rng(0)
    rows, labels = rng.integers(4, size=(200, 3)), np.r_[rng.choice([0, 2], 100), rng.integers(3, size=100)]
    grown = NaiveBayes(plain=True).partial_fit(rows[:100], labels[:100]).partial_fit(rows[100:], labels[100:])
    np.testing.assert_allclose(grown.predict_proba(rows), CategoricalNB().fit(rows, labels).predict_proba(rows))
    (frame, labels), (test, truth) = mixed(2000), mixed(2000, seed=1)
    tuned = NaiveBayes().partial_fit(frame[:100], labels[:100], classes=["maybe", "no", "yes"])
    assert tuned.score(test, truth) + 0.01 < tuned.partial_fit(frame[100:], labels[100:]).score(test, truth)
    assert not tuned.predict_proba(test)[:, 0].any()


def test_every_kind_of_column_counts_and_copies_do_not():
    (frame, labels), (test, truth) = mixed(2000), mixed(2000, seed=1)
    model = NaiveBayes().fit(frame, labels)
    importances = dict(zip(frame.columns, model.feature_importances_, strict=True))
    assert importances.pop("id") == 0
    assert min(importances, key=importances.get) == "noise"
    assert model.score(test, truth) > 0.77
    copies = {f"copy{number}": pl.col("category") for number in range(5)}
    copied = NaiveBayes().fit(frame.with_columns(**copies), labels).predict_proba(test.with_columns(**copies))
    np.testing.assert_allclose(copied, model.predict_proba(test), atol=0.02)
    assert copied.max(axis=1).mean() == pytest.approx(model.score(test, truth), abs=0.03)


def test_the_order_of_rows_and_columns_does_not_matter():
    frame, labels = mixed(300)
    expected = NaiveBayes().fit(frame, labels).predict_proba(frame)
    turned = NaiveBayes().fit(frame.reverse(), labels[::-1]).predict_proba(frame[frame.columns[::-1]].to_pandas())
    np.testing.assert_allclose(turned, expected, atol=1e-9)


def test_explanations_add_up_and_models_reload(tmp_path):
    frame, labels = mixed(300)
    model = NaiveBayes(class_weight="balanced").fit(frame, labels)
    model.save(tmp_path / "model.nk")
    loaded = nearkin.load(tmp_path / "model.nk")
    assert (type(loaded), loaded.get_params()) == (NaiveBayes, model.get_params())
    assert loaded.predict_proba(frame).tolist() == model.predict_proba(frame).tolist()
    lines = loaded.explain(frame[:20].to_pandas())
    assert isinstance(lines, pd.DataFrame)
    odds = [math.log(max(pair) / min(pair)) for pair in model.predict_proba(frame[:20])]
    assert lines.groupby("row")["evidence"].sum().tolist() == pytest.approx(odds)
    assert lines.groupby("row")["prediction"].first().tolist() == model.predict(frame[:20]).tolist()


def test_the_command(cli):
    Path("fruit.csv").write_text(FRUIT)
    Path("new.csv").write_text("colour,size\nred,big\n")
    assert "naive Bayes" in cli("fit", "fruit.csv", "--method", "bayes", "-o", "fruit.nk").err
    assert cli("predict", "fruit.nk", "new.csv").out.splitlines()[1].startswith("red,big,grapefruit")
    assert "size,big" in cli("explain", "fruit.nk", "new.csv").out
    assert cli("evaluate", "fruit.nk", "fruit.csv").status == 0
    assert cli("evaluate", "fruit.csv", "--method", "bayes", "--folds", 2).status == 0
    assert "no k" in cli("fit", "fruit.csv", "--method", "bayes", "-k", 3, "-o", "fruit.nk").complaint
    Path("price.csv").write_text("size,price\n1,1.5\n2,2.5\n3,3.25\n")
    assert "predicts labels" in cli("fit", "price.csv", "--method", "bayes", "-o", "price.nk").complaint


def test_pictures_are_refused():
    with pytest.raises(NearkinError, match="reads a table"):
        NaiveBayes().fit(np.zeros((4, 8, 8)), [0, 1, 0, 1])
