import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.cli import search
from nearkin.files import datasets, streams
from nearkin.files.tables import read_table

FRUIT = "size,red_ness,fruit\n2,2,orange\n2,1,orange\n4,5,grapefruit\n5,4,grapefruit\n"


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.fixture
def predict(cli):
    def call(text, *arguments, training=FRUIT, target=()):
        Path("train.csv").write_text(training)
        Path("new.csv").write_text(text)
        assert cli("fit", "train.csv", *target, "--plain", "-k", 1, "-o", "m.nk").status == 0
        return cli("predict", "m.nk", "new.csv", *arguments)

    return call


def test_cells_come_back_unchanged(predict):
    text = 'id,size,red_ness,note,when\n007,2.50,1e0,NA,1/2/24\n010,5, 4,"=a, ""b""",\n'
    out = rows_of(predict(text).out)
    assert [row[:-1] for row in out] == rows_of(text)
    assert [row[-1] for row in out] == ["prediction", "orange", "grapefruit"]
    predict(text, "-o", "out.csv")
    assert rows_of(Path("out.csv").read_text()) == out


def test_na_is_a_place_if_it_was_in_training(cli):
    Path("train.csv").write_text("country,region\n" + "NA,EMEA\nUS,NA\n,APAC\n" * 2)
    Path("new.csv").write_text("country,region\nNA,EMEA\n")
    Path("truth.csv").write_text("country,region\nUS,NA\n")
    assert cli("fit", "train.csv", "-k", 1, "-o", "m.nk").status == 0
    assert json.loads(cli("predict", "m.nk", "new.csv", "--json").out) == [
        {"country": "NA", "region": "EMEA", "prediction": "EMEA"}
    ]
    assert json.loads(cli("evaluate", "m.nk", "truth.csv", "--json").out)["error_rate"] == 0


@pytest.mark.parametrize(
    "text",
    [
        "Red Ness , SIZE\n1,2\n4,5\n",
        "2,1\n5,4\n",
        "2,1,lemon\n5,4,lemon\n",
        "lemon,2,1\nlemon,5,4\n",
        "size;red_ness;remark\n02;1,1;3\n05;4,2;about 4\n",
        '{"red_ness": 1, "size": "2"}\n{"size": 5, "red_ness": 4}\n',
    ],
)
def test_columns_as_people_vary_them(predict, text):
    assert [row["prediction"] for row in json.loads(predict(text, "--json").out)] == ["orange", "grapefruit"]


@pytest.mark.parametrize("code", ["12", "012", "12.0", "a1", "Ａ1", "A1."])
def test_a_column_is_read_as_the_model_knows_it(predict, code):
    training = "code,size,fruit\n007,1,plum\n12,1,fig\nA1,1,fig\nB2,1,apple\nC3,1,apple\n"
    assert rows_of(predict(f"code,size\n{code},01\n", training=training).out)[1] == [code, "01", "fig"]


def test_a_model_from_an_array_with_a_constant_column(cli):
    nearkin.Classifier(k=1).fit([[5, 0], [5, 1], [5, 9]], ["a", "a", "b"]).save("m.nk")
    Path("new.csv").write_text("5,8\n")
    assert rows_of(cli("predict", "m.nk", "new.csv").out)[1] == ["5", "8", "b"]


