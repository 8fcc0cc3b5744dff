"""A real cluster of worker processes, on loopback, gives one process's answers."""

import json
import os
import signal
import socket
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster

import nearkin
from nearkin import Classifier, NearkinError, Regressor, cluster

POINTS, QUERIES = oracle.sample("ties", 0, 900, 7, queries=40)
FRAME, ASKED = (pd.DataFrame(rows, columns=list("abcdefg")) for rows in (POINTS, QUERIES))
LABELS = np.random.default_rng(0).choice(["cat", "dog", "eel"], len(POINTS))


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as local, Client(local) as client:
        yield client


def write_parts(table, folder):
    folder.mkdir()
    for number, (start, stop) in zip([1, 2, 3, 10], [(0, 3), (3, 3), (3, 500), (500, 900)], strict=True):
        pl.DataFrame(table.to_dict("list"))[start:stop].write_parquet(folder / f"part.{number}.parquet")
    return folder


@pytest.mark.parametrize("source", ["array", "frame", "parquet", "npy"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_answers_are_identical_ties_included(client, tmp_path, source, metric):
    np.save(tmp_path / "points.npy", POINTS)
    points = {
        "array": da.from_array(POINTS, chunks=(298, 3)),
        "frame": dd.from_pandas(FRAME, npartitions=3),
        "parquet": write_parts(FRAME, tmp_path / "parts"),
        "npy": tmp_path / "points.npy",
    }[source]
    index = cluster.ShardedIndex(points, metric)
    oracle.assert_same(index.search(QUERIES, 25), oracle.nearest(POINTS, QUERIES, 25, metric))
    assert (index.points([899, 0, 500]) == POINTS[[899, 0, 500]]).all()


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_votes_are_those_of_one_process(client, weights):
    points, values = da.from_array(POINTS, chunks=250), np.random.default_rng(0).normal(size=len(POINTS))
    settings = {"k": 6, "plain": True, "weights": weights}
    sharded, local = cluster.fit(points, LABELS, 6, weights=weights), Classifier(**settings).fit(POINTS, LABELS)
    np.testing.assert_allclose(sharded.predict_proba(QUERIES), local.predict_proba(QUERIES), rtol=0, atol=1e-14)
    assert (sharded.predict(QUERIES) == local.predict(QUERIES)).all()
    sharded, local = cluster.fit(points, da.from_array(values, 100), 6, weights=weights), Regressor(**settings)
    np.testing.assert_allclose(sharded.predict(QUERIES), local.fit(POINTS, values).predict(QUERIES), atol=1e-14)


def test_a_fitted_model_predicts_over_a_dask_frame_or_array(client):
    model = Classifier(k=3, plain=True).fit(FRAME, LABELS)
    expected = model.predict(ASKED).tolist()
    assert cluster.predict(model, dd.from_pandas(ASKED, npartitions=3)).compute().tolist() == expected
    assert cluster.predict(model, da.from_array(QUERIES, chunks=(15, 4))).compute().tolist() == expected


def test_a_shard_stays_on_its_worker(client):
    index = cluster.ShardedIndex(da.from_array(POINTS, chunks=300))
    homes = client.who_has(index._shards._futures)
    for _ in range(3):
        index.search(QUERIES, 3)
    assert client.who_has(index._shards._futures) == homes
    assert len(set(homes.values())) == 2


def test_the_commands(client, cli, tmp_path):
    write_parts(FRAME.assign(kind=LABELS), tmp_path / "train")
    write_parts(FRAME, tmp_path / "points")
    ASKED.assign(kind="cat").to_csv("test.csv", index=False)
    ASKED.to_csv("queries.csv", index=False)
    on_cluster = ("--scheduler", client.scheduler.address)
    for search in (("search", "points", "queries.csv"), ("search", "points", "-k", 2)):
        assert cli(*search, *on_cluster).out == cli(*search).out != ""
    fit = ("fit", "train", "--target", "kind", "-k", 4, "--plain", "-o")
    assert cli(*fit, "local.nk").status == cli(*fit, "sharded.nk", *on_cluster).status == 0
    expected = cli("predict", "local.nk", "test.csv").out
    for model in ("local.nk", "sharded.nk"):
        assert cli("predict", model, "test.csv", *on_cluster).out == expected
    scores = (cli("evaluate", model, "test.csv", "--json", *on_cluster).out for model in ("local.nk", "sharded.nk"))
    assert len({json.loads(score)["error_rate"] for score in scores}) == 1
    Path("train/part.1.parquet").unlink()
    with pytest.raises(NearkinError, match="changed"):
        nearkin.load("sharded.nk").predict(ASKED)


@pytest.mark.parametrize(
    ("odd", "message"),
    [(FRAME.rename(columns={"a": "z"}), r"part\.11.* z.*part\.1\."), (FRAME * np.nan, r"part\.11.*row 0.*NaN")],
)
def test_a_bad_shard_is_named(client, tmp_path, odd, message):
    pl.DataFrame(odd.to_dict("list")).write_parquet(write_parts(FRAME, tmp_path / "parts") / "part.11.parquet")
    with pytest.raises(NearkinError, match=message):
        cluster.ShardedIndex(tmp_path / "parts")


def test_an_unreachable_scheduler():
    with socket.socket() as unused, pytest.raises(NearkinError, match="no Dask scheduler answers"):
        unused.bind(("127.0.0.1", 0))
        cluster.connect(f"tcp://127.0.0.1:{unused.getsockname()[1]}", timeout=0.3)


def test_a_worker_killed_in_mid_search_loses_nothing(client, tmp_path, monkeypatch):
    index, flag = cluster.ShardedIndex(da.from_array(POINTS, chunks=250)), tmp_path / "flag"

    def search_or_die(shard, queries, k):
        if not flag.exists():
            flag.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return shard.index.search(queries, k)

    monkeypatch.setattr(cluster.index, "_search", search_or_die)
    oracle.assert_same(index.search(QUERIES, 25), oracle.nearest(POINTS, QUERIES, 25))
    assert flag.exists()
