from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl

from nearkin.cli import options
from nearkin.cli.printing import emit_batches
from nearkin.cli.progress import in_batches, working
from nearkin.errors import NearkinError, about, rows_counted_from
from nearkin.files.datasets import dataset_batches
from nearkin.files.model_file import is_model_file
from nearkin.files.points import as_points, row_names
from nearkin.lazy import resolve
from nearkin.search.index import Index
from nearkin.search.metrics import metric_named

_ANSWERS_AT_ONCE = 1 << 21


@click.command()
@click.argument("points", type=options.PATH)
@click.argument("queries", type=options.PATH, required=False)
@click.option("-k", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="Neighbours to find.")
@options.metric
@options.scheduler
@options.output
@options.as_json
def search(
    points: Path,
    queries: Path | None,
    k: int,
    metric: str | None,
    scheduler: str | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """Find the nearest POINTS to each of QUERIES, or to each point itself. POINTS may be a saved index.

    Prints query, rank, id and distance. A query or id is a row number, counted from 0. If a table starts with a
    column of text, as GloVe's files do, that names its rows, in the further columns query_name and name.
    """
    with about(points), working("Indexing"):
        index = _index_of(points, metric, bool(scheduler))
    names = None if scheduler or index.row_names is None else pl.Series(index.row_names.tolist(), dtype=pl.String)
    step = 1 + _ANSWERS_AT_ONCE // max(k, index.width // 8)
    answers = _of_queries(index, queries, k, step) if queries else _of_points(index, points, names, k, step)
    if names is not None:
        answers = (table.with_columns(name=names.gather(table["id"])) for table in answers)
    emit_batches(answers, output, as_json)


def _of_points(index: Index, path: Path, names: pl.Series | None, k: int, step: int) -> Iterator[pl.DataFrame]:
    ids = index.ids
    with about(path):
        for start in range(0, len(ids), step):
            own = ids[start : start + step]
            table = _table(own, *_search(index.neighbours_of, own, k, start))
            yield table if names is None else table.with_columns(query_name=names.gather(table["query"]))


def _of_queries(index: Index, path: Path, k: int, step: int) -> Iterator[pl.DataFrame]:
    with about(path):
        for batch in dataset_batches(path):
            with rows_counted_from(batch.first):
                rows, names = as_points(batch.rows), row_names(batch.rows)
            for start in range(0, len(rows), step):
                distances, ids = _search(index.search, rows[start : start + step], k, batch.first + start)
                table = _table(batch.first + start + np.arange(len(ids)), distances, ids)
                yield table if names is None else table.with_columns(query_name=names[table["query"] - batch.first])


def _search(find: Callable[[Any, int], Any], rows: Any, k: int, first: int) -> tuple[np.ndarray, np.ndarray]:
    distances, ids = zip(*in_batches(len(rows), "Searching", lambda part: find(rows[part], k), first), strict=True)
    return np.concatenate(distances), np.concatenate(ids)


def _table(queries: np.ndarray, distances: np.ndarray, ids: np.ndarray) -> pl.DataFrame:
    k = ids.shape[1]
    ranks = np.tile(np.arange(1, k + 1), len(queries))
    return pl.DataFrame({"query": queries.repeat(k), "rank": ranks, "id": ids.ravel(), "distance": distances.ravel()})


def _index_of(path: Path, metric: str | None, on_cluster: bool) -> Any:
    if on_cluster:
        return resolve("nearkin.cluster:ShardedIndex")(path, metric or "euclidean")
    if not is_model_file(path):
        return Index.from_file(path, metric or "euclidean")
    index = options.model_of_kind(path, Index, "nearkin index")
    if metric and metric_named(metric).name != index.metric:
        raise NearkinError(f"it was built for the {index.metric} distance; leave out --metric")
    return index
