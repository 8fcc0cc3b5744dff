"""The slow, obvious search that every fast path is compared with, and the data that is hard on fast paths."""

import numpy as np


def total(terms):
    """Eight interleaved sums, a fixed reduction, and then the rest in turn."""
    whole = terms.shape[-1] // 8 * 8
    s = [sum((terms[..., j] for j in range(lane, whole, 8)), np.zeros(terms.shape[:-1])) for lane in range(8)]
    result = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]))
    return sum((terms[..., j] for j in range(whole, terms.shape[-1])), result)


def cosine(points, query):
    lengths = [np.sqrt(total(rows * rows))[..., None] for rows in (points, query)]
    gaps = points / lengths[0] - query / lengths[1]
    halves = total(gaps * gaps) / 2
    return np.where(np.abs(halves - 1) > 2.0**-40, halves, 1)


def centred(rows):
    rows = rows - rows[..., :1]
    return rows - total(rows)[..., None] / rows.shape[-1]


def nan_euclidean(points, query):
    gaps = points - query
    known = np.isfinite(gaps).sum(axis=1)
    return np.where(known, np.sqrt(total(np.nan_to_num(gaps) ** 2) * (len(query) / known)), np.inf)


def jaccard(points, query):
    points, query = points != 0, query != 0
    return (points ^ query).sum(axis=1) / np.maximum((points | query).sum(axis=1), 1)


FORMULAS = {
    "euclidean": lambda points, query: np.sqrt(total((points - query) ** 2)),
    "cosine": cosine,
    "correlation": lambda points, query: cosine(centred(points), centred(query)),
    "inner_product": lambda points, query: -total(points * query),
    "manhattan": lambda points, query: total(np.abs(points - query)),
    "chebyshev": lambda points, query: np.abs(points - query).max(axis=1),
    "hamming": lambda points, query: (points != query).sum(axis=1) / len(query),
    "jaccard": jaccard,
    "nan_euclidean": nan_euclidean,
}


def all_distances(points, queries, metric="euclidean"):
    points, queries = np.asfortranarray(points, np.float64), np.asarray(queries, np.float64)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.array([FORMULAS[metric](points, query) for query in queries])


def nearest(points, queries, k, metric="euclidean", eligible=True):
    distances = np.where(eligible, all_distances(points, queries, metric), np.nan)
    ids = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, ids, axis=1), ids


def assert_same(answer, expected):
    np.testing.assert_array_equal(answer[1], expected[1])
    np.testing.assert_array_equal(answer[0], expected[0])


def _changed(rows, where, values):
    rows[where] = values
    return rows


# Each makes (rows, width) values. The first few rows become the queries.
SHAPES = {
    "gaussian": lambda rng, n, d: rng.normal(size=(n, d)),
    "ties": lambda rng, n, d: rng.integers(2, size=(n, d)),
    "duplicates": lambda rng, n, d: rng.normal(size=(7, d))[rng.integers(7, size=n)],
    "identical": lambda rng, n, d: np.full((n, d), 3.5),
    "huge offset": lambda rng, n, d: rng.normal(size=(n, d)) + 1e6,
    "huge scale": lambda rng, n, d: rng.normal(size=(n, d)) * 3e18,
    "tiny scale": lambda rng, n, d: rng.normal(size=(n, d)) * 1e-23,
    "mixed scales": lambda rng, n, d: rng.normal(size=(n, d)) * 10 ** rng.uniform(-30, 30, (n, 1)),
    "timestamps": lambda rng, n, d: _changed(rng.normal(size=(n, d)), np.s_[:, 0], 1.7e9 + rng.uniform(0, 3600, n)),
    "heavy tails": lambda rng, n, d: rng.standard_cauchy((n, d)),
    "clusters": lambda rng, n, d: rng.normal(size=(n, d)) + 1e5 * rng.normal(size=(6, d))[rng.integers(6, size=n)],
    "far queries": lambda rng, n, d: rng.normal(size=(n, d)) * np.r_[10.0 ** np.arange(2, 26, 3), np.ones(n)][:n, None],
    "tight clump": lambda rng, n, d: rng.normal(size=(n, d)) * rng.choice([1, 1, 1e-6], (n, 1)),
    "wild row": lambda rng, n, d: _changed(rng.normal(size=(n, d)), -1, 1e37),
    "zero rows": lambda rng, n, d: rng.normal(size=(n, d)) * (rng.random((n, 1)) < 0.8),
    "low rank": lambda rng, n, d: rng.normal(size=(n, 24)) @ rng.normal(size=(24, d)) + rng.normal(0, 0.01, (n, d)),
}


def sample(shape, seed, points, width, queries=8, dtype=np.float32):
    rows = SHAPES[shape](np.random.default_rng(seed), points + queries, width).astype(dtype)
    return rows[queries:], rows[:queries]
