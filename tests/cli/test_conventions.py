"""What every job's commands do alike."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from made_media import save_letters, save_tunes

import nearkin


@pytest.fixture
def files(cli):
    Path("fruit.csv").write_text("redness,size\n2,2\n2,1\n4,5\n5,4\n")
    Path("ratings.csv").write_text("user,item,rating\nAnn,1,5\nAnn,2,4\nBob,1,5\nBob,3,5\n")
    days = np.datetime64("2024-01-01") + np.arange(40)
    pl.DataFrame({"day": days, "loaves": 100 + np.arange(40) % 7}).write_csv("sales.csv")
    assert cli("fit", "fruit.csv", "-o", "fruit.nk").status == 0
    assert cli("index", "fruit.csv", "-o", "index.nk").status == 0


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit fruit.csv -k 9 -o m.nk", "k is 9"),
        ("evaluate fruit.csv", "lower --folds"),
        ("forecast sales.csv -o out.foo", "must end in"),
        ("forecast sales.csv --save m.nk -o nowhere/out.csv", "no folder nowhere"),
        ("recommend fit ratings.csv -o .", "is a folder"),
        ("fit fruit.csv -o -", "name a file to write"),
        ("predict fruit.nk fruit.csv --threads", "requires an argument"),
        ("spam check fruit.csv -o nowhere/out.csv", "no folder nowhere"),
        ("fit fruit.nk -o m.nk", "a saved model"),
        ("predict index.nk fruit.csv", "for `nearkin search`"),
        ("recommend top fruit.nk", "for `nearkin predict`"),
        ("train fruit.csv", "choose from demo, fit"),
    ],
)
def test_a_mistake_is_one_line_with_no_note_before_it(cli, files, line, words):
    assert words in cli(*line.split()).complaint
    assert not Path("m.nk").exists()


def test_notes_are_printed_when_the_work_succeeds(cli, files):
    assert "Took the target's whole numbers" in cli("fit", "fruit.csv", "-o", "m.nk").err
    assert "Dates in 'day'" in cli("forecast", "sales.csv").err


@pytest.mark.parametrize(
    "line",
    [
        "fit fruit.csv -o fruit.csv",
        "fit -o link.csv fruit.csv",
        "index fruit.csv -o ./fruit.csv",
        "search fruit.csv -k 1 -o fruit.csv",
        "explain fruit.nk fruit.csv -o fruit.csv",
        "evaluate fruit.nk fruit.csv --report fruit.nk",
        "predict fruit.nk fruit.xlsx -o fruit.xlsx",
        "spam check fruit.xlsx -o fruit.xlsx",
        "recommend fit ratings.csv -o ratings.csv",
        "forecast sales.csv -o sales.csv",
        "forecast sales.csv --save sales.csv",
    ],
)
def test_an_output_never_destroys_an_input(cli, files, line):
    pl.read_csv("fruit.csv").write_excel("fruit.xlsx")
    Path("link.csv").symlink_to("fruit.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "both read and written" in cli(*line.split()).complaint
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("header", ["column_0,column_1", "column_1,column_2", "column_2,column_3"])
@pytest.mark.parametrize("fitted_on", ["file", "array"])
def test_a_named_target_is_found_before_numbered_columns(cli, header, fitted_on):
    Path("t.csv").write_text(f"label,{header}\n0,0,1\n0,1,0\n1,9,0\n1,8,1\n")
    if fitted_on == "file":
        cli("fit", "t.csv", "--target", "label", "--task", "classification", "-k", 1, "-o", "m.nk")
    else:
        nearkin.Classifier(k=1).fit([[0, 1], [1, 0], [9, 0], [8, 1]], [0, 0, 1, 1]).save("m.nk")
    assert json.loads(cli("evaluate", "m.nk", "t.csv", "--json").out)["confusion"] == [[2, 0], [0, 2]]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.jsonl"])
def test_columns_may_be_named_like_patterns(cli, name):
    rows = np.arange(40)
    table = pl.DataFrame({"ab": rows % 7, "^a.*$": np.where(rows % 2, "u", "v"), "*": np.where(rows % 2, "p", "q")})
    {"t.csv": table.write_csv, "t.parquet": table.write_parquet, "t.jsonl": table.write_ndjson}[name](name)
    assert cli("fit", name, "--target", "*", "-o", "m.nk").status == 0
    assert json.loads(cli("evaluate", "m.nk", name, "--json").out)["mistakes"] == 0
    assert cli("explain", "m.nk", name).status == 0
    assert nearkin.load("m.nk").predict(table).tolist() == table["*"].to_list()
    assert nearkin.Classifier().fit(table[:, :2], table["*"]).predict(table).tolist() == table["*"].to_list()


@pytest.mark.parametrize("line", ["search gap.csv -k 1", "index gap.csv -o m.nk", "search index.nk gap.csv -k 1"])
def test_a_gap_is_named_by_its_header(cli, files, line):
    Path("gap.csv").write_text("redness,size\n2,2\n2,\n4,5\n")
    assert "NaN in column 'size'" in cli(*line.split()).complaint


@pytest.mark.parametrize("line", ["--threads 1 index a.npy -o m.nk", "index a.npy --threads=1 -o m.nk"])
def test_threads_are_capped_from_anywhere_in_the_line(tmp_path, line):
    np.save(tmp_path / "a.npy", np.eye(3))
    program = f"""
