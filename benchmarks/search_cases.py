"""The data and the work of each search benchmark."""

import lzma
import tarfile
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.contenders import Work
from benchmarks.harness import DATA
from nearkin.files.arrays import read_array
from tests.oracle import sample

DENSE = ("FAISS", "FAISS, batched", "scikit-learn", "intelex")
TREES = ("cKDTree", "pykdtree")


class Case(NamedTuple):
    name: str
    data: Callable[[], tuple[Any, Any]]  # points and queries; no queries means each point's neighbours
    peers: tuple[str, ...] = DENSE
    work: Work = Work()
    one_at_a_time: bool = False
    needs_data: bool = False


def gaussian(points: int, width: int, queries: int) -> tuple[np.ndarray, np.ndarray]:
    rows = np.random.default_rng(0).standard_normal((points + queries, width), np.float32)
    return rows[queries:], rows[:queries]


def mnist(queries: int) -> tuple[np.ndarray, np.ndarray]:
    train, test = (read_array(DATA / "mnist" / f"{name}-images-idx3-ubyte.gz") for name in ("train", "t10k"))
    return train.reshape(-1, 784).astype(np.float32), test[:queries].reshape(-1, 784).astype(np.float32)


def hard(shape: str) -> tuple[np.ndarray, np.ndarray]:
    points, queries = sample("gaussian" if shape == "far queries" else shape, 0, 100_000, 64, 4032)
    if shape == "timestamps":
        points = points[points[:, 0].argsort()]
    return points, queries * 1000 if shape == "far queries" else queries


def few_dimensions(width: int, clustered: bool, queries: int) -> tuple[np.ndarray, np.ndarray]:
    generator, count = np.random.default_rng(0), 1_000_000 + queries
    rows = generator.random((count, width))
    if clustered:
        rows = rows[generator.integers(100, size=count)] + generator.normal(0, 0.01, rows.shape)
    return rows[queries:], rows[:queries]


def glove() -> tuple[np.ndarray, np.ndarray]:
    with lzma.open(DATA / "vectors" / "glove.6B.50d.top20k.txt.xz", "rt", encoding="utf-8") as lines:
        rows = np.array([line.split()[-50:] for line in lines], np.float32)
    return rows, rows


def sift() -> tuple[np.ndarray, None]:
    with tarfile.open(DATA / "vectors" / "siftsmall.tar.xz") as archive:
        base = next(member for member in archive if member.name.endswith("base.fvecs"))
        return np.frombuffer(archive.extractfile(base).read(), np.float32).reshape(-1, 129)[:, 1:].copy(), None


def tf_idf() -> tuple[Any, Any]:
    """Generated documents of about 60 words, drawn by Zipf's law from 50,000."""
    from scipy.sparse import csr_matrix
    from sklearn.feature_extraction.text import TfidfTransformer

    generator, frequencies = np.random.default_rng(0), 1 / np.arange(10, 50_010)
    documents = np.arange(102_000).repeat(generator.geometric(1 / 60, 102_000))
    words = generator.choice(len(frequencies), len(documents), p=frequencies / frequencies.sum())
    rows = TfidfTransformer().fit_transform(csr_matrix((np.ones(len(words), np.float32), (documents, words))))
    return rows[2000:], rows[:2000]


def bits() -> tuple[np.ndarray, np.ndarray]:
    rows = np.random.default_rng(0).integers(2, size=(204_032, 256), dtype=bool)
    return rows[4032:], rows[:4032]


def _dense(queries: int) -> list[Case]:
    sizes = [(200_000, 16), (200_000, 32), (200_000, 128), (100_000, 384), (50_000, 1024)]
    cases = [Case(f"Gaussian {n:,} x {d:,}", partial(gaussian, n, d, queries)) for n, d in sizes]
    return [*cases, Case("MNIST 60,000 x 784", partial(mnist, queries), needs_data=True)]


_HARD = ("ties", "duplicates", "identical", "huge offset", "huge scale", "tiny scale", "timestamps", "heavy tails")
_USUAL = partial(gaussian, 200_000, 128, 4032)
_MANHATTAN = ("FAISS", "scikit-learn", "intelex"), Work("manhattan")

SUITES = {
    "dense": _dense(10_000),
    "avx2": _dense(4032),
    "hard": [
        Case(shape.capitalize(), partial(hard, shape)) for shape in (*_HARD, "clusters", "far queries", "wild row")
    ],
    "few": [
        Case(f"{d} columns, {'clustered' if clustered else 'uniform'}", partial(few_dimensions, d, clustered, n), TREES)
        for d, n in ((2, 200_000), (3, 200_000), (5, 100_000), (8, 20_000), (12, 5000))
        for clustered in (False, True)
    ],
    "other": [
        Case("Manhattan, 100,000 x 64", partial(gaussian, 100_000, 64, 1000), *_MANHATTAN),
        Case("Manhattan, 50,000 x 256", partial(gaussian, 50_000, 256, 500), *_MANHATTAN),
        Case("Manhattan, MNIST", partial(mnist, 200), *_MANHATTAN, needs_data=True),
        Case("Cosine, GloVe 20,000 x 50", glove, work=Work("cosine"), needs_data=True),
        Case("SIFT 10,000 x 128, each point", sift, needs_data=True),
        Case("k = 100", _USUAL, work=Work(k=100)),
        Case("k = 1,000", _USUAL, work=Work(k=1000)),
        Case("Radius", _USUAL, work=Work(radius=13.0)),
        Case(
            "One query at a time",
            partial(gaussian, 200_000, 128, 100),
            ("FAISS", "scikit-learn", "intelex"),
            one_at_a_time=True,
        ),
        Case("Sparse TF-IDF, cosine", tf_idf, ("scikit-learn", "sparse_dot_topn"), Work("cosine")),
        Case("Hamming, 200,000 x 256 bits", bits, ("FAISS",), Work("hamming")),
    ],
}
SUITES["other-avx2"] = SUITES["other"]
