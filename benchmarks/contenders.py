"""Each library behind one interface: `build(points, work)` returns a function that answers queries."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np


class Work(NamedTuple):
    metric: str = "euclidean"
    k: int = 10
    radius: float | None = None


Search = Callable[..., Any]  # takes queries and, optionally, another k


def nearkin(points: Any, work: Work) -> Search:
    from nearkin import Index

    index = Index(points, work.metric)
    return (
        partial(index.within, radius=work.radius) if work.radius else lambda queries, k=work.k: index.search(queries, k)
    )


def faiss(points: Any, work: Work) -> Search:
    import faiss

    if work.metric == "hamming":
        binary = faiss.IndexBinaryFlat(points.shape[1])
        binary.add(np.packbits(points, axis=1))
        return lambda queries: binary.search(np.packbits(queries, axis=1), work.k)

    def prepared(rows: np.ndarray) -> np.ndarray:
        return rows / np.linalg.norm(rows, axis=1, keepdims=True) if work.metric == "cosine" else rows

    kind = {"euclidean": faiss.METRIC_L2, "cosine": faiss.METRIC_INNER_PRODUCT, "manhattan": faiss.METRIC_L1}
    index = faiss.IndexFlat(points.shape[1], kind[work.metric])
    index.add(prepared(points))
    if work.radius:
        return lambda queries: index.range_search(queries, work.radius**2)
    return lambda queries, k=work.k: index.search(prepared(queries), k)


def faiss_in_batches(points: Any, work: Work) -> Search:
    """On wide rows FAISS is up to twice as fast when it is fed just enough queries to use its matrix product."""
    search, step = faiss(points, work), max(504, 1 + 128_000 // points.shape[1])
    return lambda queries: [search(part) for part in np.array_split(queries, max(1, len(queries) // step))]


def scikit_learn(points: Any, work: Work) -> Search:
    from sklearn.neighbors import NearestNeighbors

    model = NearestNeighbors(n_neighbors=work.k, metric=work.metric).fit(points)

    def search(queries: Any, k: int = work.k) -> Any:
        # Its trees use every core only when asked to, which repays only on a large batch.
        model.n_jobs = -1 if points.shape[1] <= 15 and len(queries) > 1000 else None
        return model.radius_neighbors(queries, work.radius) if work.radius else model.kneighbors(queries, k)

    return search


def intelex(points: Any, work: Work) -> Search:
    from sklearnex.neighbors import NearestNeighbors

    model = NearestNeighbors(n_neighbors=work.k, metric=work.metric).fit(points)
    return partial(model.radius_neighbors, radius=work.radius) if work.radius else model.kneighbors


def ckdtree(points: Any, work: Work) -> Search:
    from scipy.spatial import cKDTree

    tree = cKDTree(points, balanced_tree=False)
    return lambda queries, k=work.k: tree.query(queries, k, workers=-1 if len(queries) > 100 else 1)


def pykdtree(points: Any, work: Work) -> Search:
    from pykdtree.kdtree import KDTree

    tree = KDTree(points)
    return lambda queries, k=work.k: tree.query(queries, k)


def sparse_dot_topn(points: Any, work: Work) -> Search:
    from sparse_dot_topn import sp_matmul_topn

    from nearkin.search.threads import thread_count

    columns = points.T.tocsr()  # the rows are of unit length already
    return lambda queries: sp_matmul_topn(queries, columns, work.k, sort=True, n_threads=thread_count())


CONTENDERS = {
    "nearkin": nearkin,
    "FAISS": faiss,
    "FAISS, batched": faiss_in_batches,
    "scikit-learn": scikit_learn,
    "intelex": intelex,
    "cKDTree": ckdtree,
    "pykdtree": pykdtree,
    "sparse_dot_topn": sparse_dot_topn,
}