import nearkin.cli
assert nearkin.cli.run({line.split()}) == 0
import nearkin.search.threads, polars, threadpoolctl
counts = [library["num_threads"] for library in threadpoolctl.threadpool_info()]
print({{nearkin.search.threads.thread_count(), polars.thread_pool_size(), *counts}})
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "{1}\n"


def test_several_pictures_are_taken_as_a_folder_is(cli, files):
    save_letters(Path("letters"))
    save_tunes(Path("tunes"))
    cli("fit", "letters", "--features", "pixels", "-k", 1, "-o", "m.nk")
    paths = ["letters/7/10.png", "letters/2/0.png"]
    assert cli("predict", "m.nk", *paths).out == "file,prediction\nletters/7/10.png,7\nletters/2/0.png,2\n"
    assert [line["prediction"] for line in json.loads(cli("explain", "m.nk", *paths, "--json").out)] == ["7", "2"]
    assert "fruit.csv is not a picture" in cli("predict", "m.nk", *paths, "fruit.csv").complaint
    assert "absent.png" in cli("predict", "m.nk", *paths, "absent.png").complaint
    assert "mixes pictures" in cli("predict", "m.nk", *paths, "tunes/hum_me_0.wav").complaint
    assert "fitted on a table" in cli("predict", "fruit.nk", *paths).complaint


def test_a_missing_extra_is_named_only_when_it_is_used():
    code = "import sys; sys.modules['cv2'] = None; from nearkin import *; print(Index.__name__); read_text('a.png')"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "Index\n"
    assert "pip install" in result.stderr
    assert "[ocr]" in result.stderr


def test_a_forecaster_reads_a_file_as_a_recommender_does(files):
    from_frame = nearkin.Forecaster().fit(pl.read_csv("sales.csv")).predict(2)
    assert nearkin.Forecaster(target="Loaves ").fit("sales.csv").predict(2).equals(from_frame)


def test_a_newcomers_slips_in_python_are_named(files):
    model = nearkin.load("fruit.nk")
    with pytest.raises(nearkin.NearkinError, match="not a file's name"):
        model.predict("fruit.csv")
    with pytest.raises(nearkin.NearkinError, match=r"one row as \[row\]"):
        model.predict([2])
    with pytest.raises(nearkin.NearkinError, match="give the column 'size'"):
        model.fit(pl.read_csv("fruit.csv"), "size")


def test_a_series_may_be_named_like_a_pattern():
    sales = pl.DataFrame({"^d$": np.datetime64("2024-01-01") + np.arange(40), "*": np.full(40, 7.0)})
    assert nearkin.Forecaster("^d$", "*").fit(sales).predict(1)["prediction"][0] == pytest.approx(7)


def test_cross_validation_takes_every_option_of_a_fit(cli):
    Path("rare.csv").write_text("x,kind\n" + "".join(f"{x},{'ab'[x % 5 == 0]}\n" for x in range(50)))
    line = "evaluate", "rare.csv", "--plain", "-k", 9, "--json"
    usual, balanced = (np.array(json.loads(cli(*line, *more).out)["confusion"]) for more in ([], ["--balanced"]))
    assert usual[:, 1].sum() == 0 < balanced[:, 1].sum()