@pytest.mark.parametrize("text", ["9,1\n", "a,9,1\n", "x,y\n9,1\n"])
def test_a_model_from_a_file_with_no_header(predict, text):
    outcome = predict(text, training="a,1,9\nb,9,1\na,1,8\n", target=("--target", 1))
    assert rows_of(outcome.out)[1][-1] == "b"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("size,colour\n1,2\n", "no column 'red_ness'"),
        ("1,2,3,4\n", "has 4 where the model has 2"),
        ("1,2,3\n", "which of its 3 columns is the target"),
        ("size,red_ness\n1,2\n1,big\n", "row 1 holds 'big' in column 'red_ness'"),
        ("size,red_ness\n", "no rows"),
        ("size,red_ness,prediction\n1,2,3\n", "'prediction' already"),
        ("Size,SIZE,red_ness\n1,2,3\n", "both 'Size' and 'SIZE'"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(predict, text, cause):
    complaint = predict(text, "-o", "out.csv").complaint
    assert "new.csv" in complaint and cause in complaint
    assert sorted(path.name for path in Path().iterdir()) == ["m.nk", "new.csv", "train.csv"]


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet", "out.jsonl"])
def test_formats_with_types_get_numbers_and_keep_ids(predict, name):
    predict("id,size,red_ness\n007,2.5,1\n8,5,4\n", "-o", name)
    assert read_table(name).rows() == [("007", 2.5, 1, "orange"), ("8", 5, 4, "grapefruit")]


def test_the_output_may_replace_the_input(predict):
    predict("size,red_ness\n2,1\n", "-o", "new.csv")
    assert Path("new.csv").read_text() == "size,red_ness,prediction\n2,1,orange\n"


@pytest.fixture
def points(cli, monkeypatch):
    """The same points in three formats, each of which now takes many batches."""
    matrix = np.random.default_rng(0).integers(0, 4, (120, 2)).astype(float)
    np.save("p.npy", matrix)
    pl.DataFrame(matrix).write_csv("p.csv")
    pl.DataFrame(matrix).write_parquet("p.parquet")
    monkeypatch.setattr(streams, "BLOCK_BYTES", 300)
    monkeypatch.setattr("nearkin.files.parquet._CELLS_IN_A_BATCH", 700)
    monkeypatch.setattr(datasets, "_VALUES_IN_A_BATCH", 700)
    monkeypatch.setattr(search, "_ANSWERS_AT_ONCE", 100)
    return matrix


@pytest.mark.parametrize("name", ["p.npy", "p.csv", "p.parquet"])
def test_streamed_answers_are_the_whole_ones(cli, points, name):
    assert len(list(datasets.dataset_batches(Path(name)))) > 2
    model = nearkin.Regressor(k=3, plain=True).fit(points[:50], np.arange(50.0))
    model.save("m.nk")
    cli("predict", "m.nk", name, "-o", "out.parquet")
    assert pl.read_parquet("out.parquet")["prediction"].to_list() == model.predict(points).tolist()
    for arguments, queries in (([name], points), ([], None)):
        table = pl.read_csv(cli("search", "p.npy", *arguments, "-k", 4).out.encode())
        distances, ids = nearkin.Index(points).search(queries, 4)
        assert table["query"].to_list() == np.arange(120).repeat(4).tolist()
        assert (table["id"].to_list(), table["distance"].to_list()) == (
            ids.ravel().tolist(),
            distances.ravel().tolist(),
        )


def test_a_search_names_the_rows_of_a_table_that_starts_with_text(cli):
    Path("words.txt").write_text('king 1.0 2.0\n" 5.0 5.0\nqueen 1.5 2.0\n')
    Path("new.txt").write_text("quote 5.5 5.0\n")
    assert rows_of(cli("search", "words.txt", "-k", 1).out)[1] == ["0", "1", "2", "0.5", "king", "queen"]
    assert rows_of(cli("search", "words.txt", "new.txt", "-k", 1).out)[1] == ["0", "1", "1", "0.5", "quote", '"']
    pl.DataFrame({"embedding": [[1.5, 2.5]]}).write_parquet("new.parquet")
    assert rows_of(cli("search", "words.txt", "new.parquet", "-k", 1).out)[1] == ["0", "1", "2", "0.5", "queen"]


def test_a_fault_in_a_late_batch_gives_its_row_in_the_file(cli, points):
    nearkin.Regressor(plain=True).fit(points, np.arange(120.0)).save("m.nk")
    with Path("p.csv").open("a") as file:
        file.write("1,oops\n")
    assert "row 120 holds 'oops'" in cli("predict", "m.nk", "p.csv", "-o", "out.csv").complaint
    assert not Path("out.csv").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("number", "name"), [(signal.SIGINT, "out.csv"), (signal.SIGTERM, "out.parquet")])
def test_a_stopped_run_leaves_the_old_file_and_nothing_else(predict, number, name):
    predict("2,1\n")
    Path("out").mkdir()
    Path("out", name).write_text("old")
    program = "import nearkin.cli, nearkin.files.streams as streams; streams.BLOCK_BYTES = 100; nearkin.cli.main()"
    command = [sys.executable, "-c", program, "predict", "m.nk", "-", "-o", f"out/{name}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while len(list(Path("out").iterdir())) == 1 and process.poll() is None:
            process.stdin.write(b"2,1\n" * 25)
            process.stdin.flush()
            time.sleep(0.05)
        process.send_signal(number)
        said = process.communicate()[1]
    assert process.returncode == 128 + number
    assert said.strip() == (b"nearkin: stopped" if number == signal.SIGINT else b"")
    assert [path.read_text() for path in Path("out").iterdir()] == ["old"]


def test_a_small_prediction_imports_nothing_heavy(predict):
    predict("size,red_ness\n2,1\n")
    program = "import sys, nearkin.cli; nearkin.cli.run(['predict', 'm.nk', 'new.csv']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "2,1,orange" in loaded
    assert not {"sklearn", "numba", "pandas", "scipy", "matplotlib"} & set(loaded)
