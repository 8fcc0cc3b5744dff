from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl

from nearkin.cli import options
from nearkin.cli.printing import about, emit, in_batches, working
from nearkin.errors import NearkinError
from nearkin.files.datasets import read_dataset
from nearkin.files.model_file import is_model_file
from nearkin.search.index import Index


@click.command()
@click.argument("points", type=options.PATH)
@click.argument("queries", type=options.PATH, required=False)
@click.option("-k", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="Neighbours to find.")
@click.option("--metric", metavar="NAME", help="The distance, such as euclidean (the default) or cosine.")
@options.output
@options.as_json
def search(points: Path, queries: Path | None, k: int, metric: str | None, output: Path | None, as_json: bool) -> None:
    """Find the nearest POINTS to each of QUERIES, or to each point itself. POINTS may be a saved index.

    Prints query, rank, id and distance. A query or id is a row number, counted from 0.
    """
    with about(points), working("Indexing"):
        index = _index_of(points, metric)
    with about(queries or points):
        if queries is None:
            with working("Searching"):
                numbers, answers = index.ids, [index.search(None, k)]
        else:
            rows = _matrix_in(queries, "test")
            numbers = np.arange(len(rows))
            answers = in_batches(len(rows), "Searching", lambda part: index.search(rows[part], k))
    distances, ids = (np.concatenate(side).ravel() for side in zip(*answers, strict=True))
    ranks = np.tile(np.arange(1, k + 1), len(numbers))
    emit(pl.DataFrame({"query": numbers.repeat(k), "rank": ranks, "id": ids, "distance": distances}), output, as_json)


def _index_of(path: Path, metric: str | None) -> Index:
    if not is_model_file(path):
        return Index(_matrix_in(path, "train"), metric or "euclidean")
    index = options.model_of_kind(path, Index, "Index.save")
    if metric and metric.lower() != index.metric:
        raise NearkinError(f"it was built for the {index.metric} distance; leave out --metric")
    return index


def _matrix_in(path: Path, split: str) -> Any:
    rows = read_dataset(path, split).rows
    return rows.reshape(len(rows), -1) if getattr(rows, "ndim", 2) > 2 else rows
