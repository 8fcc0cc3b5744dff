import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from nearkin.learn.diagnosis import errors_by_k
from nearkin.learn.fitting import fit_model
from nearkin.learn.model import Settings
from nearkin.learn.validation import Evaluation, Trial, cross_validate


@pytest.fixture
def evaluate(cli):
    def call(training, text, *arguments):
        Path("train.csv").write_text(training)
        Path("test.csv").write_text(text)
        assert cli("fit", "train.csv", "--plain", "-k", 1, "-o", "m.nk").status == 0
        return cli("evaluate", "m.nk", "test.csv", *arguments)

    return call


PETS = "x,pet\n0,cat\n1,cat\n9,dog\n"


def test_error_rate_beside_the_commonest_label(evaluate):
    test = "PET,x\ncat,0\ndog,2\ndog,8\ndog,9\nfox,9\n"
    outcome = evaluate(PETS, test, "--json", "--each")
    result = json.loads(outcome.out)
    assert (result["error_rate"], result["baseline"]) == (0.4, {"prediction": "dog", "error_rate": 0.4})
    assert (result["labels"], result["confusion"]) == (["cat", "dog", "fox"], [[1, 0, 0], [1, 2, 0], [0, 1, 0]])
    assert result["each"][1] == {"row": 1, "truth": "dog", "prediction": "cat", "correct": False}
    assert "'fox'" in outcome.err
    assert "no better than the baseline" in evaluate(PETS, test).out


def test_rows_with_no_truth_are_left_out_and_the_rest_keep_their_numbers(evaluate):
    outcome = evaluate(PETS, "x,pet\n0,\n9,dog\n", "--json", "--each")
    assert [row["row"] for row in json.loads(outcome.out)["each"]] == [1]
    assert "Left out 1 of 2" in outcome.err


def test_rmse_beside_the_mean(evaluate):
    result = json.loads(evaluate("x,y\n0,1.5\n9,7.5\n", "x,y\n1,4.5\n8,11.5\n", "--json").out)
    assert (result["rmse"], result["mae"]) == (12.5**0.5, 3.5)
    assert result["baseline"] == {"prediction": 8, "rmse": 3.5, "mae": 3.5}


@pytest.mark.parametrize(
    ("training", "test"),
    [
        ("0, <=50K\n1, <=50K\n9, >50K\n", "|1x3 junk\n0, <=50K.\n8, >50K.\n"),
        (PETS, "x,pet\n0,CAT\n9, Dog\n"),
        (PETS, "0,cat\n9,dog\n"),
        ("x,code\n0,007\n9,12\n", "x,code\n8,12\n9,12\n"),
        ("x,n\n0,1\n9,2\n", "x,n\n0,1.0\n9,2.0\n"),
        ("x,ok\n0,TRUE\n9,FALSE\n", "x,ok\n0,true\n9,false\n"),
    ],
)
def test_labels_as_another_file_spells_them(evaluate, training, test):
    result = json.loads(evaluate(training, test, "--json").out)
    assert (result["rows"], result["mistakes"]) == (2, 0)


@pytest.mark.parametrize("labels", ["cat\ndog\n", "pet\ncat\ndog\n", "row,pet\n0,cat\n1,dog\n"])
def test_a_file_of_labels(evaluate, labels):
    Path("labels.txt").write_text(labels)
    assert json.loads(evaluate(PETS, "x\n0\n9\n", "--labels", "labels.txt", "--json").out)["mistakes"] == 0


@pytest.mark.parametrize(
    ("test", "arguments", "cause"),
    [
        ("x,pet\n0,1\n9,2\n", [], "such as '1', match none of the model's, such as 'cat'"),
        ("x,animal\n0,cat\n", [], "no column 'pet' of true values"),
        ("x,pet\n0,\n1,\n", [], "'pet' is empty"),
        (PETS, ["-k", 3], "-k is for cross-validation"),
        (PETS, ["--grid", "g.png"], "pictures"),
    ],
)
def test_a_refusal_names_the_cause(evaluate, test, arguments, cause):
    assert cause in evaluate(PETS, test, *arguments).complaint


