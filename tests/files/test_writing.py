import datetime
import zipfile

import polars as pl
import pytest

from nearkin.errors import NearkinError
from nearkin.files.tables import read_table
from nearkin.files.writing import write_batches

ENDINGS = ["csv", "TSV", "csv.gz", "tsv.xz", "xlsx", "parquet", "jsonl", "json"]
TABLE = pl.DataFrame({"id": ["007", "8", None], "x": [0.1, None, -2.0], "note": ['a,"b"\nc', "苹果", "+44 20"]})


@pytest.mark.parametrize("ending", ENDINGS)
def test_batches_come_back_as_one_table(tmp_path, ending):
    assert write_batches([TABLE[:1], TABLE[1:]], tmp_path / f"out.{ending}") == 3
    assert read_table(tmp_path / f"out.{ending}").equals(TABLE)
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_failure_leaves_the_old_file(tmp_path, ending):
    def batches():
        yield TABLE
        raise KeyboardInterrupt

    (path := tmp_path / f"out.{ending}").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_batches(batches(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_verbatim_cells_become_numbers_only_if_every_batch_allows(tmp_path):
    batches = [
        pl.DataFrame({"id": ["1"], "n": ["2"], "x": ["3"]}),
        pl.DataFrame({"id": ["007"], "n": "NA", "x": "1.5"}),
    ]
    write_batches(batches, tmp_path / "out.parquet", ["id", "n", "x"])
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == [("1", 2, 3.0), ("007", None, 1.5)]


def test_text_never_becomes_a_formula(tmp_path):
    table = pl.DataFrame({"=name()": ["=1+1", "@SUM(A1)", "{=A1}", "http://example.com", "-5", "<=50K"], "n": 2**60})
    write_batches([table], tmp_path / "out.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet
    assert read_table(tmp_path / "out.xlsx", header=True).equals(table.cast(pl.String))
    write_batches([table[:, :1]], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == ["'=name()", "'=1+1", "'@SUM(A1)", *table[2:, 0]]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "jsonl"])
def test_dates_and_lists(tmp_path, ending):
    write_batches(
        [pl.DataFrame({"day": [datetime.date(2024, 1, 2)], "tags": [["a"]], "n": 1})], tmp_path / f"o.{ending}"
    )
    day, tags, _ = read_table(tmp_path / f"o.{ending}").rows()[0]
    assert (str(day), tags) == ("2024-01-02", ["a"] if ending == "jsonl" else '["a"]')


def test_what_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(NearkinError, match=r"must end in \.csv"):
        write_batches([TABLE], tmp_path / "out.xls")
    with pytest.raises(NearkinError, match="32,767 characters"):
        write_batches([pl.DataFrame({"a": ["x" * 40000]})], tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())
