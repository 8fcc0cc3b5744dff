import errno
import tempfile
from pathlib import Path

import numpy as np
import oracle
import polars as pl
import pytest

from nearkin import Index, NearkinError
from nearkin.files import parquet

POINTS, QUERIES = oracle.sample("gaussian", 0, 300, 5)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(parquet, "_CELLS_IN_A_BATCH", 1000)


@pytest.mark.parametrize(
    "table",
    [
        pl.DataFrame(POINTS),
        pl.DataFrame({"vector": POINTS}),
        pl.DataFrame({"word": ["w"] * 300, "vector": POINTS.tolist()}),
    ],
    ids=["columns", "array", "list"],
)
def test_parquet_is_indexed_from_disk(tmp_path, table):
    table.write_parquet(tmp_path / "points.parquet")
    index = Index.from_file(tmp_path / "points.parquet")
    assert not index._segments[0].points().flags.writeable  # a map, and no copy
    oracle.assert_same(index.search(QUERIES, 5), oracle.nearest(POINTS, QUERIES, 5))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"a": ["1", "2", "x"], "b": [1, 2, 3]}, "column 'a'"),
        ({"v": [[1, 2], [3]]}, "row 1 has 1 values"),
        ({"a": [1.0, None]}, "row 1 .*NaN"),
    ],
)
def test_what_is_no_point_is_named(tmp_path, table, message):
    pl.DataFrame(table).write_parquet(tmp_path / "points.parquet")
    with pytest.raises(NearkinError, match=message):
        Index.from_file(tmp_path / "points.parquet")


def test_the_command_saves_an_index_for_search(cli):
    np.save("points.npy", POINTS)
    assert cli("index", "points.npy", "--metric", "cosine", "-o", "points.nk").status == 0
    assert cli("search", "points.nk").out == cli("search", "points.npy", "--metric", "cosine").out != ""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named(cli, monkeypatch):
    pl.DataFrame(POINTS).write_parquet("points.parquet")
    assert "/dev/full: No space" in cli("index", "points.parquet", "-o", "/dev/full").complaint
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: Path("/dev/full").open("wb"))  # noqa: SIM115
    with pytest.raises(OSError, match="TMPDIR") as caught:
        Index.from_file("points.parquet")
    assert caught.value.errno == errno.ENOSPC