def test_cross_validation_predicts_each_row_from_the_others(cli):
    Path("line.csv").write_text("y,x\n0.5,0\n1.5,1\n3.5,3\n7.5,7\n")
    result = json.loads(
        cli("evaluate", "line.csv", "--target", "Y", "--folds", 4, "--plain", "-k", 1, "--json", "--each").out
    )
    assert [row["prediction"] for row in result["each"]] == [1.5, 0.5, 1.5, 3.5]
    assert sorted(result["folds"]) == [1, 1, 2, 4]
    assert "at least 5 rows" in cli("evaluate", "line.csv").err


def test_folds_share_out_each_class_and_keep_copies_together():
    rows = pl.DataFrame(np.tile(np.random.default_rng(0).random((100, 2)), (2, 1)))
    labels = pl.Series((["a"] * 80 + ["b"] * 20) * 2)
    trials = cross_validate(rows, labels, "classification", Settings(k=1, plain=True), 5)
    assert sorted(np.concatenate([trial.tested for trial in trials])) == list(range(200))
    for trial in trials:
        assert (labels[trial.tested] == "b").sum() == 8
        assert not set(trial.tested % 100) & set(trial.trained % 100)


def sections(path):
    return re.findall("<h2>(.*?)</h2>", Path(path).read_text("utf-8"))


def test_the_report_of_a_classifier_stands_alone_and_keeps_text_as_text(cli):
    x = np.random.default_rng(0).random(60)
    labels = np.where(x > 0.5, "<script>$a^$", '"><img src=x>')
    pl.DataFrame({"<b>x": x, "noise": x[::-1], "<i>y": labels}).write_csv("train.csv")
    pl.DataFrame({"<b>x": [0.1, 0.95, 0.9], "noise": 0.5, "<i>y": labels[x.argmin()]}).write_csv("test.csv")
    cli("fit", "train.csv", "-o", "m.nk")
    assert cli("evaluate", "m.nk", "test.csv", "--report", "r.html").status == 0
    page = Path("r.html").read_text("utf-8")
    expected = ["Error against k", "Confusion matrix", "Feature weights", "Map of the examples", "Worst mistakes"]
    assert sections("r.html") == expected
    assert "66.67%" in page and "&lt;b&gt;x" in page and "training row" in page
    assert sorted(re.findall(r"<h3>row (\d)", page)) == ["1", "2"]
    assert not re.search(r"<script|<i>|<b>x|<img src=(?!\"data:)|href=|url\(", page)


def test_the_report_of_a_cross_validation_names_rows_as_the_file_does(cli):
    Path("line.csv").write_text("x,y\n0,0.5\n1,\n2,1.5\n5,3.5\n9,70.5\n")
    assert cli("evaluate", "line.csv", "--folds", 4, "--plain", "-k", 1, "--report", "r.html").status == 0
    assert "Residuals" in sections("r.html")
    assert (
        re.search(r"<h3>row 4 is 70.5, predicted as 3.5</h3>.*?<td>row (\d)", Path("r.html").read_text("utf-8"))[1]
        == "3"
    )


def test_the_report_shows_mistaken_pictures(cli):
    np.save("pictures.npy", np.random.default_rng(0).integers(0, 255, (6, 8, 8), np.uint8))
    np.save("labels.npy", np.arange(6) % 2)
    np.save("wrong.npy", np.array([1, 1, 0, 1, 0, 1]))
    cli("fit", "pictures.npy", "--labels", "labels.npy", "--plain", "-k", 1, "-o", "m.nk")
    assert cli("evaluate", "m.nk", "pictures.npy", "--labels", "wrong.npy", "--report", "r.html").status == 0
    assert Path("r.html").read_text("utf-8").count("data:image/png") == 2


def test_the_curve_at_the_k_in_use_is_the_models_error():
    rows = np.random.default_rng(0).random((80, 2))
    targets = np.sin(6 * rows[:, 0]) + rows[:, 1]
    model = fit_model(rows[:50], targets[:50], "regression", Settings())
    evaluation = Evaluation.of([Trial(model, np.arange(30), model.predict(rows[50:]))], rows[50:], targets[50:], [])
    curves = errors_by_k(evaluation)
    assert curves.errors["the model's vote"][curves.ks.index(model.k)] == pytest.approx(evaluation.scores()["rmse"])
    assert curves.errors["equal votes"][0] == pytest.approx(curves.errors["the model's vote"][0])
